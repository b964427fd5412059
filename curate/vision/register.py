"""Laying one image exactly over another that may be its copy."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from curate.domain.row import Row
from curate.vision import crops
from curate.vision.crops import Points
from curate.vision.decode import decode
from curate.vision.measure import content_box
from curate.vision.opencv import Floats, Pixels, cv2, grey, reduced
from curate.vision.template import Template

FACE_PIXELS = 72  # The working width of a face.
FRAME_PIXELS = 256  # The working size of a frame with no face.
_LEAST_STAGE = 120  # Round a tiny face, more of the scene is compared.
_COARSE, _FINE = 3, 1  # The step between pixels.
_BANDS = {_COARSE: (0.6, 2.0), _FINE: (1.0, 3.0)}  # Two blurs, in such steps.
# Real and planted copies among aligned crops score from 0.70, and mostly over 0.85.
_IN_PLACE = 0.68


@dataclass(frozen=True)
class Copy:
    """An image, prepared for comparing."""

    framed: Pixels  # In grey.
    picture: Pixels  # The same, with any plain borders painted over.
    content: Points  # The box inside those borders.
    box: Points | None
    anchors: Points  # Landmarks, or the corners of the content.
    scale: float  # Of the picture to the full-size image.
    jpeg_step: float  # How coarsely it was last compressed; 1 for any other format.
    colour: float  # The mean gap between red and blue.

    @classmethod
    def of(cls, data: bytes, rotation: int, face: Row | None) -> "Copy":
        longest = 3 * FACE_PIXELS / max(face["box_w"], face["box_h"]) if face else 2 * FRAME_PIXELS
        photo = decode(data, longest, rotation)
        picture = framed = grey(photo.pixels)
        rows, columns = content_box(picture)
        top, bottom, _ = rows.indices(len(picture))
        left, right, _ = columns.indices(picture.shape[1])
        content = np.array([left, top, right - left, bottom - top], float)
        box, anchors = (
            crops.geometry(face, picture.shape[::-1]) if face else (None, corners(content))
        )
        # The edge of a bar would outweigh all the detail near it.
        margins = top, len(picture) - bottom, left, picture.shape[1] - right
        picture = cv2.copyMakeBorder(picture[rows, columns], *margins, cv2.BORDER_REPLICATE)
        colour = cv2.absdiff(photo.pixels[::3, ::3, 0], photo.pixels[::3, ::3, 2]).mean()
        return cls(framed, picture, content, box, anchors, photo.scale, photo.jpeg_step, colour)

    @property
    def native_size(self) -> float:
        """Of the face or the frame, in the full-size image's pixels."""
        return float(self.anchors.std(axis=0).sum() / self.scale)


def corners(box: Points) -> Points:
    """With the centre, in the order of the landmarks, so that one swap mirrors either."""
    return np.asarray(box[:2] + box[2:] * [[0, 0], [1, 0], [0.5, 0.5], [0, 1], [1, 1]])


def square(matrix: Points) -> Points:
    return np.vstack([matrix[:2], [0, 0, 1]])


def blurred(values: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma))


def _detail(picture: Pixels, step: int) -> Floats:
    """Limiting each pixel's say keeps a bright overlay from dragging the fit."""
    values, (fine, coarse) = picture.astype(np.float32), _BANDS[step]
    band = blurred(values, fine) - blurred(values, coarse)
    return np.asarray(np.tanh(band / (np.abs(band).mean() + np.float32(1e-3))))


