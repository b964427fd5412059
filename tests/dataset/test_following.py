"""Decisions follow the person and the photograph, and findings follow the decisions."""

import io
import shutil

import pandas as pd
import pytest
from PIL import Image

from curate import CurateError
from tests.helpers import cli, encoded, write
from tests.project import photo

BORN = "subject,born\n" + "".join(f"s{n},199{n}\n" for n in range(1, 7))
BORN_BY_FILE = "file,born\n" + "".join(
    f"s{n}/{k}.jpg,199{n}\n" for n in range(1, 7) for k in (1, 2, 3, 4)
)


def own_years(people):
    return {n: {f"199{n}"} for n in people}


@pytest.mark.parametrize("sheet", [BORN, BORN_BY_FILE], ids=["people", "files"])
def test_decisions_and_sheets_stay_with_their_people_when_folders_are_renumbered(project, sheet):
    ds = project.ds
    write(project.raw, {"s7/1.jpg": photo(6, 5), "s7/2.jpg": photo(6, 6)})
    project.ingest(labels=project.sheet(sheet))
    ds.set("consent", "no", subjects="s3")
    ds.set("gender", "f", subjects="s2")
    ds.set("gender", "m", subjects="s4")
    ds.merge("s7", "s6")
    before = project.by_person("subject_id")
    project.renumber(without="s1")
    project.add({"s7/1.jpg": photo(7, 1)})
    assert project.by_person("gender") == {
        2: {"female"},
        4: {"male"},
        **{n: {""} for n in (3, 5, 6, 7)},
    }
    assert project.by_person("subject_id").items() >= {n: before[n] for n in range(2, 7)}.items()
    assert project.by_person("subject")[6] == {"s5"} and ds.findings().empty
    assert project.exported() == {2, 4, 5, 6, 7}
    assert ds.set("age", 20, subjects="s1")["decisions"][0]["subject_id"] in before[2]
    assert project.by_person("born").items() >= own_years(range(2, 6)).items()


def test_a_sheet_is_read_in_the_numbering_that_it_was_written_in(project):
    project.ingest(labels=project.sheet(BORN))
    project.renumber(without="s1")
    project.ingest()
    project.sheet(BORN + "somebody,1980\n")
    project.ingest()
    assert project.by_person("born") == own_years(range(2, 7))
    project.sheet("subject,born\n" + "".join(f"s{n - 1},199{n}\n" for n in range(2, 7)))
    project.ingest()
    assert project.by_person("born") == own_years(range(2, 7))


def test_a_new_refusal_that_could_mean_either_of_two_people_covers_both(project):
    project.ingest(labels=project.sheet("subject,consent\ns1,yes\ns2,yes\n"))
    project.swap("s1", "s2")
    project.ingest()
    project.sheet("subject,consent\ns1,no\ns2,yes\n")
    assert project.exported() == {3, 4, 5, 6}


def test_a_person_follows_photos_that_were_all_encoded_again_and_renumbered(project):
    project.ds.set("gender", "f", subjects="s2")
    shutil.rmtree(project.raw)
    project.add(
        {f"s{n - 1}/{k}.jpg": photo(n, k, large=True) for n in range(2, 7) for k in (1, 2, 3)}
    )
    assert project.by_person("gender") == {2: {"female"}, **{n: {""} for n in range(3, 7)}}


def test_her_labels_stay_with_her_when_most_of_her_folder_turns_out_to_be_somebody_else(project):
    project.add({f"s1/x{k}.jpg": photo(7, k) for k in range(1, 7)})
    project.ds.set("gender", "f", subjects="s1")
    for k in range(1, 7):
        project.move(f"s1/x{k}.jpg", f"Bob/{k}.jpg")
    project.ingest()
    assert [project.by_person("gender")[n] for n in (1, 7)] == [{"female"}, {""}]


