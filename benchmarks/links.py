"""How often `rebuild` knows a re-encoded file, and how often it takes another photo for it.

Its limits were set on `scrape`, `lfw` and ORL's first 20 people, so these are other sets.
"""

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageOps

from curate import Dataset
from curate.domain.tables import records
from curate.vision import likeness
from curate.vision.decode import decode
from tests.helpers import encoded
from tests.weights import DATA

EDITS: dict[str, Callable[[Image.Image], bytes]] = {
    "JPEG at quality 50": lambda image: encoded(image, quality=50),
    "WebP at half the size": lambda image: encoded(image.reduce(2), "WEBP", quality=80),
    "padded to 256 pixels": lambda image: encoded(
        ImageOps.pad(image, (256, 256), color="white"), quality=95
    ),
}


def main() -> None:
    tried, taken = Counter[str](), Counter[str]()
    for name in ("fgnet", "crops-second", "mfr2", "orl"):
        with tempfile.TemporaryDirectory() as folder:
            (dataset := Dataset(folder)).ingest(DATA / name)
            kept = dataset.samples.query("status == 'kept'")
        if name == "orl":
            kept = kept[kept["subject"].str[1:].astype(int) > 20]
        for _, own in kept.groupby("subject_id"):
            rows = records(own.head(12))
            files = [Path(DATA, name, row["path"]).read_bytes() for row in rows]
            for row, data in zip(rows, files, strict=True):
                row |= likeness.hashes(data, row)
                image = Image.fromarray(decode(data).pixels)
                cases = [(edit, make(image)) for edit, make in EDITS.items()]
                cases += [
                    (f"another photo of the person, in {name}", f) for f in files if f is not data
                ]
                for case, file in cases:
                    tried[case] += 1
                    taken[case] += likeness.fit(file, row) is not None
    for case, count in tried.items():
        print(f"{case}: {taken[case]:,} of {count:,} taken for the photo")


if __name__ == "__main__":
    main()
