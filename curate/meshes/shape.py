"""Measures of a surface's shape."""

import itertools

import numpy as np
import potpourri3d

from curate.meshes.render import Rendering
from curate.meshes.surface import Surface
from curate.vision.crops import Points

_STEP = 2  # Pixels between the points that geodesics run over.


def signature(surface: Surface) -> Points:
    """Waves summed over the surface, by distance from its middle. They depend on no position, size,
    order or format, and a smile changes them far more than rounding does."""
    main = surface.main_piece()
    radii = np.linalg.norm(surface.vertices[surface.triangles[main]].mean(axis=1), axis=1)
    areas = np.linalg.norm(surface.crosses[main], axis=1)
    waves = np.array(
        [np.average(np.exp(1j * count * radii), weights=areas) for count in range(3, 51, 3)]
    )
    return np.asarray(np.r_[waves.real, waves.imag])


def geodesics(view: Rendering, landmarks: Points) -> Points:
    """Between each two landmarks of the picture, over the surface as the view shows it. That is
    one sheet, whatever holes, seams and loose pieces the scan has."""
    low = (landmarks.min(axis=0) - 16).clip(0).astype(int)
    high = (landmarks.max(axis=0) + 16).clip(max=len(view.depth)).astype(int)
    grid = np.stack(
        np.meshgrid(*(np.arange(a, b, _STEP) for a, b in zip(low, high, strict=True))), axis=-1
    )
    number = np.arange(grid.size // 2).reshape(grid.shape[:2])
    a, b, c, d = (
        part.ravel()
        for part in (number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:])
    )
    spots = grid.reshape(-1, 2).astype(float)
    ends = np.linalg.norm(spots - landmarks[:, None], axis=2).argmin(axis=1)
    spots[ends] = landmarks
    solver = potpourri3d.EdgeFlipGeodesicSolver(
        view.lifted(spots), np.r_[np.c_[a, b, c], np.c_[a, c, d]]
    )
    paths = (
        solver.find_geodesic_path(*pair) if pair[0] != pair[1] else np.zeros((1, 3))
        for pair in itertools.combinations(ends, 2)
    )
    return np.array([np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in paths])
