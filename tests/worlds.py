"""Made-up populations whose true scores are known, to see how often an interval holds them."""

import numpy as np
import pandas as pd

from curate.baselines import groups, intervals, metrics


def _errors(rng, people, photos, rate, clumping):
    """People differ in their number of photos and, by `clumping` from 0 to 1, in their error rate."""
    who = np.repeat(np.arange(people), 1 + rng.poisson((photos - 1) * rng.exponential(size=people)))
    spread = 1 / clumping - 1
    return who, rng.random(len(who)) < rng.beta(rate * spread, (1 - rate) * spread, people)[who]


def identify(rng, people, photos, rate, clumping):
    who, wrong = _errors(rng, people, photos, rate, clumping)
    said = (who + wrong * rng.integers(1, people, len(who))) % people
    rank = 1 + wrong * rng.geometric(0.2, len(who))
    return pd.DataFrame({"subject_id": who, "truth": who, "prediction": said, "rank": rank})


def attribute(rng, people, photos, bar, clumping):
    """A third of the people are `b`. A score beyond `bar` standard deviations is an error."""
    who = _errors(rng, people, photos, 0.5, 0.5)[0]
    is_b = np.r_[True, False, rng.random(people - 2) < 1 / 3][who]
    noise = clumping**0.5 * rng.normal(size=people)[who]
    score = noise + (1 - clumping) ** 0.5 * rng.normal(size=len(who)) + np.where(is_b, bar, -bar)
    truth, said = (np.where(own, "b", "a") for own in (is_b, score > 0))
    return pd.DataFrame(
        {"subject_id": who, "truth": truth, "prediction": said, "_p:a": -score, "_p:b": score}
    )


def verify(rng, people, pairs, bar, clumping):
    """Some people are hard to match, some match many, and some two look alike."""
    same = np.arange(2 * pairs) < pairs
    a = rng.integers(people, size=2 * pairs)
    b = np.where(same, a, (a + rng.integers(1, people, 2 * pairs)) % people)
    hard, common = rng.normal(size=(2, people))
    couples = np.unique(np.minimum(a, b) * people + np.maximum(a, b), return_inverse=True)[1]
    alike = rng.normal(size=couples.max() + 1)[couples]
    shared = np.where(same, hard[a], (common[a] + common[b]) / 2 + alike / 2**0.5)
    score = clumping**0.5 * shared + (1 - clumping) ** 0.5 * rng.normal(size=2 * pairs)
    score += np.where(same, bar, -bar)
    return pd.DataFrame(
        {
            "subject_id": a,
            "other_subject_id": b,
            "same": same,
            "score": score,
            "accepted": score > 0,
        }
    )


def compare(rng, people, photos, rate, clumping):
    who, differs = _errors(rng, people, photos, rate, clumping)
    gain = differs * np.where(rng.random(people) < 0.8, 1, -1)[who]
    return pd.DataFrame({"subject_id": who, "gain": gain, "kind": "all", "weight": 1.0})


MEASURES = {
    identify: metrics.identification,
    attribute: metrics.classification,
    verify: metrics.verification,
    compare: lambda outcomes, _: {"gain": np.array([outcomes["gain"].mean()])},
}


def coverage(world, people, size, level, clumping, repeats, seed=0):
    """For each score, the share of intervals that held the truth, and their mean width."""
    rng, measure = np.random.default_rng(seed), MEASURES[world]
    whole = world(rng, 100_000, 500_000 if world is verify else size, level, clumping)
    truth, found = metrics.scored(whole, measure), []
    for repeat in range(repeats):
        outcomes = world(rng, people, size, level, clumping)
        if world is compare:
            bounds = {"gain": intervals.of_difference(outcomes, repeat)}
        else:
            bounds = groups.summary(outcomes, measure, repeat)["intervals"]
        found += [(name, a <= truth[name] <= b, b - a) for name, (a, b) in bounds.items()]
    return pd.DataFrame(found, columns=["score", "held", "width"]).groupby("score").mean()
