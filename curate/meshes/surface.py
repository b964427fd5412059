"""A scan's file to a surface at a known position and size."""

import functools
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from curate.errors import Unreadable
from curate.vision.crops import Points
from curate.vision.opencv import Pixels

MOST_TRIANGLES = 5_000_000
MOST_TEXTURE = 4096
Ints = NDArray[np.integer[Any]]

logging.getLogger("trimesh").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Surface:
    vertices: Points
    triangles: Ints
    paint: Points | None = None  # For each vertex, a colour or a spot in the texture.
    texture: Pixels | None = None

    @functools.cached_property
    def crosses(self) -> Points:
        a, b, c = self.vertices[self.triangles.T]
        return np.cross(b - a, c - a)

    @functools.cached_property
    def welded(self) -> Ints:
        """One number for the vertices at one point, which texture seams and STL keep apart."""
        return np.asarray(trimesh.grouping.unique_rows(self.vertices, digits=6)[1])

    @functools.cached_property
    def normals(self) -> Points:
        corners = self.welded[self.triangles].ravel()
        sums = np.column_stack(
            [np.bincount(corners, axis.repeat(3), len(self.vertices)) for axis in self.crosses.T]
        )
        return np.asarray(
            (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-30))[self.welded]
        )

    def main_piece(self) -> NDArray[np.bool_]:
        """The triangles of the connected pieces that are not specks beside the largest."""
        corners = self.welded[self.triangles]
        edges = (corners[:, :2].ravel(), corners[:, 1:].ravel())
        graph = coo_array((np.ones(len(edges[0])), edges), (len(self.vertices),) * 2)
        piece = connected_components(graph, directed=False)[1][corners[:, 0]]
        areas = np.bincount(piece, np.linalg.norm(self.crosses, axis=1))
        return np.asarray(areas[piece] > 0.2 * areas.max())

    def coarse(self, cell: float) -> "Surface":
        """With the vertices in each cell of a grid made one."""
        cells = trimesh.grouping.unique_rows(
            (self.vertices // cell).clip(-1e5, 1e5).astype(np.int64)
        )[1]

        def means(values: Points) -> Points:
            return np.column_stack(
                [np.bincount(cells, axis) / np.bincount(cells) for axis in values.T]
            )

        triangles = cells[self.triangles]
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        paint = None if self.paint is None else means(self.coloured(self.paint))
        return Surface(means(self.vertices), triangles, paint)

    def coloured(self, paint: Points) -> Points:
        if self.texture is None:
            return paint
        height, width = self.texture.shape[:2]
        rows, columns = (
            ((1 - paint[..., 1]) * height).astype(int),
            (paint[..., 0] * width).astype(int),
        )
        return np.asarray(self.texture[rows % height, columns % width], float)


def _colours(visual: Any) -> tuple[Points | None, Pixels | None]:
    if visual.kind == "texture":
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image is not None and visual.uv is not None and min(image.size) > 2:
            image.thumbnail((MOST_TEXTURE,) * 2)
            return np.nan_to_num(visual.uv), np.asarray(image.convert("RGB"))
    elif visual.kind and np.ptp(visual.vertex_colors[:, :3], axis=0).any():
        return visual.vertex_colors[:, :3].astype(float), None
    return None, None


def load(path: Path) -> tuple[Surface, Points]:
    """The surface with its main piece about the origin, at a spread of 1; and the 4x4 matrix that put it there."""
    try:
        with np.errstate(all="ignore"):
            mesh = trimesh.load_mesh(path, process=False)
            vertices, triangles = (
                np.asarray(mesh.vertices, float),
                np.asarray(mesh.faces).reshape(-1, 3),
            )
            if len(triangles) > MOST_TRIANGLES:
                raise Unreadable(
                    f"the scan has {len(triangles):,} triangles, over the limit of {MOST_TRIANGLES:,}"
                )
            sound = np.isfinite(vertices).all(axis=1)
            triangles, colours = triangles[sound[triangles].all(axis=1)], _colours(mesh.visual)
    except Unreadable:
        raise
    except Exception as error:  # Each of trimesh's readers fails in its own way.
        raise Unreadable(f"the scan is damaged or truncated ({error})") from error
    if not len(triangles) or not np.ptp(vertices[triangles[:, 0]], axis=0).any():
        raise Unreadable("the scan has no surface. A point cloud must be meshed first")
    centre = np.median(vertices[sound], axis=0)
    size = np.median(np.linalg.norm(vertices[sound] - centre, axis=1)) + 1e-30
    rough = Surface(np.where(sound[:, None], (vertices - centre) / size, 0), triangles)
    if not rough.crosses.any():
        raise Unreadable("the scan has no surface: its triangles are flat lines")
    main = rough.main_piece()
    middles, areas = (
        rough.vertices[triangles[main]].mean(axis=1),
        np.linalg.norm(rough.crosses[main], axis=1),
    )
    middle = np.average(middles, 0, areas)
    spread = np.sqrt(np.average(np.square(middles - middle).sum(axis=1), 0, areas)) + 1e-9
    matrix = np.eye(4) / [[size * spread], [size * spread], [size * spread], [1]]
    matrix[:3, 3] = -(centre / size + middle) / spread
    return Surface((rough.vertices - middle) / spread, triangles, *colours), matrix


def as_glb(path: Path, pose: list[float]) -> bytes:
    """Only the shape and the colours: no name from the source file."""
    surface, matrix = load(path)
    visual = None
    if surface.texture is not None:
        # By default it would be metal, and dimmed to 40%.
        skin = trimesh.visual.material.PBRMaterial(
            baseColorTexture=Image.fromarray(surface.texture), metallicFactor=0.0
        )
        visual = trimesh.visual.TextureVisuals(surface.paint, skin)
    elif surface.paint is not None:
        visual = trimesh.visual.ColorVisuals(vertex_colors=surface.paint.astype(np.uint8))
    mesh = trimesh.Trimesh(surface.vertices, surface.triangles, visual=visual, process=False)
    mesh.apply_transform(np.reshape(pose, (4, 4)) @ np.linalg.inv(matrix))
    return bytes(mesh.export(file_type="glb", include_normals=True))
