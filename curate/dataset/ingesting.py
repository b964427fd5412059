"""Ingest: measure what is new, tell which known samples the files are, label them, and check."""

import dataclasses
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from curate import checks
from curate.analysis.families import come_in_runs
from curate.dataset import batches
from curate.dataset.checking import check
from curate.domain import ages, refusals, tables
from curate.domain import schema as s
from curate.domain.kinds import KINDS
from curate.domain.ledger import Ledger
from curate.domain.pulled_samples import exclude_pulled
from curate.domain.state import State
from curate.domain.tables import among, mapped
from curate.ingest import naming, statements, successors, track
from curate.ingest.forgotten import Forgotten
from curate.ingest.frame_tombstones import FrameMatch, add_frame_tombstones, match_frame_tombstones
from curate.ingest.labelling import Labelling
from curate.ingest.measured import measure_new, with_facts
from curate.ingest.measurer import Measurer
from curate.ingest.replacements import find_replaced_subjects
from curate.ingest.survey import Request, Survey, survey
from curate.ingest.workers import Workers
from curate.naming.label import Labels
from curate.naming.scheme import built_in
from curate.results import Arrivals
from curate.sources.files import container_at
from curate.storage import facts as stored_facts
from curate.storage import sheets
from curate.storage.erasure import list_guarded_face_keys
from curate.storage.facts import Facts
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests
from curate.storage.sheets import Sheets
from curate.vision import packs
from curate.vision.validation import PROTOCOL_VERSION, VALIDATED_KEY


@dataclass(frozen=True)
class WorkerOptions:
    models: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    progress: bool = False
    find_copies: bool = True  # Among its own photos, which takes about as long as measuring them.


def _remeasured(others: pd.DataFrame, measurer: Measurer) -> tuple[pd.DataFrame, int]:
    """The files of the other sources, with facts from this pack, and how many were measured for that."""
    readable = others["present"] & others["sha256"].notna()
    due = others[readable & ~among(others["sha256"], measurer.facts.measured())]
    again, count = measure_new(due, measurer)
    # A source that is not mounted cannot be measured with new models, and is missing until it is.
    unchanged = again["error"].isna() & (again["sha256"] == due["sha256"])
    has_facts = among(due["sha256"], measurer.facts.read("images")["sha256"]) if len(due) else False
    return others.assign(
        present=others["present"] & (unchanged | has_facts).reindex(others.index, fill_value=True)
    ), count


@dataclass(frozen=True)
class _Tracked:
    files: pd.DataFrame  # Of every source.
    forgotten_files: pd.DataFrame  # The skipped files of forgotten people.
    suspect_ids: pd.Series  # New files that may show a forgotten person.
    measured_count: int


def _followed(
    found: Survey, known: pd.DataFrame, forgotten: Forgotten, measurer: Measurer
) -> _Tracked:
    seen, state = found.seen, measurer.state
    unmoved = forgotten.lie_unmoved(seen)
    unwanted = unmoved | (forgotten.has(seen["sha256"]) & ~among(seen["sha256"], known["sha256"]))
    wanted, count = measure_new(seen[~unwanted], measurer)
    ours = known["source"] == found.name
    others, more = _remeasured(known[~ours], measurer)
    pixels = measurer.facts.read("images").set_index("sha256")["pixel_hash"]
    wanted["pixel_hash"] = mapped(wanted["sha256"], pixels)
    files = track.follow(found.name, wanted, pd.concat([known[ours], others]), state)
    if not forgotten.marks:
        return _Tracked(files, files[:0], files["id"][:0], count + more)
    here = files[(files["source"] == found.name) & files["present"]]
    here = pd.concat([here, seen[unwanted]], ignore_index=True)
    is_new = ~here["id"].isin(exclude_pulled(known)["id"])
    matches = match_frame_tombstones(
        forgotten, here[is_new & here["id"].notna()], measurer.facts, measurer.locate
    ).reindex(here.index, fill_value=FrameMatch.NONE)
    names = Labels.from_names(here, naming.scheme_of(state.sources[found.name]))
    subjects = names.table.assign(subject_key=names.subject_keys())
    is_theirs = forgotten.among_new(here, is_new, matches == FrameMatch.ERASED, subjects)
    return _Tracked(
        files[~files["id"].isin(here.loc[is_theirs, "id"])],
        here[is_theirs],
        here.loc[~is_theirs & (matches == FrameMatch.SUSPECT), "id"],
        count + more,
    )


def _labelled(
    state: State,
    ledger: Ledger,
    files: pd.DataFrame,
    stored: Sheets,
    found: Survey,
    forgotten: Forgotten,
    facts: Facts,
) -> Labelling:
    copied = successors.predecessors(files, ledger.files["id"], facts)
    inherited = mapped(mapped(files["id"], copied), files.set_index("id")["photograph_id"])
    today = replace(
        ledger, files=files.assign(photograph_id=files["photograph_id"].fillna(inherited))
    )

    def label(replacements: Mapping[str, list[str]]) -> Labelling:
        return Labelling(
            today, ledger.files, stored, found.changed_sheets, forgotten, copied, replacements
        ).run(state)

    labelling, augmented = label({}), built_in()["jfad-augmented"]
    for name, source in state.sources.items():
        own = labelling.ledger.files[labelling.ledger.files["source"] == name]
        plain = not source.asked and source.scheme in ("jfad", "folders")
        if plain and come_in_runs(own, facts, augmented.family_size):
            source.scheme = augmented.name
            labelling = label({})
    if replacements := find_replaced_subjects(labelling.ledger, ledger.files["id"], copied, facts):
        labelling = label(replacements)
        labelling.statements += statements.of_replaced_subjects(
            replacements, ledger, labelling.ledger.files
        )
    return labelling


