"""Scores under many weightings of the same outcomes at once, which makes a bootstrap cheap.

`weights` is draws x outcomes, and each score comes back with one value for each draw.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

Reals = NDArray[Any]
Scores = dict[str, Reals]
Measure = Callable[[pd.DataFrame, Reals], Scores]

LEAST_FALSE_MATCHES = 5  # A FAR is supported if it allows this many.


def _mean(values: Any, weights: Reals) -> Reals:
    return np.asarray(weights @ np.asarray(values, float) / weights.sum(axis=1))


def curve(positive: Any, scores: Any, weights: Reals) -> tuple[Reals, Reals, Reals]:
    """True and false positives at each threshold, from none to all; and the thresholds."""
    order = np.argsort(-np.asarray(scores), kind="stable")
    positive, scores, weights = (
        np.asarray(positive)[order],
        np.asarray(scores)[order],
        weights[:, order],
    )
    ends = np.flatnonzero(np.diff(scores, append=-np.inf))
    true, false = (
        np.pad((weights * kind).cumsum(axis=1)[:, ends], ((0, 0), (1, 0)))
        for kind in (positive, ~positive)
    )
    return true, false, scores[ends]


def _areas(true: Reals, false: Reals) -> Scores:
    recall, precision = true / true[:, -1:], true / (true + false).clip(1e-12)
    return {
        "roc_auc": np.trapezoid(recall, false / false[:, -1:]),
        "pr_auc": (np.diff(recall) * precision[:, 1:]).sum(axis=1),
    }


def _of_each_class(support: Reals, said: Reals, hits: Reals) -> Scores:
    return {"precision": hits / said, "recall": hits / support, "f1": 2 * hits / (support + said)}


def _macro(values: Reals, counting: Reals) -> Reals:
    """A class that is never predicted has a precision of 0."""
    return np.asarray(np.nansum(values * counting, axis=1) / counting.sum(axis=1))


def _tallies(outcomes: pd.DataFrame, weights: Reals) -> tuple[Reals, Reals, Reals]:
    """For each class that `truth` has: how often it is true, is predicted, and is both."""
    truth, classes = pd.factorize(outcomes["truth"])
    predicted = classes.get_indexer(outcomes["prediction"])

    def tally(codes: Reals, counts: Any) -> Reals:
        cells = (np.asarray(counts, float), (np.arange(len(codes)), codes.clip(0)))
        return np.asarray(weights @ csr_array(cells, (len(codes), len(classes))))

    return (
        tally(truth, truth >= 0),
        tally(predicted, predicted >= 0),
        tally(truth, truth == predicted),
    )


def classification(outcomes: pd.DataFrame, weights: Reals) -> Scores:
    """Of `truth` and `prediction`, and of each class's score, `_p:CLASS`, where present."""
    support, said, hits = _tallies(outcomes, weights)
    values = _of_each_class(support, said, hits)
    truth, classes = pd.factorize(outcomes["truth"])
    if len(classes) > 1 and any(name.startswith("_p:") for name in outcomes):
        each = outcomes.reindex(columns="_p:" + classes).fillna(0).to_numpy().T
        areas = [_areas(*curve(truth == code, own, weights)[:2]) for code, own in enumerate(each)]
        values |= {name: np.column_stack([own[name] for own in areas]) for name in areas[0]}
    return {
        "accuracy": hits.sum(axis=1) / support.sum(axis=1),
        "balanced_accuracy": _macro(values["recall"], support > 0),
        **{name: _macro(own, support > 0) for name, own in values.items()},
    }


def identification(outcomes: pd.DataFrame, weights: Reals) -> Scores:
    """Of `truth`, `prediction` and any `rank`. The classes are the people here. So a person weighs
    their own class in a macro average, and also the harm that their mistakes do to other classes."""
    truth, classes = pd.factorize(outcomes["truth"])
    taken_for = classes.get_indexer(outcomes["prediction"])
    wrong = (taken_for != truth) & (taken_for >= 0)
    support, said, hits = _tallies(outcomes, np.ones((1, len(outcomes))))
    counting = _tallies(outcomes, weights)[0] / support
    scores = {"accuracy": _mean(taken_for == truth, weights)}
    with_one_less = _of_each_class(support, said - 1, hits)
    for name, values in _of_each_class(support, said, hits).items():
        cost = np.nan_to_num(with_one_less[name] - values)[0, taken_for[wrong]]
        harm = np.bincount(truth[wrong], cost, len(classes))
        scores[name] = _macro(np.nan_to_num(values) - harm + harm.mean(), counting).clip(0, 1)
    if "rank" in outcomes:
        scores |= {f"rank{k}": _mean(outcomes["rank"] <= k, weights) for k in (1, 5)}
    return scores


def _of_two_classes(genuine: Reals, impostors: Reals, fnmr: Reals, fmr: Reals) -> Scores:
    support, missed = np.c_[genuine, impostors], np.c_[genuine * fnmr, impostors * fmr]
    values = _of_each_class(support, support - missed + missed[:, ::-1], support - missed)
    return {name: _macro(own, support > 0) for name, own in values.items()}


def verification(outcomes: pd.DataFrame, weights: Reals) -> Scores:
    """Of `same`, `score` and `accepted`. The EER and the TARs are points on the ROC curve."""
    same, accepted = outcomes["same"].to_numpy(bool), outcomes["accepted"].to_numpy(bool)
    true, false, _ = curve(same, outcomes["score"], weights)
    tar, far = true / true[:, -1:], false / false[:, -1:]
    fmr, fnmr = _mean(accepted, weights * ~same), _mean(~accepted, weights * same)
    scores = {
        "accuracy": _mean(same == accepted, weights),
        "balanced_accuracy": 1 - (fmr + fnmr) / 2,
        **_of_two_classes(true[:, -1], false[:, -1], fnmr, fmr),
        "fmr": fmr,
        "fnmr": fnmr,
        "eer": np.array([np.interp(1, a + b, a) for a, b in zip(far, tar, strict=True)]),
        "roc_auc": _areas(true, false)["roc_auc"],
    }
    for power in range(1, 7):
        if round(false[0, -1]) >= LEAST_FALSE_MATCHES * 10**power and same.any():
            scores[f"tar_at_far_1e-{power}"] = np.where(far <= 10.0**-power + 1e-12, tar, 0).max(
                axis=1
            )
    return scores


def best_threshold(same: Any, scores: Any) -> float:
    """Halfway between two scores, where the two kinds of error are fewest on balance."""
    true, false, levels = curve(same, scores, np.ones((1, len(same))))
    best = int((true[0] / true[0, -1] - false[0] / false[0, -1]).argmax())
    return float(np.r_[levels[0] + 1e-3, levels, levels[-1] - 1e-3][best : best + 2].mean())


def scored(outcomes: pd.DataFrame, measure: Measure) -> dict[str, float]:
    with np.errstate(all="ignore"):
        values = measure(outcomes, np.ones((1, len(outcomes))))
    return {name: float(value[0]) for name, value in values.items() if np.isfinite(value[0])}
