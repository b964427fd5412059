"""The headers of a tar file, with the damaged ranges between them."""

import re
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

MAX_EXTENDED_HEADER_BYTES = 1_000_000
_MAX_GLOBAL_RECORDS = 100
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_EXTENDED_TYPES = (*_PAX_TYPES, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_PAX_RECORD = re.compile(rb"(\d{1,7}) [^=]{1,1000}=")


def _is_valid_pax(data: bytes) -> bool:
    """`tarfile` takes quadratic memory on overlapping records, and quadratic time on digits."""
    offset = 0
    while match := _PAX_RECORD.match(data, offset):
        offset += int(match[1])
        if offset <= match.end() or data[offset - 1 : offset] != b"\n":
            return False
    return not data[offset:].strip(b"\0") and not re.search(rb"(?<!\d)\d{256}", data)


class _BoundedTarInfo(tarfile.TarInfo):
    def _proc_member(self, archive: Any) -> Any:
        """Check an extended header before `tarfile` reads it. This is its hook for subclasses."""
        is_valid = self.size >= 0 and len(archive.pax_headers) <= _MAX_GLOBAL_RECORDS
        if is_valid and self.type in _EXTENDED_TYPES:
            is_valid = self.size <= MAX_EXTENDED_HEADER_BYTES
        if is_valid and self.type in _PAX_TYPES:
            start = archive.fileobj.tell()
            is_valid = _is_valid_pax(archive.fileobj.read(self.size + -self.size % 512))
            archive.fileobj.seek(start)
        if not is_valid:
            raise tarfile.InvalidHeaderError("invalid header")  # type: ignore[attr-defined]
        return super()._proc_member(archive)  # type: ignore[misc]

    def _proc_gnusparse_10(self, member: Any, *_: object) -> None:
        """Skip the map of a sparse member, which has any length. Such a member is never read."""
        member.sparse = []


def iterate_headers(file: IO[bytes]) -> Iterator[tarfile.TarInfo | int]:
    """Yield each header, and the offset of each damaged range."""
    expected, size = 0, file.seek(0, 2)

    def is_damaged(end: int) -> bool:
        file.seek(min(expected, size))
        return bool(file.read(max(0, min(end - expected, 2 * tarfile.BLOCKSIZE))).strip(b"\0"))

    file.seek(0)
    # `tarfile` lets the others escape for invalid numbers, cut headers and long chains of headers.
    errors = (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError)
    with (
        suppress(*errors),
        tarfile.TarFile(fileobj=file, ignore_zeros=True, tarinfo=_BoundedTarInfo) as tar,
    ):
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            if tar.offset <= expected or member.size < 0:  # A negative size would loop forever.
                break
            if is_damaged(member.offset):
                yield expected
            expected = tar.offset
            yield member
            if expected > size:
                break
    if not expected:
        raise OSError("it is not a tar file, or is empty")
    if is_damaged(size) or expected >= size:  # A whole one ends in blocks of zeros.
        yield expected
