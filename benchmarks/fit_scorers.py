"""Fits `curate/vision/scorers.json` on random edits of the people who are set aside for tuning.

python -m benchmarks.fit_scorers [--pairs 16000]
"""

import argparse
import functools
import io
import itertools
import json
import random
import warnings
from functools import partial

import loky
import numpy as np
from PIL import Image, ImageOps
from sklearn.neural_network import MLPClassifier

from benchmarks import random_edits
from benchmarks.known_errors import known_errors
from benchmarks.planting import subjects
from curate.vision import merit, models, packs, recognise, scorers
from curate.vision.compare import Overlaid
from curate.vision.crops import BOX
from curate.vision.measure import Reading
from curate.vision.register import Copy
from tests.weights import weights


@functools.cache
def pack():
    return packs.named(str(weights()))


def face_in(data):
    reading = Reading(data, models.load(pack()))
    faces = reading.find_faces()
    return (reading, faces[0]) if faces else (reading, None)


def second_shots(files):
    """The pairs of one person's different photographs that look most alike."""
    found = [(file, *face_in(file.read_bytes())) for file in files]
    found = [(file, reading.crop(face)) for file, reading, face in found if face]
    vectors = recognise.on_cpu(pack()).embed([crop for _, crop in found])
    copies = [{row["a"], row["b"]} for row in known_errors()]
    return [
        (float(vectors[a] @ vectors[b]), found[a][0], found[b][0])
        for a, b in itertools.combinations(range(len(found)), 2)
        if {found[a][0].name, found[b][0].name} not in copies
    ]


@functools.cache
def box_in(file):
    face = face_in(file.read_bytes())[1]
    return face and [face[name] for name in BOX]


def opened(file):
    image = Image.open(file).convert("RGB")
    image.thumbnail((640, 640), Image.LANCZOS)
    return image, box_in(file)


def made_pair(rng, photos, shots, apart=False):
    """Two files; whether they are one photograph; and whether the second was made from the first.
    Those that are `apart` are two photographs, and mostly tight crops."""
    same, real = (False, True) if apart else (rng.random() < 0.55, rng.random() < 0.65)
    files = (
        [rng.choice(rng.choice(photos))] * 2 if same or not real else rng.choice(rng.choice(shots))
    )
    (first, box), (second, other_box) = map(opened, files)
    if not box or not other_box:
        return None
    if not same and not real:
        second = random_edits.moved(second, box, rng)
    elif not same and rng.random() < 0.25:
        return files[0].read_bytes(), files[1].read_bytes(), False, False

    def edited(image, *counts):
        return random_edits.edited(image, rng, photos[0], rng.choice(counts))

    if rng.random() < (0.75 if apart else 0.3):
        first = random_edits.tight(first, box, rng) if rng.random() < 0.8 else first
        second = random_edits.tight(second, other_box, rng)
    elif rng.random() < 0.7:
        if rng.random() < 0.3:
            factor = rng.uniform(0.4, 1)
            first, second = (
                image.resize(
                    (round(image.width * factor), round(image.height * factor)), Image.LANCZOS
                )
                for image in (first, second)
            )
            data = random_edits.saved(first, rng, 70)
        else:
            data = (
                files[0].read_bytes()
                if max(first.size) < 640
                else random_edits.saved(first, rng, 70)
            )
        return data, random_edits.saved(edited(second, 1, 1, 1, 2, 3), rng), same, same
    return (
        *(random_edits.saved(edited(image, 0, 0, 1, 2), rng) for image in (first, second)),
        same,
        False,
    )


def made_crops(rng, photos, shots):
    """The same for a set that was cut from a scrape: each photo is edited first, and then cropped."""
    same, real = rng.random() < 0.6, rng.random() < 0.7
    files = (
        [rng.choice(rng.choice(photos))] * 2 if same or not real else rng.choice(rng.choice(shots))
    )
    sides = [opened(file) for file in files]
    if not all(box for _, box in sides):
        return None
    if not same and not real:
        sides[1] = random_edits.moved(*sides[1], rng), sides[1][1]
    crops = [random_edits.tight(random_edits.retouched(*side, rng), side[1], rng) for side in sides]
    return *(random_edits.saved(crop, rng, 60) for crop in crops), same, False


def made_generations(rng, photos):
    """The first has been edited and saved as the second has, so only what one lost tells them apart."""
    image = opened(rng.choice(rng.choice(photos)))[0]
    if rng.random() < 0.25:  # As in a studio.
        image = ImageOps.expand(
            image, round(image.width * rng.uniform(0.05, 0.5)), tuple(rng.randbytes(3))
        )
    first = random_edits.edited(image, rng, photos[0], rng.choice([0, 0, 1]))
    first.save(
        buffer := io.BytesIO(),
        rng.choice(["PNG", "JPEG"]),
        quality=rng.randint(70, 98),
        compress_level=1,
    )
    second = random_edits.edited(Image.open(buffer).convert("RGB"), rng, photos[0], 1)
    return buffer.getvalue(), random_edits.saved(second, rng, 60), True, True


