import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

from curate import CurateError, Dataset
from curate.storage.manifests import Manifests
from curate.vision.orl import orl
from tests.helpers import by_path, cli, everything, invented, placed, write


def test_a_release_stays_as_it_was_and_diff_says_what_changed(ds, raw, tmp_path):
    ds.release("v1")
    frozen = placed(ds)
    ds.drop("s1/3.png")
    ds.set("age", 30, "s2/1.png")
    write(raw, {"s2/new.png": orl(2, 9)})
    ds.ingest(raw)
    ds.split(ratios="60/20/20", seed=4, fresh=True)
    ds.release("v2")
    changes = ds.diff("v1", "v2")
    assert [
        [row["path"] for row in changes[kind]] for kind in ("added", "dropped", "relabelled")
    ] == [["s2/new.png"], ["s1/3.png"], ["s2/1.png"] * 2]
    assert changes["moved"]
    ds.export(tmp_path / "out", release="v1")
    assert set(pd.read_parquet(tmp_path / "out/index.parquet")["id"]) == set(frozen["id"])
    with pytest.raises(CurateError, match="never changes"):
        ds.release("v1")


def test_verify_works_elsewhere_and_finds_each_kind_of_fault(ds, raw, tmp_path):
    ds.release("v1")
    there = raw.rename(tmp_path / "there")
    assert "--root raw=DIR" in cli("verify", "--manifests", ds.path, code=1).stdout
    assert ds.verify({"raw": there})["ok"]
    (there / "s1/3.png").write_bytes(b"x")
    assert ds.verify({"raw": there})["faults"] == [f"{there / 's1/3.png'} has changed."]
    ds.drop("s2/1.png")
    shutil.copy(ds.path / "samples.parquet", ds.path / "releases/v1/samples.parquet")
    shutil.copy(ds.path / "releases/v1/decisions.parquet", ds.path / "decisions.parquet")
    faults = " ".join(ds.verify({"raw": there})["faults"])
    assert "does not follow" in faults and "altered" in faults


@pytest.mark.parametrize("word", ["withdrawn", "No", "refused"])
def test_withdrawn_consent_holds_for_releases_too(ds, tmp_path, word):
    ds.release("v1")
    ds.set("consent", "yes", where="status = kept")
    ds.set("consent", word, subjects="s1")
    for release in (None, "v1"):
        ds.export(tmp_path / "out", release=release)
        assert "s1" not in set(pd.read_parquet(tmp_path / "out/index.parquet")["subject"])
        used = pd.read_parquet(
            ds.path / "runs" / ds.evaluate("identify", release=release)["name"] / "used.parquet"
        )
        assert not used["id"].isin(ds.samples.query("subject == 's1'")["id"]).any()
    ds.split()
    assert "s1" not in set(placed(ds)["subject"])


def test_forget_leaves_no_trace_and_changes_nobody_else(ds, raw, tmp_path):
    (raw / "s7").rename(raw / "Zelda Quux")
    ds.ingest(
        raw,
        labels=write(
            tmp_path, {"l.csv": "subject,email\nZelda Quux,zq@example.org\ns1,one@example.org\n"}
        )
        / "l.csv",
    )
    ds.accept(kind="same_person")
    ds.set("age", 33, subjects=["Zelda Quux", "s2"])
    ds.drop("s3/1.png", reason="Zelda Quux is in the background")
    ds.split()
    ds.split("some", names=["Zelda Quux", "s1", "s2", "s3"])
    ds.evaluate("identify", features="pixels", reduce="pca")
    before = ds.release("v1")["fingerprint"]
    ds.export(tmp_path / "out")
    ds.report()
    samples, places = ds.samples, placed(ds).set_index("id")["split"]
    theirs = samples[samples["subject"] == "Zelda Quux"]
    traces = ["Zelda", "zq@example", *theirs["id"], *theirs["sha256"], *theirs["subject_id"]]
    assert all(trace in everything(ds.path) for trace in traces)

    assert "Add --yes" in cli("forget", "Zelda Quux", "--manifests", ds.path, code=2).stderr
    result = ds.forget("Zelda Quux", confirm=True)
    assert len(result["source_files"]) == 9 and result["exports"] == [str(tmp_path / "out")]
    assert all(Path(file).exists() for file in result["source_files"])
    for again in (False, True):
        if again:
            assert ds.ingest(raw)["passed_over"]["files of forgotten people"] == 9
        left = everything(ds.path)
        assert not [trace for trace in traces if trace in left]
        assert (
            placed(ds).set_index("id")["split"].equals(places.drop(theirs["id"], errors="ignore"))
        )
        assert (
            by_path(ds).at["s2/1.png", "age"] == 33
            and by_path(ds).at["s1/3.png", "email"] == "one@example.org"
        )
    checked = ds.verify()
    assert (
        checked["ok"]
        and checked["releases"]["v1"]["amendments"][0]["earlier_fingerprint"]
        == before
        != checked["releases"]["v1"]["fingerprint"]
    )


