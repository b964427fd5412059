"""Nearest neighbours by cosine, from every pair.

scikit-learn's search takes twice as long. faiss's is as fast only in this process, where its
OpenMP would clash with other libraries' on macOS.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

NONE = -2.0  # The similarity of an empty slot.
_ROWS = 32_768  # Searched in at a time.
_CELLS = 16_000_000  # Of the similarity matrix, at a time.


@dataclass(frozen=True)
class Subset:
    """Some rows of a matrix, copied only a few at a time: a million embeddings are 2 GB."""

    whole: "Vectors"
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> Floats:
        return np.asarray(self.whole[self.positions[rows]])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.whole.shape[1]


Vectors = Floats | Subset


@dataclass(frozen=True)
class Graph:
    """For each row, its nearest rows, best first."""

    neighbours: Ints
    similarities: Floats

    @classmethod
    def empty(cls, rows: int, k: int) -> "Graph":
        return cls(np.zeros((rows, k), np.int64), np.full((rows, k), NONE, np.float32))

    def edges(self, least: float) -> tuple[Ints, Ints, Floats]:
        rows, positions = np.nonzero(self.similarities >= least)
        return rows, self.neighbours[rows, positions], self.similarities[rows, positions]

    def offer(self, rows: Ints | slice, neighbours: Ints, similarities: Floats) -> None:
        """These rows keep the best of what they have and of further neighbours."""
        neighbours = np.hstack([self.neighbours[rows], neighbours])
        # Rounding keeps the order free of how the matrix product was blocked.
        similarities = np.hstack([self.similarities[rows], similarities.round(4)])
        order = np.lexsort((neighbours, -similarities))[:, : self.neighbours.shape[1]]
        self.neighbours[rows] = np.take_along_axis(neighbours, order, 1)
        self.similarities[rows] = np.take_along_axis(similarities, order, 1)


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / (lengths[..., None] + 1e-9), np.float32)


def exact(queries: Vectors, base: Vectors, k: int, skip: Ints | None) -> Graph:
    graph = Graph.empty(len(queries), k)
    for first in range(0, len(base) if len(queries) else 0, _ROWS):
        some = base[first : first + _ROWS]
        # The k best lie in the k stripes with the highest maxima, which is far cheaper than sorting.
        depth = max(1, int((len(some) / k) ** 0.5))
        stripes = max(k, -(-len(some) // depth))
        step = max(1, _CELLS // (stripes * depth))
        scores = np.full((min(step, len(queries)), stripes * depth), NONE, np.float32)
        for start in range(0, len(queries), step):
            part = slice(start, start + step)
            block = scores[: len(queries) - start]
            np.matmul(queries[part], some.T, out=block[:, : len(some)])
            if skip is not None:
                here = np.flatnonzero((skip[part] >= first) & (skip[part] < first + len(some)))
                block[here, skip[part][here] - first] = NONE
            tops = np.argpartition(block.reshape(-1, depth, stripes).max(axis=1), -k)[:, -k:]
            columns = (tops[:, :, None] + stripes * np.arange(depth)).reshape(len(block), -1)
            values = np.take_along_axis(block, columns, 1)
            best = np.argpartition(values, -k)[:, -k:]
            found = np.take_along_axis(columns, best, 1).clip(max=len(some) - 1)
            graph.offer(part, first + found, np.take_along_axis(values, best, 1))
    return graph
