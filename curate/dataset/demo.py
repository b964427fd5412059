"""A small messy folder made from ORL's faces, and the whole job on it."""

import io
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from curate.dataset import upgrading
from curate.dataset.api import Dataset
from curate.errors import CurateError
from curate.storage.manifests import Manifests
from curate.vision.orl import orl

CREDIT = (
    "The faces are the ORL Database of Faces, by AT&T Laboratories Cambridge (Samaria and Harter)."
)
_MARKER = "ABOUT.txt"
_MARKER_PREFIX = b"Made by `curate demo`."
# Twenty subjects, without the two whose files the wheel has damaged.
_PEOPLE = (1, 2, 3, 4, 5, 7, 10, 12, 13, 14, 15, 16, 20, 21, 23, 25, 28, 31, 35, 37)
_SHOTS = (1, 3, 5, 6, 8, 10)
# What was planted, the kind or status that should show it, and its file or subject.
PLANTED = (
    ("an exact copy", "duplicate", "s1/1 (copy).png"),
    ("a small JPEG copy", "duplicate", "s2/thumbnail.jpg"),
    ("a mirrored copy", "duplicate", "s3/mirrored.jpg"),
    ("a photo of s5 filed under s4", "wrong_subject", "s4/11.png"),
    ("s7 under a second name", "same_person", "s41"),
    ("a download cut short", "unreadable", "s10/broken.jpg"),
)


def _encoded(image: Image.Image, kind: str = "PNG") -> bytes:
    image.save(buffer := io.BytesIO(), kind, quality=85)
    return buffer.getvalue()


def _is_occupied(path: Path) -> bool:
    return path.exists() and (not path.is_dir() or any(path.iterdir()))


def _has_demo_marker(raw: Path) -> bool:
    return (raw / _MARKER).is_file() and (raw / _MARKER).read_bytes().startswith(_MARKER_PREFIX)


def _require_no_user_dataset(directory: Path, dataset: Dataset) -> None:
    """Check that the manifests and the export are new, or from an earlier demo in `directory`."""
    manifests, raw = Manifests(dataset.path), directory / "raw"
    if manifests.exists():
        roots = {
            Path(source.root) for source in upgrading.untouched(manifests).state().sources.values()
        }
        if roots != {raw.resolve()} or not _has_demo_marker(raw):
            raise CurateError(
                f"{manifests.root} contains a dataset other than the demo. "
                "Use a new directory for the demo and its manifests."
            )
    if _is_occupied(directory / "out") and not _has_demo_marker(raw):
        raise CurateError(
            f"{directory / 'out'} exists and is not the demo's export. Use a new directory for the demo."
        )


def lay_out(raw: Path) -> None:
    if _is_occupied(raw) and not _has_demo_marker(raw):
        raise CurateError(f"{raw} holds files of yours. Give the demo a new folder.")
    files = {
        _MARKER: _MARKER_PREFIX + f" {CREDIT}\n".encode(),
        **{f"s{who}/{shot}.png": _encoded(orl(who, shot)) for who in _PEOPLE for shot in _SHOTS},
        "s1/1 (copy).png": _encoded(orl(1, 1)),
        "s2/thumbnail.jpg": _encoded(orl(2, 3).resize((69, 84)), "JPEG"),
        "s3/mirrored.jpg": _encoded(ImageOps.mirror(orl(3, 5)), "JPEG"),
        "s4/11.png": _encoded(orl(5, 9)),
        **{f"s41/{shot}.png": _encoded(orl(7, shot)) for shot in (2, 4, 9)},
        "s10/broken.jpg": _encoded(orl(10, 2), "JPEG")[:900],
    }
    for name, data in files.items():
        (raw / name).parent.mkdir(parents=True, exist_ok=True)
        if not (raw / name).exists():
            (raw / name).write_bytes(data)


def _outcomes(dataset: Dataset) -> list[dict[str, str]]:
    findings, samples, outcomes = dataset.findings(state="all"), dataset.samples, []
    for what, kind, where in PLANTED:
        about = findings.loc[
            findings["kind"] == kind, ["path", "other_path", "subject", "other_subject"]
        ]
        found = (about == where).any(axis=None) or kind in set(
            samples.loc[samples["path"] == where, "status"]
        )
        missed = "not checked: needs a model pack" if kind in dataset.not_run else "missed"
        outcomes.append({"what": what, "outcome": f"found: {kind}" if found else missed})
    return outcomes


def run(folder: Path, dataset: Dataset, models: str | None) -> dict[str, Any]:
    folder = folder.expanduser()
    _require_no_user_dataset(folder, dataset)
    lay_out(folder / "raw")
    return {
        "ingest": dataset.ingest(folder / "raw", models=models),
        "planted": _outcomes(dataset),
        "split": dataset.split(),
        "export": dataset.export(folder / "out"),
    }
