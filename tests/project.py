"""A small project folder, and the things that people do to its files."""

import functools
import hashlib
import io
import shutil

import pandas as pd
from PIL import Image

from curate import Dataset
from curate.vision.orl import orl
from tests.helpers import encoded, write

# For some of ORL's people, shots that are plainly one person and plainly different photographs.
SHOTS = {
    10: (1, 2, 3, 4, 5, 7, 9, 10),
    18: (1, 2, 3, 4, 5, 6, 7, 9),
    22: (1, 2, 3, 4, 5, 6, 7, 9),
    23: (1, 2, 3, 4, 5, 7, 9, 10),
    26: (1, 2, 3, 4, 5, 6, 7, 8, 9, 10),
    29: (1, 2, 3, 4, 5, 7, 8, 9, 10),
    32: (1, 2, 3, 4, 5, 7, 8, 9, 10),
    33: (1, 2, 3, 4, 5, 6, 7, 9),
    39: (1, 2, 3, 4, 5, 6, 7, 9, 10),
    12: (1, 2, 3, 4, 8, 9, 10),
    13: (1, 3, 5, 6, 7, 9, 10),
    16: (1, 2, 3, 4, 6, 7, 8),
}
PEOPLE = range(1, len(SHOTS) + 1)
_TRUTH = {}  # By SHA-256: the person, the shot, and the bystander or 0.


def shots_of(person):
    return range(1, len(list(SHOTS.values())[person - 1]) + 1)


@functools.cache
def photo(person, shot, large=False, comment=None):
    subject, shots = list(SHOTS.items())[person - 1]
    image = orl(subject, shots[shot - 1]).resize((230, 280) if large else (138, 168), Image.BICUBIC)
    data = encoded(image, quality=95 if large else 80, comment=comment or "")
    _TRUTH[hashlib.sha256(data).hexdigest()] = person, shot, 0
    return data


def _open_photo(person, shot):
    return Image.open(io.BytesIO(photo(person, shot, large=True)))


@functools.cache
def create_group_photo(
    person, shot, bystander, bystander_shot, frame_size=(340, 190), comment=None
):
    """Return a JPEG with `person` in the center, and `bystander` at most 130 pixels wide on the left."""
    frame = Image.new("L", frame_size, 40 + 10 * shot)
    width, height = frame_size
    center = _open_photo(person, shot).resize((height * 138 // 190, height * 168 // 190))
    frame.paste(center, ((width - center.width) // 2, (height - center.height) // 2))
    scale = min(height / 190, 1.4)
    size = round(92 * scale), round(112 * scale)
    frame.paste(_open_photo(bystander, bystander_shot).resize(size), (4, round(40 * scale)))
    data = encoded(frame, quality=90, comment=comment or "")
    _TRUTH[hashlib.sha256(data).hexdigest()] = person, shot, bystander
    return data


def reencode_photo(data, scale=1.0, quality=60, mirror=False):
    image = Image.open(io.BytesIO(data))
    image = image.resize((round(image.width * scale), round(image.height * scale)))
    copy = encoded(image.transpose(Image.FLIP_LEFT_RIGHT) if mirror else image, quality=quality)
    _TRUTH[hashlib.sha256(copy).hexdigest()] = _TRUTH[hashlib.sha256(data).hexdigest()]
    return copy


def with_truth(rows):
    """The rows, with the `person`, `shot` and `bystander` that their bytes really show."""
    columns = ["person", "shot", "bystander"]
    truth = pd.DataFrame([_TRUTH[key] for key in rows["sha256"]], rows.index, columns)
    return rows.join(truth)


class Project:
    """`raw/sN/SHOT.jpg` shows person N, to begin with."""

    def __init__(self, root):
        self.root, self.raw, self.ds = root, root / "raw", Dataset(root / "manifests")

    @classmethod
    def made(cls, root, people=6, shots=4):
        project = cls(root)
        project.add(
            {
                f"s{n}/{k}.jpg": photo(n, k)
                for n in range(1, people + 1)
                for k in range(1, shots + 1)
            }
        )
        project.ds.split(ratios="50/50")
        return project

    def copy(self, root):
        return Project(shutil.copytree(self.root, root))

    def ingest(self, **options):
        return self.ds.ingest(self.raw, **options)

    def add(self, files):
        write(self.raw, files)
        return self.ingest()

    def sheet(self, text, name="labels.csv"):
        return write(self.root, {name: text}) / name

    def move(self, old, new):
        (self.raw / new).parent.mkdir(exist_ok=True)
        (self.raw / old).rename(self.raw / new)

    def swap(self, first, second):
        for old, new in ((first, "between"), (second, first), ("between", second)):
            self.move(old, new)

    def empty_into(self, old, new):
        for file in sorted((self.raw / old).iterdir()):
            self.move(f"{old}/{file.name}", f"{new}/{old}-{file.name}")
        (self.raw / old).rmdir()

    def renumber(self, without):
        shutil.rmtree(self.raw / without)
        for number, folder in enumerate(
            sorted(self.raw.iterdir(), key=lambda f: int(f.name[1:])), 1
        ):
            folder.rename(self.raw / f"s{number}")

    def samples(self):
        """Those whose files are there, by path."""
        rows = self.ds.samples
        return with_truth(rows[rows["status"] != "missing"]).set_index("path")

    def by_person(self, column):
        return (
            self.samples().groupby("person")[column].agg(lambda own: set(own.fillna(""))).to_dict()
        )

    def export(self, release=None):
        if release is None:
            self.ds.split(ratios="50/50", fresh=True)
        self.ds.export(self.root / "out", release=release)
        return with_truth(pd.read_parquet(self.root / "out/index.parquet"))

    def exported(self, release=None):
        """Return everybody whom the exported images show."""
        index = self.export(release)
        return {*index["person"], *index["bystander"]} - {0}
