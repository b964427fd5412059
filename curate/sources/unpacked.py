"""Where the uncompressed copies of compressed tar files are stored, and when they are deleted."""

import atexit
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from curate.cache import user_cache

if TYPE_CHECKING:
    from curate.domain.state import State
    from curate.storage.manifests import Manifests

_TEMPORARY_PREFIX = "curate-unpacked-"


def _hash_name(value: object) -> str:
    return hashlib.sha256(os.fsencode(str(value))).hexdigest()[:16]


@functools.cache
def _create_process_directory() -> Path:
    directory = Path(tempfile.mkdtemp(prefix=_TEMPORARY_PREFIX))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def _delete_children(directory: Path, kept_paths: Iterable[Path]) -> None:
    for child in set(directory.glob("*")) - set(kept_paths):
        if child.is_dir():
            shutil.rmtree(child, ignore_errors=True)


@dataclass(frozen=True)
class UnpackCache:
    """The copies under `owner`, as `cache/unpacked/SOURCE/ARCHIVE/VERSION`.

    `owner` is a manifests directory or a temporary directory. If it is None, or this process cannot
    write to it, the copies go to a temporary directory that is deleted when the process exits.
    """

    owner: Path | None = None

    @classmethod
    def from_manifests(cls, manifests: "Manifests") -> "UnpackCache":
        """Return the cache of the dataset. Worker processes that receive it share its copies."""
        from curate.storage.releases import Release

        live = manifests.live if isinstance(manifests, Release) else manifests
        return cls(live.root if live.is_writable() else _create_process_directory())

    @property
    def directory(self) -> Path:
        owner = self.owner if self.owner and os.access(self.owner, os.W_OK) else None
        return (owner or _create_process_directory()) / "cache" / "unpacked"

    def get_copy_path(self, source_root: Path, archive: Path) -> Path:
        """Return the path for a copy of the current version of `archive`, which must exist."""
        status = archive.stat()
        version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return self.directory / _hash_name(source_root) / _hash_name(archive) / _hash_name(version)

    def delete_unused_sources(self, state: "State") -> None:
        """Delete the copies of every source that `state` lacks, or that was removed or moved."""
        roots = [Path(source.root) for source in state.sources.values() if not source.removed]
        kept = [self.directory / _hash_name(root) for root in roots if os.path.exists(root)]
        _delete_children(self.directory, kept)

    def delete_stale_copies(self, source_root: Path, archives: Iterable[Path]) -> None:
        """Delete the copies of a source, except those of the current versions of `archives`."""
        kept = []
        for archive in archives:
            with suppress(OSError):
                if (copy := self.get_copy_path(source_root, archive)).exists():
                    kept.append(copy.parent)
        _delete_children(self.directory / _hash_name(source_root), kept)


@contextmanager
def create_temporary_cache() -> Iterator[UnpackCache]:
    """Yield a private cache that is deleted when the block ends."""
    with tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX) as directory:
        yield UnpackCache(Path(directory))


def get_legacy_directory() -> Path:
    """Return the directory in the user cache in which earlier versions stored the copies."""
    return user_cache() / "unpacked"


def delete_legacy_copies() -> None:
    """Delete every copy that earlier versions left in the user cache, for any dataset."""
    shutil.rmtree(get_legacy_directory(), ignore_errors=True)
