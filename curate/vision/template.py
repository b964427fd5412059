"""The affine map under which a picture correlates best with a fixed one.

This is Evangelidis and Psarakis's ECC, in its inverse compositional form: each step is solved on
the fixed picture, so its gradients and their Hessian are computed once. OpenCV's
`findTransformECC` computes them again in every step, which takes several times as long.
"""

import math

import numpy as np

from curate.vision.crops import Points, scale_of
from curate.vision.opencv import Floats, Pixels, cv2

_STEPS = 20
_SETTLED = 3e-4  # A change in the correlation.
_LEAST_PIXELS = 12
_BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Template:
    def __init__(self, values: Floats) -> None:
        self._size = width, height = values.shape[::-1]
        x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
        dx, dy = (cv2.Sobel(values, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
        # How the picture changes with each of the map's six numbers; then the picture, and its mean.
        planes = [dx * x, dx * y, dx, dy * x, dy * y, dy, values, np.ones_like(values)]
        self._planes = np.stack(planes).reshape(len(planes), -1)

    def fit(self, other: Floats, mask: Pixels) -> tuple[float, Points] | None:
        """The correlation within the mask, and the 3x3 map from these pixels to the other's. None if
        they have nothing in common."""
        if (count := np.count_nonzero(mask)) < _LEAST_PIXELS:
            return None
        planes = self._planes * mask.ravel()
        products = (planes @ self._planes.T).astype(float)
        means = products[7, :7] / count
        products = products[:7, :7] - count * np.outer(means, means)
        if np.linalg.det(products[:6, :6]) <= 0:
            return None
        solver, ours = np.linalg.inv(products[:6, :6]), products[:6, 6]
        drift = solver @ ours
        matrix, before = np.eye(3), -1.0
        for _ in range(_STEPS):
            moved = cv2.warpAffine(
                other, matrix[:2], self._size, flags=_BACKWARDS, borderMode=cv2.BORDER_REPLICATE
            ).ravel()
            sums = planes @ moved
            theirs = sums[:7] - sums[7] * means
            spread = (moved * planes[7]) @ moved - sums[7] ** 2 / count
            if (shared := theirs[6] - theirs[:6] @ drift) <= 0 or spread <= 0:
                return None
            fit = theirs[6] / math.sqrt(spread * products[6, 6])
            step = np.eye(3)
            gain = (products[6, 6] - ours @ drift) / shared
            step[:2] += (gain * (solver @ theirs[:6]) - drift).reshape(2, 3)
            matrix = matrix @ cv2.invert(step)[1]
            if abs(fit - before) < _SETTLED or not 0.3 < scale_of(matrix) < 3:
                break
            before = fit
        return (fit, matrix) if 0.6 < scale_of(matrix) < 1.6 else None
