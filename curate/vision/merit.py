"""Measures of which of two copies is the better: the one with more real detail, and no frame."""

import math
from itertools import pairwise

import numpy as np

from curate.vision import crops
from curate.vision.agreement import median
from curate.vision.crops import Points
from curate.vision.opencv import Floats, Pixels, cv2, shrink
from curate.vision.register import Copy, blurred, corners, square

_WINDOW = 224  # Pixels across the part whose detail is compared.
_SIGMAS = (0.6, 1.2, 2.4, 4.8)


def _marks(copy: Copy) -> list[float]:
    """What edits leave in one image: no colour, coarse steps, burnt or blank areas, ruled lines."""
    values = shrink(copy.framed, 256).astype(np.float32)
    across, down = (np.abs(np.diff(values, axis=axis)) for axis in (1, 0))
    flat = (across[1:] + down[:, 1:]) < 0.5
    ruled = [
        float(np.sort((steps > 14).mean(axis=axis))[-2:].mean())
        for steps, axis in ((across, 0), (down, 1))
    ]
    return [
        math.log(copy.colour + 0.5),
        math.log(copy.jpeg_step),
        float(copy.jpeg_step == 1),
        math.log((values > 250).mean() + 0.005),
        math.log((values < 5).mean() + 0.005),
        math.log(values.std() + 1),
        float(flat.mean()),
        max(ruled),
        min(ruled),
    ]


def _surplus(copy: Copy, other: Copy, into_copy: Points) -> list[float]:
    """Of what `copy` shows beyond the other's frame: its share, its plainness, and whether a seam
    parts it from the rest. More of the scene has no seam, and a border or a collage has."""
    scale = min(1.0, 400 / max(copy.picture.shape))
    picture = shrink(copy.framed, 400).astype(np.float32)
    frame = np.array([0, 0, *other.picture.shape[::-1]], float)
    outline = (crops.moved(corners(frame)[[0, 1, 4, 3]] - 0.5, into_copy) + 0.5) * scale - 0.5
    outside = (
        cv2.fillConvexPoly(np.zeros(picture.shape, np.uint8), outline.round().astype(np.int32), 1)
        == 0
    )
    seams = []
    for start, end in pairwise([*outline, outline[0]]):
        normal = (end - start)[::-1] * [1, -1] / (np.linalg.norm(end - start) + 1e-6)
        line = np.linspace(start, end, 50)[1:-1, None] + np.arange(-7, 8)[:, None] * normal
        inside = ((line >= 0) & (line < picture.shape[::-1])).all(axis=2)[:, 4:11].all(axis=1)
        if inside.sum() > 12:
            profile = cv2.remap(
                picture,
                line[inside].astype(np.float32),
                None,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            steps = np.median(np.abs(np.diff(profile, axis=1)), axis=0)
            seams.append(math.log((steps[4:10].max() + 1) / (np.median(steps) + 1)))
    texture = np.abs(picture - blurred(picture, 1.5))
    plain = float((texture[outside] < 0.3).mean()) if outside.mean() > 0.02 else 0.0
    share = float(outside.mean())
    return [
        share,
        min(share, 0.1) * 10,
        plain,
        max(seams, default=0),
        sum(seams) / max(len(seams), 1),
    ]


def _bands(picture: Pixels) -> list[Floats]:
    values = picture.astype(np.float32)
    return [
        finer - coarser
        for finer, coarser in pairwise([values, *(blurred(values, s) for s in _SIGMAS)])
    ]


def _details(a: Copy, b: Copy, b_to_a: Points) -> tuple[list[float], list[float], list[float]]:
    """Of each, the strength of its detail at each scale, and how much of that the other lacks
    outright, as it would lack an overlay. Then how well the two agree at each scale."""
    box = a.content if a.box is None else a.box
    scale = min(max(1.0, 1 / crops.scale_of(b_to_a)), 1.5 * _WINDOW / box[2:].max())
    start = (box[:2] + box[2:] / 2) * scale - _WINDOW / 2
    from_a = square(np.array([[scale, 0, -round(start[0])], [0, scale, -round(start[1])]]))
    size, both, use = (_WINDOW, _WINDOW), [], np.ones((_WINDOW, _WINDOW), np.uint8)
    for copy, matrix in ((a, from_a), (b, from_a @ b_to_a)):
        picture, matrix = crops.shrunk_for(copy.picture, matrix, 0.7)
        # Bilinear sampling would blur whichever copy is not on the grid.
        picture = cv2.warpAffine(
            picture, matrix[:2], size, flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE
        )
        outline = crops.moved(
            corners(copy.content)[[0, 1, 4, 3]], from_a if copy is a else from_a @ b_to_a
        )
        use &= cv2.fillConvexPoly(np.zeros(size, np.uint8), outline.round().astype(np.int32), 1)
        both.append(_bands(picture))
    shown = cv2.erode(use, np.ones((7, 7), np.uint8))[::2, ::2] > 0
    shown[_WINDOW // 4, _WINDOW // 4] = True
    sides = []
    for own, other in (both, both[::-1]):
        strengths = [math.log(np.abs(band[::2, ::2][shown]).mean() + 0.02) for band in own]
        local = [cv2.blur(np.abs(bands[2]), (9, 9))[::2, ::2][shown] for bands in (own, other)]
        ours, theirs = (values / (median(values) + 0.1) + 0.3 for values in local)
        alone = np.log(np.sort(ours / theirs)[[len(ours) * 9 // 10, len(ours) * 99 // 100]])
        sides.append(
            [*(strength - strengths[-1] for strength in strengths[:-1]), strengths[-1], *alone]
        )
    agreement = []
    for ours, theirs in zip(*both, strict=True):
        x, y = ours[::2, ::2][shown], theirs[::2, ::2][shown]
        agreement.append(float(x @ y / (np.linalg.norm(x) * np.linalg.norm(y) + 1e-3)))
    return sides[0], sides[1], agreement


def features(a: Copy, b: Copy, b_to_a: Points) -> tuple[list[float], list[float]]:
    """What the scorer judges "`a` is the better" by, and the same for `b`."""
    of_a, of_b, agreement = _details(a, b, b_to_a)
    size = math.log(crops.scale_of(b_to_a) * b.scale / a.scale)
    ours = np.array([*of_a, *_marks(a), *_surplus(a, b, b_to_a), size / 2])
    theirs = np.array([*of_b, *_marks(b), *_surplus(b, a, np.linalg.inv(b_to_a)), -size / 2])
    turn = abs(b_to_a[1, 0]) / crops.scale_of(b_to_a)
    shared = [*(ours + theirs)[:-1], *agreement, min(10 * turn, 1), min(10 * abs(size), 1)]
    return [*(ours - theirs), *shared], [*(theirs - ours), *shared]
