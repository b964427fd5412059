"""Manifests of an earlier format are upgraded when they are first opened, in one commit."""

import atexit
import logging
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from curate.dataset import freshness
from curate.domain import consent, kinds, refusals, tables
from curate.domain import schema as s
from curate.domain.enums import Action, Scope
from curate.domain.ledger import Ledger
from curate.domain.refusals import Statement
from curate.domain.resolve import resolve
from curate.domain.state import as_checked
from curate.domain.tables import among, records
from curate.sources.unpacked import delete_legacy_copies
from curate.storage import codec, format1, sheets
from curate.storage.folder import Changes
from curate.storage.manifests import LEDGER_FILES, Manifests, decode_state
from curate.storage.paths import STATE_FILE

log = logging.getLogger(__name__)


def _converted(manifests: Manifests) -> Ledger:
    files, detected, decisions = (
        codec.load_frame(manifests.root / f"{name}.parquet")
        for name in ("facts/files", "facts/detected", "decisions")
    )
    copies = detected[detected["kind"] == "duplicate"].set_index("sample_id")
    links = detected[detected["kind"].isin(["duplicate", "one_photo_two_subjects"])]
    files = files.rename(columns=format1.RENAMED)
    files = files.assign(
        photograph_id=format1.photograph_ids(
            files["id"], links.set_index("sample_id")["other_sample_id"]
        ),
        copy_rank=among(files["id"], copies.index).astype(int),
        copy_match=files["id"].map(copies["score"]),
    )
    names = files.dropna(subset="subject_key").sort_values("present", kind="stable")
    names = names.drop_duplicates(["subject_id", "subject_key"], keep="last")
    return replace(
        Ledger.empty(),
        files=tables.conform(files, s.FILES),
        detected=tables.conform(detected[detected["kind"] != "duplicate"], s.DETECTED),
        names=tables.conform(names[["subject_id", "source", "subject", "subject_key"]], s.NAMES),
        decisions=format1.decisions(decisions, copies["other_sample_id"]),
    )


def _with_rows(ledger: Ledger, rows: list[pd.DataFrame]) -> Ledger:
    """Each new row follows the row of the log whose index it has."""
    decisions = pd.concat([ledger.decisions, *rows]).sort_index(kind="stable")
    return replace(ledger, decisions=tables.conform(decisions, s.DECISIONS))


def _for_each_name(ledger: Ledger) -> Ledger:
    """A label for a merged person was logged under one of their subjects, and is now under each."""
    standing, added = ledger.log, []
    for position in standing.index[standing["scope"] == Scope.PERSON] if ledger.merges else ():
        merges = replace(ledger, decisions=standing[standing.index < position]).merges
        row = standing.loc[[position]]
        added += [
            row.assign(subject_id=old)
            for old, new in merges.items()
            if new == row["subject_id"].iloc[0]
        ]
    return _with_rows(ledger, added)


def _with_lifts(ledger: Ledger) -> Ledger:
    """A yes that somebody wrote over a refusal lifted it. A refusal that came later still stands."""
    rows = ledger.log[(ledger.log["action"] == Action.SET) & (ledger.log["field"] == "consent")]
    replaced = consent.is_refusal(rows["old"].str.split(", ").explode()).groupby(level=0).any()
    rows = rows[~consent.is_refusal(rows["new"]) & replaced]
    if rows.empty:
        return ledger
    samples = resolve(ledger)[0]
    cover = refusals.covering(ledger, samples).merge(samples[["id", "subject_id"]])
    from_sheet, added = among(cover["refusal_id"], ledger.refusals["refusal_id"]), []
    for position, row in zip(rows.index, records(rows), strict=True):
        person = ledger.merges.get(row["subject_id"], row["subject_id"])
        about = (
            cover["id"] == row["sample_id"]
            if row["sample_id"]
            else (cover["subject_id"] == person) & cover["own"]
        )
        lifted = cover[about & (from_sheet | (cover["time"] < row["time"]))].drop_duplicates(
            "refusal_id"
        )
        added += [
            rows.loc[[position]].assign(
                action=Action.LIFT.value, scope=None, new=None, refusal_id=refusal
            )
            for refusal in lifted["refusal_id"]
        ]
    return _with_rows(ledger, added)


