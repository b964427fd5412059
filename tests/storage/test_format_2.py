"""Manifests of drawn shapes in format 2, with a sheet, a reference, a pull, an erasure and a run."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from curate import Dataset
from tests.helpers import everything, placed

FIXTURE = Path(__file__).parents[1] / "fixtures/format-2"


@pytest.fixture
def dataset(tmp_path):
    return Dataset(shutil.copytree(FIXTURE, tmp_path / "manifests"))


def read_state(root):
    return json.loads((root / "curate.json").read_text())


def test_the_upgrade_keeps_every_table_release_and_run(dataset):
    assert dataset.status()["held_out"] == {"refused consent": 6}
    assert (read_state(FIXTURE)["format"], read_state(dataset.path)["format"]) == (2, 3)
    assert read_state(dataset.path)["forgotten"] == read_state(FIXTURE)["forgotten"]
    for name in ("samples", "findings", "decisions", "splits/default", "facts/refusals"):
        actual, expected = (
            pd.read_parquet(root / f"{name}.parquet") for root in (dataset.path, FIXTURE)
        )
        pd.testing.assert_frame_equal(actual, expected)
    release = json.loads((FIXTURE / "releases/v1/release.json").read_text())
    assert dataset.verify()["releases"]["v1"]["fingerprint"] == release["fingerprint"]
    assert dataset.audit(release="v1")["leaks"] == [] and dataset.about() == {"title": "Shapes"}
    assert [run["stale"] for run in dataset.runs()] == [False]


def test_its_pull_can_be_undone_and_its_subjects_forgotten(dataset):
    log = dataset.log()
    assert (
        dataset.undo(int(log.loc[log["action"] == "pull", "step"].item()))["no_longer_refused"] == 3
    )
    dataset.forget("Hal", confirm=True)
    dataset.split()
    assert set(placed(dataset)["subject"]) == {"Ann", "Cy", "Di", "Flo", "Gus"}
    assert "Hal" not in everything(dataset.path / "releases")


def test_a_colleagues_copy_is_pulled_and_stays_in_format_2(dataset, tmp_path):
    other = shutil.copytree(FIXTURE, tmp_path / "other")
    assert dataset.pull(other)["step"] is None
    assert read_state(other) == read_state(FIXTURE)
