"""Taking one person out of every stored table."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from curate.domain import refusals, tables
from curate.domain.erasure import Person, erase_from_ledger, recipe_without, without
from curate.domain.ledger import Ledger
from curate.domain.tables import among
from curate.storage import codec, facts, releases, runs
from curate.storage.facts import Facts, face_keys
from curate.storage.folder import Changes
from curate.storage.manifests import LEDGER_FILES, SCHEMAS, Manifests, who
from curate.storage.paths import ASSIGNMENTS


def _rewritten(path: Path, gone: Person) -> pa.Buffer | None:
    """A table of ids without the person, or None where it never had them."""
    table, meta = codec.load(path)
    before, recipe = tables.to_frame(table), meta.get("recipe", {})
    after, unnamed = without(before, gone), recipe_without(recipe, gone)
    if after.equals(before) and unnamed == recipe:
        return None
    return codec.encode_frame(after, table.schema, {**meta, "recipe": unnamed} if recipe else meta)


def _list_face_keys(store: Facts, suspects: pd.DataFrame, innocent: pd.DataFrame) -> pd.Series:
    """Return keys that select all faces in the suspects' files but the primary ones of `innocent`."""
    hashes = suspects["sha256"].dropna()
    is_shared = among(hashes, innocent["sha256"])
    if not is_shared.any():
        return hashes
    stored_keys = face_keys(store.read("embeddings", hashes[is_shared]))
    return pd.concat([hashes[~is_shared], stored_keys[~among(stored_keys, face_keys(innocent))]])


def list_guarded_face_keys(store: Facts, ledger: Ledger) -> pd.Series:
    """Return the keys, for `facts.erased`, of the faces that may be a forgotten person's."""
    files = ledger.files
    is_guarded = among(files["id"], refusals.guarded(ledger, files))
    return _list_face_keys(store, files[is_guarded], files[~is_guarded])


def _measurements(manifests: Manifests, gone: Person, lookalikes: pd.DataFrame) -> Changes:
    """A file that is also somebody else's sample loses only this person's face. A lookalike keeps
    its row, and loses its embeddings."""
    samples, pack_key = manifests.read("samples"), manifests.state().models["key"]
    others = samples[~samples["id"].isin(gone.ids)]
    innocent = others[~others["id"].isin(lookalikes["id"])]
    faces = face_keys(gone.samples)
    faces = faces[~among(faces, face_keys(others))]
    suspect = _list_face_keys(
        Facts(manifests, pack_key), pd.concat([gone.samples, lookalikes]), innocent
    )
    measured = facts.measured_by_any(manifests)
    # That includes earlier states of their files, and what an interrupted ingest left.
    unused = measured[~among(measured, others["sha256"])]
    hashes = pd.concat([gone.samples["sha256"], lookalikes["sha256"]])
    # Another pack's boxes differ, so there the person's face cannot be told from the rest.
    changes: dict[str, bytes | pa.Buffer | None] = {}
    for pack in manifests.root.glob("facts/*/images"):
        is_current = pack.parent.name == pack_key
        keys = pd.concat([unused, faces if is_current else hashes])
        changes |= facts.erased(manifests, keys, suspect, pack.parent.name)
    return changes


def _derived(manifests: Manifests, gone: Person) -> Changes:
    """Splits, their earlier sides, records of exports, runs and releases."""
    changes: dict[str, bytes | pa.Buffer | None] = {}
    for folder in ("splits", ASSIGNMENTS, "facts/exports", "runs/*"):
        for path in manifests.root.glob(f"{folder}/*.parquet"):
            if (data := _rewritten(path, gone)) is not None:
                changes[manifests.name_of(path)] = data
    for run in runs.stored(manifests):
        folder = f"runs/{run.folder.name}"
        if f"{folder}/used.parquet" in changes:
            # Eigenfaces, and groups of one, are made of the person too.
            changes |= dict.fromkeys(f"{folder}/{plot.name}" for plot in run.plots())
            changes[f"{folder}/run.json"] = codec.encode_json(
                {**run.record, "groups": {}, "amended": True}
            )
    for name in releases.names(manifests):
        release, files, erased = releases.Release(manifests, name), {}, 0
        for table in ("samples", "findings", "decisions"):
            before = release.read(table)
            if not (after := without(before, gone)).equals(before):
                files[f"{table}.parquet"] = codec.encode_frame(after, SCHEMAS[table])
                erased = erased or (len(before) - len(after) if table == "samples" else 0)
        for path in release.root.glob("splits/*.parquet"):
            if (data := _rewritten(path, gone)) is not None:
                files[release.name_of(path)] = data
        if files:
            changes |= release.amended(files, erased)
    return changes


def erase(manifests: Manifests, gone: Person, lookalikes: pd.DataFrame, also: Changes) -> None:
    """One commit: after a crash, either nothing has happened or all of it.
    `lookalikes` are samples under other names that may be the person's."""
    with manifests.writing():
        ledger = erase_from_ledger(manifests.editor(), gone, lookalikes, who())
        manifests.update(
            {**_measurements(manifests, gone, lookalikes), **_derived(manifests, gone), **also},
            **{name: getattr(ledger, name) for name in LEDGER_FILES},
        )
