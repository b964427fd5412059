"""A tar file, also as a WebDataset shard."""

import bz2
import functools
import gzip
import lzma
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from curate.domain import extensions
from curate.sources.archive import (
    Archive,
    Member,
    is_system_file,
    read_span,
    why_not_a_sample,
)
from curate.sources.container import UnmatchedRefusal
from curate.sources.label_files import LabelFile, is_label_file
from curate.sources.member_labels import attach_labels
from curate.sources.tar_headers import iterate_headers
from curate.storage.folder import make_private

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zX": lzma}


@functools.lru_cache(maxsize=4096)
def _compression(path: Path, *_: int) -> Any:
    with path.open("rb") as file:
        head = file.read(10)
    if re.match(rb"BZh\d1AY&SY", head):
        return bz2
    return next((module for start, module in _COMPRESSED.items() if head.startswith(start)), None)


def _reject_special_file() -> bytes:
    raise OSError("the label file is a link or a special file")


class TarFile(Archive):
    endings = extensions.TARS

    def _plain(self) -> Path:
        """A compressed one cannot be read from the middle, so it is copied once."""
        if not (module := _compression(*self.version)):
            return self.path
        copy = self.unpack_cache.get_copy_path(self.source_root or self.path, self.path)
        if not copy.exists():
            with FileLock(make_private(self.unpack_cache.directory) / "lock"):
                if not copy.exists():
                    self._unpack(module, copy)
        return copy

    def _unpack(self, module: Any, copy: Path) -> None:
        shutil.rmtree(copy.parent, ignore_errors=True)
        partial, budget = make_private(copy.parent) / "partial", self.create_budget()
        try:
            # What comes before any damage is kept, and the listing shows that it ends early.
            damage = suppress(EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
            with module.open(self.path) as stream, partial.open("wb") as out, damage:
                while data := stream.read1(1 << 20):
                    budget.charge_bytes(out.write(data))
            partial.replace(copy)
        finally:
            partial.unlink(missing_ok=True)

    def members(self, passed_over: Counter[str]) -> Iterator[Member | UnmatchedRefusal]:
        plain, budget = self._plain(), self.create_budget()
        plain_size, images, label_files = plain.stat().st_size, [], []
        spans: dict[str, tuple[int, int]] = {}
        with plain.open("rb") as file:
            for header in iterate_headers(file):
                if isinstance(header, int):
                    yield Member(f"byte {header}", 0, damage="the tar file is damaged or cut here")
                    continue
                budget.charge_bytes(len(name := header.name))
                # tar stores a second name for one file as a link to the first.
                span = spans.get(header.linkname) if header.islnk() else None
                if header.isreg() and not header.issparse():
                    span = spans[name] = header.offset_data, min(header.size, plain_size)
                offset, size = span or (0, 0)
                read_head = functools.partial(read_span, plain, offset, min(32, size))
                if is_label_file(name) and not header.isdir() and not is_system_file(name):
                    budget.charge_bytes(size)
                    read = functools.partial(read_span, plain, offset, size)
                    label_files.append(
                        LabelFile(name, size, read if span else _reject_special_file)
                    )
                elif not span:
                    passed_over["links and special files"] += not header.isdir()
                elif why := why_not_a_sample(name, read_head):
                    passed_over[why] += 1
                else:
                    images.append(Member(name, size, str(offset)))
        yield from attach_labels(images, label_files, self.create_budget(), passed_over)

    def read(self, position: str, size: int) -> bytes:
        return read_span(self._plain(), int(position), size)
