"""OpenCV, with the fix spelled out where it cannot load."""

import numpy as np
from numpy.typing import NDArray

from curate.errors import CurateError

try:
    import cv2
except ImportError as error:
    raise CurateError(
        f"OpenCV cannot load ({error}). Its headless build needs no libGL. Run: "
        'pip install --force-reinstall --no-deps "opencv-python-headless<5"'
    ) from error

Pixels = NDArray[np.uint8]  # Rows x columns x RGB, or rows x columns when grey.
Floats = NDArray[np.float32]

__all__ = ["Floats", "Pixels", "cv2", "grey", "halved", "long_side", "reduced", "shrink", "turned"]


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def shrink(pixels: Pixels, longest: float) -> Pixels:
    """No side longer than `longest`, without aliasing."""
    height, width = pixels.shape[:2]
    scale = longest / max(height, width)
    if scale >= 1:
        return pixels
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))


def reduced(pixels: Pixels, factor: int) -> Pixels:
    """The mean of each square of pixels, without the rows and columns that are left over. It takes a
    fraction of the time of `shrink`."""
    if factor <= 1 or min(pixels.shape[:2]) < factor:
        return pixels
    height, width = (side // factor for side in pixels.shape[:2])
    whole = pixels[: height * factor, : width * factor]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA))


def halved(pixels: Pixels, longest: float) -> Pixels:
    """Again and again, until no side is longer than `longest`. OpenCV is quickest at just that factor."""
    while max(pixels.shape[:2]) > longest and min(pixels.shape[:2]) > 1:
        pixels = reduced(pixels, 2)
    return pixels


def long_side(pixels: Pixels, size: int) -> int:
    """The longer side at which the picture covers as many pixels as a square of `size`."""
    shorter, longer = sorted(pixels.shape[:2])
    return round(size * float(min(longer / shorter, 4) ** 0.5))


def turned(pixels: Pixels, degrees: int) -> Pixels:
    """Anticlockwise, by a multiple of 90. Copying numpy's turned view takes several times as long."""
    codes = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
    return np.asarray(cv2.rotate(pixels, codes[degrees % 360])) if degrees % 360 else pixels