def test_what_we_write_is_for_the_owner_only(demo, tmp_path):
    dataset = Dataset(write(tmp_path / "m", {"README.md": "Made beforehand."}))
    dataset.ingest(demo / "raw", models="basic")
    dataset.evaluate("identify")
    dataset.report()
    assert [
        file.name for file in dataset.path.rglob("*") if stat.S_IMODE(file.stat().st_mode) & 0o077
    ] == ["README.md"]


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.set("subject", "Carol", subjects="s41"),
        lambda ds: ds.set("subject", "s7", where="subject = s41"),
        lambda ds: ds.accept(kind="same_person"),
    ],
)
def test_a_refusal_survives_a_rename_a_move_and_a_merge(ds, change):
    ds.set("consent", "withdrawn", subjects="s41")
    ds.set("consent", "yes", subjects="s7")
    change(ds)
    ds.split()
    assert not placed(ds)["path"].str.startswith("s41/").any()


def test_forget_takes_earlier_names_and_copies_and_drops_lookalikes(ds):
    ds.split("named", names=["s1", "s2", "s3", "s5"])
    ds.set("subject", "Zelda", subjects="s5")
    ds.set("subject", "Zelda", "s2/3.png")
    ds.forget("Zelda", confirm=True)
    assert "s5" not in ds.log().to_csv() and "s2/thumbnail.jpg" not in by_path(ds).index
    assert by_path(ds).at["s4/11.png", "status"] == "dropped"
    ds.split("named")
    assert set(placed(ds, "named")["subject"]) == {"s1", "s2", "s3"}


def test_forget_keeps_a_rejection_about_somebody_elses_photo(ds, demo):
    ds.reject(kind="wrong_subject")
    ds.forget("s5", confirm=True)
    ds.ingest(demo / "raw")
    assert ds.findings("wrong_subject").empty and "s5" not in ds.log().to_csv()


def test_forgetting_a_number_leaves_other_numbers_in_a_recipe(tmp_path):
    dataset = invented(tmp_path, {"subject": [str(n) for n in range(40)], "age": range(10, 50)})
    dataset.split(where="age >= 25 and subject not in (25, 26)")
    dataset.forget("25", confirm=True)
    assert (
        Manifests(tmp_path).split("default")[1]["recipe"]["where"]
        == "age >= 25 and subject not in (forgotten, 26)"
    )


def test_a_sheets_refusal_and_traits_reach_photos_that_turn_out_to_be_theirs(ds, demo, tmp_path):
    sheet = "subject,consent,gender\ns4,yes,f\ns5,no,m\ns7,no,m\n"
    ds.ingest(demo / "raw", labels=write(tmp_path, {"l.csv": sheet}) / "l.csv")
    for settle in (lambda kind: None, lambda kind: ds.accept(kind=kind)):
        settle("wrong_subject")
        settle("same_person")
        ds.split()
        assert not placed(ds)["path"].str.match("s41/|s4/11|s5/|s7/").any()
    assert by_path(ds).loc[["s4/11.png", "s41/2.png"], "gender"].tolist() == ["male", "male"]


@pytest.mark.parametrize("who, elsewhere", [("s5", "s4/11.png"), ("s7", "s41/2.png")])
@pytest.mark.parametrize("refuses_first", [True, False])
def test_a_refusal_still_guards_misfiled_photos_once_the_person_is_dropped(
    ds, raw, who, elsewhere, refuses_first
):
    ds.drop(subjects=who)
    if refuses_first:
        ds.set("consent", "withdrawn", subjects=who)
    ds.ingest(raw)
    if not refuses_first:
        ds.set("consent", "withdrawn", subjects=who)
    ds.split(fresh=True)
    assert elsewhere not in set(placed(ds)["path"])
