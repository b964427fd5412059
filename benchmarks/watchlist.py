"""Recall and false matches of watchlist screening on LFW.

Run as: python -m benchmarks.watchlist [PARTITION]. The subjects are divided into partitions 0 and 1.
The thresholds were checked on partition 0, so the default is 1.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from PIL import Image

from curate import Dataset
from tests.weights import DATA, weights

REFUSING_SUBJECT_COUNT = 40
GALLERY_PHOTO_COUNT = 2  # The photos that a refusing subject has in the dataset.
# The frame's side and the bystander's face width, in pixels.
CONDITIONS = [(400, 24), (400, 32), (400, 64), (2000, 48)]
LFW_SIDE, LFW_FACE_WIDTH = 250, 95


def create_group_photo(
    host: Path, bystander: Path, frame_side: int, face_width: int
) -> Image.Image:
    """Return the host's photo at the frame's size, with the bystander's head in a lower corner."""
    frame = Image.open(host).resize((frame_side, frame_side), Image.Resampling.BICUBIC)
    head = Image.open(bystander).crop((50, 35, 200, 215))
    scale = face_width / LFW_FACE_WIDTH
    head = head.resize((round(head.width * scale), round(head.height * scale)))
    frame.paste(head, (0, frame_side - head.height))
    return frame


def write_dataset(root: Path, partition: int) -> tuple[list[str], pd.DataFrame]:
    """Write the photos under `root`, and return the refusing subjects and the planted photos."""
    known_errors = (DATA / "lfw-known-errors.csv").read_text()
    directories = sorted((DATA / "lfw").iterdir())[partition::2]
    photos = {d.name: sorted(d.iterdir()) for d in directories if d.name not in known_errors}
    refusing = [name for name in photos if len(photos[name]) > GALLERY_PHOTO_COUNT]
    refusing = refusing[:REFUSING_SUBJECT_COUNT]
    hosts = iter(name for name in photos if name not in refusing)
    planted = []
    for name in refusing:
        for frame_side, face_width in CONDITIONS:
            host = next(hosts)
            image = create_group_photo(photos[host].pop(), photos[name][-1], frame_side, face_width)
            (root / host).mkdir(parents=True)
            image.save(root / host / "group.jpg", quality=90)
            planted.append((f"{host}/group.jpg", f"{face_width} px in {frame_side} px"))
        photos[name] = photos[name][:GALLERY_PHOTO_COUNT]
    for name, files in photos.items():
        (root / name).mkdir(exist_ok=True)
        for file in files:
            shutil.copy(file, root / name)
    return refusing, pd.DataFrame(planted, columns=["path", "condition"])


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        refusing, planted = write_dataset(root / "raw", int(sys.argv[1]) if sys.argv[1:] else 1)
        dataset = Dataset(root / "manifests")
        dataset.ingest(root / "raw", scheme="folders", models=weights())
        dataset.set("consent", "no", subjects=refusing)
        findings = dataset.findings("refused_face")
        dataset.export(root / "out", whole=True, crop="face", size=16)
        exported_paths = pd.read_parquet(root / "out/index.parquet")["path"]
        samples = dataset.samples
    planted["withheld"] = ~planted["path"].isin(exported_paths)
    print(planted.groupby("condition")["withheld"].agg(["sum", "size"]))
    others = samples[~samples["subject"].isin(refusing) & ~samples["path"].isin(planted["path"])]
    matches = findings[findings["path"].isin(others["path"])]
    print(f"Other photos withheld: {matches['path'].nunique()} of {len(others)}")
    for path, reason in zip(matches["path"], matches["reason"], strict=True):
        print(f"  {path}: {reason}")


if __name__ == "__main__":
    main()