def _upgrade_format_1(manifests: Manifests, home: Path) -> Changes:
    from curate.ingest.forgotten import Forgotten
    from curate.ingest.labelling import Labelling

    state = decode_state(format1.state(codec.load_json(manifests.root / STATE_FILE), home), home)
    was, ledger = codec.load_frame(manifests.root / "samples.parquet"), _converted(manifests)
    stored = {
        name: rows.rename(columns=format1.RENAMED).assign(
            **({"consent": stated} if (stated := consent.stated(rows)).notna().any() else {})
        )
        for name, rows in sheets.read(manifests, state).items()
    }
    labelling = Labelling(ledger, ledger.files, stored, {}, Forgotten.of(manifests, state)).run(
        state
    )
    detected = ledger.detected[~ledger.detected["kind"].isin(["bad_name", "label_conflict"])]
    ledger = replace(
        labelling.ledger,
        refusals=labelling.refusals(ledger.refusals),
        detected=pd.concat([kinds.to_table(labelling.findings), detected], ignore_index=True),
    )
    ledger = _with_lifts(_for_each_name(ledger))
    # Whatever was refused stays so, though the sheet that said it has gone.
    samples = resolve(ledger)[0]
    covered = among(was["id"], refusals.covering(ledger, samples)["id"])
    unrecorded = [
        Statement("format 1", row["consent"], sample_id=row["id"])
        for row in records(was[consent.refused(was) & ~covered])
    ]
    ledger = replace(ledger, refusals=refusals.recorded(ledger.refusals, unrecorded))
    samples, findings = resolve(ledger)
    # Format 1 did not look for people who refused among missing files, nor check after each decision.
    same_people = samples["subject_id"].equals(was["subject_id"])
    if ledger.decisions.empty and ledger.refusals.empty and same_people:
        state.checked = as_checked(samples)
    tables_now = {name: getattr(ledger, name) for name in LEDGER_FILES}
    return {
        **manifests.encode({**tables_now, "samples": samples, "findings": findings}),
        **sheets.replaced_by(manifests, labelling.sheets),
        **manifests.with_state(state),
    }


def _upgrade_format_2(manifests: Manifests, home: Path) -> Changes:
    """Format 3 has the same tables. It adds frame tombstones, the finding `refused_face` and pulled
    samples, which an older version would ignore, and so export people whom they protect."""
    state = decode_state(codec.load_json(manifests.root / STATE_FILE), home)
    has_references = any(source.reference for source in state.sources.values())
    if has_references or consent.refused(manifests.read("samples")).any():
        state.checked = (
            ""  # Format 2 ran neither watchlist screening nor the reference coverage check.
        )
    return manifests.with_state(state)


def _upgrade(manifests: Manifests, home: Path) -> Changes:
    is_format_1 = codec.format_of(manifests.root / STATE_FILE) == 1
    return (_upgrade_format_1 if is_format_1 else _upgrade_format_2)(manifests, home)


def _stand_in(original: Manifests) -> Manifests:
    """A copy to upgrade in place of manifests that cannot be written, made of links to their files."""
    folder = Path(tempfile.mkdtemp(prefix="curate-upgrade-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    ignored = shutil.ignore_patterns(".*", "cache")
    shutil.copytree(
        original.root, folder, copy_function=os.symlink, ignore=ignored, dirs_exist_ok=True
    )
    _set_mode(folder, 0o700)
    return Manifests(folder)


def untouched(manifests: Manifests) -> Manifests:
    """Somebody else's manifests, to read in today's format. Theirs stay in the one that they have."""
    if codec.format_of(manifests.root / STATE_FILE) >= s.FORMAT:
        return manifests
    copy = _stand_in(manifests)
    copy.commit(_upgrade(copy, manifests.root.resolve()))
    return copy


def _set_mode(root: Path, mode: int) -> None:
    for folder, *_ in os.walk(root):
        os.chmod(folder, mode)


def opened(manifests: Manifests) -> Manifests:
    """The manifests, in today's format."""
    state_file, home = manifests.root / STATE_FILE, manifests.root.resolve()
    if not state_file.exists() or codec.format_of(state_file) >= s.FORMAT:
        return manifests
    if not manifests.is_writable():
        copy = untouched(manifests)
        freshness.refresh(copy, progress=False)
        _set_mode(copy.root, 0o500)  # A decision must fail, and not vanish with the copy.
        atexit.register(_set_mode, copy.root, 0o700)
        return copy
    with manifests.writing():
        if codec.format_of(state_file) < s.FORMAT:
            manifests.prepare()
            manifests.commit(_upgrade(manifests, home))
            delete_legacy_copies()
            log.info("The manifests are now in format %d.", s.FORMAT)
    return manifests
