"""MXNet's RecordIO, as insightface ships its training sets."""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import IO

import numpy as np

from curate.sources.archive import Archive, Member, read_span

MAGIC = struct.pack("<I", 0xCED7230A)
_FRAME = struct.Struct("<4sI")  # The magic; and a flag of 3 bits above the length.
_HEADER = struct.Struct("<IfQQ")  # The number of labels that follow; or else the label; two ids.
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_LENGTH = (1 << 29) - 1
_INDEX_LINE = re.compile(rb"\s*(\d{1,20})\s+(\d{1,18})\s*")  # The key and the offset.
_DAMAGED = "the record is damaged"


def _payload(data: bytes) -> bytes:
    """The writer cuts a record wherever it holds the magic."""
    pieces: list[bytes] = []
    at = 0
    while at + _FRAME.size <= len(data):
        magic, word = _FRAME.unpack_from(data, at)
        flag, length, at = word >> 29, word & _LENGTH, at + _FRAME.size
        expected = (_MIDDLE, _LAST) if pieces else (_WHOLE, _FIRST)
        if magic != MAGIC or flag not in expected or at + length > len(data):
            break
        pieces.append(data[at : at + length])
        if flag in (_WHOLE, _LAST):
            return MAGIC.join(pieces)
        at += length + -length % 4
    raise OSError(_DAMAGED)


def _searched(file: IO[bytes]) -> Iterator[int]:
    """Where records start. The magic stands on a word's boundary nowhere else."""
    start, magic = 0, np.frombuffer(MAGIC, "<u4")[0]
    while len(data := file.read((1 << 24) + 4)) >= _FRAME.size:
        words = np.frombuffer(data, "<u4", len(data) // 4)
        starts = (words[:-1] == magic) & (words[1:] >> 29 <= _FIRST)
        yield from (start + 4 * np.flatnonzero(starts)).tolist()
        file.seek(start := start + (1 << 24))


def _label(head: bytes, span: int) -> tuple[float, int] | None:
    """And the bytes that the record takes. None where it holds no image, but a range of others."""
    try:
        magic, word = _FRAME.unpack_from(head)
        count, label, *_ = _HEADER.unpack_from(head, _FRAME.size)
        label = struct.unpack_from("<f", head, _FRAME.size + _HEADER.size)[0] if count else label
    except struct.error:
        raise OSError(_DAMAGED) from None
    size = _FRAME.size + (length := word & _LENGTH)
    if magic != MAGIC or size > span or not math.isfinite(label):
        raise OSError(_DAMAGED)
    if word >> 29 == _WHOLE and length == _HEADER.size + 4 * count:
        return None
    return label, size if word >> 29 == _WHOLE else span


class RecordIO(Archive):
    endings = (".rec",)

    def _read_index(self) -> tuple[dict[int, int], int | None]:
        """Return the key of the record at each offset, and the number of the first invalid line.

        A set may have been cleaned by its index alone.
        """
        keys, invalid_line = {}, None
        if (index := self.path.with_suffix(".idx")).is_file():
            with index.open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    if match := _INDEX_LINE.fullmatch(line):
                        keys[int(match[2])] = int(match[1])
                    elif line.strip():
                        invalid_line = invalid_line or number
        return keys, invalid_line

    def members(self, passed_over: Counter[str]) -> Iterator[Member]:
        (keys, invalid_line), size, number = self._read_index(), self.version[1], 0
        if invalid_line:
            yield Member(f"index line {invalid_line}", 0, damage="the .idx file is damaged")
        with self.path.open("rb", buffering=0) as file:
            starts = sorted(keys or _searched(file))
            if not starts:
                raise OSError("it is not a RecordIO file, or is empty")
            for start, end in zip(starts, [*starts[1:], size], strict=True):
                file.seek(min(start, size))
                key = keys[start] if keys else number + 1
                try:
                    found = _label(file.read(36), min(end, size) - start)
                except OSError as error:
                    number += 1
                    yield Member(f"{key}.jpg", 0, damage=str(error))
                    continue
                if found:
                    (label, taken), number = found, number + 1
                    subject = f"{label:.10g}" if label >= 0 else None
                    name = f"{subject or 'unlabelled'}/{key}.jpg"
                    yield Member(name, taken, str(start), {"subject": subject} if subject else None)
                    if not keys and end - start - taken >= 4:  # The next one has lost its magic.
                        number += 1
                        yield Member(f"{number}.jpg", 0, damage=_DAMAGED)

    def read(self, position: str, size: int) -> bytes:
        payload = _payload(read_span(self.path, int(position), size))
        return payload[_HEADER.size + 4 * int.from_bytes(payload[:4], "little") :]
