"""Finding the face on a surface that may lie any way round."""

from dataclasses import dataclass

import numpy as np
import trimesh

from curate.meshes.render import Rendering, render
from curate.meshes.surface import Surface
from curate.vision import detect
from curate.vision.crops import Points, moved
from curate.vision.models import Detection, Models
from curate.vision.opencv import cv2

WIDTH, SIZE = 4.4, 256  # Of the frontal view, in eye distances and in pixels.
LEAST_SCORE = 0.6
# A frontal face's five landmarks, in eye distances.
_TEMPLATE = np.array(
    [[-0.5, 0.45, 0], [0.5, 0.45, 0], [0, -0.15, 0.5], [-0.4, -0.65, 0.05], [0.4, -0.65, 0.05]]
)
_GLANCE, _DIRECTIONS, _ROLLS, _TRIES = 128, 26, 6, 5


@dataclass(frozen=True)
class Posed:
    pose: Points
    view: Rendering
    face: Detection | None


def _directions() -> list[Points]:
    """Poses that look at the surface from all round, spread evenly."""
    z = 1 - 2 * (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS
    turn = np.arange(_DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    towards = np.column_stack(
        [np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
    )
    return [trimesh.geometry.align_vectors(direction, [0, 0, 1]) for direction in towards]


def _facing(view: Rendering, landmarks: Points, pose: Points) -> Points:
    """The pose that brings these landmarks to the template's. The nose tells front from back."""
    fit = trimesh.registration.procrustes(view.lifted(landmarks), _TEMPLATE, reflection=False)[0]
    return np.asarray(fit @ pose)


def _glances(coarse: Surface, models: Models) -> list[Points]:
    """Rough poses, the most face-like first."""
    found = []
    for pose in _directions():
        view = render(coarse, pose, 3.4, _GLANCE)
        for degrees in np.arange(_ROLLS) * 360 / _ROLLS:
            turn = cv2.getRotationMatrix2D(((_GLANCE - 1) / 2,) * 2, degrees, 1)
            turned = cv2.warpAffine(
                view.picture, turn, (_GLANCE,) * 2, borderMode=cv2.BORDER_REPLICATE
            )
            for face in models.detect(turned, _GLANCE):
                found.append(
                    (face.score, view, moved(face.landmarks, cv2.invertAffineTransform(turn)), pose)
                )
    return [_facing(*hit[1:]) for hit in sorted(found, key=lambda hit: -hit[0])[: 3 * _TRIES]]


def _look(surface: Surface, pose: Points, models: Models, size: int) -> Posed:
    view = render(surface, pose, WIDTH, size)
    return Posed(pose, view, next(iter(detect.at_size(models, view.picture, 160)), None))


def _steadied(posed: Posed, face: Detection, models: Models) -> Posed:
    """The detector's landmarks wander by a few pixels, so take their mean over sizes and the mirror."""
    picture, seen = posed.view.picture, [face.landmarks]
    for size in (192, 256):
        seen += [own.landmarks for own in detect.at_size(models, picture, size)[:1]]
        mirrored = detect.at_size(models, picture[:, ::-1].copy(), size)[:1]
        seen += [own.landmarks[[1, 0, 2, 4, 3]] * [-1, 1] + [SIZE - 1, 0] for own in mirrored]
    agreeing = [marks for marks in seen if np.abs(marks - face.landmarks).max() < SIZE / 16]
    return Posed(posed.pose, posed.view, Detection(face.box, np.mean(agreeing, axis=0), face.score))


def _merit(posed: Posed) -> float:
    """The detector's score, less the landmarks' distance from a face's. An ear can look like a face,
    and so does the inside of a mask, but neither has its shape."""
    if posed.face is None:
        return 0.0
    return float(
        posed.face.score
        - np.linalg.norm(posed.view.lifted(posed.face.landmarks) - _TEMPLATE, axis=1).mean()
    )


def _refined(surface: Surface, pose: Points, models: Models, size: int, steps: int) -> Posed:
    posed = _look(surface, pose, models, size)
    for _ in range(steps):
        if posed.face is not None:
            posed = _look(
                surface, _facing(posed.view, posed.face.landmarks, posed.pose), models, size
            )
    return posed


def find(surface: Surface, models: Models) -> Posed:
    """With no face, the view is along the file's own z axis."""
    rough = _glances(surface.coarse(0.06), models)
    medium = surface.coarse(0.025)
    glimpsed = sorted(
        (_look(medium, pose, models, _GLANCE) for pose in rough[:_TRIES]), key=_merit, reverse=True
    )
    glimpsed = [
        *glimpsed[:2],
        *(
            _look(medium, pose, models, _GLANCE)
            for pose in rough[_TRIES:]
            if _merit(glimpsed[0]) < 0.55
        ),
    ]
    tried = (
        _refined(medium, posed.pose, models, _GLANCE, 2)
        for posed in sorted(glimpsed, key=_merit, reverse=True)[:3]
    )
    if (best := max(tried, key=_merit, default=None)) and best.face:
        best = _refined(surface, best.pose, models, SIZE, 1)
        if best.face and best.face.score >= LEAST_SCORE and _merit(best) > 0.35:
            return _steadied(best, best.face, models)
    return Posed(np.eye(4), render(surface, np.eye(4), WIDTH, SIZE), None)
