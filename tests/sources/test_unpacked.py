"""The uncompressed copy of a compressed tar belongs to the dataset that needs it."""

import gzip
import os
import subprocess
import sys
import tempfile

import pytest

from curate import CurateError
from curate.sources import limits, unpacked
from tests import archives
from tests.archives import photos, tree
from tests.helpers import cli, write

READ_ONLY_SCRIPT = """
import sys, loky
from pathlib import Path
from curate.sources.files import SourceFile, container_at
from curate.sources.unpacked import UnpackCache
from curate.storage.manifests import Manifests

Manifests.is_writable = lambda _: False
manifests, root = Manifests(Path(sys.argv[1])), Path(sys.argv[2])
cache = UnpackCache.from_manifests(manifests)
container = container_at(root, cache)
file = SourceFile.of(container, container.listing(manifests.root).images[0]._asdict())
for copy in cache.directory.glob("*/*/*"):
    copy.unlink()
executor = loky.ProcessPoolExecutor(1)
assert executor.submit(file.read).result()
executor.shutdown(kill_workers=True)
print(len(list(cache.directory.glob("*/*/*"))), oct(cache.owner.stat().st_mode & 0o777))
"""


def write_archive(path, subjects=(1, 2)):
    path.parent.mkdir(exist_ok=True)
    return archives.tar(path, tree(photos(subjects, (1,))), "w:gz")


def read_copies(dataset):
    return sorted(path.read_bytes() for path in dataset.path.glob("cache/unpacked/*/*/*"))


def decompress_files(*paths):
    return sorted(gzip.decompress(path.read_bytes()) for path in paths)


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path, monkeypatch):
    """Fail if a test leaves a copy in the temporary directory or the user cache."""
    (directory := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    unpacked._create_process_directory.cache_clear()
    yield directory
    assert not list(directory.glob("curate-*")) and not unpacked.get_legacy_directory().exists()


def test_forget_deletes_the_copy_after_the_archive_has_moved(fresh, tmp_path):
    fresh.ingest(file := write_archive(tmp_path / "a.tar.gz"))
    assert read_copies(fresh) == decompress_files(file)
    fresh.ingest(moved := file.rename(tmp_path / "b.tar.gz"))
    assert read_copies(fresh) == decompress_files(moved)
    moved.rename(tmp_path / "c.tar.gz")
    assert "b.tar.gz (2/1.jpg)" in fresh.forget("2", confirm=True)["source_files"][0]
    assert read_copies(fresh) == []


def test_remove_source_deletes_only_its_copies(fresh, tmp_path):
    fresh.ingest(write_archive(tmp_path / "a.tar.gz"))
    fresh.ingest(kept := write_archive(tmp_path / "b.tar.gz", (3, 4)))
    fresh.remove_source("a.tar.gz")
    assert read_copies(fresh) == decompress_files(kept)


def test_ingest_deletes_the_copies_of_changed_and_deleted_shards(fresh, tmp_path):
    first, second = (write_archive(tmp_path / f"raw/a-00{n}.tgz", (n,)) for n in (1, 2))
    fresh.ingest(first.parent)
    second.unlink()
    fresh.ingest(write_archive(first, (1, 3)).parent)
    assert read_copies(fresh) == decompress_files(first)


def test_failed_ingest_leaves_no_copy(fresh, tmp_path, monkeypatch):
    with pytest.raises(CurateError, match="no scheme"):
        fresh.ingest(write_archive(tmp_path / "a.tar.gz"), scheme="unknown")
    assert read_copies(fresh) == []
    monkeypatch.setattr(limits, "EXPANSION_SLACK_BYTES", 0)
    with pytest.raises(CurateError, match="over the limit"):
        fresh.ingest(archives.tar(tmp_path / "b.tgz", {"1.jpg": bytes(5_000_000)}, "w:gz"))
    assert read_copies(fresh) == []


def test_dry_run_overlap_and_audit_leave_no_copy(fresh, tmp_path):
    file = write_archive(tmp_path / "a.tar.gz")
    assert fresh.ingest(file, dry_run=True)["files"] == 2
    assert not fresh.path.exists()
    for side, subjects in (("train", (3, 4)), ("test", (5, 6))):
        write_archive(tmp_path / f"raw/{side}-000.tgz", subjects)
    cli("overlap", file, tmp_path / "raw", "--workers", 1, cwd=tmp_path)
    cli("audit", tmp_path / "raw", "--workers", 1, cwd=tmp_path)


def test_rebuild_leaves_no_copy(project, fresh, tmp_path):
    project.ds.set(
        "url", "http://127.0.0.1/photo", subjects=list(project.ds.samples["subject"].unique())
    )
    project.ds.export(links := tmp_path / "links", format="links")
    files = {str(p.relative_to(project.root)): p.read_bytes() for p in project.root.glob("raw/*/*")}
    file = archives.tar(tmp_path / "fetched.tar.gz", files, "w:gz")
    assert fresh.rebuild(links, file, tmp_path / "out")["complete"]
    assert not fresh.path.exists()


def test_read_only_manifests_share_a_private_directory_with_workers(tmp_path):
    arguments = tmp_path / "manifests", write_archive(tmp_path / "a.tar.gz")
    output = subprocess.check_output(
        [sys.executable, "-c", READ_ONLY_SCRIPT, *arguments], text=True
    )
    assert output.split() == ["1", "0o700"]


def test_delete_legacy_copies_keeps_the_rest_of_the_user_cache():
    cache = write(unpacked.get_legacy_directory().parent, {"unpacked/a/b": "x", "other": "y"})
    unpacked.delete_legacy_copies()
    assert os.path.exists(cache / "other") and not os.path.exists(cache / "unpacked")
