"""Large inputs, made from the shared photos or from random numbers."""

import hashlib
import io
import random
from collections import Counter

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance

from benchmarks.edits import jpeg
from benchmarks.populations import long_tailed
from curate.analysis.exact import unit
from curate.sources.recordio import RecordIO
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests
from curate.vision import models, packs
from curate.vision.measure import measure
from tests import archives
from tests.weights import DATA, weights

# As LFW's embeddings have it: the variance of each direction, and 0.62 between one person's photos.
_SPREAD = np.exp(-np.arange(512) / 170).astype(np.float32)


def embeddings(people, rng):
    """A unit vector for each entry of `people`, which is sorted."""
    vectors = np.zeros((len(people), 512), np.float32)
    for rows in np.array_split(np.arange(len(people)), len(people) // 20_000 + 1):
        distinct, which = np.unique(people[rows], return_inverse=True)
        centres = np.array(
            [np.random.default_rng(person).standard_normal(512, np.float32) for person in distinct]
        )
        noise = rng.standard_normal((len(rows), 512), np.float32) * rng.uniform(
            0.55, 1.05, (len(rows), 1)
        )
        vectors[rows] = unit((centres[which] + noise) * _SPREAD)
    return vectors


def lfw_files():
    return sorted((DATA / "lfw").glob("*/*"))


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def large_photos(folder, count):
    """LFW's photos enlarged to 3120x4160, with a camera's noise."""
    noise = np.random.default_rng(0).integers(-4, 5, (4160, 3120, 1), np.int16)
    for file in lfw_files()[:count]:
        pixels = np.asarray(
            Image.open(file).crop((31, 0, 219, 250)).resize((3120, 4160), Image.BICUBIC)
        )
        put(
            folder / file.parent.name / file.name,
            jpeg(Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))),
        )


def many_photos(folder, count):
    """LFW over and over, each photo a little lighter or darker."""
    files, rng = lfw_files(), random.Random(0)
    for number in range(count):
        file = files[number % len(files)]
        image = ImageEnhance.Brightness(Image.open(file)).enhance(rng.uniform(0.9, 1.1))
        put(folder / file.parent.name / f"{number}.jpg", jpeg(image) + str(number).encode())


def many_records(file, rec, times):
    """A RecordIO file's crops over and over, each a little lighter or darker."""
    rng, source, found = random.Random(0), RecordIO(rec), {}
    for number, member in enumerate(list(source.members(Counter())) * times):
        image = Image.open(io.BytesIO(source.read(member.position, member.size)))
        data = jpeg(ImageEnhance.Brightness(image).enhance(rng.uniform(0.9, 1.1)))
        found[int(member.labels["subject"]), number] = data + str(number).encode()
    return archives.records(file, found)


def measured(manifests, count, folder=None, one_subject=False, photos_each=None):
    """Facts for `count` photos that were never taken: clustered embeddings, random hashes. With a
    folder, each also gets a small file there, so that `ingest` does all but the measuring."""
    rng, pack = np.random.default_rng(0), packs.named(str(weights()))
    rows = long_tailed(count // 3, 0, least=2).head(count)
    if photos_each:
        rows = pd.DataFrame({"subject": np.sort(rng.integers(count // photos_each, size=count))})
        rows = rows.astype("str")
    rows = rows.assign(subject="0") if one_subject else rows
    Image.open(lfw_files()[0]).resize((112, 112)).save(buffer := io.BytesIO(), "JPEG", quality=60)
    image, face = (
        measure(buffer.getvalue(), models.load(pack))[name][0] for name in ("images", "faces")
    )
    facts, hashes = Facts(Manifests(manifests), pack.key), []
    for start in range(0, count, 20_000):
        part, added = (
            rows["subject"][start : start + 20_000],
            {"images": [], "faces": [], "embeddings": []},
        )
        for (number, subject), vector in zip(
            part.items(), embeddings(part.astype(int).to_numpy(), rng), strict=True
        ):
            data = buffer.getvalue() + str(number).encode()
            hashes.append(key := hashlib.sha256(data).hexdigest())
            added["images"].append(
                {
                    **image,
                    "sha256": key,
                    "pixel_hash": key[:32],
                    "phash": rng.bytes(8).hex(),
                    "face_count": 1,
                }
            )
            added["faces"].append({**face, "sha256": key})
            added["embeddings"].append(
                {
                    "sha256": key,
                    "face_id": face["face_id"],
                    "vector": vector,
                    "patch": rng.bytes(576),
                }
            )
            if folder:
                put(folder / f"p{subject}/{number}.jpg", data)
        facts.add(added)
    return pd.DataFrame({"subject": rows["subject"], "sha256": hashes}), facts
