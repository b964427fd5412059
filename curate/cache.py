"""What can be made again, and the folder for what outlives one dataset."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs


def user_cache() -> Path:
    return Path(os.environ.get("CURATE_CACHE") or platformdirs.user_cache_dir("curate"))


def write_cached(path: Path, data: bytes | memoryview) -> None:
    """For the owner alone, and whole or not at all; but not synced, since it can be made again."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as part:
        part.write(data)
    os.replace(part.name, path)


def remembered(name: str, make: Callable[[], bytes]) -> bytes:
    """From the user's cache. Where that cannot be written, it is made every time."""
    path = user_cache() / name
    with suppress(OSError):
        if known := path.read_bytes():
            return known
    made = make()
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_cached(path, made)
    return made
