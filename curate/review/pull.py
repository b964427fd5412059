"""Edits made in the App become decisions.

Each document carries the values that it was last given, its base. Only a value that differs from
its base is an edit, so a value that is merely stale can never overwrite a later decision.
"""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pymongo import UpdateOne, WriteConcern

from curate.domain.decisions import Decision
from curate.domain.edits import Editor, editable, require_editable
from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError
from curate.review import documents
from curate.review.documents import BASE, ID, SEEN, VERSION
from curate.review.last_push import LastPush
from curate.storage.folder import write_private
from curate.storage.manifests import Manifests

log = logging.getLogger(__name__)

Measure = Callable[[Manifests, Row, Sequence[float] | None], Row]
_STATUS_TAGS = {"drop": "dropped", "keep": "kept"}


@dataclass(frozen=True)
class StoredDataset:
    """Our dataset in a database, reached without FiftyOne."""

    collection: Any
    dataset_id: Any
    labels: list[str]
    loaded: Path  # Lists the samples that were put in, so that a deleted one shows.

    @property
    def last_push(self) -> LastPush:
        return LastPush(self.loaded.with_suffix(".arrows"))

    def mend_count(self) -> None:
        """A server that was killed forgets its quick count, and the App would find no samples."""
        collection = self.collection
        if collection.estimated_document_count() != collection.count_documents({}, hint="_id_"):
            collection.database.command("validate", collection.name)

    def note_loaded(self, ids: Iterable[str]) -> None:
        write_private(self.loaded, " ".join(ids).encode(), synced=False)

    @classmethod
    def find(cls, manifests: Manifests, db: Any, name: str) -> "StoredDataset | None":
        found = db.datasets.find_one({"name": name, "info.curate": {"$exists": True}})
        if found is None:
            return None
        collection = db.get_collection(
            found["sample_collection_name"], write_concern=WriteConcern(j=True)
        )
        return cls(
            collection,
            found["_id"],
            found["info"]["curate"].get("labels", []),
            manifests.cache("loaded") / str(found["_id"]),
        )


def _deleted(stored: StoredDataset) -> set[str]:
    loaded = stored.loaded.read_text().split() if stored.loaded.exists() else []
    count = stored.collection.count_documents({}, hint="_id_")
    if count in (0, len(loaded)):  # An emptied dataset is a reset, not a verdict on every sample.
        return set()
    return set(loaded) - {document.get(ID) for document in stored.collection.find({}, {ID: 1})}


def _edit(
    manifests: Manifests,
    editor: Editor,
    rows: pd.DataFrame,
    field: str,
    old: Any,
    new: Any,
    measure: Measure,
) -> list[Decision]:
    require_editable(rows)
    row = records(rows)[0]
    if field == "face":
        drawn = [box for box in new or [] if box not in (old or [])]
        face = measure(manifests, row, (drawn or new or [None])[-1])
        return editor.choose_face(row, face) if face["face_id"] != row["face_id"] else []
    if field == "tags":
        tags = set((new or "").split(", "))
        asked = [
            d
            for tag in sorted(tags & set(_STATUS_TAGS))
            for d in editor.change(rows, "status", _STATUS_TAGS[tag])
        ]
        # Tags that came from the terminal meanwhile stay.
        before = {tag.strip() for tag in (row.get("tags") or "").split(",")}
        after = (before - set((old or "").split(", ")) | tags) - {*_STATUS_TAGS, ""}
        if after == before - {""}:
            return asked
        return asked + editor.set_label(rows, "tags", ", ".join(sorted(after)))
    now = row.get(documents.label_of(field))
    if now == new:
        return []
    if now != old:
        raise CurateError(f"It was set to {now!r} elsewhere at the same time, and that stands.")
    label = documents.label_of(field)
    # A bulk edit of the grid arrives as one edit per sample, so none of them may lift a refusal.
    editor.require_no_refusal_overwritten(rows, label, new)
    return editor.change(rows, label, new)


def pull(
    manifests: Manifests, stored: StoredDataset, measure: Measure, thorough: bool = False
) -> tuple[int, list[str]]:
    """How many documents were edited or deleted, and why edits were refused. `thorough` also
    finds edits by code that did not stamp them."""
    touched = {} if thorough else {"$expr": {"$ne": ["$last_modified_at", f"${SEEN}"]}}
    fields = [
        ID,
        BASE,
        SEEN,
        "last_modified_at",
        "subject",
        "status",
        "tags",
        "face",
        *stored.labels,
    ]
    edited, updates = [], []
    for document in stored.collection.find({**touched, BASE: {"$type": "string"}}, fields):
        base, now = json.loads(document[BASE]), documents.reading(document, stored.labels)
        if base != now:
            edited.append((document, base, now))
        elif document[SEEN] != document["last_modified_at"]:
            updates.append(
                UpdateOne({"_id": document["_id"]}, {"$set": {SEEN: document["last_modified_at"]}})
            )
    deleted, refusals = _deleted(stored), list[str]()
    if edited or deleted:
        stored.last_push.discard()
        with manifests.writing():
            editor = manifests.editor()
            samples, positions = editor.samples, pd.Index(editor.samples["id"])
            gone = samples[samples["id"].isin(deleted) & (samples["status"] != "dropped")]
            decisions = editor.drop(editable(gone), "deleted in the App")
            for document, base, now in edited:
                notices = []
                for field in sorted({*base, *now} if document[ID] in positions else ()):
                    if base.get(field) != now.get(field):
                        rows = samples.iloc[[positions.get_loc(document[ID])]]
                        try:
                            decisions += _edit(
                                manifests,
                                editor,
                                rows,
                                field,
                                base.get(field),
                                now.get(field),
                                measure,
                            )
                        except CurateError as error:
                            notices.append(f"The edit of {field} was not saved. {error}")
                            refusals.append(f"{rows['path'].iloc[0]}: {notices[-1]}")
                            log.warning("%s", refusals[-1])
                settled = {
                    BASE: json.dumps(now),
                    SEEN: document["last_modified_at"],
                    VERSION: None,
                    "notice": " ".join(notices) or None,
                }
                updates.append(UpdateOne({"_id": document["_id"]}, {"$set": settled}))
            manifests.decide(decisions)
    if updates:
        stored.collection.bulk_write(updates, ordered=False)
    if deleted:
        stored.note_loaded(set(stored.loaded.read_text().split()) - deleted)
    return len(edited) + len(deleted), refusals
