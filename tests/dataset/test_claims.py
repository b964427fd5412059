"""Nothing is claimed or done beyond what was checked or asked."""

import random
import subprocess

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from curate import CurateError
from curate.domain import formulas
from curate.storage import facts
from curate.vision import decode
from tests.helpers import cli, write
from tests.project import photo


def noise(seed):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 255, (12, 12, 3), np.uint8)
    ).resize((99, 99))


def test_a_split_states_the_share_that_was_checked_by_face(project):
    ds = project.ds
    project.add({f"s{n}/wall.png": noise(n) for n in range(1, 7)})
    ds.keep(where="status = no_face")
    claim = "disjoint by label, with faces compared in 80% of its images"
    assert ds.split()["guarantee"] == ds.export(project.root / "out")["guarantee"] == claim
    assert claim in (project.root / "out/README.md").read_text()
    assert "Checked by face: 80%" in cli("audit", "--manifests", ds.path, code=3).stdout
    ds.drop(where="face_id != frame")
    assert ds.split()["guarantee"] == "disjoint by label only" and ds.audit()["checked_share"] == 0


def test_a_broken_split_is_not_released_and_a_release_never_claims_people_that_it_lacks(project):
    ds = project.ds
    ds.split("ids", protocol="closed-set", ratios="75/25")
    ds.release("v1")
    tested = pd.read_parquet(ds.path / "splits/ids.parquet").query("split == 'test'")["id"].tolist()
    ds.drop(tested[:2])
    ds.set("consent", "no", tested[2])
    assert ds.status()["splits"]["ids"] == {"train": 18, "test": 3}
    assert sum(ds.status()["splits"]["default"].values()) == 21
    for use in (lambda: ds.release("v2"), lambda: ds.export(project.root / "out", split="ids")):
        with pytest.raises(CurateError, match=r"3 subjects, such as s., are not on every side"):
            use()
    assert (
        "3 subjects are no longer on every side"
        in (ds.path / ds.report(split="ids")["out"]).read_text()
    )
    sides = ds.export(project.root / "out", split="ids", release="v1")["sides"]
    assert sides["train"]["subjects"] == sides["test"]["subjects"] == 5
    ds.split("ids")
    ds.release("v2")
    assert len(pd.read_parquet(ds.path / "releases/v2/splits/default.parquet")) == 21


def test_an_empty_selection_selects_nothing(ds):
    results = [
        ds.drop([], where="status = kept"),
        ds.drop(subjects=[], where="status = kept"),
        ds.keep([], where="status = duplicate"),
        ds.set("age", 30, [], where="status = kept"),
        ds.set("subject", "Carl", []),
        ds.accept([], kind="duplicate"),
        ds.reject([], kind="duplicate"),
        ds.merge([], "s1"),
    ]
    assert [result["step"] for result in results] == [None] * 8 and ds.log().empty
    for vague in (
        lambda: ds.drop(where=""),
        lambda: ds.accept(kind=""),
        lambda: ds.accept("", kind="same_person"),
    ):
        with pytest.raises(CurateError):
            vague()


NOTE = b"lat=12.345 lon=67.890 " * 9


@pytest.mark.parametrize(
    "trailer",
    [NOTE, NOTE + b"\xff\xd9", NOTE + b"\xff\xfe\0\4ab\xff\xd9"],
    ids=["no end", "late end", "a marker"],
)
def test_a_trailer_is_not_exported_where_the_picture_has_no_end_marker(project, trailer):
    project.add({"s1/9.jpg": photo(1, 5)[:-2] + trailer + bytes(64)})
    project.ds.split()
    project.ds.export(project.root / "out", anonymise=True)
    written = [file.read_bytes() for file in project.root.glob("out/*/*/*.jpg")]
    assert len(written) == 25 and not any(b"lat=" in data for data in written)
    # The others are not encoded again.
    assert (
        sum(
            data[-500:] == photo(n, k)[-500:]
            for data in written
            for n in range(1, 7)
            for k in (1, 2, 3, 4)
        )
        == 24
    )


def test_git_is_offered_nothing_of_ours(project):
    project.ds.forget("s3", confirm=True)
    project.ds.release("v1")
    project.ds.evaluate("identify")
    project.ds.about(title="Ours")
    project.ds.report()
    write(project.ds.path, {"README.md": "Theirs."})
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    added = subprocess.check_output(
        ["git", "add", "--dry-run", "manifests"], cwd=project.root, text=True
    )
    assert added.splitlines() == ["add 'manifests/.gitignore'", "add 'manifests/README.md'"]


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")])
def test_a_lack_of_memory_is_not_stored_as_damage(project, monkeypatch, error):
    def fail(*_):
        raise error

    with monkeypatch.context() as short:
        short.setattr(decode, "_reduced", fail)
        result = project.add({"s1/5.jpg": photo(1, 5)})
    assert "not enough memory" in result["unreadable"][0]["reason"]
    assert project.ingest()["statuses"]["kept"] == 25 == len(project.ds.samples)


def test_a_newer_measurement_replaces_the_old_and_keeps_the_decisions(project, monkeypatch):
    project.ds.choose_face("s1/1.jpg", [0.1, 0.2, 0.8, 0.75])
    before = project.ds.samples
    monkeypatch.setattr(facts, "MEASURE_VERSION", facts.MEASURE_VERSION + 1)
    assert [project.ingest()["measured"] for _ in range(2)] == [24, 0]
    pd.testing.assert_frame_equal(project.ds.samples, before)
    assert len(pd.read_parquet(next(project.ds.path.glob("facts/*/embeddings")))) == 25


def test_importing_an_untouched_export_decides_nothing(project):
    notes = ["=1+1", "-a;@b", "'=quoted", "+44 20", "-5", "a; -b"]
    project.move("s6", "=s6")
    project.ingest()
    for shot, note in enumerate(notes, 1):
        project.ds.set("note", note, f"s{min(shot, 5)}/{1 + shot // 6}.jpg")
    project.ds.export(project.root / "out", format="csv")
    project.ds.set("consent", "no", subjects="s1")
    for side in ("train", "test"):
        assert project.ds.import_labels(project.root / f"out/{side}.csv")["decisions"] == []


def test_the_formula_guard_comes_off_exactly():
    rng = random.Random(0)
    texts = pd.Series(
        ["".join(rng.choices("'=-@; a1", k=rng.randrange(1, 7))) for _ in range(3000)]
    )
    assert formulas.unguarded(formulas.guarded(texts)).equals(texts)
