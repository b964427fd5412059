"""Synthetic heads from the ICT-FaceKit model, at random places, sizes and turns."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation


def moved(vertices, rng):
    scale = 10 ** rng.uniform(-2, 1)
    return scale * (Rotation.random(rng=rng).apply(vertices) + rng.normal(0, 50, 3))


class Heads:
    def __init__(self, data):
        self.model = dict(np.load(data / "meshes/ict-facekit.npz"))

    def vertices(self, person, expression):
        identity = np.random.default_rng(person).normal(size=len(self.model["identity_modes"]))
        weights = np.r_[identity, expression]
        modes = np.concatenate([self.model["identity_modes"], self.model["expression_modes"]])
        return self.model["vertices"] + np.tensordot(weights, modes, 1)

    def landmarks(self, vertices):
        """The eyes' centres, the nose's tip and the mouth's corners."""
        points = vertices[self.model["landmarks68"]]
        return np.array([points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]])

    def save(self, vertices, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        trimesh.Trimesh(vertices, self.model["triangles"], process=False).export(path)
