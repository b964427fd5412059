"""What one model pack measured, keyed by content and by the version of the code that measured."""

import functools
import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from curate.domain import schema as s
from curate.domain import tables
from curate.storage import codec
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests

SCHEMAS = {
    "images": s.IMAGES,
    "faces": s.FACES,
    "embeddings": s.EMBEDDINGS,
    "comparisons": s.COMPARISONS,
    "scans": s.SCANS,
}
# Raise one when a fix changes what its code gives. The next ingest then does that work again.
MEASURE_VERSION = 4  # Of `vision.measure` and `meshes`, which fill all tables but the next.
COMPARE_VERSION = 3  # Of `vision.compare`.
# What the last analysis found, for the next to start from.
SEARCHES = ("graph", "subject_graph", "nearest_looks", "links")
Rows = Mapping[str, Iterable[Mapping[str, Any]]]  # Table name: its rows.


def face_keys(frame: pd.DataFrame) -> pd.Series:
    """What names a face across tables."""
    return frame["sha256"] + "/" + frame["face_id"]


def _current(name: str) -> int:
    return COMPARE_VERSION if name == "comparisons" else MEASURE_VERSION


def _version(part: Path) -> int:
    """A part is called `VERSION-HASH`, or in format 1 just `HASH`."""
    return int(part.stem.rpartition("-")[0] or 1)


def without(manifests: Manifests, parts: Iterable[Path], keys: pd.Series) -> Changes:
    """The changes that take rows out of these parts. A key is an image's hash, or a face's key."""
    changes: dict[str, pa.Buffer | None] = {}
    gone = pa.array(keys.dropna(), pa.string())
    for path in parts if len(gone) else ():
        stored = pq.read_schema(path).names
        table = codec.load(path, [c for c in ("sha256", "face_id", "a", "b") if c in stored])[0]
        own = [table[name] for name in ("sha256", "a", "b") if name in stored]
        if "face_id" in stored:
            own.append(pc.binary_join_element_wise(table["sha256"], table["face_id"], "/"))
        own += [pc.utf8_slice_codeunits(key, 0, 64) for key in own]
        goes = functools.reduce(pc.or_, [pc.is_in(key, gone) for key in own])
        if pc.any(goes).as_py():
            rest = codec.load(path)[0].filter(pc.invert(goes))
            changes[manifests.name_of(path)] = codec.encode(rest) if len(rest) else None
    if changes:
        changes |= dict.fromkeys(
            manifests.name_of(path)
            for name in SEARCHES
            for path in manifests.root.glob(f"facts/*/{name}.parquet")
        )
    return changes


def erased(
    manifests: Manifests, keys: pd.Series, embeddings: pd.Series, pack_key: str = "*"
) -> Changes:
    """The changes that erase all facts about `keys`, and of the faces in `embeddings` what could
    identify them."""
    changes: dict[str, bytes | pa.Buffer | None] = {}
    for table in manifests.root.glob(f"facts/{pack_key}/*/"):
        identifies = table.name in ("embeddings", "comparisons")
        gone = pd.concat([keys, embeddings]) if identifies else keys
        changes |= without(manifests, table.glob("*.parquet"), gone)
    return changes


def measured_by_any(manifests: Manifests) -> pd.Series:
    """The hashes of the images that any pack has facts about."""
    parts = [codec.load(path, ["sha256"])[0] for path in manifests.root.glob("facts/*/images/*")]
    return pa.concat_tables([s.IMAGES.empty_table().select([0]), *parts])["sha256"].to_pandas()


