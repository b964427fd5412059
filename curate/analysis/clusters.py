"""Provisional subjects for faces that nobody named."""

import numpy as np
import pandas as pd
from networkx.utils import UnionFind

from curate.analysis.exact import Graph, Ints, Vectors, unit
from curate.analysis.faces import Faces
from curate.analysis.search import nearest_others
from curate.analysis.thresholds import Thresholds
from curate.domain import schema as s


def _merge(vectors: Vectors, counts: Ints, graph: Graph, thresholds: Thresholds) -> Ints:
    """Average linkage along the graph's edges, so that one odd face cannot bridge two people."""
    a, b, scores = graph.edges(thresholds.match + 0.03)
    order = np.argsort(-scores, kind="stable")
    groups, sums, counts = UnionFind(), vectors[np.arange(len(vectors))], counts.copy()
    for x, y in zip(a[order].tolist(), b[order].tolist(), strict=True):
        x, y = groups[x], groups[y]
        if x != y and sums[x] @ sums[y] >= (thresholds.match - 0.03) * counts[x] * counts[y]:
            groups.union(x, y)
            sums[groups[x]], counts[groups[x]] = sums[x] + sums[y], counts[x] + counts[y]
    return np.asarray(pd.factorize(np.array([groups[row] for row in range(len(sums))]))[0])


def provisional_ids(
    faces: Faces, thresholds: Thresholds, earlier: pd.Series, named: pd.Series
) -> pd.Series:
    """A subject id for each sample id. A cluster keeps the id that most of its faces had,
    unless that is now among the `named` subjects."""
    clusters = _merge(faces.vectors, np.ones(len(faces.vectors), np.int64), faces.graph, thresholds)
    # A person's photos from two occasions can fill each other's neighbour lists and never meet.
    sums = np.zeros((clusters.max() + 1, faces.vectors.shape[1]), np.float32)
    np.add.at(sums, clusters, faces.vectors[:])
    clusters = _merge(sums, np.bincount(clusters), nearest_others(unit(sums)), thresholds)[clusters]

    members = pd.DataFrame(
        {"cluster": clusters, "id": faces.rows["id"], "was": faces.rows["id"].map(earlier)}
    )
    names: dict[int, str] = {}
    taken = {*earlier, *named}
    claimed = set(named)
    for cluster, was in members.value_counts(["cluster", "was"]).index:
        if cluster not in names and was not in claimed:
            names[cluster] = was
            claimed.add(was)
    for cluster, first in (
        members.sort_values("id").drop_duplicates("cluster")[["cluster", "id"]].to_numpy()
    ):
        if cluster not in names:
            names[cluster] = s.opaque_id("p", "cluster", first)
            while names[cluster] in taken:
                names[cluster] = s.opaque_id("p", names[cluster])
    return members["cluster"].map(names).astype("str").set_axis(members["id"])
