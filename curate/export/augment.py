"""Seeded variants of a training picture."""

import hashlib
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from curate.errors import CurateError, option
from curate.vision.crops import ARCFACE, Points, moved, scale_of, similarity
from curate.vision.opencv import Pixels, cv2

Rng = np.random.Generator

MOST_VARIANTS = 100


def check_count(variants: int) -> None:
    if not 0 <= variants <= MOST_VARIANTS:
        raise CurateError(f"{option('augment')} is {variants}. Give 0 to {MOST_VARIANTS}.")


def _about_centre(pixels: Pixels, linear: Points) -> Pixels:
    centre = (np.array(pixels.shape[1::-1]) - 1) / 2
    matrix = np.column_stack([linear, centre - linear @ centre])
    return np.asarray(
        cv2.warpAffine(pixels, matrix, pixels.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    )


def _enhanced(
    kind: Callable[[Image.Image], ImageEnhance._Enhance], low: float, high: float
) -> Callable[[Pixels, Rng], Pixels]:
    return lambda pixels, rng: np.asarray(
        kind(Image.fromarray(pixels)).enhance(rng.uniform(low, high))
    )


CHANGES: dict[str, Callable[[Pixels, Rng], Pixels]] = {
    "shear": lambda pixels, rng: _about_centre(
        pixels, np.array([[1, rng.uniform(-0.2, 0.2)], [0, 1]])
    ),
    "rotation": lambda pixels, rng: _about_centre(
        pixels, cv2.getRotationMatrix2D((0, 0), rng.uniform(-15, 15), 1)[:, :2]
    ),
    "contrast": _enhanced(ImageEnhance.Contrast, 0.6, 1.4),
    "brightness": _enhanced(ImageEnhance.Brightness, 0.6, 1.4),
    "sharpness": _enhanced(ImageEnhance.Sharpness, 0.0, 3.0),
    "flip": lambda pixels, _: np.ascontiguousarray(pixels[:, ::-1]),
}


def _lens(x: float) -> list[tuple[float, float]]:
    return [(x + 13.5 * np.cos(t), 53 + 10 * np.sin(t)) for t in np.linspace(0, 2 * np.pi, 24)]


# Outlines in the aligned face's 112 pixels, and the colours that each may have.
_OCCLUSIONS: dict[str, tuple[list[list[tuple[float, float]]], list[str]]] = {
    "glasses": (
        [
            _lens(38),
            _lens(74),
            [(51, 51), (61, 51)],
            [(24.5, 51), (14, 48)],
            [(87.5, 51), (98, 48)],
        ],
        ["#111111", "#3b2314", "#777777"],
    ),
    "mask": (
        [
            [
                (17, 68),
                (42, 65),
                (56, 60),
                (70, 65),
                (95, 68),
                (89, 98),
                (70, 115),
                (42, 115),
                (23, 98),
            ]
        ],
        ["#a9cfe8", "#f2f2f2", "#222222"],
    ),
    "veil": (  # The second run of corners leaves the slit for the eyes.
        [
            [
                (4, 51),
                (8, 0),
                (56, -22),
                (104, 0),
                (108, 51),
                (116, 150),
                (-4, 150),
                (4, 51),
                (22, 51),
                (26, 61),
                (86, 61),
                (90, 51),
                (86, 41),
                (26, 41),
                (22, 51),
            ]
        ],
        ["#0c0c0c", "#1c2440", "#3a2a22"],
    ),
}


def _occluded(pixels: Pixels, landmarks: Points, name: str, rng: Rng) -> Pixels:
    image, matrix = Image.fromarray(pixels), similarity(ARCFACE, landmarks)
    outlines, colours = _OCCLUSIONS[name]
    draw, colour = ImageDraw.Draw(image), str(rng.choice(colours))
    for outline in outlines:
        points = moved(np.array(outline), matrix).ravel().tolist()
        if name == "glasses":
            draw.line(points, colour, max(1, round(2 * scale_of(matrix))), "curve")
        else:
            draw.polygon(points, colour)
    return np.asarray(image)


def variant(pixels: Pixels, landmarks: Points | None, *seed: object) -> tuple[Pixels, list[str]]:
    """Two changes, after an occlusion one time in four, and their names."""
    rng = np.random.default_rng(list(hashlib.sha256(repr(seed).encode()).digest()))
    names = []
    if landmarks is not None and rng.random() < 0.25:
        names.append(str(rng.choice(list(_OCCLUSIONS))))
        pixels = _occluded(pixels, landmarks, names[0], rng)
    for name in rng.choice(list(CHANGES), 2, replace=False):
        pixels = CHANGES[name](pixels, rng)
        names.append(str(name))
    return pixels, names
