"""Nearest neighbours among very many faces that have names, without scoring every pair.

A face's close neighbours lie in its own folder, in a folder of the same person, or among the faces
that do not fit their folders. So those are all that is searched.
"""

import numpy as np
import pandas as pd

from curate.analysis.exact import NONE, Floats, Graph, Ints, Subset, Vectors, unit
from curate.analysis.search import K, nearest_others, search

_FITS = 0.4  # The least cosine of a face with the mean of the rest of its folder.
_ALIKE = 0.33  # From this cosine with a folder's mean, its faces are searched.
_SMALL = 1000  # Faces of one person, up to which sorting all pairs is quickest.


def _within(graph: Graph, rows: Ints, own: Floats) -> None:
    if len(rows) > _SMALL:
        found = nearest_others(own)
        best, scores = found.neighbours, found.similarities
    else:
        scores = (own @ own.T).round(4)
        np.fill_diagonal(scores, NONE)
        best = np.argsort(-scores, kind="stable")[:, : min(K, len(rows) - 1)]
        scores = np.take_along_axis(scores, best, 1)
    graph.neighbours[rows, : best.shape[1]] = rows[best]
    graph.similarities[rows, : best.shape[1]] = scores


def _offer(graph: Graph, rows: Ints, others: Ints, found: Graph) -> None:
    """Several routes may lead to one neighbour."""
    neighbours = others[found.neighbours]
    known = np.where(graph.similarities[rows] > NONE, graph.neighbours[rows], -1)
    again = (neighbours[:, :, None] == known[:, None]).any(axis=2) | (neighbours == rows[:, None])
    graph.offer(rows, neighbours, np.where(again, np.float32(NONE), found.similarities))


def _between(graph: Graph, vectors: Vectors, first: Ints, second: Ints) -> None:
    for rows, others in ((first, second), (second, first)):
        _offer(graph, rows, others, search(Subset(vectors, rows), Subset(vectors, others)))


def nearest(vectors: Vectors, people: Ints, wanted: Ints | None = None) -> Graph:
    """`people` numbers each face's person, with -1 for none. With `wanted`, only those rows are right."""
    graph, doubtful = Graph.empty(len(vectors), K), people < 0
    is_wanted = np.full(len(vectors), wanted is None)
    is_wanted[wanted if wanted is not None else []] = True
    folders = [rows for who, rows in pd.Series(people).groupby(people).indices.items() if who >= 0]
    means, is_asked = (
        np.zeros((len(folders), vectors.shape[1]), np.float32),
        np.zeros(len(folders), bool),
    )
    for number, rows in enumerate(folders):
        own, is_asked[number] = vectors[rows], is_wanted[rows].any()
        whole = own.sum(axis=0)
        if len(rows) > 1:
            if is_asked[number]:
                _within(graph, rows, own)
            fits = np.einsum("ij,ij->i", own, unit(whole - own)) >= _FITS
            doubtful[rows] = ~fits
            whole = fits @ own if fits.any() else whole
        means[number] = unit(whole)

    asked, strays = np.flatnonzero(is_asked), np.flatnonzero(doubtful)
    a, b, _ = nearest_others(means, 4, asked).edges(_ALIKE)
    for first, second in np.unique(np.sort(np.c_[asked[a], b]), axis=0):
        _between(graph, vectors, folders[first], folders[second])
    ours = np.flatnonzero(is_wanted[strays])
    for rows, homes in ((strays[ours], np.arange(len(folders))), (np.delete(strays, ours), asked)):
        a, b, _ = search(Subset(vectors, rows), Subset(means, homes), 2).edges(_ALIKE)
        for folder, own in pd.Series(a).groupby(homes[b]).indices.items():
            _between(graph, vectors, rows[a[own]], folders[folder])
    _offer(graph, strays[ours], strays, nearest_others(Subset(vectors, strays), K, ours))
    return graph
