"""95% intervals that count people, not photos, and allow for what so few could not show.

Each draw gives every person a random weight (the Bayesian bootstrap). It also gives a random share
to one person who was not seen: wholly wrong for the lower bound, and wholly right for the upper.
With one photo of each person, that is the Clopper-Pearson interval.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from curate.baselines import metrics
from curate.baselines.metrics import Measure, Reals, Scores

Intervals = dict[str, list[float]]

DRAWS = 1000
_CELLS = 2_000_000
_HARDEST, _OTHERS = 5000, 5000  # Pairs of each kind that stand in for more.
_BEYOND = 2.0  # Standard deviations by which an unseen pair's score passes all others of its kind.


class _People:
    """Who is in each outcome. A pair of two people weighs the product of their weights."""

    def __init__(self, outcomes: pd.DataFrame, seed: int) -> None:
        others = outcomes.get("other_subject_id", outcomes["subject_id"])
        codes, people = pd.factorize(pd.concat([outcomes["subject_id"], others]))
        self._a, self._b = np.sort(np.split(codes, 2), axis=0)
        self._count, self._rng = len(people), np.random.default_rng(seed)
        self._own = (
            outcomes["weight"].to_numpy() if "weight" in outcomes else np.ones(len(outcomes))
        )

    def weights(self, fewer: int = 0) -> Iterator[Reals]:
        """The draws, some at a time. They vary as if there were about so many `fewer` people."""
        shape = self._count / (self._count + fewer)
        step = max(1, _CELLS // len(self._a))
        for start in range(0, DRAWS, step):
            drawn = self._rng.standard_gamma(shape, (min(step, DRAWS - start), self._count))
            yield self._own * drawn[:, self._a] * np.where(self._a == self._b, 1, drawn[:, self._b])

    def unseen(self, among: Any = slice(None), alike: bool = False) -> Reals:
        """For each draw, the share of one more person, or pair of people. Where a few have most of
        the outcomes they count as fewer (Kish's effective size), unless all count `alike`."""
        units = np.unique((self._a * self._count + self._b)[among], return_inverse=True)[1]
        sizes = np.bincount(units, self._own[among])
        count = len(sizes) if alike else sizes.sum() ** 2 / (sizes**2).sum()
        levels = self._rng.permutation((np.arange(DRAWS) + 0.5) / DRAWS)
        return np.asarray(1 - levels ** (1 / count))  # Beta(1, count), evenly covered.


def _joined(measure: Callable[[Reals], Scores], draws: Iterable[Reals]) -> pd.DataFrame:
    with np.errstate(all="ignore"):
        return pd.concat([pd.DataFrame(measure(own)) for own in draws], ignore_index=True)


def _bounds(worst: pd.DataFrame, best: pd.DataFrame, point: dict[str, float]) -> Intervals:
    low, high = np.fmin(worst, best).quantile(0.025), np.fmax(worst, best).quantile(0.975)
    return {
        name: [float(min(low[name], value)), float(max(high[name], value))]
        for name, value in point.items()
        if name in low and np.isfinite(low[name])
    }


def of_classes(outcomes: pd.DataFrame, measure: Measure, seed: int) -> Intervals:
    people = _People(outcomes, seed)
    drawn = _joined(lambda weights: measure(outcomes, weights), people.weights())
    if measure is metrics.identification:
        for_macro = people.unseen(alike=True)
    else:  # Each class has an unseen person of its own.
        classes = outcomes.groupby("truth").indices.values()
        for_macro = np.mean([people.unseen(own) for own in classes], axis=0)
    overall = people.unseen()
    unseen = pd.DataFrame(
        {name: overall if name.startswith(("accuracy", "rank")) else for_macro for name in drawn}
    )
    worst = drawn * (1 - unseen)
    return _bounds(worst, worst + unseen, metrics.scored(outcomes, measure))


def _fewer(pairs: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Of each kind the hardest, and a weighted sample of the rest."""
    parts = []
    for same, own in pairs.groupby("same"):
        if len(own) <= _HARDEST + _OTHERS:
            parts.append(own.assign(weight=1.0))
            continue
        order = np.argpartition(own["score"].to_numpy() * (1 if same else -1), _HARDEST)
        rest = np.random.default_rng(seed).choice(order[_HARDEST:], _OTHERS, replace=False)
        parts.append(own.iloc[order[:_HARDEST]].assign(weight=1.0))
        parts.append(own.iloc[rest].assign(weight=(len(own) - _HARDEST) / _OTHERS))
    return pd.concat(parts, ignore_index=True)


def of_pairs(outcomes: pd.DataFrame, point: dict[str, float], seed: int) -> Intervals:
    """The two kinds keep their numbers, which the protocol chose. Each has an unseen pair."""
    pairs = _fewer(outcomes, seed)
    people, kinds = _People(pairs, seed), pairs.groupby("same").indices
    counts = outcomes["same"].value_counts()
    unseen = np.column_stack([people.unseen(own) for own in kinds.values()])
    scores = outcomes.groupby("same")["score"]
    margin = _BEYOND * scores.std().fillna(0) + 1e-9
    low, high = scores.min() - margin, scores.max() + margin
    low.loc[True] = low.min()  # However far apart the two kinds lie, one person may match nothing.

    def with_unseen(are_right: bool) -> pd.DataFrame:
        added = [(same, same == are_right) for same in kinds]
        rows = [(same, accepted, (high if accepted else low)[same]) for same, accepted in added]
        return pd.concat([pairs, pd.DataFrame(rows, columns=["same", "accepted", "score"])])

    tables, done, parts = (with_unseen(False), with_unseen(True)), 0, []
    # An unseen pair weighs too little to allow for few people, of whom some may match many.
    for weights in people.weights(fewer=4):
        shares, done = unseen[done : done + len(weights)], done + len(weights)
        for share, (same, own) in zip(shares.T, kinds.items(), strict=True):
            weights[:, own] *= (counts[same] * (1 - share) / weights[:, own].sum(axis=1))[:, None]
        weights = np.c_[weights, shares * counts.loc[list(kinds)].to_numpy()]
        with np.errstate(all="ignore"):
            parts.append([pd.DataFrame(metrics.verification(table, weights)) for table in tables])
    worst, best = (pd.concat(own, ignore_index=True) for own in zip(*parts, strict=True))
    return _bounds(worst, best, point)


def of_difference(outcomes: pd.DataFrame, seed: int) -> list[float]:
    """Of the mean `gain`, which is 1, 0 or -1 for each outcome. Kinds of pair keep their shares."""
    people, gain = _People(outcomes, seed), outcomes["gain"].to_numpy(float)
    kinds = outcomes.groupby("kind").indices
    drawn = _joined(
        lambda w: {
            kind: w[:, own] @ gain[own] / w[:, own].sum(axis=1) for kind, own in kinds.items()
        },
        people.weights(),
    )
    unseen = pd.DataFrame({kind: people.unseen(own) for kind, own in kinds.items()})
    shares = outcomes.groupby("kind")["weight"].sum() / outcomes["weight"].sum()
    worst, best = (
        ((drawn * (1 - unseen) + sign * unseen) @ shares).to_frame("gain") for sign in (-1, 1)
    )
    return _bounds(worst, best, {"gain": np.average(gain, weights=outcomes["weight"])})["gain"]
