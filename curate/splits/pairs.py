"""Verification pairs: as many of one person as of two, in folds that share nobody."""

import logging

import numpy as np
import pandas as pd

from curate.errors import CurateError
from curate.splits import ties
from curate.splits.solver import Ints

log = logging.getLogger(__name__)

FOLDS = 10
PER_FOLD = 300  # Of each kind, as in LFW.


def _draw(a: Ints, b: Ints, fits: np.ndarray) -> Ints:
    pairs = pd.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b)})[fits].drop_duplicates()
    return np.asarray(pairs.to_numpy())


def _candidates(rows: pd.DataFrame, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Same and different pairs, as row numbers. Subjects are drawn evenly, whatever their size."""
    subjects, photos, groups = (
        pd.factorize(rows[c])[0] for c in ("subject_id", "photo_group", "_group")
    )
    order, sizes = np.argsort(subjects, kind="stable"), np.bincount(subjects)

    def photo_of(people: Ints) -> Ints:
        return np.asarray(order[(sizes.cumsum() - sizes)[people] + rng.integers(sizes[people])])

    owners = rng.choice(np.flatnonzero(sizes >= min(2, sizes.max())), 20 * count)
    a, b = photo_of(owners), photo_of(owners)
    c, d = (photo_of(rng.integers(len(sizes), size=20 * count)) for _ in range(2))
    return _draw(a, b, photos[a] != photos[b]), _draw(c, d, groups[c] != groups[d])


def _folds(rows: pd.DataFrame, count: int) -> pd.Series:
    """Groups are dealt back and forth by size, so that every fold gets some with several photos."""
    sizes = rows["_group"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    turn, seat = np.divmod(np.arange(len(sizes)), count)
    return rows["_group"].map(pd.Series(np.where(turn % 2, count - 1 - seat, seat), sizes.index))


def make(
    rows: pd.DataFrame,
    findings: pd.DataFrame,
    seed: int = 0,
    folds: pd.Series | None = None,
    most: int = PER_FOLD,
) -> pd.DataFrame:
    """Sample ids `a` and `b`, `same` and `fold`. Every fold has its matches, then its mismatches.
    No pair shows one photograph twice, and no mismatch is of two subjects that may be one person."""
    rows = rows.assign(
        _group=ties.group_of(rows["subject_id"], ties.links(rows, findings)),
        photo_group=rows["photo_group"].fillna(rows["id"]),
    ).sort_values("id")
    several = int((rows.groupby("subject_id")["photo_group"].nunique() > 1).sum())
    if folds is None:
        folds = _folds(rows, max(1, min(FOLDS, several // 2, rows["_group"].nunique() // 2)))
    rng = np.random.default_rng(seed)
    drawn = [
        (part["id"].to_numpy(), _candidates(part, most, rng)) for _, part in rows.groupby(folds)
    ]
    count = min(most, *(len(pairs) for _, kinds in drawn for pairs in kinds))
    if not count:
        raise CurateError(
            "Pairs need two people, one of them with two distinct photos, in each part that is "
            "scored. Use a split with a larger test side."
        )
    return pd.concat(
        [
            pd.DataFrame(ids[pairs[:count]], columns=["a", "b"]).assign(same=same, fold=fold)
            for fold, (ids, kinds) in enumerate(drawn)
            for same, pairs in zip((True, False), kinds, strict=True)
        ],
        ignore_index=True,
    )


def in_ten_folds(rows: pd.DataFrame, findings: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For code that takes each tenth of a list for a fold, and needs both kinds of pair in each.
    With too few people for ten folds that share nobody, the pairs are dealt out."""
    pairs = make(rows, findings, seed)
    if pairs["fold"].nunique() == FOLDS:
        return pairs
    pairs = make(rows, findings, seed, pd.Series(0, rows.index), FOLDS * PER_FOLD)
    number, count = pairs.groupby("same").cumcount(), len(pairs) // 2
    folds = min(FOLDS, count)
    if folds < FOLDS:
        log.warning("A side has only %d pairs of each kind, too few for ten-fold code.", count)
    pairs = pairs.assign(fold=number % folds)[number < count - count % folds]
    return pairs.sort_values(
        ["fold", "same"], ascending=[True, False], kind="stable", ignore_index=True
    )
