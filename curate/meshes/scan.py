"""Everything that is measured from one scan, as rows for the facts tables."""

from pathlib import Path

import numpy as np

from curate.domain.row import Row
from curate.meshes import pose, shape, surface
from curate.meshes.render import Rendering
from curate.vision import measure as measuring
from curate.vision.crops import Points
from curate.vision.models import Models
from curate.vision.opencv import cv2
from curate.vision.pictures import encode

MOST_HOLES = 0.05  # Of the area between the eyes and the nose's tip.
_RELIEF = 2.0  # Eye distances behind the nose at which the depth view turns black.


def _holes(view: Rendering, landmarks: Points) -> float:
    """Where there is no surface, or only the inside of the head."""
    outline = landmarks[[0, 1, 4, 3]]
    outline[2:, 1] = landmarks[2, 1]  # An open mouth is no hole.
    middle = (
        cv2.fillConvexPoly(np.zeros(view.seen.shape, np.uint8), outline.astype(np.int32), 1) > 0
    )
    return float((~view.seen | (view.depth < -1))[middle].mean())


def measure(path: Path, models: Models) -> dict[str, list[Row]]:
    """The frontal view is measured as any photo is. It gets no embedding."""
    found, matrix = surface.load(path)
    posed = pose.find(found, models)
    view, shaded = posed.view, encode(posed.view.picture, "PNG")
    rows = measuring.measure(shaded, models, [posed.face] if posed.face else [])
    depth = 1 + (view.depth - np.quantile(view.depth, 0.999)) / _RELIEF
    scan = {
        "shaded": shaded,
        "depth": encode((255 * depth.clip(0, 1) * view.seen).astype(np.uint8), "PNG"),
        "pose": (posed.pose @ matrix).ravel().tolist(),
        "signature": shape.signature(found).tolist(),
        "textured": found.paint is not None,
    }
    holes = 0.0
    if posed.face:
        points, holes = view.lifted(posed.face.landmarks), _holes(view, posed.face.landmarks)
        back = np.linalg.inv(posed.pose @ matrix)
        scan["landmarks"] = (points @ back[:3, :3].T + back[:3, 3]).ravel().tolist()
        scan["geodesics"] = (
            shape.geodesics(view, posed.face.landmarks) / np.linalg.norm(points[0] - points[1])
        ).tolist()
    # Blur and exposure say nothing about a drawing. Holes stand as the part that is cut off.
    quality = float(np.interp(holes, [0, MOST_HOLES, 0.5], [1, 0.3, 0]))
    rows["faces"][0] |= {
        "sharpness": None,
        "exposure": None,
        "cut_off": round(holes, 4),
        "quality": round(quality, 4),
    }
    rows["images"][0]["format"] = "mesh"
    return {**rows, "scans": [scan]}
