"""Pulls between copies that ingested different batches. Subjects are matched by their photos."""

import shutil

import pytest

from curate.domain import consent
from tests.helpers import everything, write
from tests.project import create_group_photo, photo, reencode_photo

SHARED = {1, 2, 3, 4, 5, 6}


@pytest.fixture
def colleague(project, tmp_path):
    return project.copy(tmp_path / "colleague")


def ingest_batch(copy, people, shots=(1, 2, 3), name="batch2", **options):
    """Ingest a source whose directories `s1`, `s2` and so on hold `people`."""
    files = {f"s{n}/{k}.jpg": photo(person, k) for n, person in enumerate(people, 1) for k in shots}
    copy.ds.ingest(write(copy.root / name, files), scheme="folders", **options)


def get_values(copy, person, column):
    rows = copy.samples().query("person == @person").reindex(columns=[column])
    return set(rows[column].dropna())


def get_refused_people(copy):
    samples = copy.samples()
    return set(samples.loc[consent.refused(samples), "person"])


@pytest.mark.parametrize("pull_first", [False, True])
def test_decisions_reach_the_same_photos_and_not_the_same_path(project, colleague, pull_first):
    ingest_batch(colleague, [8, 9])
    colleague.ds.set("consent", "signed", subjects="batch2/s1")
    colleague.ds.set("gender", "male", subjects="batch2/s1")
    colleague.ds.set("age", 50, "batch2/s1/1.jpg")
    colleague.ds.merge("batch2/s2", "s4")
    if pull_first:
        project.ds.pull(colleague.ds.path)
    ingest_batch(project, [7, 10])
    project.ds.pull(colleague.ds.path)
    assert [get_values(project, 7, name) for name in ("consent", "gender", "age")] == [set()] * 3
    assert get_values(project, 10, "subject_id") != get_values(project, 4, "subject_id")

    ingest_batch(project, [9, 8], name="theirs")
    labels = [get_values(project, 8, name) for name in ("consent", "gender", "age")]
    assert labels == [{"signed"}, {"male"}, {50}]
    assert get_values(project, 9, "subject_id") == get_values(project, 4, "subject_id")
    assert project.ds.pull(colleague.ds.path)["step"] is None and project.ds.verify()["ok"]


def test_the_same_people_under_swapped_names_get_their_own_decisions(project, colleague):
    ingest_batch(project, [7, 8])
    ingest_batch(colleague, [8, 7])
    colleague.ds.set("gender", "male", subjects="batch2/s1")
    colleague.ds.set("consent", "no", subjects="batch2/s2")
    project.ds.pull(colleague.ds.path)
    assert [get_values(project, person, "gender") for person in (7, 8)] == [set(), {"male"}]
    assert get_refused_people(project) == {7}

    project.ds.set("consent", "yes", subjects="batch2/s1")
    colleague.ds.pull(project.ds.path)
    assert get_refused_people(colleague) == set()


def test_a_lift_there_does_not_end_the_refusal_of_a_namesake_here(project, colleague):
    sheet = project.sheet("subject,consent\ns1,no\n")
    ingest_batch(project, [7], labels=sheet)
    ingest_batch(colleague, [8], labels=sheet)
    colleague.ds.set("consent", "yes", subjects="batch2/s1")
    for _ in range(2):
        project.ds.pull(colleague.ds.path)
        colleague.ds.pull(project.ds.path)
    assert (get_refused_people(project), get_refused_people(colleague)) == ({7}, set())
    assert project.ds.pull(colleague.ds.path)["step"] is None


def test_a_rejection_there_does_not_close_the_finding_of_a_namesake_here(project, colleague):
    ingest_batch(project, [7, 3], shots=(5, 6))
    ingest_batch(colleague, [7, 3], shots=(7, 8))
    colleague.ds.reject(kind="same_person")
    project.ds.pull(colleague.ds.path)
    assert len(project.ds.findings("same_person")) == 1


def test_a_refusal_in_their_edited_sheet_is_pulled_and_their_copy_is_unchanged(project, colleague):
    colleague.ingest(labels=colleague.sheet("subject,consent\ns3,yes\n"))
    colleague.sheet("subject,consent\ns3,no\n")
    their_files = everything(colleague.ds.path)
    assert project.ds.pull(colleague.ds.path)["refused"] == 4
    assert everything(colleague.ds.path) == their_files
    assert project.exported() == SHARED - {3}
    colleague.ds.status()
    assert project.ds.pull(colleague.ds.path)["step"] is None


@pytest.mark.parametrize("our_models", [None, "basic"])
def test_their_refusal_in_a_batch_that_we_lack_withholds_its_match(project, colleague, our_models):
    ingest_batch(colleague, [3], shots=(5, 6, 7))
    colleague.ds.set("consent", "no", subjects="batch2/s1")
    project.ingest(models=our_models)
    samples_before = project.ds.samples
    project.ds.pull(colleague.ds.path)
    assert 3 not in project.exported()
    if not our_models:  # Without a recognizer, the name `s1` counts too.
        assert project.exported() == SHARED - {3}
    project.ds.undo()
    assert project.ds.samples.equals(samples_before) and project.exported() == SHARED


def test_a_pulled_refusal_withholds_our_later_photos_and_reaches_a_third_copy(
    project, colleague, tmp_path
):
    third = project.copy(tmp_path / "third")
    ingest_batch(colleague, [7])
    colleague.ds.set("consent", "no", subjects="batch2/s1")
    project.ds.pull(colleague.ds.path)
    third.ds.pull(project.ds.path)
    for copy in (project, third):
        copy.add({"s1/group.jpg": create_group_photo(1, 5, 7, 7)})
        ingest_batch(copy, [8, 7], shots=(4, 5))
        assert copy.exported() == SHARED | {8}


def test_a_pulled_erasure_takes_reencoded_photos_that_only_we_have(project, colleague):
    ingest_batch(colleague, [7])
    colleague.ds.forget("batch2/s1", confirm=True)
    project.add({f"Q/{k}.jpg": reencode_photo(photo(7, k), 0.8) for k in (1, 2)})
    assert project.ds.pull(colleague.ds.path, erase=True)["erasure"]["samples"] == 2
    assert project.exported() == SHARED


def test_an_imported_refusal_is_not_used_up_by_a_pulled_namesake(project, colleague):
    colleague.add({f"Zelda/{k}.jpg": photo(7, k) for k in (1, 2)})
    colleague.ds.set("gender", "female", subjects="Zelda")
    project.ds.pull(colleague.ds.path)
    project.ds.import_labels(project.sheet("subject,consent\nZelda,no\n"))
    project.add({f"Zelda/{k}.jpg": photo(7, k) for k in (3, 4)})
    assert project.exported() == SHARED


def test_a_pulled_decision_does_not_bring_back_reencoded_photos_of_a_forgotten_person(
    project, colleague
):
    copies = {f"Q/{k}.jpg": reencode_photo(photo(3, k), 0.8) for k in (1, 2)}
    shutil.rmtree(colleague.raw / "s3")
    colleague.ds.ingest(write(colleague.root / "batch2", copies), scheme="folders")
    colleague.ds.set("gender", "female", subjects="Q")
    project.ds.forget("s3", confirm=True)
    project.ds.pull(colleague.ds.path)
    project.ds.ingest(colleague.root / "batch2", scheme="folders")
    assert project.exported() == SHARED - {3}
