"""`pull`: another copy's decisions, refusals and erasures come into this one."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from curate.dataset import forgetting, upgrading
from curate.dataset.checking import apply_edited_sheets
from curate.dataset.embedded_labels import require_unchanged_embedded_labels
from curate.domain import consent, erasure, people, pulls, refusals
from curate.domain.decisions import last_step
from curate.domain.edits import Editor
from curate.domain.enums import UNSETTLED, Action
from curate.domain.id_mapping import match_ids, translate_ledger
from curate.domain.ledger import Ledger
from curate.domain.pulled_samples import PULLED_SOURCE, exclude_pulled
from curate.domain.resolve import resolve
from curate.domain.state import Source, State
from curate.domain.tables import among
from curate.errors import CurateError, either
from curate.ingest import statements
from curate.ingest.forgotten import Forgotten
from curate.ingest.frame_tombstones import FrameMatch, match_frame_tombstones
from curate.report.summary import counts
from curate.results import Pulled
from curate.review import known_datasets
from curate.sources.files import Locator
from curate.sources.unpacked import UnpackCache
from curate.storage import facts as stored_facts
from curate.storage.erasure import list_guarded_face_keys
from curate.storage.facts import Facts
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests, who

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Other:
    root: Path
    editor: Editor  # In this copy's ids.
    state: State
    forgotten: Forgotten
    keys: list[bytes]
    facts: Facts


def _translate(local: Ledger, other: Manifests, root: Path) -> Editor:
    """Return the other copy as its own `status` would see it, in this copy's ids."""
    try:
        require_unchanged_embedded_labels(other, is_read_only=True)
        ledger = apply_edited_sheets(other)
    except CurateError as error:
        raise CurateError(f"Nothing was pulled, since {root} is not up to date. {error}") from error
    mapping = match_ids(local, ledger or other.ledger())
    if not mapping.shared_sample_count:
        raise CurateError(
            f"{root} has no sample in common with this dataset, so it is not a copy of it."
        )
    if ledger is None and not mapping.local_ids:
        return other.editor()
    ledger = translate_ledger(ledger or other.ledger(), mapping.local_ids)
    return Editor(ledger, *resolve(ledger))


def _read(manifests: Manifests, path: Path) -> _Other:
    other = Manifests(path)
    if not other.exists() and Manifests(path / "manifests").exists():
        other = Manifests(path / "manifests")
    if not other.exists():
        raise CurateError(
            f"{path} is not a manifests folder. Give your colleague's whole folder, unpacked."
        )
    if other.root.resolve() == manifests.root.resolve():
        raise CurateError(f"{path} is this dataset. Give the manifests of another copy.")
    # Read before their lock is taken, so that two copies that pull from each other cannot deadlock.
    root, local = other.root, manifests.ledger()
    with other.reading():
        other = upgrading.untouched(other)
        state, keys = other.state(), other.secret_keys()
        if state.forgotten and not (other.root / "secret.key").exists():
            raise CurateError(
                f"Somebody was forgotten in {root}, and its secret.key, which tells who, is not "
                "there. Ask for the whole folder."
            )
        if known_datasets.read(other)["open"]:
            log.warning(
                "A review of %s was not ended, so edits made in its grid may be absent.", root
            )
        editor, facts = _translate(local, other, root), Facts(other, state.models["key"])
        return _Other(root, editor, state, Forgotten.of(other, state), keys, facts)


def _without_our_forgotten(manifests: Manifests, other: _Other) -> pulls.Copy:
    editor, forgotten = other.editor, Forgotten.of(manifests, manifests.state())
    if not forgotten.marks:
        return editor.ledger, editor.samples
    ours = manifests.ledger()
    gone, here = forgetting.marked(editor, forgotten, ours.files["id"]), people.all_names(ours)
    gone = replace(  # Whoever they merged with them is still somebody here.
        gone,
        samples=gone.samples[~among(gone.samples["id"], ours.files["id"])],
        subject_ids=gone.subject_ids - set(here["subject_id"]),
        names=gone.names - set(here["subject"]),
    )
    ledger = replace(
        editor.ledger,
        decisions=erasure.without(editor.ledger.decisions, gone),
        refusals=erasure.refusals_without(editor.ledger.refusals, gone),
    )
    return ledger, editor.samples[~editor.samples["id"].isin(gone.ids)]


def _waiting(rows: pd.DataFrame, ours: Ledger, theirs: Ledger) -> dict[str, int]:
    """By their source, the files that these decisions are about and we lack."""
    local_ids = exclude_pulled(ours.files)["id"]
    files = theirs.files[~among(theirs.files["id"], local_ids)]
    named = pd.concat([rows["subject_id"], rows["other_subject_id"]])
    about = among(files["id"], rows["sample_id"]) | among(files["subject_id"], named)
    return counts(files.loc[about, "source"])


