"""Data frames that follow a schema, and quick look-ups of text in them."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curate.domain import schema as s
from curate.domain.row import Row

_TAKE_LABELS = (s.SAMPLES, s.FILES, s.SHEET)
_TYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def to_arrow(frame: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    """Absent columns become null. Further columns are text labels, where the table takes them."""
    extra = sorted(set(frame.columns) - set(schema.names))
    if extra and not any(schema is table for table in _TAKE_LABELS):
        raise ValueError(f"columns {extra} are not in the schema")
    fields = [*schema, *(pa.field(name, pa.string()) for name in extra)]
    columns = [
        pa.array(frame[field.name], from_pandas=True)
        if field.name in frame and frame[field.name].notna().any()
        else pa.nulls(len(frame), field.type)
        for field in fields
    ]
    return pa.table(columns, names=[field.name for field in fields]).cast(pa.schema(fields))


def to_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=_TYPES.get, ignore_metadata=True)


def conform(frame: pd.DataFrame, schema: pa.Schema) -> pd.DataFrame:
    """The frame as it would read back from disk."""
    return to_frame(to_arrow(frame, schema))


def from_rows(rows: Iterable[Mapping[str, Any]], schema: pa.Schema) -> pd.DataFrame:
    listed = list(rows)
    if not listed:
        return to_frame(schema.empty_table())
    return conform(pd.DataFrame(listed, dtype=object), schema)


def records(frame: pd.DataFrame) -> list[Row]:
    """Rows of plain Python values, with None for every null."""
    return list(pa.Table.from_pandas(frame, preserve_index=False).to_pylist())


def _index_in(values: pa.Array, known: pa.Array) -> NDArray[np.int64]:
    return np.array(pc.index_in(values, known, skip_nulls=True).fill_null(-1), np.int64)


def positions(values: pd.Series | pd.Index, known: pd.Series | pd.Index) -> NDArray[np.int64]:
    """Where each text first stands in `known`, or -1. pandas' own look-ups make a Python object
    of every text on both sides."""
    ours, theirs = (
        pa.array(side, from_pandas=True).cast(pa.large_string()) for side in (values, known)
    )
    if not len(ours) or not len(theirs):
        return np.full(len(ours), -1)
    if 8 * len(ours) > len(theirs):
        return _index_in(ours, theirs)
    # It is the known side that is hashed, so that is first cut down to what is asked for.
    asked = np.flatnonzero(_index_in(theirs, ours) >= 0)
    return np.asarray(np.r_[asked, -1][_index_in(ours, theirs.take(asked))])


def among(values: pd.Series | pd.Index, known: pd.Series | pd.Index) -> NDArray[np.bool_]:
    """`isin` for text."""
    return positions(values, known) >= 0


def mapped(keys: pd.Series, texts: pd.Series | Mapping[str, str]) -> pd.Series:
    """`map` from text to text."""
    texts = pd.Series(texts, dtype="str")
    return pd.Series(texts.array.take(positions(keys, texts.index), allow_fill=True), keys.index)


def follow(ids: pd.Series, into: Mapping[str, str]) -> pd.Series:
    """The ids, each replaced where `into` has it."""
    return mapped(ids, into).fillna(ids) if into else ids


def blank(index: pd.Index) -> pd.Series:
    """A text column with no values."""
    return pd.Series(index=index, dtype="str")


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """A column as text; blank where the table lacks it."""
    return frame[name].astype("str") if name in frame else blank(frame.index)


def digest(frame: pd.DataFrame) -> str:
    """A hash of a table's cells, in their order."""
    texts = [pa.array(column(frame, name).fillna(""), pa.large_string()) for name in frame]
    joined = pc.binary_join_element_wise(*texts, pa.scalar("\0", pa.large_string()))
    cells = joined.combine_chunks() if isinstance(joined, pa.ChunkedArray) else joined
    return hashlib.sha256(cells.buffers()[2] or b"").hexdigest()
