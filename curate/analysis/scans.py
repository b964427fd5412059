"""Which 3D scans are one surface, moved, scaled, re-ordered or saved in another format."""

import numpy as np
import pandas as pd

from curate.storage.facts import Facts

SAME = 3e-4  # The distance between the signatures of copies, at most.


def copies(rows: pd.DataFrame, facts: Facts) -> list[tuple[int, int, float, float]]:
    """Links between the `node`s of these scans, as `Links.copies` has them."""
    if len(rows) < 2:
        return []
    from scipy.spatial import KDTree

    scans = facts.read("scans").set_index("sha256").loc[rows["sha256"]]
    signatures, nodes = np.vstack(scans["signature"].tolist()), rows["node"].tolist()
    textured, tree, links = scans["textured"].to_numpy(float), KDTree(signatures), []
    claimed = np.zeros(len(rows), bool)
    for a in range(len(rows)):
        for b in (
            () if claimed[a] else tree.query_ball_point(signatures[a], SAME, return_sorted=True)
        ):
            if not claimed[b] and b != a:
                links.append((nodes[a], nodes[b], 0.999, textured[a] - textured[b]))
            claimed[b] = True
    return links
