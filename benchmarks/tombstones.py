"""Recall and false matches of frame tombstones.

Run as: python -m benchmarks.tombstones [SET ...]. The distances were set on `lfw`, `orl` and `crops`,
so the default is other sets. Every second subject is forgotten.
"""

import io
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from PIL import Image, ImageOps

from curate import Dataset
from curate.domain.tables import records
from curate.ingest.forgotten import Forgotten
from curate.ingest.frame_tombstones import FrameMatch, add_frame_tombstones, match_frame_tombstones
from curate.sources.files import Locator
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests
from tests.helpers import encoded, write
from tests.weights import DATA, weights

MAX_EDITED_PHOTOS = 60  # Of each set.
EDITS: dict[str, Callable[[Image.Image], bytes]] = {
    "JPEG at quality 40": lambda image: encoded(image, quality=40),
    "WebP at half the size": lambda image: encoded(image.reduce(2), "WEBP", quality=80),
    "PNG at 1.3 times the size": lambda image: encoded(ImageOps.scale(image, 1.3), "PNG"),
    "mirrored": lambda image: encoded(ImageOps.mirror(image), quality=90),
}


def match_samples(dataset: Dataset, forgotten: Forgotten, samples: pd.DataFrame) -> pd.Series:
    manifests = Manifests(dataset.path)
    facts = Facts(manifests, manifests.state().models["key"])
    return match_frame_tombstones(forgotten, samples, facts, Locator(manifests.state())) > 0


def measure_set(name: str, root: Path, tried: Counter[str], matched: Counter[str]) -> None:
    dataset, edited = Dataset(root / "original"), Dataset(root / "edited")
    dataset.ingest(DATA / name, models=weights())
    manifests, samples = Manifests(dataset.path), dataset.samples.query("status == 'kept'")
    state = manifests.state()
    is_forgotten = samples["subject_id"].isin(samples["subject_id"].unique()[::2])
    theirs, locate = samples[is_forgotten], Locator(state)
    others = samples[~is_forgotten & ~samples["photo_group"].isin(theirs["photo_group"])]
    forgotten = Forgotten.of(manifests, state, adding=True)
    facts = Facts(manifests, state.models["key"])
    add_frame_tombstones(forgotten, theirs, FrameMatch.ERASED, facts, locate)
    tried["other people's photos"] += len(others)
    matched["other people's photos"] += int(match_samples(dataset, forgotten, others).sum())

    for row in records(theirs.sample(min(len(theirs), MAX_EDITED_PHOTOS), random_state=0)):
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(locate(row).read()))).convert("RGB")
        write(
            root / "raw", {f"{edit}/{row['id']}.jpg": apply(image) for edit, apply in EDITS.items()}
        )
    edited.ingest(root / "raw", scheme="folders", models="basic")
    copies = edited.samples
    tried.update(copies["subject"])
    matched.update(copies.loc[match_samples(edited, forgotten, copies), "subject"])


def main() -> None:
    tried, matched = Counter[str](), Counter[str]()
    for name in sys.argv[1:] or ("fgnet", "mfr2", "crops-second", "packed"):
        with tempfile.TemporaryDirectory() as directory:
            measure_set(name, Path(directory), tried, matched)
    for case, count in tried.items():
        print(f"{case}: {matched[case]:,} of {count:,} matched")


if __name__ == "__main__":
    main()
