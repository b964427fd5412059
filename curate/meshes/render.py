"""Orthographic views of a surface, drawn in NumPy so that no display or GPU is needed."""

from dataclasses import dataclass

import numpy as np

from curate.errors import Unreadable
from curate.meshes.surface import Surface
from curate.vision.crops import Points
from curate.vision.opencv import Pixels, cv2

_MOST_OVERDRAW = 150
_CLAY, _BACKGROUND = np.array([232, 200, 178]), 60


@dataclass(frozen=True)
class Rendering:
    """x runs right, y up and z towards the viewer, with the origin in the middle."""

    picture: Pixels
    depth: Points  # z of each pixel. Where nothing is, that of the nearest surface.
    seen: np.ndarray
    width: float  # In the view's units.

    def lifted(self, pixels: Points) -> Points:
        """The points of the surface at these spots in the picture."""
        size = len(self.depth)
        column, row = pixels.round().astype(int).clip(0, size - 1).T
        return np.column_stack(
            [(pixels + 0.5 - size / 2) * [1, -1] * self.width / size, self.depth[row, column]]
        )


def _nearest(corners: Points, size: int) -> tuple[np.ndarray, np.ndarray, Points]:
    """The covered pixels, each with its nearest triangle and the weights of that one's corners."""
    x, y, z = corners.transpose(2, 1, 0)
    left, top = (np.ceil(axis.min(axis=0)).clip(0, size).astype(int) for axis in (x, y))
    width, height = (
        (np.floor(axis.max(axis=0)).clip(-1, size - 1).astype(int) - low + 1).clip(0)
        for axis, low in ((x, left), (y, top))
    )
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    counts = width * height * (area != 0)
    if counts.sum() > _MOST_OVERDRAW * size**2:
        raise Unreadable("the scan is damaged: its triangles lie across each other")
    which = np.repeat(np.arange(len(counts)), counts)
    row, column = np.divmod(np.arange(len(which)) - (counts.cumsum() - counts)[which], width[which])
    row, column = row + top[which], column + left[which]
    dx, dy = x[:, which] - column.astype(np.float32), y[:, which] - row.astype(np.float32)
    weights = (dx[[1, 2, 0]] * dy[[2, 0, 1]] - dx[[2, 0, 1]] * dy[[1, 2, 0]]) / area[which]
    inside = np.flatnonzero(weights.min(axis=0) >= -1e-4)
    which, weights, pixel = which[inside], weights[:, inside], (row * size + column)[inside]
    depth, front = (weights * z[:, which]).sum(axis=0), np.full(size * size, -np.inf, np.float32)
    np.maximum.at(front, pixel, depth)
    won = depth == front[pixel]
    return pixel[won], which[won], weights[:, won]


def _filled(depth: Points, seen: np.ndarray) -> Points:
    labels = cv2.distanceTransformWithLabels(
        (~seen).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    return np.asarray(np.r_[0, depth[seen]][labels] if seen.any() else depth, np.float32)


def render(surface: Surface, pose: Points, width: float, size: int) -> Rendering:
    """`pose` is the 4x4 matrix from the surface's axes to the view's."""
    points = surface.vertices @ pose[:3, :3].T + pose[:3, 3]
    screen = (
        points * [size / width, -size / width, 1] + [size / 2 - 0.5, size / 2 - 0.5, 0]
    ).astype(np.float32)
    pixel, which, weights = _nearest(screen[surface.triangles], size)

    def drawn(values: Points) -> Points:
        image = np.zeros((size * size, values.shape[1]), np.float32)
        image[pixel] = np.einsum("ci,icv->iv", weights, values[surface.triangles[which]])
        return image.reshape(size, size, -1)

    seen = np.bincount(pixel, minlength=size * size).reshape(size, size) > 0
    depth = _filled(drawn(points[:, 2:])[..., 0], seen)
    # The light is the viewer's, so that a turned picture is that of the turned scan. Hollows are
    # darkened, which gives a bare surface its eyes and lips.
    facing = np.abs(drawn(surface.normals @ (pose[2:3, :3] / np.linalg.norm(pose[2, :3])).T))
    hollow = (cv2.GaussianBlur(depth, (0, 0), size / 50) - depth)[..., None] / width
    light = (0.15 + 0.85 * facing**1.5) * (1 - (45 * hollow).clip(0, 0.6))
    colour = _CLAY
    if surface.paint is not None:
        colour, light = surface.coloured(drawn(surface.paint)), 0.7 + 0.3 * light
    return Rendering(
        np.where(seen[..., None], colour * light, _BACKGROUND).astype(np.uint8), depth, seen, width
    )
