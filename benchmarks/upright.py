"""Photos turned with no EXIF data to say so. Run as: python -m benchmarks.upright"""

import io

from PIL import Image

from benchmarks.tally import note, show
from curate.vision import models, packs
from curate.vision.measure import Reading
from tests.weights import DATA, weights

# Every so many files, from the second. The rule was developed on those from the first.
SETS = {"lfw": 15, "fgnet": 5, "scrape": 3, "crops": 15, "mfr2": 2, "orl": 6}


def main() -> None:
    detector = models.load(packs.named(str(weights())))
    for name, step in SETS.items():
        for file in sorted((DATA / name).rglob("*.*"))[1::step]:
            image = Image.open(file).convert("RGB")
            for turn in (0, 90, 180):
                image.rotate(-turn, expand=True).save(buffer := io.BytesIO(), "BMP")
                (reading := Reading(buffer.getvalue(), detector)).find_faces()
                for title in ("all sets", name):
                    note(title, [reading.rotation == turn], f"turned by {turn}")
    show()


if __name__ == "__main__":
    main()