def test_folders_that_were_joined_by_mistake_come_apart_again(project):
    project.ds.set("gender", "f", subjects="s1")
    project.empty_into("s1", "s2")
    assert project.ingest()["subjects"] == 5
    for file in sorted(project.raw.glob("s2/s1-*")):
        project.move(f"s2/{file.name}", f"s1/{file.name}")
    assert project.ingest()["subjects"] == 6
    assert [project.by_person("gender")[n] for n in (1, 2)] == [{"female"}, {""}]


def test_a_person_follows_their_folder_into_another_source(project):
    batch = write(
        project.root / "batch",
        {f"{name}/{k}.jpg": photo(n, k) for name, n in (("Y", 7), ("Z", 8)) for k in (1, 2)},
    )
    project.ds.ingest(batch)
    project.ds.set("gender", "f", subjects="Y")
    project.ds.set("age", 30, "Y/1.jpg")
    (batch / "Y").rename(project.raw / "Y")
    result = project.ingest()
    assert result["samples"] == 28 and project.by_person("gender")[7] == {"female"}
    assert project.samples().loc["Y/1.jpg", ["source", "age"]].tolist() == ["raw", 30]


def test_dropping_a_person_holds_for_later_photos_and_keeping_them_restores_them_as_they_were(
    project,
):
    project.ds.drop("s2/1.jpg")
    project.ds.drop(subjects="s2", reason="a minor")
    project.add({"s2/5.jpg": photo(2, 5), "s2/large.jpg": photo(2, 2, large=True)})
    assert project.by_person("status")[2] == {"dropped"}
    project.ds.keep(subjects="s2")
    statuses = project.samples().query("person == 2")["status"]
    assert statuses.value_counts().to_dict() == {"kept": 4, "dropped": 1, "duplicate": 1}


@pytest.mark.parametrize(
    "sheet", [BORN, BORN_BY_FILE + "s1/9.jpg,1991\ns1/8.jpg,1991\n"], ids=["people", "files"]
)
@pytest.mark.parametrize("on_disk", [False, True])
def test_a_moved_photo_leaves_its_old_persons_columns_behind(project, sheet, on_disk):
    write(project.raw, {"s1/9.jpg": photo(2, 5), "s1/8.jpg": photo(7, 1)})
    project.ingest(labels=project.sheet(sheet))
    for old, new in (("s1/9.jpg", "s2"), ("s1/8.jpg", "Newcomer")):
        if on_disk:
            project.move(old, f"{new}/{old[3:]}")
            project.ingest()
        else:
            project.ds.set("subject", new, old)
    assert project.by_person("born") == {**own_years(range(1, 7)), 7: {""}}


def test_a_file_that_only_gained_metadata_is_the_same_sample(project):
    ds = project.ds
    ds.drop("s1/1.jpg")
    ds.set("age", 30, "s2/1.jpg")
    ds.set("consent", "no", "s3/1.jpg")
    ds.release("v1")
    before = ds.samples
    assert (
        project.add({f"s{n}/1.jpg": photo(n, 1, comment="5 stars") for n in (1, 2, 3)})["new"] == 0
    )
    pd.testing.assert_frame_equal(ds.samples.drop(columns="sha256"), before.drop(columns="sha256"))
    assert len(project.export("v1")) == 22 and ds.verify()["ok"]


def a_larger_copy_arrives(project, n):
    project.add({f"s{n}/large.jpg": photo(n, 1, large=True)})


def its_own_file_goes(project, n):
    a_larger_copy_arrives(project, n)
    (project.raw / f"s{n}/1.jpg").unlink()
    project.ingest()


def it_is_saved_again_in_place(project, n):
    project.add({f"s{n}/1.jpg": photo(n, 1, large=True)})


@pytest.mark.parametrize(
    "change", [a_larger_copy_arrives, its_own_file_goes, it_is_saved_again_in_place]
)
def test_decisions_about_a_photograph_hold_for_its_copies(project, change):
    ds = project.ds
    project.ingest(labels=project.sheet("file,age\ns4/1.jpg,44\n"))
    ds.drop("s1/1.jpg")
    ds.set("age", 30, "s2/1.jpg")
    ds.set("consent", "no", "s3/1.jpg")
    for n in (1, 2, 3, 4):
        change(project, n)
    first = project.export().query("shot == 1").set_index("person")
    assert sorted(first.index) == [2, 4, 5, 6] and first.loc[[2, 4], "age"].tolist() == [30, 44]


