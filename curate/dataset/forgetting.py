"""Forget a person: in the review's database and the caches, then in the store."""

import shutil
from collections.abc import Callable

import pandas as pd

from curate.dataset import checking, freshness
from curate.domain import erasure, lookup
from curate.domain.edits import Editor
from curate.domain.enums import Status
from curate.domain.erasure import Person
from curate.domain.people import loose
from curate.domain.tables import among, column, follow, records
from curate.ingest.forgotten import Forgotten
from curate.ingest.frame_tombstones import FrameMatch, add_frame_tombstones
from curate.naming.binding import row_keys
from curate.naming.sheets import FILE, TARGET
from curate.results import Erasure
from curate.review import known_datasets
from curate.sources.files import Locator
from curate.sources.unpacked import UnpackCache, delete_legacy_copies
from curate.storage import exported, releases, sheets
from curate.storage.erasure import erase as erase_from_store
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests
from curate.storage.paths import REPORT_FILE

Whom = Callable[[Editor], Person]


def _their_rows(sheet: pd.DataFrame, person: Person) -> pd.Series:
    """Those that are about the person, and those that match nobody but name them or their files."""
    names = set(map(loose, person.names))
    named = column(sheet, "subject").map(loose, "ignore").isin(names)
    parts = column(sheet, FILE).fillna("").str.replace("\\", "/").str.split("/")
    filed = parts.map(lambda path: any(loose(folder) in names for folder in path[:-1])).astype(bool)
    return sheet[TARGET].isin(person.ids) | (sheet[TARGET].isna() & (named | filed))


def _plan(manifests: Manifests, person: Person, lookalikes: pd.DataFrame) -> Erasure:
    snapshot, files = manifests.snapshot(), manifests.read("facts/files")
    others = snapshot.samples[~snapshot.samples["id"].isin(person.ids)]
    stored = sheets.read(manifests, snapshot.state)

    locate, is_reference = Locator(snapshot.state), lookalikes["status"] == Status.REFERENCE

    def located(rows: pd.DataFrame) -> list[str]:
        return [str(locate(row)) for row in records(rows)]

    in_their_folder = others["id"].isin(
        files.loc[files["subject_id"].isin(person.subject_ids), "id"]
    )
    touched = [
        name
        for name in releases.names(manifests)
        if releases.Release(manifests, name)
        .read("samples")[["id", "subject_id"]]
        .isin(person.ids)
        .any(axis=None)
    ]
    return {
        "erased": False,
        "names": sorted(person.names),
        "samples": len(person.samples),
        "releases_amended": touched,
        "source_files": located(person.samples),
        "sheets": sorted(
            {
                sheet.path
                for source in snapshot.state.sources.values()
                for sheet in source.sheets
                if _their_rows(stored[sheet.id], person).any()
            }
        ),
        "exports": exported.holding(manifests, [*person.ids, *lookalikes["id"]]),
        "others_in_their_folder": located(others[in_their_folder]),
        "others_with_the_same_file": located(
            others[
                others["sha256"].isin(person.samples["sha256"].dropna())
                & ~others["id"].isin(lookalikes["id"])
            ]
        ),
        "may_be_them": located(lookalikes[~is_reference]),
        "in_references": located(lookalikes[is_reference]),
    }


def _identified(manifests: Manifests, who: Whom, progress: bool) -> tuple[Person, pd.DataFrame]:
    person = who(editor := manifests.editor())
    return person, checking.find_suspect_samples(manifests, editor, person, progress)


def _erase(manifests: Manifests, person: Person, lookalikes: pd.DataFrame) -> None:
    state, files = manifests.state(), manifests.read("facts/files")
    locate = Locator(state, unpack_cache=UnpackCache.from_manifests(manifests))
    forgotten = Forgotten.of(manifests, state, adding=True)
    forgotten.add_files(files[files["id"].isin(person.ids)])
    facts = Facts(manifests, state.models["key"])
    add_frame_tombstones(forgotten, person.samples, FrameMatch.ERASED, facts, locate)
    add_frame_tombstones(forgotten, lookalikes, FrameMatch.SUSPECT, facts, locate)
    forgotten.add_names(person.names - person.former_only)
    shutil.rmtree(manifests.cache(""))
    delete_legacy_copies()
    stored = sheets.read(manifests, state)
    for sheet_id, rows in stored.items():
        theirs = _their_rows(rows, person)
        forgotten.add(row_keys(rows[theirs]))
        stored[sheet_id] = rows[~theirs]
    state.forgotten, state.checked = sorted(forgotten.marks), ""
    also = {
        **sheets.replaced_by(manifests, stored),
        **manifests.with_state(state),
        REPORT_FILE: None,
    }
    erase_from_store(manifests, person, lookalikes, also)


def marked(
    editor: Editor, forgotten: Forgotten, spared: pd.Series, is_copy: pd.Series | bool = False
) -> Person:
    """Whoever in these manifests was forgotten in another copy, as one. `spared` are the ids that
    are still there: a group photo stays with its other subjects. `is_copy` marks the files that
    re-encode one of the person's photos."""
    files, samples = editor.ledger.files, editor.samples
    found = (forgotten.has_files(files) | is_copy) & ~among(files["id"], spared)
    theirs = pd.Series(among(samples["id"], files.loc[found, "id"]), samples.index)
    whole = pd.Series(False, samples.index)
    # As they are filed, and as decisions here have merged or renamed them.
    for rows, own in ((files, found), (samples, theirs)):
        is_most = own.groupby(rows["subject_id"]).transform("mean") > 0.5
        people = rows.loc[own & (is_most | forgotten.has_names(rows["subject"])), "subject_id"]
        whole |= among(samples["subject_id"], follow(people, editor.ledger.merges))
    persons = [erasure.person(editor, one) for one in samples.loc[whole, "subject_id"].unique()]
    return Person(
        pd.concat([samples[theirs], *(own.samples for own in persons)]).drop_duplicates("id"),
        frozenset().union(*(own.subject_ids for own in persons)),
        frozenset().union(*(own.names for own in persons)),
        frozenset().union(*(own.former_only for own in persons)),
    )


def erase(manifests: Manifests, who: Whom, confirmed: bool, progress: bool) -> Erasure:
    freshness.read_edited_sheets(manifests, progress)
    if not confirmed:
        return _plan(manifests, *_identified(manifests, who, progress))
    with manifests.reviewing.hold(wait=0), manifests.ingesting.hold(), manifests.writing():
        found = _identified(manifests, who, progress)
        unreached = known_datasets.delete_all(manifests)
        plan = _plan(manifests, *found)
        _erase(manifests, *found)
    return {**plan, "erased": True, "fiftyone_datasets_not_reached": unreached}


def forget(manifests: Manifests, subject: str, confirmed: bool, progress: bool) -> Erasure:
    def who(editor: Editor) -> Person:
        return erasure.person(editor, lookup.subject(editor.samples, subject))

    lookup.subject(manifests.read("samples"), subject)
    return erase(manifests, who, confirmed, progress)
