"""A label file that changes after an ingest stops every output until the next ingest."""

import os
import shutil

import pytest

from curate import CurateError
from curate.sources.folder import Folder
from tests import archives
from tests.archives import CONTAINERS, photos, tree, write_container
from tests.helpers import write

TABLE = "file_name,consent\n1/1.jpg,{}\n"


def create_files():
    return tree(photos((1, 2, 3), (1,)))


def assert_change_is_reported(dataset, directory, message="have changed"):
    with pytest.raises(CurateError, match=message):
        dataset.export(directory / "out", whole=True)
    assert any(message in fault for fault in dataset.verify()["faults"])


def count_exported_images(dataset, directory):
    assert dataset.verify()["faults"] == []
    return dataset.export(directory / "out", whole=True)["sides"]["train"]["images"]


@pytest.mark.parametrize("kind", CONTAINERS)
def test_added_edited_and_removed_label_files_are_reported(fresh, tmp_path, kind):
    fresh.ingest(root := write_container(kind, tmp_path, create_files()))
    steps = [
        ({"metadata.csv": TABLE.format("yes")}, 3),
        ({"metadata.csv": TABLE.format("non")}, 2),
        ({"metadata.csv": TABLE.format("non"), "2/1.consent.txt": "no"}, 1),
        ({}, 1),  # A recorded refusal outlasts its file.
    ]
    for label_files, expected_count in steps:
        write_container(kind, tmp_path, create_files() | label_files)
        assert_change_is_reported(fresh, tmp_path)
        fresh.ingest(root)
        assert count_exported_images(fresh, tmp_path) == expected_count


def test_edit_with_the_same_size_and_date_stops_every_output(fresh, tmp_path):
    fresh.ingest(root := write(tmp_path / "raw", create_files() | {"1/1.consent": "ok"}))
    status = (root / "1/1.consent").stat()
    write(root, {"1/1.consent": "no"})
    os.utime(root / "1/1.consent", ns=(status.st_atime_ns, status.st_mtime_ns))
    for command in (fresh.split, lambda: fresh.evaluate("verify"), lambda: fresh.release("v1")):
        with pytest.raises(CurateError, match=r"changed for 1/1\.jpg.* Ingest it again"):
            command()


def test_damaged_and_unmatched_label_files_are_reported(fresh, tmp_path):
    fresh.ingest(root := write(tmp_path / "raw", create_files()))
    for name, text, message in [
        ("metadata.jsonl", "{", "cannot be checked"),
        ("metadata.csv", "file_name,consent\nx.jpg,no", "matches no image"),
        ("1/1.json", "{", "have changed"),
    ]:
        write(root, {name: text})
        assert_change_is_reported(fresh, tmp_path, message)
        (root / name).unlink()
    write(root, {"1/1.json": "{"})
    assert fresh.ingest(root)["statuses"]["unreadable"] == 1
    assert fresh.export(tmp_path / "out", whole=True)["sides"]["train"]["images"] == 2
    write(root, {"1/1.json": "{}"})
    fresh.ingest(root)
    assert count_exported_images(fresh, tmp_path) == 3


@pytest.mark.parametrize("is_directory", [False, True])
def test_edited_and_removed_index_is_reported(fresh, tmp_path, is_directory):
    (tmp_path / "raw").mkdir()
    file = archives.records(tmp_path / "raw/a.rec", photos((1, 2, 3), (1,)))
    fresh.ingest(root := file.parent if is_directory else file)
    index = file.with_suffix(".idx")
    index.write_text("".join(index.read_text().splitlines(keepends=True)[1:]))
    assert_change_is_reported(fresh, tmp_path)
    fresh.ingest(root)
    assert count_exported_images(fresh, tmp_path) == 2
    index.unlink()
    assert_change_is_reported(fresh, tmp_path)


def test_added_and_removed_shards_are_reported(fresh, tmp_path):
    (root := tmp_path / "raw").mkdir()
    archives.shard(root / "a-000.tar", photos((1, 2), (1,)))
    fresh.ingest(root)
    archives.shard(root / "a-001.tar", photos((1,), (2,)), consent="no")
    assert_change_is_reported(fresh, tmp_path)
    fresh.ingest(root)
    (root / "a-001.tar").unlink()
    assert_change_is_reported(fresh, tmp_path)


def test_unchanged_source_is_not_listed_again(fresh, tmp_path, monkeypatch):
    fresh.ingest(root := write(tmp_path / "raw", create_files() | {"1/1.consent": "yes"}))
    listings, original = [], Folder.listing
    monkeypatch.setattr(Folder, "listing", lambda *args: listings.append(1) or original(*args))
    assert (count_exported_images(fresh, tmp_path), len(listings)) == (3, 0)
    write(root, {"1/1.consent": "yes", **tree(photos((4,), (1,)))})
    assert (count_exported_images(fresh, tmp_path), len(listings)) == (3, 1)


def test_labels_of_a_forgotten_subject_are_not_a_change(fresh, tmp_path):
    files = create_files() | {"1/1.consent": "no", "2/1.consent": "yes"}
    fresh.ingest(root := write(tmp_path / "raw", files))
    fresh.forget("1", confirm=True)
    assert count_exported_images(fresh, tmp_path) == 2
    write(root, tree(photos((1,), (2,))) | {"1/2.consent": "no"})
    fresh.ingest(root)
    assert count_exported_images(fresh, tmp_path) == 2


def test_verify_checks_the_labels_at_a_moved_root(fresh, tmp_path):
    fresh.ingest(root := write(tmp_path / "raw", create_files() | {"1/1.consent": "yes"}))
    moved = shutil.move(root, tmp_path / "moved")
    assert fresh.verify(roots={"raw": moved})["ok"]
    write(moved, {"1/1.consent": "no"})
    assert "have changed" in fresh.verify(roots={"raw": moved})["faults"][0]
