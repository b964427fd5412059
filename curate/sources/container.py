"""What every kind of source must be able to do: list its files, and open one."""

import json
import os
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from curate.sources.unpacked import UnpackCache

if TYPE_CHECKING:
    import pandas as pd

INSIDE = "//"  # In a file's name, between an archive and the place of its member.
DAMAGED = "!"  # In that place, before the reason why a stretch of the archive cannot be read.


def damage_in(samples: "pd.DataFrame") -> str | None:
    """In words, where archives have lost what may be any number of images."""
    lost = samples[samples["disk_path"].str.contains(INSIDE + quote(DAMAGED), regex=False)]
    if lost.empty:
        return None
    return f"an archive is damaged or cut short, at {lost['source'].iloc[0]}/{lost['path'].iloc[0]}"


def shown(path: str) -> str:
    """As it is stored."""
    return unicodedata.normalize("NFC", os.fsencode(path).decode(errors="backslashreplace"))


def split_path(name: str) -> list[str]:
    """Return the components of a member's `name`, without empty ones, `.` and `..`."""
    return [part for part in name.replace("\\", "/").split("/") if part.strip(".")]


def encode_damage(file_name: str, reason: str) -> str:
    """Return a `disk_path` in the file `file_name` whose reading fails with `reason`."""
    printable = reason[:300].encode(errors="backslashreplace").decode()
    return quote(os.fsencode(f"{file_name}{INSIDE}{DAMAGED}{printable}"), "/+")


def encode_labels(labels: Mapping[str, object] | None) -> str | None:
    """Return flattened `labels` as the JSON of `Entry.own_labels`."""
    return json.dumps(labels, default=str) if labels else None


class UnmatchedRefusal(NamedTuple):
    """A refusal of consent in a label file that matches no image."""

    label_file: str
    row_number: int | None  # None for a sidecar.
    file_name: str  # As the row spells it, or the path of the sidecar.


class Entry(NamedTuple):
    """A file that may be a sample. While its size and time stay the same, it is not read again."""

    path: str  # With forward slashes, in Unicode NFC.
    file_size: int
    file_time: int
    disk_path: str | None = None  # Percent-encoded, where the container spells the path otherwise.
    own_labels: str | None = None  # Those that the container holds for it, as JSON.


@dataclass
class Listing:
    images: list[Entry] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    closed: list[str] = field(default_factory=list)  # Folders that could not be listed.
    folders: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)
    unmatched_refusals: list[UnmatchedRefusal] = field(default_factory=list)
    label_stamp: str | None = None  # `Container.compute_label_stamp` before the labels were read.

    @property
    def paths(self) -> list[str]:
        return [entry.path for entry in self.images]

    def in_order(self) -> "Listing":
        self.images.sort(key=lambda entry: (entry.path, entry.disk_path or ""))
        return self


@dataclass(frozen=True)
class Container(ABC):
    """It is sent to worker processes, so it holds no open file."""

    root: Path
    unpack_cache: UnpackCache = field(default_factory=UnpackCache, compare=False)

    @abstractmethod
    def exists(self) -> bool:
        """Whether there is a container of this kind at `root`."""

    @abstractmethod
    def listing(self, manifests: Path, excluded_paths: Collection[str] = ()) -> Listing:
        """Return its files in order of path.

        Args:
            manifests: The manifests directory, which is skipped.
            excluded_paths: The roots of other sources, and label files that are read as sheets.
        """

    @abstractmethod
    def compute_label_stamp(
        self, manifests: Path, excluded_paths: Collection[str] = ()
    ) -> str | None:
        """Return a digest that changes whenever the labels of `listing` may have, without opening
        a file. Return None if the container has no file that can hold labels."""

    @abstractmethod
    def open(self, name: str) -> IO[bytes]:
        """Raises `OSError` if the file is not there, or cannot be read."""

    @abstractmethod
    def size(self, name: str) -> int:
        """In bytes, without reading the file. Raises `OSError` as `open` does."""

    def on_disk(self, name: str) -> str | None:
        """A path at which other programs can open the file, if it has one."""
        return None
