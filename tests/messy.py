"""ORL's faces with one of each thing that the review has a screen for."""

from PIL import Image

from curate import Dataset
from curate.dataset.demo import lay_out, orl
from tests.helpers import encoded, write

SHEET = """file,gender,age,consent
s12/1.png,female,,
s12/3.png,male,,
s12/5.png,male,,
s13/1.png,,40,
s13/3.png,,20,
s13/5.png,,30,
nobody/1.png,,,no
"""


def two_faces(left, right):
    both = Image.new("L", (260, 150), 90)
    both.paste(left, (20, 20))
    both.paste(right, (150, 20))
    return both


def made(root):
    """Beside the demo's faults: s30's folder is mostly s38, two photos have no name, and more."""
    lay_out(raw := root / "raw")
    files = {
        **{f"s30/{shot}.png": orl(30, shot) for shot in (1, 2, 3)},
        **{f"s30/star{shot}.png": orl(38, shot) for shot in (1, 2, 3, 5)},
        **{f"Nicole_Kidman/{shot}.png": orl(32, shot) for shot in (1, 2, 3)},
        **{f"loose{shot}.png": orl(40, shot) for shot in (1, 2, 3)},
        "s14/stranger.png": orl(39, 1),
        "s15/pair.png": two_faces(orl(15, 2), orl(33, 1)),
    }
    write(raw, {path: encoded(image, "PNG") for path, image in files.items()})
    dataset = Dataset(root / "manifests")
    dataset.ingest(raw, scheme="folders", labels=write(root, {"sheet.csv": SHEET}) / "sheet.csv")
    return dataset
