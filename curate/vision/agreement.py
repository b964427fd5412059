"""Measures of how two registered images differ.

What is left between two copies is noise, or an overlay on an otherwise exact match. What is left
between two shots is movement: it follows the edges, and it lasts into the coarser detail.
"""

import math

import numpy as np
from numpy.typing import NDArray

from curate.vision.crops import Points
from curate.vision.opencv import Floats, Pixels, cv2
from curate.vision.register import blurred

Mask = NDArray[np.bool_]
_SIGMAS = (0.5, 1.0, 1.5, 3.0, 6.0)
_QUANTILES = (0.15, 0.5, 0.75, 0.93)


def median(values: Floats) -> float:
    """Or the upper of the two in the middle. numpy's takes four times as long."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _toned(source: Pixels, target: Pixels, use: Mask) -> tuple[float, Floats, Floats]:
    """The error left, the target, and the source under the tone curve that best fits it."""
    levels, wanted = source[use][::2], target[use][::2].astype(np.float32)
    bins = (levels >> 3).astype(np.intp)
    errors = np.zeros_like(wanted)
    for _ in range(3):
        weights = 1 / (1 + np.square(np.square(errors / (2 * median(errors) + 1))))
        counts, xs, ys = (np.bincount(bins, weights * values) for values in (1, levels, wanted))
        filled = counts > 1e-3
        curve = np.interp(np.arange(256), xs[filled] / counts[filled], ys[filled] / counts[filled])
        errors = np.abs(wanted - curve.astype(np.float32).take(levels))
    left = float(np.minimum(errors, 10).mean() / (wanted.std() + 1))
    return left, target.astype(np.float32), cv2.LUT(source, curve.astype(np.float32))


def _spread(values: Floats, weights: Floats) -> list[float]:
    """Logarithms of some weighted quantiles."""
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    chosen = order[np.searchsorted(total, total[-1] * np.array(_QUANTILES))]
    return list(np.log(values[chosen] + 1e-3))


class Difference:
    """Of two pictures on one stage, where `use` is true. Tone and sharpness are matched first."""

    def __init__(self, a: Pixels, b: Pixels, use: Mask, judged: Mask) -> None:
        self.use, self.judged, self._weight = use, judged, use.astype(np.float32)
        self._reach = {sigma: blurred(self._weight, sigma) + 1e-6 for sigma in _SIGMAS}
        _, x, y = min(_toned(a, b, judged), _toned(b, a, judged), key=lambda fit: fit[0])
        self.x = {sigma: self.blur(x, sigma) for sigma in (0.5, 1, 3, 6)}
        self.y = {sigma: self.blur(y, sigma) for sigma in _SIGMAS}
        self.detail = self.x[1] - self.x[3]
        self.contrast = float(self.detail[judged].std()) + 1e-3
        # Three bands let the fit absorb a difference in sharpness. An overlay has no say in it.
        bands = np.stack([self.y[sigma] - self.y[3] for sigma in (0.5, 1, 1.5)], axis=-1)
        gap = np.abs(self.x[1] - self.y[1])
        calm = use & (self.blur(gap, 3) <= 3 * median(gap[judged]) + 3)
        calm = calm if calm.sum() > 50 else use
        at = np.flatnonzero(calm)[::2]
        known = bands.reshape(-1, 3).take(at, axis=0)
        self.fitted = bands @ np.linalg.lstsq(known, self.detail.take(at))[0]
        self.residual = self.detail - self.fitted

    def blur(self, values: Floats, sigma: float) -> Floats:
        return np.asarray(blurred(values * self._weight, sigma) / self._reach[sigma])

    @property
    def unexplained(self) -> float:
        """The share of the judged detail that the other picture lacks."""
        if self.contrast < 0.3:
            return 1.0  # Flat images have nothing to agree on.
        return float(np.sqrt(np.square(self.residual[self.judged]).mean())) / self.contrast

    def worst_spot(self) -> float:
        """The same for the spot that differs most."""
        local = np.sqrt(self.blur(np.square(self.residual), 1.5))[self.judged]
        around = np.sqrt(self.blur(np.square(self.detail), 3))[self.judged]
        return max(
            self.unexplained, 0.5 * float((local / (around + 0.3 * self.contrast + 0.3)).max())
        )

    def _local(self, values: Floats) -> Floats:
        """Means over small windows, at every other pixel."""
        return np.asarray(cv2.blur(values * self._weight, (9, 9))[::2, ::2])

    def _movement(self) -> tuple[Floats, Floats]:
        """In each window, the share of the residual that a shift explains, and that shift."""
        both = (self.detail + self.fitted) / 2
        dx, dy = (cv2.Sobel(both, -1, *order) / 8 for order in ((1, 0), (0, 1)))
        xx, xy, yy, xr, yr, rr = (
            self._local(p * q)
            for p, q in (
                (dx, dx),
                (dx, dy),
                (dy, dy),
                (dx, self.residual),
                (dy, self.residual),
                (self.residual, self.residual),
            )
        )
        damping = 0.02 * (xx + yy) + 0.02
        xx += damping
        yy += damping
        determinant = xx * yy - xy * xy
        u, v = (yy * xr - xy * yr) / determinant, (xx * yr - xy * xr) / determinant
        return (u * xr + v * yr).clip(0) / (rr + 0.01), np.hypot(u, v)

    def features(self, landmarks: Points) -> list[float]:
        """What the scorer judges a pair of faces by. `landmarks` are on the stage."""
        face, use = self.judged[::2, ::2], self.use[::2, ::2]
        around = use & ~face if (use & ~face).sum() > 40 else use
        pairs = (
            (self.x[0.5] - self.x[1], self.y[0.5] - self.y[1]),
            (self.x[3] - self.x[6], self.y[3] - self.y[6]),
            (self.detail, self.fitted),
        )
        found = []
        for ours, theirs in pairs:
            xx, yy, xy = (self._local(p) for p in (ours * ours, theirs * theirs, ours * theirs))
            mismatch = (1 - xy / (np.sqrt((xx * yy).clip(0)) + 1e-3)).clip(0)
            weights = np.sqrt(np.minimum(xx, yy).clip(1e-4))
            weights = np.minimum(weights, 2 * median(weights[face]))
            found += _spread(mismatch[face], weights[face]) + _spread(
                mismatch[around], weights[around]
            )
        explained, shift = self._movement()
        left = np.sqrt(self._local(np.square(self.residual)).clip(0))
        for part in (face, around):
            found += _spread(shift[part], weights[part]) + _spread(explained[part], weights[part])
            found += _spread(left[part] / self.contrast, weights[part])
        # An overlay adds or hides detail, and lightens or darkens. A movement does neither.
        worst, gap = use & (left >= np.quantile(left[use], 0.95)), (self.x[1] - self.y[1])[::2, ::2]
        found += [
            float(np.abs(np.log((xx[worst] + 0.1) / (yy[worst] + 0.1))).mean()),
            float(abs(gap[worst].mean()) / (np.abs(gap[worst]).mean() + 0.1)),
            math.log(np.abs(gap[worst]).mean() + 0.1),
            float((np.abs(gap[use]) > 25).mean()),
            float(face[worst].mean()),
        ]
        # A blink or a smile shows at the eyes or the mouth, and nowhere else.
        spots = np.vstack([landmarks[:3], landmarks[3:].mean(axis=0)]) // 2
        columns, rows = spots.clip(0, np.array(left.shape[::-1]) - 1).astype(int).T
        at_spots = np.log((left[rows, columns] + 0.05) / (median(left[face]) + 0.05))
        found += [*sorted(at_spots[:2]), *at_spots[2:]]
        return [
            *found,
            math.log(self.unexplained + 1e-3),
            math.log(self.contrast),
            math.log(face.sum() + 1),
            math.log(use.sum()),
        ]