def _unwanted_facts(facts: Facts, labelling: Labelling, theirs: pd.DataFrame) -> Changes:
    """What had to be measured to tell that it shows, or may show, somebody who was forgotten."""
    ledger = replace(labelling.ledger, refusals=labelling.refusals(labelling.ledger.refusals))
    hashes = theirs["sha256"][~among(theirs["sha256"], ledger.files["sha256"])]
    return stored_facts.erased(facts.manifests, hashes, list_guarded_face_keys(facts, ledger))


def _digest(state: State, labelling: Labelling) -> str:
    """Of all that the checks start from, but for the decisions."""
    ledger = labelling.ledger
    files = ledger.files[ledger.files["present"]]
    seen = files.drop(columns=["photo_group", "photograph_id", "copy_rank", "copy_match", *s.FACE])
    return s.opaque_id(
        "",
        (checks.VERSION, list(KINDS), stored_facts.MEASURE_VERSION, stored_facts.COMPARE_VERSION),
        (state.sources, state.models, state.forgotten, list(files)),
        tables.digest(seen),
    )


def ingest(manifests: Manifests, request: Request, options: WorkerOptions) -> Arrivals:
    if not container_at(request.folder.expanduser()).exists() and not manifests.exists():
        # It raises the error, before any folder is made.
        survey(request, manifests, State(), pd.DataFrame(), {})
    manifests.prepare()
    with manifests.ingesting.hold():
        with manifests.reading():
            # Every main table is read, so that none that is damaged or newer gets replaced.
            state, ledger = manifests.state(), manifests.editor().ledger
            stored = sheets.read(manifests, state)
        found = survey(request, manifests, state, ledger.files, stored)
        pack = packs.choose(options.models, state.models.get("name"))
        state.models = {k: value for k, value in dataclasses.asdict(pack).items() if k != "batched"}
        state.models[VALIDATED_KEY] = str(PROTOCOL_VERSION)  # `packs.choose` raises otherwise.
        forgotten, facts = Forgotten.of(manifests, state), Facts(manifests, pack.key)
        with Workers(pack, options.workers, options.scheduler) as workers, workers.searching():
            measurer = Measurer(facts, state, workers, options.progress)
            tracked = _followed(found, ledger.files, forgotten, measurer)
            files, theirs, measured = tracked.files, tracked.forgotten_files, tracked.measured_count
            facts.discard_outdated()
            forgotten.add_files(theirs)
            add_frame_tombstones(forgotten, theirs, FrameMatch.ERASED, facts, measurer.locate)
            state.forgotten = sorted(forgotten.marks)
            labelling = _labelled(
                state, ledger, with_facts(files, facts), stored, found, forgotten, facts
            )
            labelling.statements += map(refusals.create_guard, tracked.suspect_ids)
            if (digest := _digest(state, labelling)) != state.ingested or measured:
                state.ingested = digest
                manifests.commit(_unwanted_facts(facts, labelling, theirs))
                check(
                    state,
                    replace(ledger, decisions=manifests.read("decisions")),
                    labelling,
                    measurer,
                    {},
                    options.find_copies,
                )
        joined = (
            batches.join(manifests, ledger.files, options.progress) if len(ledger.files) else []
        )

    samples = manifests.read("samples")
    earlier_files = exclude_pulled(ledger.files)
    people, photos, copies = batches.added(samples, earlier_files)
    source, ours = (
        state.sources[found.name],
        files[(files["source"] == found.name) & files["present"]],
    )
    before = mapped(ours["id"], earlier_files.set_index("id")["path"])
    found.listing.passed_over["files of forgotten people"] = len(theirs)
    return {
        "source": found.name,
        "scheme": source.scheme,
        "scheme_given": bool(source.asked),
        "provider": measurer.provider,
        "files": len(ours),
        "measured": measured,
        "new": int(before.isna().sum()),
        "renamed": int((before.notna() & (before != ours["path"])).sum()),
        "new_people": people,
        "new_photos": photos,
        "known_photos": copies,
        "joined": joined,
        "unread_ages": ages.unread(samples),
        "passed_over": dict(+found.listing.passed_over),
        "closed_folders": found.listing.closed,
        "unmatched": labelling.unmatched(source),
    }


@contextmanager
def ingested(requests: Sequence[Request], options: WorkerOptions) -> Iterator[Manifests]:
    """Manifests of their own, which are deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="curate-") as folder:
        manifests = Manifests(Path(folder))
        for request in requests:
            ingest(manifests, request, options)
        yield manifests
