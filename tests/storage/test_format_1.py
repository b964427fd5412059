"""Manifests that the first release wrote, of drawn shapes. They must always open, whole."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from curate import Dataset
from curate.domain import consent
from tests.helpers import CURATE, UNPRIVILEGED, by_path, everything, placed, write

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def decided(tmp_path):
    """With refusals, a lifted one, a merge, a move, a new name, copies told apart, and Jo forgotten."""
    return Dataset(shutil.copytree(FIXTURES / "format-1-decided", tmp_path / "manifests"))


def test_format_1_opens_whole(tmp_path):
    dataset = Dataset(shutil.copytree(FIXTURES / "format-1", tmp_path / "m"))
    samples = by_path(dataset)
    assert dataset.status()["statuses"] == {
        "kept": 10,
        "duplicate": 1,
        "no_face": 0,
        "reference": 0,
        "unreadable": 1,
        "dropped": 1,
        "missing": 1,
    }
    assert samples.loc["007/0.png", ["subject", "age", "site"]].tolist() == ["007", 41, "NA"]
    assert samples.at["Bo/0.png", "subject"] == "Ann" and dataset.log()["undone"].sum() == 1
    assert dataset.findings(state="accepted")["kind"].tolist() == ["duplicate"]
    assert (
        set(dataset.status()["splits"]) == {"default", "folds"}
        and dataset.about()["title"] == "Shapes"
    )
    assert not dataset.runs()[0]["stale"] and dataset.diff("v1")["relabelled"][0]["new"] == "41"
    assert [
        fault.startswith("The source shapes is not at") for fault in dataset.verify()["faults"]
    ] == [True]
    before = pd.read_parquet(dataset.path / "splits/default.parquet")
    assert not dataset.split()["moved"] and pd.read_parquet(
        dataset.path / "splits/default.parquet"
    ).equals(before)


@pytest.mark.parametrize("name", ["format-1", "format-1-decided"])
def test_every_sample_and_every_row_of_the_log_is_as_it_was(tmp_path, name):
    dataset = Dataset(shutil.copytree(FIXTURES / name, tmp_path / "m"))
    before = pd.read_parquet(dataset.path / "samples.parquet").rename(
        columns={"photograph_id": "sheet_photograph_id"}
    )
    log = pd.read_parquet(dataset.path / "decisions.parquet").drop(columns="data")
    release = json.loads((dataset.path / "releases/v1/release.json").read_text())
    for _ in range(2):  # As upgraded, and once the checks have run again.
        assert len(dataset.samples) == len(before)
        after = pd.read_parquet(dataset.path / "samples.parquet")[list(before)]
        # A photo that was moved or merged now also has the sheet columns of its new person.
        moved = before["path"].str.split("/").str[0] != before["subject"]
        after[moved] = after[moved].mask(before[moved].isna())
        pd.testing.assert_frame_equal(after, before)
        assert dataset.status()["releases"] == ["v1"]
    assert len(log.merge(pd.read_parquet(dataset.path / "decisions.parquet"))) == len(log)
    assert dataset.verify()["releases"]["v1"]["fingerprint"] == release["fingerprint"]


def test_its_refusals_are_recorded_and_its_steps_can_be_undone(decided):
    def refused():
        samples = decided.samples
        return set(samples.loc[consent.refused(samples), "path"].str[:4])

    assert refused() == {"Ann/", "Bo/0", "Bo/1", "Bo/2", "Di/0", "Di/1", "Di/2"}
    decided.remove_sheet("consent.csv")
    decided.undo(1)  # The yes for Cy.
    assert {"Bo/0", "Cy/0"} <= refused()
    decided.undo(4)  # Ed into Flo.
    assert by_path(decided).loc["Ed/0.png", ["subject", "gender"]].tolist() == ["Ed", "female"]
    decided.split()
    assert not placed(decided)["subject"].isin(["Bo", "Cy", "Di"]).any()


def test_its_release_is_audited_and_forgets(decided):
    assert decided.audit(release="v1")["leaks"] == []
    decided.forget("Iris", confirm=True)
    assert [name for name in ("Ivy", "Iris") if name in everything(decided.path)] == []
    assert len(decided.verify()["releases"]["v1"]["amendments"]) == 2
    assert decided.diff("v1")["added"] == decided.diff("v1")["dropped"] == []


def test_two_copies_agree_on_the_ids_of_the_steps_that_they_share(decided, tmp_path):
    other = Dataset(shutil.copytree(decided.path, tmp_path / "other"))
    ours, theirs = (set(copy.log()["step_id"]) for copy in (decided, other))
    assert ours == theirs
    assert (
        len({copy.drop("Gus/1.png")["decisions"][0]["step_id"] for copy in (decided, other)}) == 2
    )


def test_a_project_that_was_copied_before_the_upgrade_reads_its_own_sheet(decided, tmp_path):
    state = json.loads((decided.path / "curate.json").read_text())
    state["sources"]["drawn"]["root"] = str(tmp_path / "drawn")
    write(tmp_path, {"manifests/curate.json": json.dumps(state), "copy/drawn/x": ""})
    copy = Dataset(shutil.copytree(decided.path, tmp_path / "copy/manifests"))
    assert str(tmp_path / "copy/drawn") in copy.forget("Bo")["source_files"][0]


def test_read_only_manifests_open_and_take_no_decision(decided):
    before = everything(decided.path)
    for file in [*decided.path.rglob("*"), decided.path]:
        file.chmod(0o500)
    status, drop = (
        subprocess.run(
            [*UNPRIVILEGED, *CURATE, *words, "--manifests", decided.path],
            capture_output=True,
            text=True,
        )
        for words in (["status"], ["label", "drop", "Gus/1.png"])
    )
    assert status.returncode == 0 and "refused consent: 7 samples" in status.stdout
    assert drop.returncode == 2 and "Permission denied" in drop.stderr
    assert everything(decided.path) == before
