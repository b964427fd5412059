"""Which face in a photo is the subject's: the prominent one, unless another matches them better."""

import numpy as np
import pandas as pd

from curate.analysis.exact import Floats, Ints
from curate.analysis.faces import Measurer, by_subject
from curate.analysis.thresholds import Thresholds
from curate.domain import schema as s
from curate.storage.facts import Facts, face_keys

BETTER = 0.1
_MOST_REFERENCES = 60
_MOST_FACES = 40


def _support(vectors: Floats, photos: Ints, references: Floats, theirs: Ints) -> Floats:
    """How well each face recurs: its mean best match in the better half of the other photos.
    `theirs`, sorted, says which photo each reference is in."""
    others, starts = np.unique(theirs, return_index=True)
    best = np.maximum.reduceat(vectors @ references.T, starts, axis=1)
    best[photos[:, None] == others] = -1
    return np.asarray(np.sort(best, axis=1)[:, -max(1, len(others) // 2) :].mean(axis=1))


def _references(members: Ints, photos: Ints) -> Ints:
    """One row for each of some of the subject's photos, in order of photo."""
    first = np.unique(photos[members], return_index=True)[1]
    return members[first[:_MOST_REFERENCES]]


def _like_the_confirmed(
    members: Ints, confirmed: np.ndarray, vectors: Floats, least: float
) -> Ints:
    """Once somebody has said which face is the person's, no other that recurs may win a photo."""
    anchors = members[confirmed[members]][:_MOST_REFERENCES]
    if not len(anchors):
        return members
    return np.asarray(members[(vectors[members] @ vectors[anchors].T).max(axis=1) >= least])


def _candidates(rows: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    """Each face of these samples, as a row of its sample, most prominent first."""
    faces = facts.read("faces").dropna(subset="prominence")
    both = rows.drop(columns=s.FACE).reset_index(names="row").merge(faces, on="sha256")
    both = both.sort_values(["row", "prominence", "face_id"], ascending=[True, False, False])
    return both.groupby("row").head(_MOST_FACES).reset_index(drop=True)


def choose(
    rows: pd.DataFrame,
    vectors: Floats,
    thresholds: Thresholds | None,
    facts: Facts,
    measurer: Measurer,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with the chosen faces, whose embeddings replace theirs in `vectors`; and every face,
    with its `support`, of the photos whose first face stands for want of a better."""
    crowded = ((rows["face_count"] > 1) & ~rows["face_decided"] & rows["present"]).to_numpy(bool)
    photos = pd.factorize(rows["sha256"], sort=True)[0]
    support = np.full(len(rows), np.nan)
    subjects = by_subject(rows["subject_id"].where(rows["recognised"])) if thresholds else {}
    enough, confirmed = (
        thresholds.match if thresholds else 1.0,
        rows["subject_confirmed"].to_numpy(bool),
    )
    references = {
        subject: _references(_like_the_confirmed(members, confirmed, vectors, enough), photos)
        for subject, members in subjects.items()
        if crowded[members].any()
    }
    for subject, known in references.items():
        members = subjects[subject]
        if len(known) > 1 or confirmed[known].any():
            support[members] = _support(
                vectors[members], photos[members], vectors[known], photos[known]
            )
    faces = _candidates(rows[crowded & ~(support >= enough)], facts)
    faces["support"] = np.nan
    testable = faces[~np.isnan(support[faces["row"]])]
    if thresholds and len(testable):
        measurer.embed(testable)
        embedded, positions = facts.vectors(face_keys(testable)), testable["row"].to_numpy()
        scores = np.zeros(len(testable))
        for subject, own in by_subject(testable["subject_id"]).items():
            known = references[subject]
            extra = own[np.isin(positions[own], known) & ~confirmed[known].any()]
            theirs = photos[np.r_[known, positions[extra]]]
            order = np.argsort(theirs, kind="stable")
            compared = np.vstack([vectors[known], embedded[extra]])[order]
            scores[own] = _support(embedded[own], photos[positions[own]], compared, theirs[order])
        faces.loc[testable.index, "support"] = scores
        lead = faces.groupby("row")["support"].transform("first")
        better = faces[
            (faces["support"] > lead + BETTER) & (faces["support"] > thresholds.stranger + 0.05)
        ]
        better = better.sort_values("support", kind="stable").drop_duplicates("row", keep="last")
        rows = rows.copy()
        rows.loc[better["row"], s.FACE] = better.set_index("row")[s.FACE]
        vectors[better["row"]] = embedded[testable.index.get_indexer(better.index)]
        faces = faces[~faces["row"].isin(better["row"])]
    return rows, faces
