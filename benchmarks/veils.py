"""Draws a veil over faces, and prints how often their eyes are found in its slit.

python -m benchmarks.veils [--half 1]
"""

import argparse
import random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.planting import subjects
from curate.vision import crops, eyes, models, packs
from curate.vision.measure import Reading
from tests.weights import weights


def veiled(image, landmarks, rng):
    """All but a strip round the eyes is cloth of some colour, before the photo's own background."""
    to_image = crops.similarity(crops.ARCFACE, landmarks)
    mask = Image.new("L", image.size)
    top, bottom = rng.uniform(34, 42), rng.uniform(60, 66)
    for outline, fill in (
        ([(10, -25), (102, -25), (125, 30), (150, 400), (-38, 400), (-13, 30)], 255),
        (
            [
                (20, top + 4),
                (56, top),
                (92, top + 4),
                (92, bottom - 2),
                (56, bottom),
                (20, bottom - 2),
            ],
            0,
        ),
    ):
        ImageDraw.Draw(mask).polygon(
            crops.moved(np.array(outline), to_image).ravel().tolist(), fill
        )
    colour = rng.choice([(12, 12, 14), (12, 12, 14), (230, 228, 220), tuple(rng.randbytes(3))])
    return Image.composite(
        Image.new("RGB", image.size, colour), image, mask.filter(ImageFilter.GaussianBlur(1))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", type=int, default=1)
    half, rng = parser.parse_args().half, random.Random(0)
    detector = models.load(packs.named(str(weights())))
    for name in ("lfw", "fgnet"):
        files, errors = [file for own in subjects(name, half).values() for file in own], []
        for file in rng.sample(files, 150):
            image, faces = (
                Image.open(file).convert("RGB"),
                Reading(file.read_bytes(), detector).find_faces(),
            )
            truth = crops.geometry(faces[0], image.size)[1]
            found = eyes.find(np.asarray(veiled(image, truth, rng)))
            apart = np.linalg.norm(truth[0] - truth[1])
            errors.append(
                np.nan if found is None else np.linalg.norm(found - truth[:2], axis=1).max() / apart
            )
        errors = np.array(errors)
        print(
            f"{name}: of {len(errors)}, {(errors <= 0.25).sum()} right, {(errors > 0.25).sum()} misplaced"
        )


if __name__ == "__main__":
    main()
