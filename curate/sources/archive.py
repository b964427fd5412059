"""What every kind of packed file must be able to do: list its images, and read one in place."""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from curate.domain import extensions
from curate.sources.container import UnmatchedRefusal, split_path
from curate.sources.limits import ExpansionBudget
from curate.sources.unpacked import UnpackCache

SYSTEM = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}
_IMAGE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|P[1-6]\s+[#\d]"
    rb"|....ftyp(hei[cx]|mif1|avif)|\0\0\0\x0cjP  ",
    re.S,
)


@dataclass(frozen=True, slots=True)
class Member:
    name: str  # Only ever a label's source. No file is opened or written by it.
    size: int
    position: str = ""  # What `Archive.read` needs to find it.
    labels: Mapping[str, object] | None = None  # Flattened.
    damage: str | None = None  # Why it cannot be read, where the listing shows that.


@dataclass(frozen=True)
class Archive(ABC):
    path: Path
    source_root: Path | None = None  # Defaults to `path`.
    unpack_cache: UnpackCache = field(default_factory=UnpackCache)
    endings: ClassVar[tuple[str, ...]]

    @abstractmethod
    def members(self, passed_over: Counter[str]) -> Iterator[Member | UnmatchedRefusal]:
        """Raises `OSError` if the file as a whole cannot be read."""

    @abstractmethod
    def read(self, position: str, size: int) -> bytes:
        """Raises `OSError` if the member is not there, or is damaged."""

    @property
    def version(self) -> tuple[Path, int, int]:
        """A key for what is remembered of the file."""
        status = self.path.stat()
        return self.path, status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)

    def create_budget(self) -> ExpansionBudget:
        return ExpansionBudget(self.path, self.version[1])


def read_span(path: Path, start: int, size: int) -> bytes:
    with path.open("rb") as file:
        if start + size > os.fstat(file.fileno()).st_size:
            raise OSError("the archive is cut short")
        file.seek(start)
        return file.read(size)


def is_image(name: str, head: Callable[[], bytes]) -> bool:
    """A file with an image's name gets a row even when broken. Any other must start like one."""
    if name.lower().removesuffix(".bz2").endswith(extensions.IMAGES):
        return True
    try:
        return bool(_IMAGE_START.match(head()))
    except OSError:
        return False


def is_system_file(name: str) -> bool:
    """Return whether the member `name` is a system file, or is in a hidden or system directory."""
    *directories, file = split_path(name.lower()) or [""]
    is_hidden = file.startswith("._") or any(part.startswith(".") for part in directories)
    return is_hidden or not SYSTEM.isdisjoint([*directories, file])


def why_not_a_sample(name: str, head: Callable[[], bytes]) -> str | None:
    """For a member of a zip or a tar, by the rules for a folder."""
    if is_system_file(name):
        return "system files and folders"
    if name.lower().endswith(extensions.SCANS):
        return "3D scans, which must be unpacked first"
    return None if is_image(name, head) else "other files"
