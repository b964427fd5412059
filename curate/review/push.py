"""Bringing the documents in line with the manifests. Only rows that changed are written."""

import json
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pymongo import UpdateOne
from tqdm import tqdm

from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.tables import among, mapped, records
from curate.review import documents
from curate.review.documents import BASE, ID, SEEN, VERSION
from curate.review.media import Media
from curate.review.pull import StoredDataset

_BATCH = 2000


def _other_faces(media: Media, rows: pd.DataFrame) -> dict[str, list[list[float]]]:
    found: dict[str, list[list[float]]] = defaultdict(list)
    rows = rows[~rows["face_id"].str.contains("@", na=False)]  # Their boxes are from before a turn.
    if rows["face_count"].any():
        faces = media.sources.facts.read("faces", rows["sha256"]).dropna(subset="prominence")
        both = rows[["id", "sha256", "face_id"]].merge(faces, on="sha256", suffixes=("_chosen", ""))
        for face in records(
            both.loc[both["face_id"] != both["face_id_chosen"], ["id", *s.BOX]].sort_values("box_x")
        ):
            found[face["id"]].append([face[name] for name in s.BOX])
    return found


def _rewritten(stored: StoredDataset, made: dict[str, Row]) -> int:
    """Each applies only if nobody has edited the document. Otherwise the next pull comes first."""
    updates, dated = [], dict.fromkeys(("last_modified_at", SEEN), datetime.now(UTC))
    for document in stored.collection.find(
        {"_id": {"$in": [documents.object_id(key) for key in made]}}
    ):
        if documents.reading(document, stored.labels) == json.loads(document[BASE]):
            untouched = {
                name: document.get(name)
                for name in ("_id", "subject", "status", "tags", "face", *stored.labels)
            }
            updates.append(UpdateOne(untouched, {"$set": {**made[document[ID]], **dated}}))
    return stored.collection.bulk_write(updates, ordered=False).matched_count if updates else 0


def _versions(stored: StoredDataset, rows: pd.DataFrame | None) -> pd.Series:
    """Of these rows' documents or of all, by id."""
    which = {"$gt": ""} if rows is None else {"$in": rows["id"].tolist()}
    found = stored.collection.find({ID: which}, {ID: 1, VERSION: 1, "_id": 0})
    return pd.Series({document[ID]: document[VERSION] for document in found}, dtype="str")


def push(
    stored: StoredDataset,
    table: pd.DataFrame,
    changed: NDArray[np.bool_] | None,
    media: Media,
    media_type: str,
    progress: bool = False,
) -> tuple[int, bool]:
    """How many documents were due, and whether all were written. `changed` narrows the rows to
    look at. FiftyOne's own loader validates each sample, and is slow."""
    fields = ["subject", "status", *documents.FACTS, "why", *stored.labels]
    fields += [name for name in table if name.startswith(("split", "curate_queue"))]
    table = table if changed is None else table[changed]
    hashes = pd.util.hash_pandas_object(table, index=False, categorize=False).astype("str")
    table = table.assign(**{VERSION: hashes + s.opaque_id("", media.version, *fields)})
    versions = _versions(stored, None if changed is None else table)
    due = table[table[VERSION] != mapped(table["id"], versions)]
    due, written = due.assign(curate_new=~among(due["id"], versions.index)), 0
    others, now = _other_faces(media, due), datetime.now(UTC)

    def made(row: Row) -> Row:
        files = media.files(row, media_type == "3d")
        return documents.content(
            row, [*fields, VERSION], stored.labels, files, others.get(row["id"], [])
        )

    with (
        ThreadPoolExecutor(os.cpu_count()) as pool,
        tqdm(
            None, "Loading", len(due), False, disable=not progress, delay=1, unit=" samples"
        ) as bar,
    ):
        for start in range(0, len(due), _BATCH):
            part = due.iloc[start : start + _BATCH]
            rows = records(part)
            light = (
                (part["format"] == "JPEG") & (part["width"] < 1000)
            ).mean() > 0.95  # Threads would only cost.
            contents = dict(zip(part["id"], (map if light else pool.map)(made, rows), strict=True))
            new = [
                {
                    **documents.fresh(row, stored.dataset_id, media_type, now),
                    **{k: v for k, v in contents.pop(row["id"]).items() if v is not None},
                }
                for row in rows
                if row["curate_new"]
            ]
            if new:
                stored.collection.insert_many(new)
            written += len(new) + (_rewritten(stored, contents) if contents else 0)
            bar.update(len(rows))
    if gone := versions.index[~among(versions.index, table["id"])].tolist():
        stored.collection.delete_many({ID: {"$in": gone}})
    if changed is None:
        stored.note_loaded(table["id"].tolist())
    return len(due), written == len(due)
