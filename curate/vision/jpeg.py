"""The structure of a JPEG file: its segments, and where its picture ends."""

import re
from collections.abc import Iterator

START, END = b"\xff\xd8", b"\xff\xd9"
PROGRESSIVE, SCAN = 0xC2, 0xDA
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # The others occur inside a scan's data.
_OWN_ZEROS = 4  # A scan may end with a few.
_BETWEEN_SCANS = (0xC4, SCAN, 0xDB, 0xDD)
# Decoders need these for the colours.
_NEEDED = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}


def segments(data: bytes) -> Iterator[bytes]:
    """Those of the first picture, each with its marker. The last is END, unless the file lacks that.
    A scan runs on to the next marker."""
    at, has_scan = len(START), False
    while found := _MARKER.search(data, at):
        start, kind = found.start(), found[0][1]
        if found[0] == END:
            yield END
        if found[0] == END or (has_scan and kind not in _BETWEEN_SCANS):
            return
        at = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if kind == SCAN:
            following, has_scan = _MARKER.search(data, at), True
            at = following.start() if following else len(data)
        yield data[start:at]


def is_metadata(segment: bytes) -> bool:
    return segment[1] >= 0xE0 and not segment[4:].startswith(_NEEDED.get(segment[1], END))


def without_end(parts: list[bytes]) -> bytes:
    """The file up to the end of its last scan. A download that stopped may be filled up with zeros."""
    opened = b"".join([START, *(part for part in parts if part != END)])
    return opened if parts[-1:] == [END] else opened[: len(opened.rstrip(b"\0")) + _OWN_ZEROS]


def has_every_scan(parts: list[bytes]) -> bool:
    """Whether a progressive picture has the last bit of each component's finest detail."""
    frame = next((part for part in parts if part[1] == PROGRESSIVE), None)
    # A scan's header ends with its last coefficient, and then the bits that it gives.
    ends = [part[: 2 + int.from_bytes(part[2:4])] for part in parts if part[1] == SCAN]
    return (
        frame is None
        or len({end[5] for end in ends if end[-2] == 63 and not end[-1] & 15}) >= frame[9]
    )