@pytest.fixture
def copies(project):
    """The paths of a photograph's kept copy and its lesser one."""
    a_larger_copy_arrives(project, 1)
    return (
        project.samples()
        .query("person == 1 and shot == 1")
        .sort_values("status", ascending=False)
        .index
    )


def statuses(project, paths):
    return project.samples().loc[paths, "status"].tolist()


def test_after_dropping_the_kept_copy_the_other_can_be_kept(project, copies):
    project.ds.drop(copies[0])
    assert statuses(project, copies) == ["dropped", "dropped"]
    project.ds.keep(copies[1])
    project.add({"s1/third.jpg": photo(1, 1, comment="again")})
    assert statuses(project, [*copies, "s1/third.jpg"]) == ["dropped", "kept", "duplicate"]


def test_dropping_a_lesser_copy_leaves_the_photograph(project, copies):
    said = cli(
        "label", "drop", "--where", "status = duplicate", "--manifests", project.ds.path
    ).stdout
    assert statuses(project, copies) == ["kept", "dropped"] and "kept copies" in said


def test_copies_that_were_told_apart_are_decided_apart(project, copies):
    project.ds.keep(copies[1])
    project.ds.drop(copies[1])
    project.ingest()
    assert statuses(project, copies) == ["kept", "dropped"]


def test_accepting_wrong_subject_moves_every_copy(project):
    project.add({"s1/9.jpg": photo(2, 5), "s1/9 large.jpg": photo(2, 5, large=True)})
    project.ds.accept(kind="wrong_subject")
    assert project.by_person("subject")[2] == {"s2"} and project.ds.findings("wrong_subject").empty


def test_a_rejection_holds_for_a_better_copy(project):
    project.add({"s1/9.jpg": photo(2, 5)})
    project.ds.reject(kind="wrong_subject")
    project.add({"s1/9 large.jpg": photo(2, 5, large=True)})
    assert project.samples().at["s1/9.jpg", "status"] == "duplicate"
    assert project.ds.findings("wrong_subject").empty


def test_the_owner_keeps_a_photo_that_is_dropped_under_the_other_name_whatever_the_numbering(
    project,
):
    project.add({"s3/9.jpg": photo(2, 5), "s2/9.jpg": photo(2, 5)})
    project.ds.accept(kind="one_photo_two_subjects")
    project.renumber(without="s1")
    project.ingest()
    assert statuses(project, ["s1/9.jpg", "s2/9.jpg"]) == ["kept", "dropped"]


def test_a_chosen_face_holds_for_a_copy(project):
    pair = Image.new("L", (300, 168))
    for left, n in ((0, 1), (150, 7)):
        pair.paste(Image.open(io.BytesIO(photo(n, 6))), (left, 0))
    write(project.raw, {"s1/pair.png": pair})
    project.ingest()
    project.ds.choose_face("s1/pair.png", 2)
    project.add({"s1/pair2.jpg": encoded(pair.resize((600, 336), Image.BICUBIC), quality=95)})
    found = project.ds.samples.set_index("path").loc[["s1/pair.png", "s1/pair2.jpg"]]
    assert found["status"].tolist() == ["kept", "duplicate"] and found["box_x"].iloc[0] > 0.5


