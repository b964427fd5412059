"""A file in a source, whatever kind of container that is."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes

from curate.domain import extensions
from curate.domain.row import Row
from curate.errors import Unreadable
from curate.sources.container import INSIDE, Container
from curate.sources.folder import Folder
from curate.sources.unpacked import UnpackCache
from curate.storage.hashes import sha256_of_stream

if TYPE_CHECKING:
    from curate.domain.state import State

MOST_BYTES = 1_000_000_000
MOST_SCAN_BYTES = 300_000_000


def container_at(root: str | Path, unpack_cache: UnpackCache | None = None) -> Container:
    """Return the container at `root`, or an absent folder if there is none.

    Without `unpack_cache`, a compressed tar is unpacked into a temporary directory of the process.
    """
    unpack_cache = unpack_cache or UnpackCache()
    if not os.path.isfile(root):
        return Folder(Path(root), unpack_cache)
    from curate.sources.packed import Packed  # Workers that read a folder do without its libraries.

    return Packed(Path(root), unpack_cache)


@dataclass(frozen=True)
class SourceFile:
    container: Container
    name: str
    path: str = field(default="", compare=False)  # The sample's, for messages.

    @classmethod
    def of(cls, container: Container, row: Row) -> "SourceFile":
        """From a row's `path` and `disk_path`."""
        spelled, path = row["disk_path"], row["path"]
        return cls(container, os.fsdecode(unquote_to_bytes(spelled)) if spelled else path, path)

    def __str__(self) -> str:
        file, inside, _ = self.name.partition(INSIDE)
        return f"{self.container.root / file}" + (f" ({self.path})" if inside else "")

    @property
    def is_scan(self) -> bool:
        return self.name.lower().endswith(extensions.SCANS)

    def exists(self) -> bool:
        try:
            self.container.size(self.name)
        except OSError:
            return False
        return True

    def on_disk(self) -> str | None:
        return self.container.on_disk(self.name)

    def read(self) -> bytes:
        most = MOST_SCAN_BYTES if self.is_scan else MOST_BYTES
        try:
            if (size := self.container.size(self.name)) > most:
                raise Unreadable(f"the file has {size:,} bytes, over the limit of {most:,}")
            with self.container.open(self.name) as stream:
                return stream.read()
        except OSError as error:
            cause = error.strerror or error
            raise Unreadable(f"the file cannot be opened: {str(cause).lower()}") from error

    def read_unchanged(self, sha256: str) -> bytes:
        data = self.read()
        if hashlib.sha256(data).hexdigest() != sha256:
            raise Unreadable("the file has changed since it was ingested")
        return data

    def sha256(self) -> str | None:
        """None where the file cannot be read."""
        try:
            with self.container.open(self.name) as stream:
                return sha256_of_stream(stream)
        except OSError:
            return None


class Locator:
    """From the row of a sample to its file. `moved` has the roots that are not where they were."""

    def __init__(
        self,
        state: "State",
        moved: Mapping[str, Path] | None = None,
        unpack_cache: UnpackCache | None = None,
    ) -> None:
        self.containers = {
            name: container_at((moved or {}).get(name, source.root), unpack_cache)
            for name, source in state.sources.items()
        }

    def __call__(self, row: Row) -> SourceFile:
        return SourceFile.of(self.containers[row["source"]], row)


def sha256_of_each(files: Sequence[SourceFile]) -> list[str | None]:
    """Threads get long runs of files, since handing over a small one costs more than hashing it."""
    runs = [files[start : start + 200] for start in range(0, len(files), 200)]
    with ThreadPoolExecutor(2) as pool:
        hashed = pool.map(lambda run: [file.sha256() for file in run], runs)
        return [digest for run in hashed for digest in run]
