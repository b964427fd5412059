"""The report and releases, on findings that are up to date."""

import base64
import hashlib
from contextlib import suppress
from pathlib import Path

import pandas as pd

from curate.dataset import freshness
from curate.domain import consent_policy, questions
from curate.domain.row import Row
from curate.domain.state import Snapshot
from curate.errors import CurateError
from curate.report import page
from curate.results import Released, Report
from curate.sources.samples import Sources
from curate.splits import stored
from curate.splits.run_staleness import list_runs
from curate.storage import about, exported, releases
from curate.storage.folder import write_private
from curate.storage.manifests import Manifests
from curate.storage.paths import REPORT_FILE

THUMBNAIL = 96
_CHECKSUM_PREFIX = b"\n<!-- sha256 of the bytes above: "


def thumbnail(sources: Sources, row: Row) -> str | None:
    from curate.vision.pictures import cropped, encode

    if row["status"] not in ("unreadable", "missing"):
        with suppress(CurateError):  # The file has changed or gone since the ingest.
            return base64.b64encode(
                encode(cropped(sources.picture(row), row, "face", THUMBNAIL)[0], quality=75)
            ).decode()
    return None


def _append_checksum(content: bytes) -> bytes:
    return content + _CHECKSUM_PREFIX + hashlib.sha256(content).hexdigest().encode() + b" -->\n"


def destination(out: Path) -> Path:
    """Return the absolute path of a page, which must be new or an unmodified page of curate's."""
    file = out.expanduser().absolute()
    if not file.exists():
        return file
    content = file.read_bytes() if file.is_file() else b""
    if page.MARK.encode() not in content[:400]:
        raise CurateError(f"{file} exists and is not a report of curate's. Give a new file name.")
    if content != _append_checksum(content.rpartition(_CHECKSUM_PREFIX)[0]):
        raise CurateError(
            f"{file} may have been edited: its checksum is missing or does not match its contents. "
            "Delete it, or use a new file name."
        )
    return file


def write_page(file: Path, html: str) -> None:
    """Write `html` and its checksum to `file`, unless that was edited while the page was rendered."""
    destination(file).parent.mkdir(parents=True, exist_ok=True)
    write_private(file, _append_checksum(html.encode()))


def _list_withheld_ids(manifests: Manifests, snapshot: Snapshot, progress: bool) -> list[str]:
    """Return the samples that the report must not show, including dropped ones and duplicates."""
    if consent_policy.get_refusing_subject_ids(snapshot.samples):
        from curate.dataset.checking import get_snapshot_with_restored

        findings = snapshot.findings
        shown_ids = pd.concat([findings["sample_id"], findings["other_sample_id"]]).dropna()
        snapshot = get_snapshot_with_restored(manifests, shown_ids, progress)
    is_withheld = consent_policy.is_withheld(snapshot.samples, snapshot.findings)
    return list(snapshot.samples.loc[is_withheld, "id"])


def report(
    manifests: Manifests, out: Path | None, split: str | None, images: bool, progress: bool
) -> Report:
    from curate.vision.packs import credit

    file = destination(out) if out else (manifests.root / REPORT_FILE).expanduser().absolute()
    snapshot, names = freshness.version(manifests, None, progress)[1], manifests.split_names()
    split = split or ("default" if "default" in names else next(iter(names), None))
    sources = Sources(manifests, snapshot.state)
    html, shown = page.render(
        snapshot,
        _list_withheld_ids(manifests, snapshot, progress),
        stored.load(manifests, split, snapshot) if split else None,
        list_runs(manifests),
        {**about.read(manifests), **credit(snapshot.state.models["name"])},
        (lambda row: thumbnail(sources, row)) if images else None,
    )
    content = _append_checksum(html.encode())
    if out:
        exported.record(manifests, file, pd.Series(shown, dtype="str"))
        write_page(file, html)
    else:
        manifests.commit({REPORT_FILE: content})
    return {"out": str(file), "bytes": len(content), "split": split, "images": images}


def release(manifests: Manifests, name: str, progress: bool) -> Released:
    """A release never changes, so one with a split that leaks or is broken is refused."""
    freshness.for_use(manifests, None, progress)
    with manifests.writing():
        snapshot = manifests.snapshot()
        splits = {
            split: stored.for_use(manifests, split, snapshot) for split in manifests.split_names()
        }
        record = releases.freeze(
            manifests, name, {k: split.rows["id"] for k, split in splits.items()}
        ).record
    return {
        "name": name,
        "fingerprint": record["fingerprint"],
        "kept": int((snapshot.samples["status"] == "kept").sum()),
        "splits": {key: split.guarantee for key, split in splits.items()},
        "plans": {key: str(own.recipe.plan) for key, own in splits.items() if own.recipe.plan},
        "open_findings": questions.open_findings(snapshot.findings),
    }
