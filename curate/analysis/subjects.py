"""What each subject looks like, told from the faces in its folder that agree with each other."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from curate.analysis.exact import Floats, Graph, Ints, Subset, Vectors
from curate.analysis.faces import Faces, by_subject
from curate.analysis.folder import Verdict, judge
from curate.analysis.graph import to_table, updated, updated_between
from curate.analysis.thresholds import Thresholds
from curate.domain import schema as s


@dataclass(frozen=True)
class Subjects:
    """A *look* is a group of one folder's faces that agree. Most subjects have one. A face that
    recurs in a folder is a look too, though it is not, or not known to be, the person's."""

    # For each look: the row of its most typical sample, with `is_person` and the group's `age`.
    looks: pd.DataFrame
    directions: Floats  # Of the mean of its faces.
    lengths: Floats  # Of that mean. It is longer where they agree more, or are fewer.
    graph: Graph  # Of the directions.
    # For each face, as `folder.Folder` has them:
    verdicts: NDArray[np.int8]
    support: Floats
    margin: Floats
    mixed: dict[str, list[Ints]]  # For each mixed folder, its groups of faces, most typical first.
    doubtful: Ints  # The named faces that their own folders do not clearly confirm.
    nearest_looks: Graph  # For each of those.
    search_results: dict[str, pa.Table]  # For the next analysis to start from.

    def typical(self) -> pd.Series:
        """By subject id, a sample that shows the person, where one is known to."""
        own = self.looks[self.looks["is_person"]].drop_duplicates("subject_id")
        return own.set_index("subject_id")["id"]


def _keys(names: Iterable[str], vectors: Vectors) -> pd.Series:
    """Each changes with its vector."""
    hashes = (hashlib.sha256(vectors[row].data).hexdigest() for row in range(len(vectors)))
    return pd.Series(
        [s.opaque_id("", *both) for both in zip(names, hashes, strict=True)], dtype="str"
    )


def model(
    faces: Faces, thresholds: Thresholds, earlier: Callable[[str], pa.Table | None]
) -> Subjects:
    rows, count = faces.rows, len(faces.vectors)
    verdicts = np.zeros(count, np.int8)
    support, margin = np.zeros((2, count), np.float32)
    confirmed, sought = (rows[name].to_numpy(bool) for name in ("subject_confirmed", "sought"))
    clarity = rows["clarity"].to_numpy(np.float32)
    ages, named = (
        rows["age"].to_numpy(np.float32, na_value=np.nan),
        ~rows["provisional"].to_numpy(bool),
    )
    looks, means, mixed = [], [], {}
    for subject, own in by_subject(rows["subject_id"]).items():
        vectors, may_ask = faces.vectors[own], named[own].all() and not sought[own].any()
        folder = judge(vectors, clarity[own], ages[own], confirmed[own], bool(may_ask), thresholds)
        verdicts[own], support[own], margin[own] = folder.verdicts, folder.support, folder.margin
        in_order = []
        for number, group in enumerate(folder.groups):
            mean = vectors[group].mean(axis=0)
            in_order.append(
                own[group][np.argsort(-(vectors[group] @ mean).round(4), kind="stable")]
            )
            # Whoever must be found may be any of their folder's faces, where none stands out.
            is_person = number < folder.person_groups or (
                not folder.person_groups and sought[own].any()
            )
            if is_person or len(group) > 1:
                looks.append((in_order[-1][0], is_person, ages[own[group]].mean()))
                means.append(mean)
        if (folder.verdicts == Verdict.MIXED).any():
            mixed[subject] = in_order

    found = pd.DataFrame(looks, columns=["row", "is_person", "age"]).astype(
        {"row": int, "is_person": bool}
    )
    table = rows.iloc[found["row"]].reset_index(drop=True).assign(**found[["is_person", "age"]])
    directions = np.array(means, np.float32).reshape(-1, faces.vectors.shape[1])
    del means
    lengths = np.sqrt(np.einsum("ij,ij->i", directions, directions))
    directions /= lengths[:, None] + 1e-9
    keys, earlier_looks = _keys(table["subject_id"], directions), earlier("subject_graph")
    graph = updated(earlier_looks, keys, directions)

    is_clear = (verdicts == Verdict.PERSON) & ~(support < thresholds.match + 0.1)
    queries = Subset(faces.vectors, doubtful := np.flatnonzero(named & ~is_clear))
    asking = _keys(rows["id"].iloc[doubtful], queries)
    nearest = updated_between(
        earlier("nearest_looks"), asking, queries, earlier_looks, keys, directions
    )
    results = {"subject_graph": to_table(keys, graph), "nearest_looks": to_table(asking, nearest)}
    return Subjects(
        table,
        directions,
        lengths,
        graph,
        verdicts,
        support,
        margin,
        mixed,
        doubtful,
        nearest,
        results,
    )
