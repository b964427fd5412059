"""A digest of file names, sizes and times that shows whether a source's labels may have changed."""

import hashlib
import os
from pathlib import Path

from curate.storage.paths import EXPORT_INDEX, EXPORT_MARKER


class LabelStamp:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._has_files = False

    def add_name(self, name: str) -> None:
        self._hash.update(name.encode(errors="surrogatepass") + b"\0")

    def add_file(self, path: Path | os.DirEntry[str]) -> None:
        """Add the size and times of a file that can hold labels, or the fact that it is absent."""
        self._has_files = True
        try:
            status = path.stat()
            # The change time also moves when a tool rewrites a file and restores its date.
            self.add_name(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
        except OSError:
            self.add_name("absent")

    def add_export_index(self, directory: Path) -> None:
        """Add the index in `directory`, if that is an export."""
        if os.path.isfile(directory / EXPORT_MARKER):
            self.add_file(directory / EXPORT_INDEX)

    def get_digest(self) -> str | None:
        """Return None if no file that can hold labels was added."""
        return self._hash.hexdigest() if self._has_files else None
