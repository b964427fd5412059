"""Whether two images are one photograph, and which is the better copy."""

import math
from dataclasses import dataclass

import numpy as np

from curate.domain.row import Row
from curate.vision import crops, merit
from curate.vision.agreement import Difference
from curate.vision.crops import Points
from curate.vision.register import Copy, Stage, register
from curate.vision.scorers import log_odds

LEAST_PIXELS = 200
DIFFERENT = {"match": 0.0, "likeness": 0.0, "same_face": False, "merit": 0.0}
_WORST_SPOT = 0.165  # Between two copies with no face.


@dataclass(frozen=True)
class Overlaid:
    """Two images that could be registered. `a` is the one with fewer pixels on the face."""

    a: Copy
    b: Copy
    b_to_a: Points
    difference: Difference
    landmarks: Points

    @classmethod
    def of(cls, a: Copy, b: Copy) -> "Overlaid | None":
        stage = Stage(a)
        if (matrix := register(stage, a, b)) is None:
            return None
        picture, seen = stage.show(b, matrix)
        use = (seen & stage.seen) > 0
        judged = use if a.box is None else use & (stage.area(a.box, stage.from_a) > 0)
        if use.sum() < max(LEAST_PIXELS, 0.2 * use.size) or judged.sum() < LEAST_PIXELS / 4:
            return None
        difference = Difference(picture, stage.picture, use, judged)
        b_to_a = np.linalg.inv(stage.from_a) @ matrix
        return cls(a, b, b_to_a, difference, crops.moved(a.anchors, stage.from_a))

    def features(self) -> list[float]:
        """With how much noise to expect, and how far the images had to be bent."""
        scale = crops.scale_of(self.b_to_a)
        longer, shorter = np.linalg.svd(self.b_to_a[:2, :2], compute_uv=False)
        resized = abs(math.log(scale * self.b.scale / self.a.scale))
        steps = sorted(math.log(copy.jpeg_step) for copy in (self.a, self.b))
        return [
            *self.difference.features(self.landmarks),
            *steps,
            math.log(self.a.native_size + 1),
            math.log(resized + 0.02),
            math.log(math.log(longer / shorter) + 0.002),
        ]

    def match(self) -> float:
        if self.a.box is None:
            # Veiled portraits differ only at the eyes, so no spot may disagree at all.
            odds = 30 * (_WORST_SPOT - self.difference.worst_spot())
        else:
            odds = log_odds("same_photograph", self.features())
        return 0.5 + math.tanh(odds / 2) / 2

    def is_same_face(self) -> bool:
        if self.a.box is None or self.b.box is None:
            return True
        theirs = np.sort(crops.moved(self.b.box.reshape(2, 2).cumsum(axis=0), self.b_to_a), axis=0)
        return crops.overlap(self.a.box, np.r_[theirs[0], np.ptp(theirs, axis=0)]) > 0.3

    def merit(self) -> float:
        for_a, for_b = merit.features(self.a, self.b, self.b_to_a)
        return (log_odds("better_copy", for_a) - log_odds("better_copy", for_b)) / 2


def compare(a: Copy, b: Copy) -> Row:
    """A row of the comparisons table, without its keys."""
    if a.native_size > b.native_size:
        result = compare(b, a)
        return {**result, "merit": -result["merit"]}
    if (pair := Overlaid.of(a, b)) is None:
        return DIFFERENT
    match, difference = pair.match(), pair.difference
    left = difference.worst_spot() if a.box is None else difference.unexplained
    return {
        "match": round(match, 3),
        "likeness": round(max(0.0, 1 - left), 3),
        "same_face": pair.is_same_face(),
        "merit": round(pair.merit(), 3) if match > 0.3 else 0.0,
    }
