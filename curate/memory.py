"""How much memory there is to work in, and sharing it out."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

from curate.cache import user_cache

A_WORKER = 800_000_000  # With its models, and an image of up to `_LARGE`.
_LARGE = 400_000_000
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available() -> int:
    """In bytes. In a container, the machine may have far more than we may take."""
    limits = [int(psutil.virtual_memory().available)]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()) - psutil.Process().memory_info().rss)
    return min(limits)


@contextmanager
def room_for(count: int) -> Iterator[None]:
    """Work that needs this many bytes. Where that is a good part of what there is, workers take turns."""
    with ExitStack() as stack:
        if count > _LARGE and count * (psutil.cpu_count() or 1) > available() / 2:
            with suppress(OSError):  # The cache may be read-only.
                stack.enter_context(FileLock(user_cache() / "large-image.lock"))
        yield
