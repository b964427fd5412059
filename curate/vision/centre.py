"""The offset that a recogniser gives to every face. Without it, strangers score about 0, as the
checks expect."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from curate.cache import remembered
from curate.domain.row import Row
from curate.vision import crops, detect, models
from curate.vision.opencv import Floats, Pixels
from curate.vision.orl import orl
from curate.vision.packs import Pack

# ORL's people share a studio, so ArcFace too gives their mean this share of a face's own length.
_STUDIO = 0.3


def align_orl_faces(pack: Pack, subjects: Sequence[int], shots: Sequence[int]) -> list[Row]:
    """Return the `subject`, `shot` and aligned `crop` of each ORL image with a detected face."""
    detector, rows = models.load(pack), []
    for subject, shot in itertools.product(subjects, shots):
        pixels = np.asarray(orl(subject, shot).convert("RGB"))
        if faces := detect.at_size(detector, pixels, detector.sizes[0]):
            crop = crops.aligned(pixels, faces[0].landmarks)
            rows.append({"subject": subject, "shot": shot, "crop": crop})
    return rows


def _measured(pack: Pack, embed: Callable[[Sequence[Pixels]], Floats]) -> Floats:
    found = [embed([face["crop"]])[0] for face in align_orl_faces(pack, range(1, 41), [1])]
    mean = np.mean(found, axis=0)
    spread = np.linalg.norm(found - mean, axis=1).mean()
    return np.asarray(mean * max(0, 1 - (_STUDIO * spread) ** 2 / (mean @ mean)), np.float32)


def of(pack: Pack, embed: Callable[[Sequence[Pixels]], Floats]) -> Floats:
    """From faces that are the same everywhere, so that no embedding depends on its dataset."""
    centre = remembered(f"centres/{pack.key}", lambda: _measured(pack, embed).tobytes())
    return np.frombuffer(centre, np.float32)
