"""The marker file of an export, and the detection of changes made since it was written.

The marker maps the relative path of each file to a checksum of its contents. It has no timestamps,
so equal exports are equal byte for byte. A digest of the files' metadata is kept in the user's
cache instead: while that matches, no file has to be read.
"""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from curate.cache import user_cache, write_cached
from curate.errors import CurateError
from curate.storage.hashes import sha256_of_stream
from curate.storage.paths import EXPORT_MARKER
from curate.words import counted

CHECKSUM_LENGTH = 16  # Hex digits of SHA-256. It has to detect edits, not forgeries.
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


def _scan_entries(directory: str | Path, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative path and `lstat` of each file, link and empty directory, in sorted order.

    The path of a directory ends in "/". Files that the operating system adds are omitted.
    """
    with os.scandir(directory) as iterator:
        entries = [e for e in iterator if not (e.name in _SYSTEM_FILES and e.is_file())]
    if prefix and not entries:
        yield prefix, os.lstat(directory)
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from _scan_entries(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.stat(follow_symlinks=False)


def _compute_checksum(directory: Path, name: str) -> str:
    with open(os.path.join(directory, name), "rb", buffering=0) as stream:
        return sha256_of_stream(stream)[:CHECKSUM_LENGTH]


def compute_metadata_digest(directory: Path) -> bytes:
    """Return a digest that changes with any write, also one that restores a file's `mtime`."""
    digest = hashlib.sha256()
    for name, status in _scan_entries(directory):
        metadata = (name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        digest.update(ascii(metadata).encode())
    return digest.digest()


def _get_digest_path(output_directory: Path) -> Path:
    return user_cache() / "exports" / hashlib.sha256(os.fsencode(output_directory)).hexdigest()


def cache_metadata_digest(output_directory: Path, digest: bytes) -> None:
    """Record that `output_directory` is unmodified while its metadata digest equals `digest`."""
    path = _get_digest_path(output_directory)
    with suppress(OSError):  # Without the cache, the next export compares checksums.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_cached(path, digest)


def write_marker(directory: Path) -> None:
    """Write the marker file, with the checksum of every file in `directory`."""
    checksums = {
        name: "" if name.endswith("/") else _compute_checksum(directory, name)
        for name, _ in _scan_entries(directory)
    }
    (directory / EXPORT_MARKER).write_text(json.dumps(checksums))


def _read_marker(directory: Path) -> dict[str, str | None] | None:
    """Return the checksums by path, or None without a valid marker.

    A marker that is a list of paths has None for each checksum.
    """
    with suppress(FileNotFoundError, ValueError):
        marker = json.loads((directory / EXPORT_MARKER).read_bytes())
        if isinstance(marker, dict):
            return marker
        if isinstance(marker, list):
            return dict.fromkeys(map(str, marker))
    return None


def _is_newer_than_marker(status: os.stat_result, marker_status: os.stat_result) -> bool:
    """Return whether a file without a checksum changed after the marker, which is written last."""
    if status.st_mtime_ns > marker_status.st_mtime_ns:
        return True
    # `ctime` also reveals a replacement that has an old `mtime`. It is meaningless once the whole
    # export has been copied or had its permissions changed, which moves the marker's `ctime` too.
    is_marker_untouched = marker_status.st_ctime_ns == marker_status.st_mtime_ns
    return is_marker_untouched and status.st_ctime_ns > marker_status.st_ctime_ns


def _find_changes(directory: Path, checksums: dict[str, str | None]) -> dict[str, str]:
    """Return "added" or "modified" by path. Deletions are omitted: replacing them loses nothing."""
    marker_status = (directory / EXPORT_MARKER).stat()
    parents = {PurePosixPath(parent) for parent in {name.rpartition("/")[0] for name in checksums}}
    directories = {f"{path}/" for parent in parents for path in (parent, *parent.parents)}
    changes = {}
    for name, status in _scan_entries(directory):
        if name == EXPORT_MARKER or name in directories:
            continue
        if name not in checksums:
            changes[name] = "added"
        elif not stat.S_ISREG(status.st_mode) or (
            _is_newer_than_marker(status, marker_status)
            if checksums[name] is None
            else _compute_checksum(directory, name) != checksums[name]
        ):
            changes[name] = "modified"
    return changes


def _require_unmodified_export(directory: Path) -> None:
    digest = compute_metadata_digest(directory)
    with suppress(OSError):
        if _get_digest_path(directory).read_bytes() == digest:
            return
    if (checksums := _read_marker(directory)) is None:
        if all(name == EXPORT_MARKER for name, _ in _scan_entries(directory)):
            return
        raise CurateError(
            f"{directory} exists and is not an export of curate's. Use a new or empty directory."
        )
    if changes := _find_changes(directory, checksums):
        examples = ", ".join(f"{name} ({changes[name]})" for name in sorted(changes)[:3])
        raise CurateError(
            f"{directory} has {counted(len(changes), 'change')} since it was exported, such as "
            f"{examples}. Replacing it would discard them. Move those paths out of it or delete "
            "them, or use a new output directory."
        )
    cache_metadata_digest(directory, digest)


def require_replaceable(output_directory: Path) -> None:
    """Check that `output_directory` is absent, empty, or an export with no additions or edits.

    Raises:
        CurateError: If replacing it would discard anything else, or if it cannot be read.
    """
    if not output_directory.exists():
        return
    if not output_directory.is_dir():
        raise CurateError(
            f"{output_directory} is a file and not an export of curate's. Use a new directory."
        )
    try:
        _require_unmodified_export(output_directory)
    except OSError as error:
        raise CurateError(
            f"Cannot check {output_directory} for changes ({error}). Use a new output directory."
        ) from error
