"""Finding the faces of a photo with as little work as will do."""

import math

import numpy as np

from curate.vision.crops import ARCFACE, Points, overlap, similarity, typical_landmarks
from curate.vision.models import Detection, Models
from curate.vision.opencv import Pixels, long_side

SURE = 0.65  # A lower score may be a face on its side, or no face.
LEAST_PIXELS = 30  # At the detection size. Smaller faces get poor landmarks.
MOST_ROLL = 50


def prominence(face: Detection, pixels: Pixels) -> float:
    """How much a face looks like the photo's subject. Being central counts for more than size."""
    x, y, width, height = (face.box / (pixels.shape[1::-1] * 2)).tolist()
    offset = (x + width / 2 - 0.5) ** 2 + 0.5 * (y + height / 2 - 0.5) ** 2
    return math.sqrt(width * height) * face.score * math.exp(-offset / (2 * 0.2**2))


def _roll(face: Detection) -> float:
    matrix = similarity(face.landmarks, ARCFACE)
    return abs(math.degrees(math.atan2(matrix[1, 0], matrix[0, 0])))


def confidence(faces: list[Detection]) -> float:
    """Of the best face that stands upright."""
    return max((face.score for face in faces if _roll(face) < MOST_ROLL), default=0.0)


def at_size(models: Models, pixels: Pixels, size: int) -> list[Detection]:
    """The faces, most prominent first."""
    faces = [face for face in models.detect(pixels, size) if face.box[2:].min() > 0]
    return sorted(faces, key=lambda face: (-prominence(face, pixels), *face.box))


def large(faces: list[Detection], pixels: Pixels, size: int) -> bool:
    """Whether the faces that may be the subject's are big enough for good landmarks."""
    scale = long_side(pixels, size) / max(pixels.shape[:2])
    rivals = [f for f in faces if prominence(f, pixels) > 0.25 * prominence(faces[0], pixels)]
    return bool(rivals) and all(face.box[3] * scale >= LEAST_PIXELS for face in rivals)


def settled(faces: list[Detection], pixels: Pixels, size: int) -> bool:
    """Whether a larger detection size would be wasted."""
    return large(faces, pixels, size) and confidence(faces[:1]) >= SURE


def around(pixels: Pixels, box: Points) -> tuple[Pixels, Points]:
    """The box with half its size more on each side, and where that part starts."""
    left, top = start = (box[:2] - box[2:] / 2).clip(0).astype(int)
    right, bottom = np.ceil(box[:2] + 1.5 * box[2:]).astype(int)
    return np.ascontiguousarray(pixels[top:bottom, left:right]), start


def in_box(models: Models, pixels: Pixels, box: Points) -> Detection:
    """A box that a person drew, with the landmarks of the face in it where one is detected."""
    part, (left, top) = around(pixels, box)
    inner = box - [left, top, 0, 0]
    faces = models.detect(part, models.sizes[0])
    best = max(faces, key=lambda face: overlap(face.box, inner), default=None)
    if best and overlap(best.box, inner) > 0.25:
        return Detection(box, best.landmarks + [left, top], best.score)
    return Detection(box, typical_landmarks(box), 0.0)
