"""Running the checks on the files as the last ingest saw them, and storing what they find."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from curate import checks
from curate.analysis.analyse import Analysis, analyse
from curate.checks.reference_coverage import describe_reference_gap
from curate.domain import erasure, kinds
from curate.domain.edits import Editor
from curate.domain.enums import Status
from curate.domain.ledger import Ledger
from curate.domain.resolve import published, resolve_files, resolve_findings
from curate.domain.state import Snapshot, State, as_checked
from curate.domain.tables import among
from curate.errors import CurateError
from curate.ingest import naming
from curate.ingest.forgotten import Forgotten
from curate.ingest.labelling import Labelling
from curate.ingest.measurer import Measurer
from curate.ingest.workers import Workers
from curate.storage import sheets
from curate.storage.facts import Facts
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests
from curate.vision import packs
from curate.words import counted

log = logging.getLogger(__name__)

_FROM_NAMES = ("bad_name", "label_conflict")  # Labelling finds these, and not the checks.


@contextmanager
def _measurer(manifests: Manifests, state: State, progress: bool) -> Iterator[Measurer]:
    pack = packs.stored(state.models)
    with Workers(pack) as workers:
        yield Measurer(Facts(manifests, pack.key), state, workers, progress)


def _count_unscreened(analysis: Analysis | None) -> int:
    return analysis.watchlist.failure_count if analysis and analysis.watchlist else 0


def check(
    state: State,
    ledger: Ledger,
    labelling: Labelling | None,
    measurer: Measurer,
    also: Changes,
    find_copies: bool = True,
) -> None:
    """Without a new `labelling`, the labels and what was found in them stay as they are."""
    facts, manifests = measurer.facts, measurer.facts.manifests
    named = ledger.detected[ledger.detected["kind"].isin(_FROM_NAMES)]
    if labelling:
        ledger = replace(labelling.ledger, refusals=labelling.refusals(ledger.refusals))
        named = kinds.to_table(labelling.findings)
    analysis = analyse(ledger, facts, measurer, find_copies=find_copies)
    found = kinds.to_table(checks.run(analysis) if analysis else [])
    state.not_run = checks.not_run(analysis) if analysis else {}
    state.checked = analysis.digest if analysis else as_checked(resolve_files(ledger).reset_index())
    if measurer.failures:
        why = f"{counted(measurer.failures, 'file')} could not be read again for comparing"
        state.not_run["duplicate"], state.ingested = why, ""
    if _count_unscreened(analysis):  # Each command tries again, until the files can be read.
        state.checked = ""
    if gap := describe_reference_gap(ledger.files, state):
        state.not_run.setdefault("shared_person", gap)
    results = facts.with_search_results(analysis.search_results if analysis else {})
    changes = {**also, **manifests.with_state(state), **results}
    changed = {
        "files": analysis.files if analysis else ledger.files,
        "detected": pd.concat([named, found]).drop_duplicates("id").sort_values("id"),
    }
    with manifests.writing():
        if labelling:
            changes |= sheets.replaced_by(manifests, labelling.sheets)
            changed |= {"names": ledger.names, "person_labels": ledger.person_labels}
            # A decision may have recorded others meanwhile.
            changed["refusals"] = labelling.refusals(manifests.read("facts/refusals"))
        manifests.update(changes, **changed)


def check_again(
    manifests: Manifests,
    progress: bool,
    state: State | None = None,
    ledger: Ledger | None = None,
    also: Changes | None = None,
) -> None:
    """With the sheets as they are now. A caller that has changed the `state` or `ledger` gives them."""
    with manifests.ingesting.hold():
        with manifests.reading():
            relabel = state is not None
            state, ledger = state or manifests.state(), ledger or manifests.ledger()
            stored = sheets.read(manifests, state)
        changed, labelling = naming.changed_sheets(state, stored), None
        if relabel or stored or changed or len(ledger.refusals):
            forgotten = Forgotten.of(manifests, state)
            labelling = Labelling(ledger, ledger.files, stored, changed, forgotten).run(state)
        with _measurer(manifests, state, progress) as measurer:
            check(state, ledger, labelling, measurer, also or {})


def apply_edited_sheets(manifests: Manifests) -> Ledger | None:
    """Return the ledger with its sheets read again, or None if none was edited. Nothing is stored."""
    state, ledger = manifests.state(), manifests.ledger()
    stored = sheets.read(manifests, state)
    if not (changed := naming.changed_sheets(state, stored)):
        return None
    forgotten = Forgotten.of(manifests, state)
    labelling = Labelling(ledger, ledger.files, stored, changed, forgotten).run(state)
    return replace(labelling.ledger, refusals=labelling.refusals(ledger.refusals))


def _detect_with_restored(
    manifests: Manifests,
    ledger: Ledger,
    restored_ids: pd.Series,
    sought: Collection[str],
    progress: bool,
) -> tuple[pd.DataFrame, int]:
    """Return the findings if `restored_ids` were kept, and the number of files that were not screened."""
    with _measurer(manifests, manifests.state(), progress) as measurer:
        analysis = analyse(ledger, measurer.facts, measurer, sought, restored_ids=restored_ids)
    return kinds.to_table(checks.run(analysis) if analysis else []), _count_unscreened(analysis)


def find_suspect_samples(
    manifests: Manifests, editor: Editor, person: erasure.Person, progress: bool
) -> pd.DataFrame:
    """Return the samples of other subjects that may show `person`, whatever their status.

    Raises:
        CurateError: If a file that has to be searched cannot be read.
    """
    detected, unscreened_count = editor.ledger.detected[:0], 0
    if person.subject_ids:
        detected, unscreened_count = _detect_with_restored(
            manifests, editor.ledger, editor.samples["id"], person.subject_ids, progress
        )
    if unscreened_count:
        raise CurateError(
            f"{counted(unscreened_count, 'source file')} could not be read to search for the person's "
            "face, so nothing was erased. Mount the source, or ingest it again if files have changed. "
            "`curate verify` lists them."
        )
    return erasure.find_suspect_samples(editor, person, detected)


def get_snapshot_with_restored(
    manifests: Manifests, sample_ids: pd.Series, progress: bool
) -> Snapshot:
    """Return the current dataset as if `sample_ids` were all kept. Nothing is stored.

    The stored findings ignore dropped and missing samples, which a release or a report may still use.
    """
    with manifests.reading():
        snapshot, ledger = manifests.snapshot(), manifests.ledger()
    is_kept = snapshot.samples["status"] == Status.KEPT
    restored_ids = sample_ids[among(sample_ids, snapshot.samples.loc[~is_kept, "id"])]
    if restored_ids.empty:
        return snapshot
    detected = _detect_with_restored(manifests, ledger, restored_ids, (), progress)[0]
    ledger, samples = replace(ledger, detected=detected), resolve_files(ledger)
    is_restored = among(samples.index, restored_ids) & (samples["status"] != Status.REFERENCE)
    samples["status"] = samples["status"].mask(is_restored, Status.KEPT.value)
    return Snapshot(snapshot.state, published(samples), resolve_findings(ledger, samples))