class Stage:
    """The working area around `a`'s face, at a resolution that `a` really has."""

    def __init__(self, a: Copy) -> None:
        area = a.content
        scale = min(1.0, FRAME_PIXELS / area[2:].max())
        if a.box is not None:
            scale = min(1.0, FACE_PIXELS / np.sqrt(a.box[2:].prod()))
            centre, reach = a.box[:2] + a.box[2:] / 2, np.maximum(a.box[2:], _LEAST_STAGE / 2)
            start = np.maximum(centre - reach, 0).round()
            area = np.r_[start, np.minimum(centre + reach, a.picture.shape[::-1]) - start]
        width, height = np.maximum((area[2:] * scale).astype(int), 20)
        self.size = int(width), int(height)
        self.from_a = square(np.array([[1, 0, -area[0]], [0, 1, -area[1]]]) * scale)
        self.picture, self.seen = self.show(a, self.from_a)
        self._templates: dict[int, Template] = {}
        self._shrunk: dict[int, tuple[Pixels, Points]] = {}

    def area(self, box: Points, matrix: Points) -> Pixels:
        outline = crops.moved(corners(box)[[0, 1, 4, 3]], matrix).round().astype(np.int32)
        return np.asarray(cv2.fillConvexPoly(np.zeros(self.size[::-1], np.uint8), outline, 1))

    def _content(self, image: Copy, matrix: Points) -> Pixels:
        seen = self.area(image.content, matrix)
        return np.asarray(cv2.erode(seen, np.ones((7, 7), np.uint8), borderValue=0))

    def show(self, image: Copy, matrix: Points) -> tuple[Pixels, Pixels]:
        """The image on the stage, and where it has content."""
        picture = crops.warp(image.picture, matrix, self.size, 1.0, cv2.BORDER_REPLICATE)
        return picture, self._content(image, matrix)

    def _sketch(self, b: Copy, matrix: Points) -> Pixels:
        """As `show`, but the many tries at about one scale share one shrinking of the picture."""
        scale = min(1.0, crops.scale_of(matrix))
        key = round(4 * math.log2(scale + 1e-9))
        if key not in self._shrunk:
            small, back = crops.shrunk_for(b.picture, np.diag([scale, scale, 1]), 1.0)
            self._shrunk[key] = small, square(back / scale)
        small, back = self._shrunk[key]
        return crops.warp(small, matrix @ back, self.size, 0, cv2.BORDER_REPLICATE)

    def refine(self, b: Copy, matrix: Points, step: int, part: Pixels) -> tuple[float, Points]:
        """Improve the registration at one level of detail, by this part of the stage."""
        if step not in self._templates:
            self._templates[step] = Template(_detail(reduced(self.picture, step), step))
        theirs, middle = _detail(reduced(self._sketch(b, matrix), step), step), step // 2
        mask = (self._content(b, matrix) & part)[middle::step, middle::step]
        found = self._templates[step].fit(theirs, mask[: len(theirs), : theirs.shape[1]])
        if found is None:
            return 0.0, matrix
        grid = np.array([[step, 0, middle], [0, step, middle], [0, 0, 1]])
        return found[0], grid @ np.linalg.inv(grid @ found[1]) @ matrix


def _fitted(
    stage: Stage, b: Copy, starts: list[Points], part: Pixels, least_coarse: float = 0.6
) -> Points | None:
    """From the start that fits best coarsely, if that also fits finely."""
    matrix: Points = np.eye(3)
    fit = 0.0
    for start in starts:
        attempt = stage.refine(b, stage.from_a @ square(start), _COARSE, part)
        fit, matrix = max((fit, matrix), attempt, key=lambda pair: pair[0])
        if fit > 0.95:
            break
    for least in (least_coarse, 0.45, 0.55, 0.55):
        if fit < least:
            return None
        before, (fit, matrix) = matrix, stage.refine(b, matrix, _FINE, part)
        if np.abs(crops.moved(b.anchors, matrix) - crops.moved(b.anchors, before)).max() < 0.3:
            break
    return matrix if fit >= 0.5 else None


def _starts(ours: Points, theirs: Points) -> list[Points]:
    mirrored = crops.similarity(theirs[[1, 0, 2, 4, 3]] * [-1, 1], ours) * [-1, 1, 1]
    return [crops.similarity(theirs, ours), mirrored]


def _nearly_in_place(a: Copy, b: Copy) -> bool:
    """Aligned copies lie within a few pixels of each other, so most of their detail is found nearby."""
    ours, theirs = (_detail(image.picture, _FINE)[::2, ::2].copy() for image in (a, b))
    for other in (theirs, theirs[:, ::-1].copy()):
        fits = [
            cv2.matchTemplate(
                other[y : y + 22, x : x + 22],
                ours[y + 4 : y + 18, x + 4 : x + 18],
                cv2.TM_CCOEFF_NORMED,
            ).max()
            for y, x in itertools.product((0, 17, 34), repeat=2)
        ]
        if np.sort(fits)[3:].mean() >= _IN_PLACE:
            return True
    return False


def register(stage: Stage, a: Copy, b: Copy) -> Points | None:
    """The matrix that puts `b` on the stage, mirrored if that fits better."""
    are_aligned = all(crops.is_aligned(own.picture.shape, own.anchors) for own in (a, b))
    if are_aligned and not _nearly_in_place(a, b):
        return None
    by_anchors = _starts(a.anchors, b.anchors)
    if a.box is None:
        return _fitted(stage, b, by_anchors, stage.seen)
    by_frames = _starts(corners(a.content), corners(b.content))
    matrix = _fitted(stage, b, by_anchors + by_frames, stage.seen)
    if matrix is not None:
        return matrix
    # The face may have been cut out and put on another ground.
    inner = np.r_[a.box[:2] + a.box[2:] * [0.12, 0.15], a.box[2:] * 0.76]
    return _fitted(stage, b, by_anchors, stage.seen & stage.area(inner, stage.from_a), 0.84)
