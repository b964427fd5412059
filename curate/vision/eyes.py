"""The eyes of a face that the detector cannot find, because a veil hides the rest."""

import functools
import threading
from typing import Any

import numpy as np

from curate.vision import crops
from curate.vision.crops import ARCFACE, Points
from curate.vision.opencv import Pixels, cv2, grey, shrink

WIDE = 1.6  # A drawn box this many times as wide as it is high is round the eyes alone.
SEARCHED = 320  # Pixels on the longer side.
_STRIP = 140  # Pixels across a slit, when it is searched.
_TRIES = 5


@functools.lru_cache(maxsize=64)
def _cascade(_thread: int) -> Any:
    return cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_eye.xml")


def landmarks_from(eyes: Points) -> Points:
    """Where a frontal face with these two eyes would have all five."""
    return crops.moved(ARCFACE, crops.similarity(ARCFACE[:2], eyes))


def in_box(box: Points) -> Points:
    return np.asarray(box[:2] + box[2:] * [[0.27, 0.5], [0.73, 0.5]])


def _slits(pixels: Pixels) -> list[Points]:
    """The outlines of wide patches that are lighter, darker or redder than all round them, the
    plainest surroundings first."""
    colours = cv2.cvtColor(cv2.GaussianBlur(pixels, (0, 0), 1.5), cv2.COLOR_RGB2YCrCb)
    found = []
    for channel, step in zip(cv2.split(colours), (14, 5, 5), strict=True):
        for level in range(int(channel.min()) + step, int(channel.max()), step):
            for outline in cv2.findContours(
                (channel > level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
            )[0]:
                x, y, width, height = cv2.boundingRect(outline)
                if width < 0.1 * pixels.shape[1] or not 1.7 < width / height < 7:
                    continue
                if cv2.contourArea(outline) < 0.4 * width * height or min(x, y) == 0:
                    continue
                below = colours[y + height + 3 : y + 2 * height + 3, x : x + width].reshape(-1, 3)
                inside = colours[y : y + height, x : x + width].reshape(-1, 3).mean(axis=0)
                if len(below):
                    contrast = (
                        np.abs(inside - below.mean(axis=0))
                        @ [1, 2, 2]
                        / (below.std(axis=0).sum() + 6)
                    )
                    found.append((contrast * width * height**0.5, cv2.convexHull(outline)[:, 0]))
    return [outline for _, outline in sorted(found, key=lambda slit: -slit[0])]


def _eyes_in(pixels: Pixels, outline: Points) -> Points | None:
    """The cascade expects skin round an eye, so the cloth is painted over first."""
    x, y, width, height = cv2.boundingRect(outline)
    scale, centre = _STRIP / width, np.array([x + width / 2, y + height / 2])
    matrix = np.column_stack([np.eye(2) * scale, [0.7 * _STRIP, 0.35 * _STRIP] - centre * scale])
    size = round(1.4 * _STRIP), round(0.7 * _STRIP)
    strip = crops.warp(grey(pixels), matrix, size, 1.0).astype(np.float32)
    skin = cv2.fillConvexPoly(
        np.zeros_like(strip), crops.moved(outline, matrix).astype(np.int32), 1
    )
    skin = cv2.GaussianBlur(cv2.erode(skin, np.ones((5, 5))), (0, 0), 2)
    painted = strip * skin + np.quantile(strip[skin >= skin.max() / 2], 0.7) * (1 - skin)
    picture = cv2.normalize(painted, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    cascade = _cascade(threading.get_ident())
    boxes, votes = cascade.detectMultiScale2(picture, 1.06, 1, minSize=(28, 28), maxSize=(70, 70))
    offsets = [box[:2] + box[2:] / 2 - np.array(size) / 2 for box in boxes]
    pair = []
    for side in (-1, 1):
        near = [
            (count, number)
            for number, (count, (across, down)) in enumerate(zip(votes, offsets, strict=True))
            if 0.1 < side * across / _STRIP < 0.42 and abs(down) < 0.12 * _STRIP
        ]
        if not near:
            return None
        pair.append(centre + offsets[max(near)[1]] / scale)
    return np.array(pair)


def find(pixels: Pixels) -> Points | None:
    """The centres of the two eyes in a veil's slit, from left to right."""
    small = shrink(pixels, SEARCHED)
    for outline in _slits(small)[:_TRIES]:
        if (found := _eyes_in(small, outline)) is not None:
            return np.asarray(found * pixels.shape[1] / small.shape[1])
    return None
