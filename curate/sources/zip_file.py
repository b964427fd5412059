"""A zip file."""

import bz2
import copy
import functools
import lzma
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from curate.sources.archive import Archive, Member, is_system_file, why_not_a_sample
from curate.sources.container import UnmatchedRefusal
from curate.sources.label_files import LabelFile, is_label_file
from curate.sources.member_labels import attach_labels

_LZMA_HEADER = struct.Struct("<4xBI")  # The packed lc, lp and pb; and the dictionary size.
_ENCRYPTED, _UTF8 = 0x1, 0x800


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each compression method fails in its own way.
        raise OSError(f"the zip file is damaged or unusual ({error})") from error


@functools.lru_cache(maxsize=16)
def _opened(path: Path, *_: int) -> zipfile.ZipFile:
    with _as_os_error():
        return zipfile.ZipFile(path)


def _name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so."""
    with suppress(UnicodeError):
        if not member.flag_bits & _UTF8:
            return member.filename.encode("cp437").decode()
    return member.filename


def _open_lzma(raw: IO[bytes], size: int) -> lzma.LZMAFile:
    properties, dictionary_size = _LZMA_HEADER.unpack(raw.read(_LZMA_HEADER.size))
    options = {
        "id": lzma.FILTER_LZMA1,
        "dict_size": max(4096, min(dictionary_size, size)),  # No match reaches further back.
        "lc": properties % 9,
        "lp": properties // 9 % 5,
        "pb": properties // 45,
    }
    return lzma.LZMAFile(raw, format=lzma.FORMAT_RAW, filters=[options])


def _read_bzip2_or_lzma(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int) -> bytes:
    """Return the first `size` bytes. `zipfile` decompresses these methods with no output limit."""
    stored, size = copy.copy(member), min(size, member.file_size)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # It is the checksum of the decompressed bytes.
    with archive.open(stored) as raw:
        is_bzip2 = member.compress_type == zipfile.ZIP_BZIP2
        # The decompressor fills a read buffer, so it may decode a little more than `size`.
        with bz2.BZ2File(raw) if is_bzip2 else _open_lzma(raw, size + (1 << 20)) as stream:
            data = stream.read(size)
    if size == member.file_size and zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile("bad CRC-32")
    return data


class ZipFile(Archive):
    endings = (".zip",)

    def members(self, passed_over: Counter[str]) -> Iterator[Member | UnmatchedRefusal]:
        budget, images, label_files = self.create_budget(), [], []
        for number, member in enumerate(_opened(*self.version).infolist()):
            name, size = _name(member), member.file_size
            if name.endswith("/"):
                continue
            read = functools.partial(self.read, str(number))
            if is_label_file(name) and not is_system_file(name):
                budget.charge_bytes(size)
                label_files.append(LabelFile(name, size, functools.partial(read, size)))
            elif member.flag_bits & _ENCRYPTED:
                passed_over["files that need a password"] += 1
            elif why := why_not_a_sample(name, functools.partial(read, 32)):
                passed_over[why] += 1
            else:
                budget.charge_bytes(size)
                images.append(Member(name, size, str(number)))
        yield from attach_labels(images, label_files, self.create_budget(), passed_over)

    def read(self, position: str, size: int) -> bytes:
        archive = _opened(*self.version)
        with _as_os_error():
            member = archive.infolist()[int(position)]
            if member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
                return _read_bzip2_or_lzma(archive, member, size)
            with archive.open(member) as stream:
                # An empty read would skip the checksum of a member whose size is damaged.
                return stream.read(size or 1)