def made_sizes(rng, photos):
    """A large photo against a small version of it, or against its face cut out. Each is framed in its own way."""
    file = rng.choice(rng.choice(photos))
    image, box = Image.open(file).convert("RGB"), box_in(file)
    if not box or box[2] * image.width < 70:
        return None
    if rng.random() < 0.45:
        x, y, width, height = np.multiply(box, image.size * 2)
        spare = width * rng.uniform(0.02, 0.3)
        second = image.crop(
            (
                max(0, x - spare),
                max(0, y - spare),
                min(image.width, x + width + spare),
                min(image.height, y + height + spare),
            )
        )
        second = (
            second if rng.random() < 0.6 else random_edits.scaled(second, rng.uniform(0.25, 1), rng)
        )
        return file.read_bytes(), random_edits.saved(second, rng, 70), True, True
    first, second = (random_edits.reframed(image, rng) for _ in range(2))
    second = random_edits.scaled(second, rng.uniform(0.12, 0.4), rng)
    return *(random_edits.saved(own, rng, 55) for own in (first, second)), True, True


def examples(seed, make, by_frames=0):
    """`by_frames` is the share that is compared with no face. Such a batch is only for merit."""
    rng, matches, merits = random.Random(seed), [], []
    for _ in range(100):
        if not (made := make(rng)):
            continue
        *files, same, derived = made
        faces = [face_in(data) for data in files]
        if not all(face for _, face in faces):
            continue
        if by_frames and rng.random() < by_frames:
            faces = [(reading, None) for reading, _ in faces]
        copies = [
            Copy.of(data, reading.rotation, face)
            for data, (reading, face) in zip(files, faces, strict=True)
        ]
        pair = Overlaid.of(*sorted(copies, key=lambda copy: copy.native_size))
        if pair and pair.is_same_face():
            if not by_frames:
                matches.append([*pair.features(), same])
            if derived:
                for_a, for_b = merit.features(pair.a, pair.b, pair.b_to_a)
                merits += [[*for_a, pair.a is copies[0]], [*for_b, pair.b is copies[0]]]
    return matches, merits


def _network(x, y, width, seed):
    network = MLPClassifier((width,), "tanh", alpha=0.1, max_iter=300, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        network.fit(x, y)
    return network.coefs_[0], network.intercepts_[0], network.coefs_[1], network.intercepts_[1]


def fitted(rows, width):
    """The mean of three networks, as two layers. The scaling of the features is folded into the first."""
    x, y = np.array(rows)[:, :-1], np.array(rows)[:, -1]
    mean, spread = x.mean(axis=0), x.std(axis=0) + 1e-6
    networks = [_network((x - mean) / spread, y, width, seed) for seed in range(3)]
    hidden, hidden_bias, output, output_bias = zip(*networks, strict=True)
    hidden = np.hstack(hidden) / spread[:, None]
    layers = (
        np.vstack([hidden, np.hstack(hidden_bias) - mean @ hidden]),
        np.vstack([*output, sum(output_bias)]) / 3,
    )
    return [layer.round(4).tolist() for layer in layers]


def gathered(count):
    sets = {name: subjects(name, 0) for name in ("lfw", "fgnet", "orl", "scrape", "crops-second")}
    photos = [[file for own in people.values() for file in own] for people in sets.values()]
    with loky.ProcessPoolExecutor(
        env={"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    ) as pool:
        shots = []
        for name, most in (("orl", 120), ("orl", 400), ("lfw", 300), ("lfw", 1500), ("fgnet", 300)):
            several = [own[:12] for own in sets[name].values() if len(own) > 1]
            pairs = sorted(itertools.chain(*pool.map(second_shots, several)), reverse=True)
            shots.append([pair[1:] for pair in pairs[:most]])
        batches = [
            (range(count // 100), partial(made_pair, photos=photos, shots=shots[:3])),
            (
                range(-count // 500, 0),
                partial(made_pair, photos=photos, shots=shots[2:], apart=True),
            ),
            (range(1000, 1000 + count // 400), partial(made_crops, photos=photos, shots=shots)),
        ]
        parts = [
            part
            for seeds, make in batches
            for part in pool.map(partial(examples, make=make), seeds)
        ]
        later = partial(examples, make=partial(made_generations, photos=photos), by_frames=0.15)
        parts += pool.map(later, range(2000, 2000 + count // 300))
        sizes = partial(
            examples, make=partial(made_sizes, photos=[photos[1], *photos[3:]]), by_frames=0.03
        )
        parts += pool.map(sizes, range(3000, 3000 + count // 400))
    return [list(itertools.chain(*rows)) for rows in zip(*parts, strict=True)]


def write(matches, merits):
    networks = {"same_photograph": fitted(matches, 24), "better_copy": fitted(merits, 24)}
    scorers.FILE.write_text(json.dumps(networks).replace("], ", "],\n") + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=16000)
    write(*gathered(parser.parse_args().pairs))
