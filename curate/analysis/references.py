"""The dataset's people and photos, against those of its references."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curate.analysis.copies import COPY, Comparisons
from curate.analysis.exact import Floats, Ints, Subset, Vectors, unit
from curate.analysis.faces import Faces, Measurer
from curate.analysis.folder import Verdict
from curate.analysis.search import search
from curate.analysis.subjects import Subjects
from curate.analysis.thresholds import Thresholds
from curate.domain import schema as s
from curate.domain.faces import shows_face
from curate.domain.tables import positions
from curate.storage.facts import Facts, face_keys

_MAY_BE_A_COPY = 0.75  # The cosine from which two photos are compared in detail.
_NEAREST = 4
# A mean of many photos scores a little higher with look-alikes too. Its length to this power undoes that.
_FOR_MEANS = 0.25
_SIDE = ["id", "path", "source", "subject", "subject_id"]
_TO_COMPARE = ["source", "path", "disk_path", "sha256", "rotation", *s.FACE]
_FOR_ONE_FACE = 0.04  # There are far more faces than people to match by chance.
NEAR_MISS = 0.07  # How far below the threshold two people are still listed.


@dataclass(frozen=True)
class Overlap:
    """Each table pairs one of our samples with one of the reference's, whose columns start `other_`."""

    reference: str
    threshold: float
    people: pd.DataFrame  # With a `cosine`. A sample stands for each.
    faces: pd.DataFrame  # Single photos of ours that match somebody there, with a `cosine`.
    copies: pd.DataFrame  # With how sure the `match` is.


def _paired(ours: pd.DataFrame, theirs: pd.DataFrame, **more: object) -> pd.DataFrame:
    a, b = (rows[_SIDE].reset_index(drop=True) for rows in (ours, theirs))
    return a.join(b.add_prefix("other_")).assign(**more)


def _looks(rows: pd.DataFrame, vectors: Floats) -> tuple[pd.DataFrame, Floats, Floats]:
    """For each person, or each face with no name: a typical row, the mean's direction, its length."""
    codes = pd.factorize(rows["subject_id"].fillna(rows["id"]))[0]
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    means = np.add.reduceat(vectors[order], starts)
    means /= np.bincount(codes)[:, None]
    fit = pd.Series(np.einsum("ij,ij->i", vectors, means[codes]).round(4))
    return rows.iloc[fit.groupby(codes).idxmax()], unit(means), np.linalg.norm(means, axis=1)


def _close(ours: Vectors, theirs: Vectors, least: float) -> tuple[Ints, Ints, Floats]:
    """Either side may have one person under several names, so each looks for the other."""
    a, b, there = search(ours, theirs, _NEAREST).edges(least)
    d, c, back = search(theirs, ours, _NEAREST).edges(least)
    pairs, first = np.unique(np.c_[np.r_[a, c], np.r_[b, d]], axis=0, return_index=True)
    return pairs[:, 0], pairs[:, 1], np.r_[there, back][first]


def _copies(
    ours: pd.DataFrame, theirs: pd.DataFrame, facts: Facts, measurer: Measurer
) -> pd.DataFrame:
    """Of these pairs, row for row, those that are one photograph."""
    both = pd.concat([ours[_TO_COMPARE], theirs[_TO_COMPARE]], ignore_index=True)
    codes = pd.factorize(face_keys(both))[0]
    distinct = both[~face_keys(both).duplicated()].assign(plain_face=True)
    pairs = list(zip(*(side.tolist() for side in np.split(codes, 2)), strict=True))
    match = np.array([own.match for own in Comparisons(distinct, facts, measurer).of(pairs)], float)
    return _paired(ours, theirs, match=match)[match >= COPY]


def _same_pixels(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    at = positions(ours["pixel_hash"], theirs["pixel_hash"])
    return _paired(ours[at >= 0], theirs.iloc[at[at >= 0]], match=1.0)


def _with(
    name: str,
    samples: pd.DataFrame,
    rows: pd.DataFrame,
    faces: Faces | None,
    subjects: Subjects | None,
    facts: Facts,
    measurer: Measurer,
) -> Overlap:
    copies, vectors = _same_pixels(samples, rows), facts.vectors(face_keys(rows))
    recognised = shows_face(rows).to_numpy(bool) & vectors.any(axis=1)
    if faces is None or subjects is None or not recognised.any():
        nothing = _paired(samples[:0], rows[:0], cosine=0.0)
        return Overlap(name, 1.0, nothing, nothing, copies)
    rows, vectors = rows[recognised], vectors[recognised]

    def ours(ids: pd.Series) -> pd.DataFrame:
        return samples.iloc[positions(ids, samples["id"])]

    one_each = faces.rows.drop_duplicates("subject_id")
    both = pd.concat([one_each, rows], join="inner", ignore_index=True)
    ages = both["age"].to_numpy(float, na_value=np.nan)
    pooled = np.vstack([faces.vectors[one_each.index.to_numpy()], vectors])
    least = Thresholds.fit(pooled, both["subject_id"], np.ones(len(both), bool), ages).match

    looks, directions, lengths = _looks(rows, vectors)
    own = np.flatnonzero(subjects.looks["is_person"])
    a, b, cosines = _close(Subset(subjects.directions, own), directions, least - NEAR_MISS)
    cosines = cosines * (subjects.lengths[own[a]] * lengths[b]) ** _FOR_MEANS
    people = _paired(ours(subjects.looks["id"].iloc[own[a]]), looks.iloc[b], cosine=cosines)
    people = people[people["cosine"] >= least - NEAR_MISS]

    # A face that is plainly its own person's has been compared with them.
    is_theirs = subjects.verdicts == Verdict.PERSON
    doubtful = np.flatnonzero(~is_theirs | (subjects.support < least + 0.1))
    a, b, cosines = search(Subset(faces.vectors, doubtful), directions, 1).edges(least)
    a, cosines = doubtful[a], cosines * lengths[b] ** _FOR_MEANS
    holds = (cosines >= least + _FOR_ONE_FACE) & (~is_theirs[a] | (cosines > subjects.support[a]))
    strays = _paired(ours(faces.rows["id"].iloc[a]), looks.iloc[b], cosine=cosines)[holds]

    near = faces.rows["subject_id"].isin(people["subject_id"]) | faces.rows["id"].isin(strays["id"])
    near = np.flatnonzero(near)
    b, a, _ = search(vectors, Subset(faces.vectors, near), 2).edges(_MAY_BE_A_COPY)
    edited = _copies(ours(faces.rows["id"].iloc[near[a]]), rows.iloc[b], facts, measurer)
    return Overlap(name, least, people, strays, pd.concat([copies, edited], ignore_index=True))


def compare(
    resolved: pd.DataFrame,
    faces: Faces | None,
    subjects: Subjects | None,
    facts: Facts,
    measurer: Measurer,
) -> Iterator[Overlap]:
    """`resolved` has the samples of every source."""
    theirs = resolved["status"] == "reference"
    for name, rows in resolved[theirs].groupby("source"):
        yield _with(name, resolved[~theirs], rows, faces, subjects, facts, measurer)
