"""Geometry: boxes, the alignment of five landmarks, and the crops built on them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curate.domain.row import Row
from curate.vision.opencv import Pixels, cv2, shrink

Points = NDArray[np.floating[Any]]  # Also a box (x, y, width, height), or a 2x3 affine matrix.


BOX = ["box_x", "box_y", "box_w", "box_h"]
_POINTS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
LANDMARKS = [f"{point}_{axis}" for point in _POINTS for axis in "xy"]

# Where ArcFace expects the eyes, the nose and the mouth's corners in its 112-pixel input.
ARCFACE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
ALIGNED_FRAME = (112, 112)
ALIGNED_BOX = np.array([16.0, 6.0, 80.0, 104.0])  # Where a detector usually finds the face in that.


def is_aligned(frame: Sequence[int], landmarks: Points) -> bool:
    """Whether a picture of this size, with these landmarks, is an aligned crop."""
    return tuple(frame) == ALIGNED_FRAME and bool(np.abs(landmarks - ARCFACE).max() < 0.01)


def is_the_frame(face: Row) -> bool:
    """Whether a sample's image is its aligned crop already."""
    frame = face["width"], face["height"]
    return face["box_w"] is not None and is_aligned(frame, geometry(face, frame)[1])


def geometry(face: Row, frame: Sequence[int]) -> tuple[Points, Points]:
    """A stored face's box and landmarks, in a picture of this width and height."""
    box = np.array([face[name] for name in BOX], float) * [*frame, *frame]
    return box, np.array([face[name] for name in LANDMARKS], float).reshape(5, 2) * frame


def similarity(source: Points, target: Points) -> Points:
    """The least-squares turn, scale and shift. As complex numbers it is a line fit."""
    a, b = ([complex(*point) for point in points.tolist()] for points in (source, target))
    centre = sum(a) / len(a)
    variance = sum(abs(point - centre) ** 2 for point in a)
    turn = sum((p - centre).conjugate() * q for p, q in zip(a, b, strict=True)) / max(
        variance, 1e-9
    )
    shift = sum(b) / len(b) - turn * centre
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def scale_of(matrix: Points) -> float:
    return math.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))


def moved(points: Points, matrix: Points) -> Points:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def overlap(a: Points, b: Points) -> float:
    """Intersection over union of two boxes."""
    shared = (np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return float(shared / max(a[2:].prod() + b[2:].prod() - shared, 1e-12))


def typical_landmarks(box: Points) -> Points:
    """Where a frontal face in this box would have its landmarks."""
    shares = np.array([[0.31, 0.4], [0.69, 0.4], [0.5, 0.6], [0.35, 0.78], [0.65, 0.78]])
    return np.asarray(box[:2] + shares * box[2:])


def shrunk_for(pixels: Pixels, matrix: Points, smooth_below: float) -> tuple[Pixels, Points]:
    """Where the matrix shrinks the picture a lot, the picture averaged so that nothing aliases, and
    the matrix for that."""
    if (scale := scale_of(matrix)) >= smooth_below:
        return pixels, matrix
    small = shrink(pixels, max(pixels.shape[:2]) * scale / smooth_below)
    steps = np.array(pixels.shape[1::-1]) / small.shape[1::-1]
    linear = matrix[:2, :2]
    return small, np.column_stack([linear * steps, matrix[:2, 2] + linear @ ((steps - 1) / 2)])


def warp(
    pixels: Pixels,
    matrix: Points,
    size: tuple[int, int],
    smooth_below: float = 0.5,
    border: int = cv2.BORDER_CONSTANT,
) -> Pixels:
    pixels, matrix = shrunk_for(pixels, matrix, smooth_below)
    return np.asarray(cv2.warpAffine(pixels, matrix[:2], size, borderMode=border))


def aligned(pixels: Pixels, landmarks: Points, size: int = 112) -> Pixels:
    return warp(pixels, similarity(landmarks, ARCFACE * size / 112), (size, size))


Window = tuple[Points, tuple[int, int]]  # The matrix from image to crop, and the crop's size.


def _window(landmarks: Points, size: int, left: int, top: int, width: int, height: int) -> Window:
    """A part of the aligned face, `size` pixels wide."""
    scale = size / width
    return similarity(landmarks, (ARCFACE - (left, top)) * scale), (size, round(height * scale))


def _face(box: Points, _: Points, size: int) -> Window:
    side = 1.3 * box[2:].max()
    left, top = box[:2] + box[2:] / 2 - side / 2
    return np.array([[1, 0, -left], [0, 1, -top]]) * (size / side), (size, size)


CROPS: dict[str, Callable[[Points, Points, int], Window]] = {
    "face": _face,
    "aligned": lambda _, marks, size: _window(marks, size, 0, 0, 112, 112),
    "centre": lambda _, marks, size: _window(marks, size, 22, 36, 68, 68),
    "mouth": lambda _, marks, size: _window(marks, size, 24, 68, 64, 44),
    "eyes": lambda _, marks, size: _window(marks, size, 16, 30, 80, 40),
}
