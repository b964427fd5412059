"""Whether a photo lies on its side or upside down, by where the detector is surest of a face."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from curate.vision import detect
from curate.vision.models import Detection, Models
from curate.vision.opencv import Pixels, halved, long_side, turned

_NOT_ON_ITS_SIDE = 0.72
# SCRFD gives up to 0.83 to a face that is upside down, and always more to the same face upright.
_THE_RIGHT_WAY_UP = 0.84
_GLANCE = 96  # The detection size for one face and its surroundings.
_GLANCE_LOSES = 0.06  # How much lower a face may score at that size.


@dataclass(frozen=True)
class Look:
    """What was found in the photo as it lies, at one detection size."""

    pixels: Pixels
    size: int
    faces: list[Detection]


def _score(models: Models, pixels: Pixels, turn: int, size: int) -> float:
    small = halved(pixels, 2 * long_side(pixels, size))
    return detect.confidence(models.detect(turned(small, turn), size))


def _may_be_upside_down(models: Models, look: Look) -> bool:
    """Turning only the surest face takes a fraction of the time that the whole photo does."""
    face = max(look.faces, key=lambda face: detect.confidence([face]))
    part = detect.around(look.pixels, face.box)[0]
    return _score(models, part, 180, _GLANCE) >= face.score - _GLANCE_LOSES


def turn_needed(models: Models, looks: Sequence[Look]) -> int:
    """Degrees anticlockwise, or 0."""
    surest = max(looks, key=lambda look: detect.confidence(look.faces))
    to_beat = detect.confidence(surest.faces)
    turns = [
        t for t in models.turns if to_beat < (_THE_RIGHT_WAY_UP if t == 180 else _NOT_ON_ITS_SIDE)
    ]
    if turns == [180] and not _may_be_upside_down(models, surest):
        return 0
    known = {look.size: detect.confidence(look.faces) for look in looks}

    @functools.cache
    def score(turn: int, size: int) -> float:
        if turn == 0 and size in known:
            return known[size]
        return _score(models, looks[-1].pixels, turn, size)

    for size in known:
        other = models.sizes[size == models.sizes[0]]
        passed = [
            turn
            for turn in turns
            if score(turn, size)
            >= max(models.turns[turn], to_beat + (0.03 if turn == 180 else 0.1))
            and score(turn, other) >= score(0, other) - 0.03  # A fluke shows at one size only.
        ]
        if passed:
            return max(passed, key=lambda turn: score(turn, size))
    return 0
