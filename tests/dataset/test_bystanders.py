"""Person 3 refuses or is forgotten, and appears beside somebody else in that person's photo."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from curate import CurateError
from curate.storage.facts import Facts, face_keys
from curate.storage.manifests import Manifests
from tests.helpers import write
from tests.project import create_group_photo, photo, reencode_photo
from tests.screens.test_panel import QUESTIONS, panel_of

OTHERS = {1, 2, 4, 5, 6}
GROUP_PHOTOS = {
    "s1/with_3.jpg": (1, 5, 3, 5),
    "s2/with_4.jpg": (2, 5, 4, 5),
}


def list_stored_embeddings(dataset):
    parts = pd.concat(map(pd.read_parquet, dataset.path.glob("facts/*/embeddings/*")))
    return np.stack(parts["vector"].dropna())


def get_centroid(project, person):
    manifests = Manifests(project.ds.path)
    rows = project.samples().query("person == @person and status == 'kept'")
    centroid = (
        Facts(manifests, manifests.state().models["key"]).vectors(face_keys(rows)).mean(axis=0)
    )
    return centroid / np.linalg.norm(centroid)


@pytest.fixture
def project(project):
    project.add({path: create_group_photo(*people) for path, people in GROUP_PHOTOS.items()})
    return project


def test_a_refusal_withholds_only_the_group_photos_that_show_the_subject(project):
    project.ds.split()
    project.ds.release("v1")
    project.ds.set("consent", "no", subjects="s3")
    (finding,) = project.ds.findings("refused_face").to_dict("records")
    assert (finding["path"], finding["other_subject"]) == ("s1/with_3.jpg", "s3")
    for release in (None, "v1"):
        assert set(project.export(release)["bystander"]) == {0, 4}
    assert "with_3" not in Path(project.ds.report()["out"]).read_text()

    project.ds.undo()
    assert project.ds.findings("refused_face").empty
    assert set(project.export()["bystander"]) == {0, 3, 4}


def test_a_group_photo_that_arrives_after_her_files_are_deleted_is_withheld(project):
    project.ds.set("consent", "no", subjects="s3")
    project.renumber(without="s3")
    project.add({"s2/later.jpg": create_group_photo(2, 6, 3, 6)})
    assert project.exported() == OTHERS


def test_a_face_too_small_for_the_first_detection_pass_is_found(project):
    project.add({"s5/wide.jpg": create_group_photo(5, 5, 3, 6, frame_size=(2400, 1300))})
    assert project.samples().at["s5/wide.jpg", "face_count"] == 1
    project.ds.set("consent", "no", subjects="s3")
    assert project.exported() == OTHERS


def test_a_release_withholds_a_group_photo_that_was_dropped_since(project):
    project.ds.split()
    project.ds.release("v1")
    project.ds.drop("s1/with_3.jpg")
    project.ds.set("consent", "no", subjects="s3")
    assert project.exported("v1") == OTHERS


def test_choosing_no_face_does_not_hide_the_detected_ones(project):
    project.ds.choose_face("s1/with_3.jpg", None)
    project.ds.keep("s1/with_3.jpg")
    assert 3 in set(project.export()["bystander"])
    project.ds.set("consent", "no", subjects="s3")
    assert project.exported() == OTHERS


def test_only_a_rejection_by_id_releases_the_photo(project):
    project.ds.set("consent", "no", subjects="s3")
    project.add({"s4/misfiled.jpg": photo(3, 6), "Z/1.jpg": photo(3, 7), "Z/2.jpg": photo(3, 8)})
    assert len(project.ds.reject(min_score=0)["not_in_bulk"]) == 3
    assert project.exported() == OTHERS
    project.ds.reject(project.ds.findings("refused_face")["id"].item())
    assert 3 in set(project.export()["bystander"])


def test_without_a_recognizer_every_group_photo_is_withheld_and_reviewed(project):
    project.ingest(models="basic")
    project.ds.set("consent", "no", subjects="s3")
    findings = project.ds.findings("refused_face")
    assert set(findings["path"]) == set(GROUP_PHOTOS)
    screen = panel_of(project.ds).screen(QUESTIONS, f"finding:{findings['id'].iloc[0]}")
    assert "/frame/" in screen["groups"][0]["tiles"][0]["picture"]
    assert set(project.export()["bystander"]) == {0}


def test_an_unreadable_file_is_screened_as_soon_as_it_is_back(project):
    project.raw.rename(unmounted := project.root / "unmounted")
    project.ds.set("consent", "no", subjects="s3")
    project.ds.status()
    with pytest.raises(CurateError, match="could not be read to search"):
        project.ds.forget("s3", confirm=True)
    unmounted.rename(project.raw)
    assert project.exported() == OTHERS


def test_forget_drops_the_group_photo_and_keeps_no_embedding_of_the_person(project):
    centroid = get_centroid(project, 3)
    project.ds.split()
    project.ds.release("v1")
    suspects = project.ds.forget("s3", confirm=True)["may_be_them"]
    assert suspects == [str(project.raw / "s1/with_3.jpg")]
    copy = reencode_photo(create_group_photo(*GROUP_PHOTOS["s1/with_3.jpg"]), scale=0.8)
    project.add({"s1/again.jpg": copy, "s1/6.jpg": photo(1, 6)})
    assert project.exported("v1") == project.exported() == OTHERS
    assert "s1/6.jpg" in set(project.export()["path"])
    assert (list_stored_embeddings(project.ds) @ centroid).max() < 0.4


def test_forget_withholds_the_same_file_under_another_subject_without_a_recognizer(project):
    write(project.raw, {"s3/with_1.jpg": create_group_photo(*GROUP_PHOTOS["s1/with_3.jpg"])})
    project.ingest(models="basic")
    project.ds.choose_face("s3/with_1.jpg", 1)
    project.ds.forget("s3", confirm=True)
    assert project.exported() == OTHERS


def test_the_overlap_page_shows_nobody_who_refused(project):
    benchmark = write(project.root / "bench", {f"{n}/1.jpg": photo(n, 6) for n in (3, 4)})
    sheet, page = project.sheet("subject,consent\ns3,no\n"), project.root / "overlap.html"
    result = project.ds.overlap(project.raw, benchmark, labels=sheet, page=page)
    assert {row["subject"] for row in result["people"]} == {"s3", "s4"}
    assert "s4/" in page.read_text() and "s3/" not in page.read_text()


def test_the_report_does_not_show_a_dropped_duplicate_of_her_misfiled_photo(project):
    project.add({"s4/hers.jpg": photo(3, 6), "s4/hers_large.jpg": photo(3, 6, large=True)})
    project.ds.accept(kind="duplicate")
    project.ds.drop("s4/hers_large.jpg")
    project.ds.drop("s4/hers.jpg")
    assert "s4/hers" in Path(project.ds.report()["out"]).read_text()
    project.ds.set("consent", "no", subjects="s3")
    assert "s4/hers" not in Path(project.ds.report()["out"]).read_text()
