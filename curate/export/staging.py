"""A folder that appears whole or not at all, and replaces only an unmodified export."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from curate.errors import CurateError
from curate.export.marker import (
    cache_metadata_digest,
    compute_metadata_digest,
    require_replaceable,
    write_marker,
)


def partial(out: Path) -> Path:
    """The hidden folder in which an export is made."""
    return out.with_name(f".{out.name}.curate-partial")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yields the folder to fill. What a killed export left behind goes with the next."""
    require_replaceable(out)
    work = partial(out)
    work.mkdir(parents=True, exist_ok=True)
    lock, new, old = FileLock(work / "lock"), work / "new", work / "old"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise CurateError(f"Another command is exporting to {out}. Wait for it to end.") from None
    try:
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        new.mkdir()
        yield new
        write_marker(new)
        new_digest = compute_metadata_digest(new)
        require_replaceable(out)  # It may have been edited while the export ran.
        if out.exists():
            out.rename(old)
        new.rename(out)
        cache_metadata_digest(out, new_digest)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        lock.release()
        shutil.rmtree(work, ignore_errors=True)
