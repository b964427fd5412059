"""Nearest neighbours by cosine, kept between ingests so that only new faces are searched."""

import numpy as np
import pandas as pd
import pyarrow as pa

from curate.analysis import by_person
from curate.analysis.exact import NONE, Graph, Ints, Subset, Vectors
from curate.analysis.search import K, is_large, nearest_others, search
from curate.domain import schema as s
from curate.domain.tables import positions

_FEW = 3000  # Rows that are searched for among all others, however many those are.


def _anew(vectors: Vectors, people: Ints | None) -> Graph:
    if people is not None and is_large(vectors):
        return by_person.nearest(vectors, people)
    return nearest_others(vectors)


def _carried(
    old: Graph,
    old_rows: Ints,
    queries: Vectors,
    old_columns: Ints,
    old_count: int,
    base: Vectors,
    may_lose: int = 0,
) -> tuple[Graph, Ints]:
    """What still holds of an earlier search in `old_count` rows, and the queries that must be searched
    again. `old_rows` and `old_columns` give each query and each row of the base its earlier number, or -1."""
    kept, added = np.flatnonzero(old_rows >= 0), np.flatnonzero(old_columns < 0)
    now = np.full(max(old_count, 1), -1)
    now[old_columns[old_columns >= 0]] = np.flatnonzero(old_columns >= 0)
    graph, again = Graph.empty(len(queries), K), [np.flatnonzero(old_rows < 0)]
    for start in range(0, len(kept), 100_000):
        rows = kept[start : start + 100_000]
        carried, scores = now[old.neighbours[old_rows[rows]]], old.similarities[old_rows[rows]]
        lost = (carried < 0) & (scores > NONE)
        stands = lost.sum(axis=1) <= may_lose
        again.append(rows[~stands])
        rows, scores = rows[stands], np.where(lost, np.float32(NONE), scores)
        graph.offer(rows, carried[stands].clip(0), scores[stands])
        if len(added):
            fresh = search(Subset(queries, rows), Subset(base, added))
            graph.offer(rows, added[fresh.neighbours], fresh.similarities)
    return graph, np.sort(np.concatenate(again))


def adapt(
    old: Graph, old_rows: Ints, vectors: Vectors, people: Ints | None, may_lose: int = 0
) -> Graph:
    """The graph of `vectors`, given an earlier one. `old_rows` is each row's earlier number, or -1.
    A row that lost more than `may_lose` neighbours is searched again."""
    if np.array_equal(old_rows, np.arange(count := len(old.neighbours))):
        return old
    added = int((old_rows < 0).sum())
    most = _FEW if people is not None and is_large(vectors) else len(vectors)
    if added > min(len(vectors) - added, most):
        return _anew(vectors, people)
    graph, rows = _carried(old, old_rows, vectors, old_rows, count, vectors, may_lose)
    if people is not None and len(rows) > most:
        whole = by_person.nearest(vectors, people, rows)
        graph.offer(rows, whole.neighbours[rows], whole.similarities[rows])
    else:
        found = nearest_others(vectors, K, rows)
        graph.offer(rows, found.neighbours, found.similarities)
    return graph


def _from_table(stored: pa.Table, keys: pd.Series) -> tuple[Graph, Ints]:
    """With each key's row in it, or -1."""
    neighbours, similarities = (
        stored[name].combine_chunks().flatten().to_numpy().reshape(-1, K)
        for name in s.GRAPH.names[1:]
    )
    return Graph(neighbours, similarities), positions(keys, stored["key"].to_pandas())


def updated(
    stored: pa.Table | None, keys: pd.Series, vectors: Vectors, people: Ints | None = None
) -> Graph:
    """Knowing the number of each row's person, or -1, spares a large search most of its work."""
    if not stored:
        return _anew(vectors, people)
    return adapt(*_from_table(stored, keys), vectors, people)


def updated_between(
    stored: pa.Table | None,
    keys: pd.Series,
    queries: Vectors,
    stored_base: pa.Table | None,
    base_keys: pd.Series,
    base: Vectors,
) -> Graph:
    """The nearest rows of `base` for each query. `stored` points to the rows of `stored_base`."""
    if not stored or not stored_base:
        return search(queries, base)
    old_columns = positions(base_keys, stored_base["key"].to_pandas())
    if (old_columns < 0).sum() > len(base) / 2:
        return search(queries, base)
    graph, rows = _carried(*_from_table(stored, keys), queries, old_columns, len(stored_base), base)
    found = search(Subset(queries, rows), base)
    graph.offer(rows, found.neighbours, found.similarities)
    return graph


def to_table(keys: pd.Series, graph: Graph) -> pa.Table:
    offsets = pa.array(np.arange(len(keys) + 1) * K, pa.int32())
    lists = [
        pa.ListArray.from_arrays(offsets, a.ravel()) for a in (graph.neighbours, graph.similarities)
    ]
    return pa.table([pa.array(keys), *lists], names=s.GRAPH.names).cast(s.GRAPH)
