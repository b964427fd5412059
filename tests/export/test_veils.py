"""A crop of the eyes shows eyes, or leaves the sample out."""

import random

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.veils import veiled
from curate import CurateError, Dataset
from curate.vision import crops
from tests.helpers import by_path, portrait, write

PEOPLE = (1, 3, 5, 12)


@pytest.fixture
def veils(tmp_path):
    """The dataset, and each person's bare face with its landmarks."""
    bare = Dataset(tmp_path / "bare")
    bare.ingest(write(tmp_path / "faces", {f"s{who}/1.png": portrait(who) for who in PEOPLE}))
    marks = {
        row["subject"]: crops.geometry(row, (300, 360))[1] for _, row in bare.samples.iterrows()
    }
    files = {
        f"s{who}/1.png": veiled(portrait(who), marks[f"s{who}"], random.Random(1)) for who in PEOPLE
    }
    files["s1/back.png"] = Image.radial_gradient("L").resize((300, 360))
    dataset = Dataset(tmp_path / "manifests")
    dataset.ingest(write(tmp_path / "raw", files), whole_frame=True)
    for path in files:  # Whatever the detector makes of a veil.
        dataset.choose_face(path, None)
    dataset.split(ratios="50/50")
    bare.split(ratios="50/50")
    return dataset, bare, marks


def strips(dataset, out):
    result = dataset.export(out, crop="eyes")
    index = pd.read_parquet(out / "index.parquet").set_index("path")
    pictures = {
        path: np.asarray(Image.open(out / file).convert("L"))[14:42, 20:92]
        for path, file in index["file_name"].items()
    }
    return result, pictures


def test_eyes_are_found_in_a_slit_or_a_drawn_box_and_prove_no_identity(veils, tmp_path):
    dataset, bare, marks = veils
    truth = strips(bare, tmp_path / "truth")[1]
    result, found = strips(dataset, tmp_path / "out")
    assert result["without_that_crop"] == 1 and set(found) == set(truth)
    assert "eyes could not be found: 1" in (tmp_path / "out/README.md").read_text()
    assert dataset.export(tmp_path / "out", crop="aligned")["whole_frames"] == 5
    with pytest.raises(CurateError, match="No sample in train shows"):
        dataset.export(tmp_path / "out", crop="mouth")

    (left, level), (right, _) = marks["s3"][:2] / [300, 360]
    width = (right - left) / 0.46
    dataset.choose_face("s3/1.png", [left - 0.27 * width, level - 0.05, width, 0.1])
    result, drawn = strips(dataset, tmp_path / "out")
    for path, picture in [*found.items(), ("s3/1.png", drawn["s3/1.png"])]:
        assert np.corrcoef(picture.ravel(), truth[path].ravel())[0, 1] > 0.4, path
    assert by_path(dataset).at["s3/1.png", "face_id"].startswith("eyes:")
    assert result["guarantee"] == "disjoint by label only"
    with pytest.raises(CurateError, match="no embedding"):
        dataset.similar("s3/1.png")
