"""Person 3, in the folder `Zelda`, is forgotten."""

import os
import shutil
import subprocess

import pandas as pd
import pytest

from curate import CurateError
from tests import archives
from tests.helpers import CURATE, eventually, everything, write
from tests.project import photo, reencode_photo

OTHERS = {1, 2, 4, 5, 6}


@pytest.fixture
def project(project):
    project.move("s3", "Zelda")
    project.ingest()
    return project


def embedded(project):
    parts = project.ds.path.glob("facts/*/embeddings/*")
    return set(pd.concat(map(pd.read_parquet, parts))["sha256"])


@pytest.mark.parametrize("dropped", [None, "s1/9.jpg", "Zelda/1.jpg"])
def test_her_photos_under_other_names_stay_out_for_good_and_lose_their_embeddings(project, dropped):
    ds = project.ds
    ds.drop(subjects="Zelda")
    project.add({"s1/9.jpg": photo(3, 5), "Z2/1.jpg": photo(3, 6), "Z2/2.jpg": photo(3, 7)})
    ds.split()
    ds.release("v1")
    if dropped:
        ds.drop(dropped)
    hers = set(project.samples().query("person == 3")["sha256"])
    assert len(ds.forget("Zelda", confirm=True)["may_be_them"]) == 3
    with pytest.raises(CurateError, match=r"undo|not a decision"):
        ds.undo(int(ds.log()["step"].max()))
    project.add({"Z2/3.jpg": photo(3, 8)})
    hers |= set(project.samples().query("person == 3")["sha256"])
    assert project.exported("v1") == project.exported() == OTHERS
    assert not hers & embedded(project) and ds.verify()["ok"]


def test_a_lookalike_who_is_somebody_else_can_be_brought_back(project):
    project.add({"Twin/1.jpg": photo(3, 6), "Twin/2.jpg": photo(3, 7)})
    project.ds.forget("Zelda", confirm=True)
    project.ds.keep(subjects="Twin")
    project.ds.set("consent", "yes", subjects="Twin")
    assert len(project.export().query("subject == 'Twin'")) == 2
    assert set(project.samples()["sha256"]) == embedded(project)


def test_her_sheet_rows_and_earlier_names_go_after_a_rename(project):
    project.ingest(
        labels=project.sheet("subject,email\nZelda,zq@example.org\ns1,one@example.org\n")
    )
    project.ingest(
        labels=project.sheet(
            "file,note\nZelda/1.jpg,has a scar\nZelda/gone.jpg,has a mole\n", "notes.csv"
        )
    )
    project.move("Zelda", "Quux")
    project.add({"Quux/1.jpg": photo(3, 1, comment="5 stars")})
    hashes = [
        *project.samples().query("person == 3")["sha256"],
        *embedded(project) - set(project.samples()["sha256"]),
    ]
    assert len(project.ds.forget("Quux", confirm=True)["sheets"]) == 2
    for _ in range(2):
        left = everything(project.ds.path)
        assert [
            t for t in ("Zelda", "Quux", "zq@example", "a scar", "a mole", *hashes) if t in left
        ] == []
        project.sheet("subject,email,age\nZelda,zq@example.org,30\ns1,one@example.org,40\n")
        project.ingest()
    assert project.samples().at["s1/1.jpg", "age"] == 40


def test_she_does_not_come_back_with_new_metadata_or_new_photos_in_her_folder(project):
    project.ds.forget("Zelda", confirm=True)
    before = embedded(project)
    project.move("Zelda", "s9")
    files = {f"s9/{k}.jpg": photo(3, k, comment="5 stars") for k in (1, 2, 3, 4)}
    result = project.add(
        {**files, "s9/5.jpg": photo(3, 5), "s1/9.jpg": photo(3, 1, comment="a copy")}
    )
    assert result["passed_over"]["files of forgotten people"] == 6 and result["samples"] == 20
    assert embedded(project) == before and project.ingest()["measured"] == 0


def test_new_photos_under_her_name_are_held_until_somebody_says_whose_they_are(project):
    project.ds.forget("Zelda", confirm=True)
    shutil.rmtree(project.raw / "Zelda")
    project.add({"Zelda/1.jpg": photo(7, 1), "Zelda/2.jpg": photo(7, 2)})
    assert project.exported() == OTHERS
    project.ds.set("consent", "yes", subjects="Zelda")
    assert project.exported() == {*OTHERS, 7}


