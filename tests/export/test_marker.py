"""An export is replaced only if that discards nothing of the user's."""

import json
import os
import shutil
import time

import pytest

from curate import CurateError
from curate.export import marker
from curate.export.staging import staged
from curate.storage.paths import EXPORT_MARKER
from tests.helpers import write

FILES = {"README.md": "card", "train.csv": "a,b", "train/p1/1.jpg": "pixels"}


def export_files(directory, files=FILES):
    with staged(directory) as staging_directory:
        write(staging_directory, files)


def list_entries(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def wait_for_clock_tick():
    time.sleep(0.02)  # File timestamps advance in steps of up to 10 ms.


@pytest.fixture(params=["cached", "uncached", "names_only"])
def output_directory(request, tmp_path, monkeypatch):
    """An export with a cached metadata digest, one without, and one whose marker has no checksums."""
    directory = tmp_path / "out"
    if request.param == "names_only":
        write(directory, {**FILES, EXPORT_MARKER: json.dumps(sorted(FILES))})
    else:
        export_files(directory)
    if request.param == "uncached":
        monkeypatch.setenv("CURATE_CACHE", str(tmp_path / "other-cache"))
    wait_for_clock_tick()
    return directory


def overwrite_with_same_size_and_mtime(directory):
    path = directory / "train/p1/1.jpg"
    status = path.stat()
    path.write_text("PIXELS")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace_with_symlink(directory):
    (directory / "README.md").rename(target := directory.with_name("README.md"))
    (directory / "README.md").symlink_to(target)


def replace_with_directory(directory):
    (directory / "train.csv").unlink()
    (directory / "train.csv").mkdir()


CHANGES = {
    "README.md (modified)": lambda directory: write(directory, {"README.md": "my own card"}),
    "train.csv (modified)": lambda directory: write(directory, {"train.csv": "a,c"}),
    "train/p1/1.jpg (modified)": overwrite_with_same_size_and_mtime,
    "as README.md (modified)": replace_with_symlink,
    "train.csv/ (added)": replace_with_directory,
    "train/notes.txt (added)": lambda directory: write(directory, {"train/notes.txt": "notes"}),
    "train/empty/ (added)": lambda directory: (directory / "train/empty").mkdir(),
    "latest (added)": lambda directory: (directory / "latest").symlink_to("train"),
    "dangling (added)": lambda directory: (directory / "dangling").symlink_to("absent"),
    "Thumbs.db/a (added)": lambda directory: write(directory, {"Thumbs.db/a": "notes"}),
}


@pytest.mark.parametrize("expected", CHANGES)
def test_changed_export_is_kept_and_the_change_is_named(output_directory, expected):
    CHANGES[expected](output_directory)
    entries = list_entries(output_directory)
    with pytest.raises(CurateError, match="has 1 change since") as error:
        export_files(output_directory)
    assert expected in str(error.value)
    assert list_entries(output_directory) == entries


def test_unmodified_export_is_replaced(output_directory):
    export_files(output_directory, {"new.txt": "new"})
    assert sorted(os.listdir(output_directory)) == [EXPORT_MARKER, "new.txt"]


def test_deleted_files_and_system_files_do_not_block_replacement(output_directory):
    (output_directory / "train/p1/1.jpg").unlink()
    write(output_directory, {".DS_Store": "", "train/p1/Thumbs.db": ""})
    export_files(output_directory)
    assert (output_directory / "train/p1/1.jpg").read_text() == "pixels"


def test_copy_with_preserved_mtimes_is_replaced_unless_edited(output_directory, tmp_path):
    export_files(shutil.copytree(output_directory, tmp_path / "unedited"))
    write(output_directory, {"train.csv": "a,c"})
    with pytest.raises(CurateError, match=r"train\.csv \(modified\)"):
        export_files(shutil.copytree(output_directory, tmp_path / "edited"))


def test_edit_during_the_export_is_kept(output_directory):
    with pytest.raises(CurateError, match=r"README\.md"), staged(output_directory):
        write(output_directory, {"README.md": "edited meanwhile"})
    assert (output_directory / "README.md").read_text() == "edited meanwhile"


def test_file_saved_with_the_same_contents_is_unmodified(tmp_path):
    export_files(directory := tmp_path / "out")
    wait_for_clock_tick()
    export_files(write(directory, FILES), {"new.txt": "new"})
    assert (directory / "new.txt").exists()


def test_empty_directory_of_the_export_itself_is_unmodified(tmp_path, monkeypatch):
    with staged(directory := tmp_path / "out") as staging_directory:
        (staging_directory / "val").mkdir()
    monkeypatch.setenv("CURATE_CACHE", str(tmp_path / "other-cache"))
    export_files(directory)
    assert not (directory / "val").exists()


def test_untouched_export_is_checked_without_reading_any_file(tmp_path, monkeypatch):
    export_files(directory := tmp_path / "out")
    monkeypatch.delattr(marker, "_compute_checksum")
    monkeypatch.delattr(marker, "_read_marker")
    marker.require_replaceable(directory)


@pytest.mark.parametrize("text", ["", "{", "3", "null"])
def test_export_with_a_damaged_marker_is_kept(output_directory, text):
    with pytest.raises(CurateError, match="not an export"):
        export_files(write(output_directory, {EXPORT_MARKER: text}))