def test_a_conflict_is_as_true_as_the_last_decision(project):
    men = [f"s1/x{k}.jpg" for k in range(1, 6)]
    write(project.raw, {path: photo(7, k) for k, path in enumerate(men, 1)})
    genders = [f"{path},m\n" for path in men] + [f"s1/{k}.jpg,f\n" for k in (1, 2, 3, 4)]
    project.ingest(labels=project.sheet("file,gender\n" + "".join(genders)))
    ds = project.ds

    def conflicts():
        stored = pd.read_parquet(ds.path / "findings.parquet")
        return stored.query("kind == 'label_conflict' and state == 'open'")["reason"].tolist()

    assert conflicts() == ["The gender of s1 differs between photos: male on 5, female on 4."]
    ds.set("subject", "Bob", men[:3])
    assert conflicts() == ["The gender of s1 differs between photos: female on 4, male on 2."]
    ds.set("subject", "Bob", men[3:])
    assert conflicts() == []
    for _ in range(2):  # An accepted conflict that comes back is asked again.
        other = ds.samples.query("subject not in ('s1', 'Bob')")["subject"].iloc[0]
        ds.set("gender", "m", subjects=other)
        ds.merge(other, "s1")
        assert len(conflicts()) == ds.status()["open_findings"]["label_conflict"] == 1
        ds.accept(kind="label_conflict", value="f")
        assert conflicts() == []


def test_findings_about_faces_are_as_true_as_the_last_decision(project):
    ds = project.ds
    ds.set("subject", "s2", "s1/1.jpg")
    assert ds.findings("wrong_subject")[["path", "other_subject"]].to_numpy().tolist() == [
        ["s1/1.jpg", "s1"]
    ]
    ds.set("subject", "Twin", ["s1/1.jpg", "s1/2.jpg"])
    assert ds.status()["open_findings"] == {"same_person": 1}
    ds.set("subject", "Twin", "s3/1.jpg")
    ds.drop(["s1/1.jpg", "s1/2.jpg"])
    assert {*ds.findings()[["subject", "other_subject"]].iloc[0]} == {"Twin", "s3"}
    assert len(ds.findings()) == 1


def test_what_was_decided_under_a_name_stays_with_the_person_when_the_name_is_taken_back(project):
    ds = project.ds
    project.add({"s2/9.jpg": photo(1, 5), "s7/1.jpg": photo(1, 6), "s7/2.jpg": photo(1, 7)})
    named = ds.set("subject", "Ann", subjects="s1")
    ds.set("subject", "Ann", "s2/9.jpg")
    ds.merge("s7", "Ann")
    ds.confirm("s1/1.jpg")
    ds.undo(named["step"])
    assert project.by_person("subject")[1] == {"s1"}
    assert project.samples().at["s1/1.jpg", "subject_confirmed"]
    ds.set("subject", "Ann", "s1/1.jpg")
    assert project.by_person("subject")[1] == {"s1", "Ann"}


def test_an_import_that_swaps_two_names_merges_nobody(project):
    rows = "".join(f"s{a}/{k}.jpg,s{b}\n" for a, b in ((1, 2), (2, 1)) for k in (1, 2, 3, 4))
    project.ds.import_labels(project.sheet("file,subject\n" + rows))
    assert [project.by_person("subject")[n] for n in (1, 2)] == [{"s2"}, {"s1"}]


def test_a_folder_inside_or_around_a_source_adds_nothing_twice(project):
    with pytest.raises(CurateError, match="no images but those of the source 'raw'"):
        project.ds.ingest(project.root)
    with pytest.raises(CurateError, match="lies inside the source 'raw'"):
        project.ds.ingest(project.raw / "s1")
    write(project.root, {"Y/1.jpg": photo(7, 1), "Z/1.jpg": photo(8, 1)})
    assert project.ds.ingest(project.root)["samples"] == 26
    project.ds.split()
    cli("remove", "--source", "project", "--manifests", project.ds.path)
    assert list(project.ds.status()["sources"]) == ["raw"] and len(project.ds.samples) == 24
    assert project.ds.verify()["ok"]


def test_a_removed_source_that_comes_back_has_its_decisions(project):
    project.ds.set("consent", "no", subjects="s3")
    project.ds.set("age", 30, "s1/1.jpg")
    assert project.ds.remove_source("raw") == {"source": "raw", "removed": 19, "kept_as_missing": 5}
    assert "none was checked" in project.ds.verify()["faults"][0]
    project.ds.ingest(project.root)
    assert project.exported() == {1, 2, 4, 5, 6}
    assert project.samples().at["raw/s1/1.jpg", "age"] == 30