def test_whoever_takes_over_her_number_gets_none_of_her_labels(project):
    project.move("Zelda", "s3")
    rows = "subject,born\n" + "".join(f"s{n},199{n}\n" for n in range(1, 7))
    project.ingest(labels=project.sheet(rows))
    project.ds.forget("s3", confirm=True)
    project.renumber(without="s3")
    project.sheet(rows + "somebody,1980\n")
    project.ingest()
    assert project.by_person("born") == {n: {f"199{n}"} for n in OTHERS}
    assert project.exported() == OTHERS


def test_the_hidden_folder_of_a_killed_export_is_listed(project):
    stuck = project.raw / project.export()["path"].iloc[-1]
    stuck.unlink()
    os.mkfifo(stuck)  # Reading it never ends.
    hidden = project.root / ".second.curate-partial"
    process = subprocess.Popen(
        [*CURATE, "export", project.root / "second", "--manifests", project.ds.path]
    )
    eventually(lambda: (hidden / "new").exists())
    process.kill()
    process.wait()
    assert project.ds.forget("Zelda")["exports"] == [str(hidden), str(project.root / "out")]
    shutil.rmtree(hidden)
    assert project.ds.forget("Zelda")["exports"] == [str(project.root / "out")]


@pytest.mark.parametrize(
    "edit", [{"quality": 40}, {"scale": 0.7}, {"scale": 1.5}, {"mirror": True}], ids=str
)
def test_reencoded_photos_under_another_name_are_not_ingested(project, edit):
    project.ds.forget("Zelda", confirm=True)
    shutil.rmtree(project.raw / "Zelda")
    embedded_before = embedded(project)
    copies = {f"Q/{k}.jpg": reencode_photo(photo(3, k), **edit) for k in (1, 2, 3)}
    result = project.add({**copies, "s1/9.jpg": reencode_photo(photo(3, 4), **edit)})
    assert result["passed_over"]["files of forgotten people"] == 4
    assert project.exported() == OTHERS and embedded(project) == embedded_before


def test_reencoded_photos_are_refused_if_the_originals_were_deleted_before_the_erasure(project):
    shutil.rmtree(project.raw / "Zelda")
    project.ds.forget("Zelda", confirm=True)
    embedded_before = embedded(project)
    project.add({f"Q/{k}.jpg": reencode_photo(photo(3, k), 0.8) for k in (1, 2)})
    assert project.exported() == OTHERS and embedded(project) == embedded_before


def test_frame_hashes_are_not_stored_in_plain_text(project):
    images = pd.concat(map(pd.read_parquet, project.ds.path.glob("facts/*/images/*")))
    hashes = images.merge(project.samples().query("person == 3"), on="sha256")["phash"]
    project.ds.forget("Zelda", confirm=True)
    stored_text = everything(project.ds.path)
    assert len(hashes) == 4 and [value for value in hashes if value in stored_text] == []


@pytest.mark.parametrize("is_named", [True, False])
def test_her_embeddings_are_erased_from_a_reference(project, is_named):
    shots = {(3, 1), (3, 5), (3, 6), (7, 1), (7, 2)}
    path = "{}/{}.jpg" if is_named else "{}x{}y.jpg"
    files = {path.format(*shot): photo(*shot) for shot in shots}
    scheme = "folders" if is_named else "flat"
    project.ds.ingest(write(project.root / "bench", files), reference=True, scheme=scheme)
    samples = project.samples()
    assert len(project.ds.forget("Zelda", confirm=True)["in_references"]) == 3
    project.add({"s7/5.jpg": photo(7, 5), "s7/6.jpg": photo(7, 6)})
    project.ds.ingest(project.root / "bench")
    assert not embedded(project) & set(samples.query("person == 3")["sha256"])
    assert project.exported() == OTHERS and project.ds.verify()["ok"]


def test_sources_without_names_are_ingested_after_an_erasure(project):
    project.ds.forget("Zelda", confirm=True)
    flat = write(project.root / "flat", {"a.jpg": photo(7, 1), "b.jpg": photo(3, 1)})
    assert project.ds.ingest(flat)["files"] == 1
    pair_file = archives.pairs(project.root / "bench.bin", archives.photos((8, 9), (1, 2)))
    assert project.ds.ingest(pair_file, reference=True)["files"] == 4