def _copy_pulled_features(facts: Facts, other: _Other, files: pd.DataFrame) -> Changes:
    """Return the changes that let this copy recognize the faces in the pulled samples."""
    hashes = files.loc[files["source"] == PULLED_SOURCE, "sha256"].dropna()
    if hashes.empty:
        return {}
    is_stored = among(hashes, facts.read("images", hashes)["sha256"])
    return facts.copy_from(other.facts, hashes[~is_stored])


def _join(manifests: Manifests, other: _Other, suspect_ids: pd.Series, dry_run: bool) -> Pulled:
    editor, state = manifests.editor(), manifests.state()
    before, theirs = editor.ledger, _without_our_forgotten(manifests, other)
    facts = Facts(manifests, state.models["key"])
    can_compare_faces = facts.has_recogniser and facts.folder == other.facts.folder
    after = pulls.joined((before, editor.samples), theirs, who(), can_compare_faces)
    if len(suspect_ids := suspect_ids[among(suspect_ids, after.files["id"])]):
        guards = map(refusals.create_guard, suspect_ids)
        after = replace(after, refusals=refusals.recorded(after.refusals, guards))
    added = after.decisions[after.decisions["step"] > last_step(before.decisions)]
    if len(added):
        after = replace(after, refusals=statements.with_people_found(after.refusals, after))
    changed = {
        name: getattr(after, name)
        for name in ("decisions", "refusals", "ancestry", "files")
        if not getattr(after, name).equals(getattr(before, name))
    }
    also: dict[str, bytes | pa.Buffer | None] = {}
    if marks := set(other.state.forgotten) - set(state.forgotten):
        # They reach photos that only arrive here later.
        state.forgotten = sorted({*state.forgotten, *marks})
        also |= manifests.with_keys(other.keys)
    if "files" in changed:
        root = str(manifests.root.resolve() / PULLED_SOURCE)  # No such directory exists.
        state.sources.setdefault(PULLED_SOURCE, Source(root, "flat", removed=True))
    if can_compare_faces and (features := _copy_pulled_features(facts, other, after.files)):
        state.checked = ""
        also |= features
    if marks or also or "files" in changed:
        also |= manifests.with_state(state)
    if dry_run:
        samples, findings = resolve(after)
    else:
        if marks:
            manifests.keyed()
        if changed or also:
            guarded_keys = list_guarded_face_keys(facts, after)
            also |= stored_facts.erased(manifests, guarded_keys[:0], guarded_keys)
            manifests.update(also, **changed)
        samples, findings = manifests.read("samples"), manifests.read("findings")
    was, now = (rows.loc[consent.refused(rows), "id"] for rows in (editor.samples, samples))
    rows = added[added["action"] != Action.PULL]
    conflicts = (findings["kind"] == "decision_conflict") & findings["state"].isin(UNSETTLED)
    return {
        "step": int(added["step"].max()) if len(added) and not dry_run else None,
        "dry_run": dry_run,
        "steps": counts(rows.drop_duplicates("step_id")["who"]),
        "conflicts": int(conflicts.sum()),
        "refused": int((~among(now, was)).sum()),
        "no_longer_refused": int((~among(was, now)).sum()),
        "waiting": _waiting(rows, before, theirs[0]),
        "erasure": None,
    }


def _match_their_tombstones(manifests: Manifests, other: _Other) -> pd.Series:
    """Return the `FrameMatch` of each sample that only this copy has, indexed by id."""
    state, files = manifests.state(), manifests.ledger().files
    new_marks = replace(other.forgotten, marks=other.forgotten.marks - set(state.forgotten))
    files = files[~among(files["id"], other.editor.samples["id"])].set_index("id")
    facts = Facts(manifests, state.models["key"])
    locate = Locator(state, unpack_cache=UnpackCache.from_manifests(manifests))
    return match_frame_tombstones(new_marks, files, facts, locate)


def pull(manifests: Manifests, path: Path, erase: bool, dry_run: bool, progress: bool) -> Pulled:
    with manifests.ingesting.hold():
        other, erased = _read(manifests, path), None
        matches = _match_their_tombstones(manifests, other)

        def forgotten_there(editor: Editor) -> erasure.Person:
            copy_ids = matches.index[matches == FrameMatch.ERASED]
            is_copy = editor.ledger.files["id"].isin(copy_ids)
            return forgetting.marked(editor, other.forgotten, other.editor.samples["id"], is_copy)

        if other.state.forgotten and len((gone := forgotten_there(manifests.editor())).samples):
            if not erase and not dry_run:
                raise CurateError(
                    f"Nothing was pulled. {' / '.join(sorted(gone.names)) or 'Somebody'} was forgotten in "
                    f"{other.root}, and pulling erases them here too, for good. Add "
                    f"{either('--yes', '`erase=True`')} to go ahead."
                )
            erased = forgetting.erase(manifests, forgotten_there, not dry_run, progress)
        suspect_ids = pd.Series(matches.index[matches == FrameMatch.SUSPECT], dtype="str")
        with manifests.writing():
            result = _join(manifests, other, suspect_ids, dry_run)
    return {**result, "erasure": erased}
