"""The cosines above which two faces are one person's, fitted to the dataset."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from curate.analysis.exact import Floats

GROWN = 17  # From this age, faces are no more alike than adults'.
_FEWEST = 6  # People from whom the scale can be told.


@dataclass(frozen=True)
class Thresholds:
    """Cosine thresholds, raised where this dataset's different people look alike to the model."""

    stranger: float  # Below it, two faces are no more alike than two people's.
    match: float  # Above it, they are one person's, even among this many people.
    centre: float = 0.0  # What two different people usually score.
    for_babies: float = 0.0  # How much more two babies score, where the above are adults'.
    noise: float = 0.0  # The spread that comes of having fewer dimensions than ArcFace's 512.

    @classmethod
    def fit(
        cls, vectors: Floats, subjects: pd.Series, usable: np.ndarray, ages: np.ndarray
    ) -> "Thresholds":
        """Children look alike to the model, so where ages tell, adults set the scale."""
        adults = usable & ~(ages < GROWN)
        has_adults = subjects[adults].nunique() >= _FEWEST
        usable = adults if has_adults else usable
        codes, known = pd.factorize(subjects.where(usable))
        # A few faces of each of many subjects, so that no one subject sets the scale.
        chosen = np.flatnonzero(usable & ((subjects.groupby(codes).cumcount() < 4) | (codes < 0)))
        chosen = np.random.default_rng(0).permutation(chosen)[:1000]
        scores, who = vectors[chosen] @ vectors[chosen].T, codes[chosen]
        unnamed = (who[:, None] < 0) | (who < 0)
        impostors = scores[np.where(unnamed, scores < 0.45, who[:, None] != who)]
        people = len(known) + int((usable & (codes < 0)).sum()) // 4
        noise = math.sqrt(max(0, 1 / vectors.shape[1] - 1 / 512))
        centre, spread = 0.0, math.hypot(0.06, noise)  # ArcFace gives 0.06 on web photos.
        if people >= _FEWEST and len(impostors):
            # Quartiles, since some of these pairs are the very errors that are looked for.
            low, middle, high = np.quantile(impostors, [0.25, 0.5, 0.75])
            trust = people / (people + 5)
            centre += trust * float(middle)
            spread += trust * (float(high - low) / 1.349 - spread)
        # Chance would link 3 subjects in 1,000. Real tails are longer than a normal's, but
        # those of the noise are not.
        deviations = NormalDist().inv_cdf(1 - 0.003 / max(people, 1))
        tail = math.hypot(1.3 * math.sqrt(max(0, spread**2 - noise**2)), noise)
        floor = 0.39 + 0.03 * max(0.0, math.log10(max(people, 1) / 1000))
        return cls(
            max(0.2, centre + 3.4 * spread),
            min(0.95, max(floor, centre + deviations * tail)),
            centre,
            0.3 if has_adults or people < _FEWEST else 0.0,
            noise,
        )

    def match_at(self, age: float) -> float:
        """For a face of this age, which is NaN where it is not known."""
        return self.match + (self.for_babies * (1 - age / GROWN) if 0 <= age < GROWN else 0)


def certainty(margin: float, scale: float) -> float:
    """0.5 at a threshold, and towards 1 beyond it."""
    return 1 / (1 + math.exp(-max(-20, margin / scale)))
