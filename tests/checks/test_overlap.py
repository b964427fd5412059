"""The project has people 1 to 6. Its benchmark has other photos of 2 and 3, and people 7 to 9."""

import json

import pandas as pd
import pytest

from curate import CurateError, Dataset
from curate.analysis import references
from tests import archives
from tests.helpers import cli, finding, write
from tests.project import photo, with_truth

OTHERS = {1, 4, 5, 6}


@pytest.fixture
def bench(tmp_path):
    """Its names are the project's, and mean other people."""
    shots = {
        "s1": [(2, 5)],
        "s2": [(3, 5), (3, 6)],
        **{f"s{n - 4}": [(n, 1), (n, 2)] for n in (7, 8, 9)},
    }
    files = {f"{name}/{k}.jpg": photo(n, k) for name, own in shots.items() for n, k in own}
    return write(tmp_path / "bench", {**files, "s2/copy.jpg": photo(3, 1, large=True)})


def test_overlap_lists_people_photographs_and_shares_and_stores_nothing(project, bench, tmp_path):
    write(project.raw, {"s4/stray.jpg": photo(7, 3)})
    (here := tmp_path / "here").mkdir()
    said = cli("overlap", project.raw, bench, "--json", "--page", "p.html", cwd=here, code=1).stdout
    found = json.loads(said)
    pairs = {(own["subject"], own["other_subject"]) for own in found["people"]}
    assert pairs == {("s2", "s1"), ("s3", "s2")}
    for key, paths in {"photographs": ["s3/1.jpg"], "misfiled": ["s4/stray.jpg"]}.items():
        assert [own["path"] for own in found[key]] == paths
    affected = found["benchmarks"]["bench"]
    assert (affected["subjects_affected"], affected["share_affected"]) == (3, 0.6)
    assert [file.name for file in here.iterdir()] == ["p.html"]
    assert (here / "p.html").read_text().count("data:image/jpeg") >= 8


def test_a_benchmark_needs_no_names_and_strangers_pass(project, tmp_path):
    nameless = archives.pairs(tmp_path / "a.bin", archives.photos((2, 7), (5, 6)))
    strangers = archives.zipped(tmp_path / "b.zip", archives.tree(archives.photos((8, 9))))
    found = project.ds.overlap(project.raw, [nameless, strangers])
    assert [(own["subject"], own["other_subject"]) for own in found["people"]] == [("s2", None)]
    assert [own["share_affected"] for own in found["benchmarks"].values()] == [0.5, 0]
    assert project.ds.overlap(project.raw, strangers, models="basic")["verdict"] == "incomplete"
    with pytest.raises(CurateError, match="given twice"):
        project.ds.overlap(project.raw, project.raw)


@pytest.mark.long
def test_whoever_matches_a_reference_is_left_out_also_later(project, bench):
    ds = project.ds
    ds.ingest(bench, reference=True)
    assert ds.audit()["verdict"] == "leak"
    ds.export(project.root / "before", whole=True)
    assert (
        set(with_truth(pd.read_parquet(project.root / "before/index.parquet"))["person"]) == OTHERS
    )
    project.add({"new/1.jpg": photo(8, 3), "s4/stray.jpg": photo(7, 3), "s2/7.jpg": photo(2, 7)})
    assert project.exported() == OTHERS and ds.audit()["verdict"] == "pass"
    assert "| bench | 10 | 0 | 8 | 3 | 0 | 1 | 1 |" in (project.root / "out/README.md").read_text()
    ds.accept(kind="shared_person", subjects="s3")
    ds.reject(kind="shared_person", subjects="s2")
    ds.ingest(bench)
    assert project.exported() == OTHERS | {2} and ds.verify()["ok"]
    ds.remove_source("bench")
    assert {2, 8} < project.exported() and 3 not in project.exported()


def test_only_the_export_of_an_earlier_release_stops_at_a_later_reference(project, bench):
    project.ds.release("v1")
    project.ds.ingest(bench, reference=True)
    assert project.ds.export(project.root / "out", whole=True)["leaks"] == []
    with pytest.raises(CurateError, match="has 2 leaks"):
        project.export("v1")
    assert sum(len(leak["samples"]) for leak in project.ds.audit(release="v1")["leaks"]) == 8


def test_a_reference_is_never_edited_and_its_names_hide_nobody(project, bench):
    ds = project.ds
    ds.ingest(bench)
    ds.ingest(bench, reference=True)
    before = ds.samples.query("source == 'bench'")
    theirs = before.iloc[0]
    ds.set("age", 30, where="quality > 0")
    ds.set("country", "Chad", subjects="s1")
    ds.import_labels(project.sheet("subject,gender\ns2,f\n"))
    ds.drop(subjects="s3")
    for edit in (
        lambda: ds.drop(theirs["id"]),
        lambda: ds.set("age", 1, "s2/copy.jpg"),
        lambda: ds.merge("s1", theirs["subject_id"]),
    ):
        with pytest.raises(CurateError, match="never edited"):
            edit()
    pd.testing.assert_frame_equal(ds.samples.query("source == 'bench'"), before)
    assert set(ds.findings()["kind"]) <= {"shared_person", "low_quality"}
    assert project.by_person("country")[1] == {"Chad"}


def test_a_near_miss_stays_out_until_the_review_rejects_it(project, tmp_path, monkeypatch):
    monkeypatch.setattr(references, "NEAR_MISS", 1)
    project.ds.ingest(write(tmp_path / "bench", {"1.jpg": photo(7, 1)}), reference=True)
    with pytest.raises(CurateError, match="No sample is left"):
        project.ds.export(tmp_path / "out", whole=True)
    miss = finding(project.ds, "shared_person")
    assert miss["score"] < 0.5 and "near miss" in miss["reason"] and miss["question"]
    project.ds.reject(miss["id"])
    assert project.ds.export(tmp_path / "out", whole=True)["sides"]["train"]["subjects"] == 1


def test_equal_numbers_on_two_sides_prove_nothing(tmp_path):
    sides = {"train": (1, 2, 3, 4), "test": (7, 8, 9)}
    files = {
        f"{side}/{number}/{k}.jpg": photo(who, k)
        for side, own in sides.items()
        for number, who in enumerate(own)
        for k in (1, 2, 3)
    }
    audit = Dataset(tmp_path / "m").audit_folder(raw := write(tmp_path / "raw", files))
    assert (audit["verdict"], audit["namesakes"]) == ("pass", ["0", "1", "2"])
    write(
        raw,
        {"test/3/1.jpg": photo(4, 5), **{f"test/0/{k}.jpg": photo(2, k + 4) for k in (1, 2, 3)}},
    )
    leaks = Dataset(tmp_path / "m").audit_folder(raw)["leaks"]
    assert sorted(leak["kind"] for leak in leaks) == ["same_person", "shared_subject"]


def test_what_could_not_be_compared_never_passes(project, tmp_path):
    cut = archives.tar(tmp_path / "cut.tar", archives.tree(archives.photos((7, 2), (5, 6))))
    cut.write_bytes(cut.read_bytes()[: cut.read_bytes().index(b"2/5.jpg") + 1000])
    found = project.ds.overlap(project.raw, cut)
    assert found["verdict"] == "incomplete" and "cut.tar" in found["not_run"]["shared_person"]
    project.ds.ingest(cut, reference=True, models="basic")
    project.ds.export(tmp_path / "out", whole=True)
    assert "not all be compared" in (tmp_path / "out/README.md").read_text()
