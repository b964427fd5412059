"""Nearest neighbours by cosine: exact, unless there are too many rows for that."""

from collections.abc import Sized

import numpy as np

from curate.analysis import tiled
from curate.analysis.approximate import approximate
from curate.analysis.exact import Graph, Ints, Subset, Vectors, exact

K = 12
EXACT_UP_TO = 80_000  # Rows to search in.


def is_large(rows: Sized) -> bool:
    return len(rows) > EXACT_UP_TO


def search(queries: Vectors, base: Vectors, k: int = K, skip: Ints | None = None) -> Graph:
    """The `k` nearest rows of `base` for each query, other than its row in `skip`."""
    if found := tiled.on_workers(queries, base, k, skip):
        return found
    is_too_much = is_large(base) and len(queries) > 20_000
    return (approximate if is_too_much else exact)(queries, base, k, skip)


def nearest_others(vectors: Vectors, k: int = K, rows: Ints | None = None) -> Graph:
    """Of every row, or of these distinct ones in order."""
    if rows is None or len(rows) == len(vectors):
        return search(vectors, vectors, k, np.arange(len(vectors)))
    return search(Subset(vectors, rows), vectors, k, rows)
