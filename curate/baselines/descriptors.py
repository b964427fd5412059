"""The classical features of one picture."""

import functools
import itertools

import numpy as np

from curate.vision.opencv import Floats, Pixels, cv2, grey

SIFT_GRID = 8


def pixels(picture: Pixels) -> Floats:
    return np.asarray(grey(picture) / np.float32(255))


def hog(picture: Pixels) -> Floats:
    """Nine directions in blocks of 2x2 cells, with eight cells across."""
    cell = max(2, picture.shape[1] // 8)
    size = 8 * cell, max(2, picture.shape[0] // cell) * cell
    descriptor = cv2.HOGDescriptor(size, (2 * cell,) * 2, (cell,) * 2, (cell,) * 2, 9)
    return np.asarray(descriptor.compute(cv2.resize(grey(picture), size)))


@functools.cache
def _gabor_bank() -> list[list[Floats]]:
    waves = itertools.product(3 * np.sqrt(2) ** np.arange(5), np.arange(8) * np.pi / 8)
    bank = [
        [
            cv2.getGaborKernel((21, 21), 0.56 * length, turn, length, 1, phase, cv2.CV_32F)
            for phase in (0, np.pi / 2)
        ]
        for length, turn in waves
    ]
    return [[kernel - kernel.mean() for kernel in pair] for pair in bank]


def gabor(picture: Pixels) -> Floats:
    """The magnitudes of five wavelengths in eight directions, each pooled to 8x8."""
    image, pooled = pixels(picture), []
    for pair in _gabor_bank():
        magnitude = np.hypot(*(cv2.filter2D(image, -1, kernel) for kernel in pair))
        small = cv2.resize(magnitude, (8, 8), interpolation=cv2.INTER_AREA)
        pooled.append(small / (np.linalg.norm(small) + 1e-6))
    return np.array(pooled, np.float32)


def sift(picture: Pixels) -> Floats:
    """Descriptors on a grid, since smooth surfaces have few keypoints."""
    height, width = picture.shape[:2]
    steps = (np.arange(SIFT_GRID) + 0.5) / SIFT_GRID
    points = [cv2.KeyPoint(x * width, y * height, width / 28, 0) for y in steps for x in steps]
    return np.asarray(cv2.SIFT_create().compute(grey(picture), points)[1] / np.float32(512))