class Facts:
    """Each table is a folder of immutable parts, so saving progress never rewrites earlier work."""

    def __init__(self, manifests: Manifests, pack_key: str) -> None:
        self.manifests = manifests
        self.folder = f"facts/{pack_key}"
        self.has_recogniser = pack_key != "basic"

    def _get_part_name(self, table_name: str, version: int, data: pa.Buffer) -> str:
        return (
            f"{self.folder}/{table_name}/{version}-{hashlib.sha256(data).hexdigest()[:16]}.parquet"
        )

    def add(self, rows: Rows) -> None:
        changes = {}
        for name, added in rows.items():
            if part := list(added):
                frame = pd.DataFrame(part, dtype=object)
                data = codec.encode_frame(frame, SCHEMAS[name])
                changes[self._get_part_name(name, _current(name), data)] = data
        if changes:
            self.manifests.commit(changes)

    def copy_from(self, other: "Facts", hashes: pd.Series) -> Changes:
        """Return the changes that add the rows about `hashes` from another store of the same pack."""
        changes = {}
        for name in ("images", "faces", "embeddings") if len(hashes) else ():
            for path in other.paths(name):
                is_selected = tables.among(
                    codec.load(path, ["sha256"])[0]["sha256"].to_pandas(), hashes
                )
                if is_selected.any():
                    data = codec.encode(codec.load(path)[0].filter(is_selected))
                    changes[self._get_part_name(name, _version(path), data)] = data
        return changes

    def paths(self, name: str) -> list[Path]:
        """Oldest version first. An older measurement serves until its file can be measured again."""
        found = (self.manifests.root / self.folder / name).glob("*.parquet")
        least = _current(name) if name == "comparisons" else 0
        return sorted((p for p in found if _version(p) >= least), key=lambda p: (_version(p), p))

    def search_result(self, name: str) -> pa.Table | None:
        return self.manifests.optional(f"{self.folder}/{name}")

    def with_search_results(self, results: Mapping[str, pa.Table]) -> Changes:
        """The changes that store these, and no others."""
        return {
            f"{self.folder}/{name}.parquet": codec.encode(results[name])
            if name in results
            else None
            for name in SEARCHES
        }

    def measured(self) -> pd.Series:
        """The hashes of the images that today's code has measured."""
        current = [path for path in self.paths("images") if _version(path) >= MEASURE_VERSION]
        return self._joined("images", current, ["sha256"])["sha256"].to_pandas()

    def discard_outdated(self) -> None:
        """Remove what older code measured, wherever today's has done the same work."""
        parts = (self.manifests.root / self.folder).glob("*/*.parquet")
        old = [path for path in parts if _version(path) < _current(path.parent.name)]
        if old and (changes := without(self.manifests, old, self.measured())):
            self.manifests.commit(changes)

    def _joined(self, name: str, paths: list[Path], columns: list[str]) -> pa.Table:
        parts = [codec.load(path, columns)[0] for path in paths]  # An old one may lack a column.
        empty = SCHEMAS[name].empty_table().select(columns)
        return pa.concat_tables([empty, *parts], promote_options="default")

    def read(self, name: str, of: pd.Series | None = None) -> pd.DataFrame:
        """A table without its vectors; with `of`, only the rows about those hashes."""
        columns = [
            c for c in SCHEMAS[name].names if c not in ("vector", "patch", "shaded", "depth")
        ]
        keys = [c for c in columns if c in ("sha256", "face_id", "a", "b")]
        table = self._joined(name, self.paths(name), columns)
        if of is not None:
            table = table.filter(tables.among(table["sha256"].to_pandas(), of))
        return tables.to_frame(table).drop_duplicates(keys, keep="last", ignore_index=True)

    def _gather(self, column: str, keys: pd.Series, dtype: type) -> NDArray[Any]:
        again = keys.duplicated()
        distinct, repeats = np.flatnonzero(~again), np.flatnonzero(again)
        wanted = pd.Index(keys.iloc[distinct])
        found: NDArray[Any] = np.zeros((len(keys), 0), dtype)
        for path in self.paths("embeddings"):
            theirs = tables.to_frame(codec.load(path, ["sha256", "face_id"])[0])
            positions = wanted.get_indexer(face_keys(theirs))
            if (positions < 0).all():
                continue
            part = codec.load(path, [column])[0][column]
            if (use := (positions >= 0) & part.is_valid().to_numpy()).any():
                cells = part.filter(use).combine_chunks()
                flat = (
                    cells.flatten().to_numpy()
                    if column == "vector"
                    else np.frombuffer(b"".join(cells.to_pylist()), dtype)
                )
                block = flat.reshape(len(cells), -1)
                if not found.shape[1]:
                    found = np.zeros((len(keys), block.shape[1]), dtype)
                found[distinct[positions[use]]] = block
        found[repeats] = found[distinct[wanted.get_indexer(keys.iloc[repeats])]]
        pa.default_memory_pool().release_unused()
        return found

    def renderings(self, column: str) -> dict[str, bytes]:
        """The `shaded` or `depth` picture of each scan, by its hash."""
        scans = self._joined("scans", self.paths("scans"), ["sha256", column])
        return dict(zip(scans["sha256"].to_pylist(), scans[column].to_pylist(), strict=True))

    def vectors(self, keys: pd.Series) -> NDArray[np.float32]:
        """One row per key: its embedding, or zeros where it has none."""
        return self._gather("vector", keys, np.float32)

    def lengths(self, keys: pd.Series) -> NDArray[np.float64]:
        """Of each embedding before it was normalised; NaN where that is not known."""
        stored = self.read("embeddings")
        return np.asarray(
            np.r_[stored["length"], np.nan][tables.positions(keys, face_keys(stored))]
        )

    def patches(self, keys: pd.Series) -> NDArray[np.uint8]:
        return self._gather("patch", keys, np.uint8)
