"""`python -m benchmarks.intervals` runs the whole simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from curate.baselines import groups, metrics
from tests import worlds


def interval(subjects, errors):
    said = np.where(np.arange(len(subjects)) < errors, "b", "a")
    rows = pd.DataFrame({"subject_id": subjects, "truth": "a", "prediction": said})
    return groups.summary(rows, metrics.classification, 0)["intervals"]["accuracy"]


@pytest.mark.parametrize(("count", "errors"), [(52, 0), (52, 5), (10, 10), (400, 200)])
def test_with_one_photo_each_it_is_clopper_and_pearsons(count, errors):
    exact = binomtest(count - errors, count).proportion_ci()
    assert interval(np.arange(count), errors) == pytest.approx(list(exact), abs=0.012)


def test_it_counts_people_and_not_photos():
    assert np.ptp(interval(np.arange(400) // 40, 200)) > 0.45


def test_no_score_of_pairs_with_no_error_is_certain():
    pairs = worlds.verify(np.random.default_rng(0), 40, 200, 9, 0.05)
    bounds = groups.summary(pairs, metrics.verification, 0)["intervals"]
    assert bounds["tar_at_far_1e-1"][0] < 0.95
    assert [name for name, (low, high) in bounds.items() if high - low < 0.001] == []


def test_among_very_many_pairs_it_is_close_around_the_score():
    pairs = worlds.verify(np.random.default_rng(0), 2000, 30_000, 3.1, 0.05)
    found = groups.summary(pairs, metrics.verification, 0)
    low, high = found["intervals"]["accuracy"]
    assert found["accuracy"] - 0.002 < low < found["accuracy"] < high < 1
    assert {"tar_at_far_1e-3", "eer"} <= set(found["intervals"])


@pytest.mark.parametrize(
    "case",
    [
        (worlds.identify, 6, 5, 0.001, 0.6),
        (worlds.identify, 40, 5, 0.3, 0.6),
        (worlds.compare, 12, 5, 0.3, 0.6),
    ],
    ids=lambda case: f"{case[0].__name__}-{case[1]}",
)
def test_it_holds_the_truth(case):
    assert worlds.coverage(*case, repeats=40)["held"].min() >= 0.9
