"""Commands that write outside the manifests keep the user's files and edits."""

import pytest

from curate import CurateError, Dataset
from curate.dataset import demo as demo_command
from curate.report import page
from tests.helpers import people, write


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["README.md", "train.csv"])
def test_export_keeps_an_edited_file(ds, tmp_path, name):
    ds.export(directory := tmp_path / "out", format="csv")
    (directory / name).write_bytes(edited := (directory / name).read_bytes() + b"An edit.\n")
    with pytest.raises(CurateError, match=rf"{name} \(modified\)"):
        ds.export(directory, format="csv")
    assert (directory / name).read_bytes() == edited


def test_report_replaces_an_unedited_page_and_keeps_an_edited_one(ds, tmp_path):
    ds.report(path := tmp_path / "report.html")
    assert ds.report(path, images=False)["bytes"] == path.stat().st_size
    original = path.read_bytes()
    for edited in (original.replace(b"<title>", b"<title>My "), original + b"<p>Notes</p>"):
        path.write_bytes(edited)
        with pytest.raises(CurateError, match="may have been edited"):
            ds.report(path)
        assert path.read_bytes() == edited


def test_report_keeps_a_page_without_a_checksum(ds, tmp_path):
    with pytest.raises(CurateError, match="checksum is missing"):
        ds.report(write(tmp_path, {"old.html": page.MARK}) / "old.html")


def test_overlap_replaces_an_unedited_page_and_keeps_an_edited_one(fresh, tmp_path):
    train, benchmark = (write(tmp_path / name, people([n])) for n, name in enumerate("ab", 1))
    for _ in range(2):
        fresh.overlap(train, [benchmark], page=(path := tmp_path / "overlap.html"))
    path.write_bytes(edited := path.read_bytes().replace(b"Overlap", b"Checked"))
    with pytest.raises(CurateError, match="may have been edited"):
        fresh.overlap(train, [benchmark], page=path)
    assert path.read_bytes() == edited


def test_people_keeps_an_edited_csv(ds, tmp_path):
    ds.people(out=(path := tmp_path / "people.csv"))
    path.write_bytes(edited := path.read_bytes().replace(b"s1,", b"Ann,"))
    with pytest.raises(CurateError, match="may hold edits"):
        ds.people(out=path)
    assert path.read_bytes() == edited


@pytest.mark.parametrize("name", ["raw/ABOUT.txt", "raw", "out/notes.txt"])
def test_demo_writes_nothing_beside_the_users_files(tmp_path, name):
    files = read_files(write(tmp_path, {name: "My notes."}))
    with pytest.raises(CurateError, match=r"new (folder|directory)"):
        demo_command.run(tmp_path, Dataset(tmp_path / "manifests"), "basic")
    assert read_files(tmp_path) == files


def test_demo_keeps_the_users_dataset(ds, tmp_path):
    files = read_files(tmp_path)
    with pytest.raises(CurateError, match="a dataset other than the demo"):
        demo_command.run(tmp_path, ds, "basic")
    assert read_files(tmp_path) == files


def test_demo_keeps_the_unedited_export_of_another_dataset(ds, fresh, tmp_path):
    ds.export(tmp_path / "out")
    files = read_files(tmp_path)
    with pytest.raises(CurateError, match="not the demo's export"):
        demo_command.run(tmp_path, fresh, "basic")
    assert read_files(tmp_path) == files


def test_demo_runs_again_in_its_own_directory(fresh, tmp_path):
    first, second = (demo_command.run(tmp_path, fresh, None) for _ in range(2))
    assert second["ingest"]["new"] == 0
    assert second["export"]["sides"] == first["export"]["sides"]


def test_names_that_differ_only_in_case_are_refused(project):
    project.ds.release("v1")
    project.ds.evaluate("verify", name="first")
    for create in (
        lambda: project.ds.split("Default"),
        lambda: project.ds.release("v1."),
        lambda: project.ds.evaluate("verify", name="First"),
    ):
        with pytest.raises(CurateError, match="collides with the existing"):
            create()


@pytest.mark.parametrize("path", ["cache/mine.txt", "report.html", "splits/mine.txt"])
def test_a_directory_with_the_users_files_under_our_names_is_not_used(project, tmp_path, path):
    directory = write(tmp_path / "work", {path: "mine"})
    with pytest.raises(CurateError, match="would overwrite or delete"):
        Dataset(directory).ingest(project.raw)
    assert [file for file in directory.rglob("*") if file.is_file()] == [directory / path]
