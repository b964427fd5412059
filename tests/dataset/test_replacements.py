"""All photos in `s1` are replaced, with or without an ingest in between."""

import shutil

import pytest

from tests.helpers import write
from tests.project import photo

SHEETS = {
    "by subject": "subject,gender,consent\ns1,{gender},{consent}\ns2,male,signed\n",
    "by file": "file,gender,consent\n"
    + "".join(f"s1/{shot}.jpg,{{gender}},{{consent}}\n" for shot in (1, 2, 3, 4)),
}


def replace_photos(project, person, shots=(1, 2, 3, 4), ingest_between=False):
    shutil.rmtree(project.raw / "s1")
    if ingest_between:
        project.ingest()
    project.add({f"s1/{n}.jpg": photo(person, shot) for n, shot in enumerate(shots, 1)})


def get_labels(project, person):
    rows = project.samples().query("person == @person").reindex(columns=["gender", "consent"])
    return set(rows.fillna("").itertuples(index=False, name=None))


@pytest.mark.parametrize("source", [*SHEETS, "decisions"])
@pytest.mark.parametrize("ingest_between", [False, True])
def test_another_person_inherits_no_label_and_no_consent(project, source, ingest_between):
    if source in SHEETS:
        sheet = project.sheet(SHEETS[source].format(gender="female", consent="signed"))
        project.ingest(labels=sheet)
    else:
        project.ds.set("gender", "female", subjects="s1")
        project.ds.set("consent", "signed", subjects="s1")
    earlier_id = project.samples().at["s1/1.jpg", "subject_id"]
    replace_photos(project, 7, ingest_between=ingest_between)
    for _ in range(2):
        assert project.samples().at["s1/1.jpg", "subject_id"] != earlier_id
        assert get_labels(project, 7) == {("", "")}
        project.add({"s2/5.jpg": photo(2, 5)})


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_new_photos_of_the_same_person_keep_the_subject_and_labels(project, sheet):
    project.ingest(labels=project.sheet(sheet.format(gender="female", consent="signed")))
    earlier_id = project.samples().at["s1/1.jpg", "subject_id"]
    replace_photos(project, 1, shots=(5, 6, 7, 8))
    assert project.samples().at["s1/1.jpg", "subject_id"] == earlier_id
    assert get_labels(project, 1) == {("female", "signed")}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_an_edited_row_applies_to_the_new_person(project, sheet):
    project.ingest(labels=project.sheet(sheet.format(gender="female", consent="signed")))
    replace_photos(project, 7)
    project.sheet(sheet.format(gender="male", consent="yes"))
    project.ds.status()
    assert get_labels(project, 7) == {("male", "yes")}


def test_a_refusal_covers_both_people_until_each_is_named(project):
    project.ds.set("consent", "no", subjects="s1")
    replace_photos(project, 7)
    assert project.exported() == {2, 3, 4, 5, 6}
    project.ds.set("consent", "yes", subjects="s1")
    project.add({"new/1.jpg": photo(1, 5), "new/2.jpg": photo(1, 6)})
    assert project.exported() == {2, 3, 4, 5, 6, 7}


def test_another_person_inherits_nothing_from_an_unchanged_metadata_table(project):
    table = "file_name,gender,consent\n" + "".join(
        f"s1/{k}.jpg,{{0}},{{1}}\n" for k in (1, 2, 3, 4)
    )
    project.add({"metadata.csv": table.format("female", "signed")})
    assert get_labels(project, 1) == {("female", "signed")}
    replace_photos(project, 7)
    project.add({"s2/5.jpg": photo(2, 5)})
    assert get_labels(project, 7) == {("", "")}
    project.add({"metadata.csv": table.format("male", "yes")})
    assert get_labels(project, 7) == {("male", "yes")}


@pytest.mark.parametrize("source", ["sheet", "sidecar"])
def test_an_unchanged_refusal_of_a_path_covers_another_persons_file_there(project, source):
    sidecar = {"s1/1.json": '{"consent": "no"}'} if source == "sidecar" else {}
    write(project.raw, sidecar)
    project.ingest(labels=None if sidecar else project.sheet("file,consent\ns1/1.jpg,no\n"))
    for file in (project.raw / "s1").glob("1.*"):
        file.unlink()
    project.move("s1", "renamed")
    project.add({**sidecar, **{f"s1/{shot}.jpg": photo(7, shot) for shot in (1, 2, 3)}})
    project.add({"s2/5.jpg": photo(2, 5)})
    assert set(project.export().query("person == 7")["shot"]) == {2, 3}
