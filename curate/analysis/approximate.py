"""Nearest neighbours among too many rows for every pair to be scored in full.

Every row is scanned in compressed form, and the best few are then scored exactly. An index that
skips rows would miss the pair that a person's only two photos make.
"""

import numpy as np
import pandas as pd

from curate.analysis import compressed
from curate.analysis.exact import NONE, Floats, Graph, Ints, Vectors, exact

_BLOCK = 16_384
_CLOSE = 0.5  # Rows this alike are one crowd.
_CROWD = 8, 8192  # The fewest rows that are searched again, and the most at a time.


def _offer_back(graph: Graph, start: int, found: Ints, scores: Floats) -> None:
    """The rows from `start` on become neighbours of the earlier rows that they found."""
    k = graph.neighbours.shape[1]
    later, slot = np.nonzero((found < start) & (scores > graph.similarities[found, -1]))
    offers = pd.DataFrame(
        {"row": found[later, slot], "by": later + start, "score": scores[later, slot]}
    )
    offers = offers.sort_values("score", ascending=False, kind="stable").groupby("row").head(k)
    which, rows = pd.factorize(offers["row"].to_numpy())
    more, free = Graph.empty(len(rows), k), (which, offers.groupby("row").cumcount().to_numpy())
    more.neighbours[free], more.similarities[free] = offers["by"], offers["score"]
    graph.offer(rows, more.neighbours, more.similarities)


def _search_crowds(graph: Graph, vectors: Vectors) -> None:
    """Among hundreds of one person's photos, the compressed form cannot tell which are nearest.
    It does link them all, so each linked crowd is searched exactly."""
    from scipy.sparse import csgraph, csr_array

    a, b, _ = graph.edges(_CLOSE)
    links = csr_array((np.ones(len(a), bool), (a, b)), (len(vectors),) * 2)
    crowd = csgraph.connected_components(links, directed=False)[1]
    order = csgraph.reverse_cuthill_mckee(links)  # Keeps neighbours together where a crowd is cut.
    order = order[np.bincount(crowd)[crowd[order]] >= _CROWD[0]]
    order = order[np.argsort(crowd[order], kind="stable")]
    for members in np.split(order, np.flatnonzero(np.diff(crowd[order])) + 1):
        for start in range(0, len(members), _CROWD[1]):
            rows = np.sort(members[start : start + _CROWD[1]])
            own = vectors[rows]
            found = exact(own, own, graph.neighbours.shape[1], np.arange(len(rows)))
            again = np.isin(graph.neighbours[rows], rows)
            graph.similarities[rows] = np.where(again, NONE, graph.similarities[rows])
            graph.offer(rows, rows[found.neighbours], found.similarities)


def approximate(queries: Vectors, base: Vectors, k: int, skip: Ints | None) -> Graph:
    import loky

    graph = Graph.empty(len(queries), k)
    mutual = queries is base  # Then each pair is scored once, from its later row.
    # In a process of its own, since faiss's OpenMP clashes with other libraries' on macOS.
    with loky.ProcessPoolExecutor(1) as process:
        process.submit(compressed.train, base[:: len(base) // 20_000 + 1]).result()
        for start in range(0, 0 if mutual else len(base), _BLOCK):
            process.submit(compressed.add, base[start : start + _BLOCK]).result()
        for start in range(0, len(queries), _BLOCK):
            part = slice(start, start + _BLOCK)
            asked = queries[part]
            found = process.submit(compressed.nearest, asked, max(40, 3 * k), mutual).result()
            scores = np.column_stack([np.einsum("ij,ij->i", asked, base[rows]) for rows in found.T])
            if skip is not None:
                scores[found == skip[part, None]] = NONE
            graph.offer(part, found, scores)
            if mutual:
                _offer_back(graph, start, found, scores)
    if mutual and base.shape[1] > compressed.PARTS:  # A hash's 64 bits lose nothing.
        _search_crowds(graph, base)
    return graph
