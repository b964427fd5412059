"""A pack's detector, loaded: it finds the faces at one size."""

import functools
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from curate.errors import CurateError
from curate.vision.crops import Points, typical_landmarks
from curate.vision.opencv import Pixels, cv2, grey, long_side, shrink
from curate.vision.packs import BASIC, Pack

CPU = "CPUExecutionProvider"


@dataclass(frozen=True)
class Detection:
    box: Points  # x, y, width, height in pixels. It may reach outside the image.
    landmarks: Points
    score: float


class Models(Protocol):
    sizes: tuple[int, ...]  # Detection sizes worth trying, smallest first.
    turns: Mapping[int, float]  # Degrees, and the score that proves a photo needs that turn.
    has_landmarks: bool  # And so a recogniser that they align faces for.

    def detect(self, pixels: Pixels, size: int) -> list[Detection]: ...


class Cascade:
    """OpenCV's own frontal-face detector, and no recogniser."""

    sizes: tuple[int, ...] = (160, 320, 640)
    turns: Mapping[int, float] = {90: 0.84, 270: 0.84}
    has_landmarks = False

    def __init__(self) -> None:
        self._cascade = cv2.CascadeClassifier(
            cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml"
        )

    def detect(self, pixels: Pixels, size: int) -> list[Detection]:
        small = shrink(grey(pixels), long_side(pixels, size))
        scale = pixels.shape[1] / small.shape[1]
        margin = max(small.shape) // 8  # The cascade needs room around a tight crop.
        padded = cv2.copyMakeBorder(small, *[margin] * 4, cv2.BORDER_REPLICATE)
        boxes, votes = self._cascade.detectMultiScale2(padded, 1.12, 2, minSize=(24, 24))
        found = []
        for box, count in zip(boxes, votes, strict=True):
            box = (box - [margin, margin, 0, 0]) * scale
            found.append(Detection(box, typical_landmarks(box), 0.5 + 0.5 * count / (count + 6)))
        return found


def session(model: str | bytes, provider: str = CPU) -> Any:
    """A session with one thread: the pool's processes fill the cores."""
    import onnxruntime

    if isinstance(model, str) and not Path(model).is_file():
        raise CurateError(f"The model {model} is gone. Ingest again with other models.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=[provider])


class Insight:
    """insightface's SCRFD, on our own session."""

    sizes: tuple[int, ...] = (160, 320, 640, 1280)
    turns: Mapping[int, float] = {90: 0.66, 270: 0.66, 180: 0.7}
    has_landmarks = True

    def __init__(self, pack: Pack) -> None:
        from insightface.model_zoo import SCRFD

        self._detector = SCRFD(session=session(pack.detector))

    def detect(self, pixels: Pixels, size: int) -> list[Detection]:
        # The detector resizes without averaging, which is safe down to half size.
        size = long_side(pixels, size)
        small = shrink(pixels, 2 * size)
        scale = pixels.shape[1] / small.shape[1]
        longest = max(small.shape[:2])
        shape = tuple(-(-side * size // (32 * longest)) * 32 for side in small.shape[1::-1])
        if min(small.shape[:2]) * size < 8 * longest:
            return []  # A sliver would be resized to nothing.
        boxes, landmarks = self._detector.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR), shape)
        return [
            Detection(np.r_[box[:2], box[2:4] - box[:2]] * scale, marks * scale, float(box[4]))
            for box, marks in zip(boxes.astype(float), landmarks.astype(float), strict=True)
        ]


@functools.lru_cache(maxsize=64)
def _load(pack: Pack, _thread: int) -> Models:
    return Cascade() if pack.key == BASIC.key else Insight(pack)


def load(pack: Pack) -> Models:
    """A cluster's worker may have several threads, and the cascade cannot be shared."""
    return _load(pack, threading.get_ident())
