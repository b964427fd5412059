"""Which way up a file says that it is, read so that no fault in its metadata can stop that."""

import re
import struct
from contextlib import suppress

from PIL import Image

from curate.vision import jpeg

_ORIENTATION = 0x0112
_T = Image.Transpose
TRANSPOSES = dict(
    enumerate(
        [
            _T.FLIP_LEFT_RIGHT,
            _T.ROTATE_180,
            _T.FLIP_TOP_BOTTOM,
            _T.TRANSPOSE,
            _T.ROTATE_270,
            _T.TRANSVERSE,
            _T.ROTATE_90,
        ],
        2,
    )
)
_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_METADATA = (b"iTXt", b"zTXt", b"tEXt", b"iCCP")
_IN_XMP = re.compile(rb"tiff:Orientation\s*(?:=\s*[\"']|>)\s*([1-8])")


def without(data: bytes) -> bytes:
    """A JPEG or PNG without what is only said about its picture."""
    if data.startswith(jpeg.START):
        return b"".join(
            [jpeg.START, *(own for own in jpeg.segments(data) if not jpeg.is_metadata(own))]
        )
    if not data.startswith(_PNG):
        return data
    chunks, at = [_PNG], len(_PNG)
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind not in _PNG_METADATA:
            chunks.append(data[at : at + 12 + length])
        at += 12 + length
    return b"".join(chunks)


def of_jpeg(data: bytes) -> dict[str, bytes]:
    """Its `exif` and `xmp`, as Pillow would have them in `info`."""
    found = (
        [own[4:] for own in jpeg.segments(data) if own[1] == 0xE1]
        if data.startswith(jpeg.START)
        else []
    )
    return {"exif" if block.startswith(b"Exif") else "xmp": block for block in reversed(found)}


def orientation(image: Image.Image) -> tuple[int, bool]:
    """EXIF's number, and whether every browser shows the file that way."""
    block, stated = image.info.get("exif") or b"", None
    with suppress(Exception):  # Pillow fails on a damaged block in many ways.
        exif = Image.Exif()
        exif.load(
            block or bytes.fromhex("".join(image.info["Raw profile type exif"].split("\n")[3:]))
        )
        stated = exif.get(_ORIENTATION)
    if stated in (1, *TRANSPOSES):
        is_usual = image.format != "PNG" and block.startswith((b"Exif\0\0II", b"Exif\0\0MM"))
        return int(stated or 1), stated == 1 or is_usual
    xmp = image.info.get("xmp") or b""
    number = int(found[1]) if isinstance(xmp, bytes) and (found := _IN_XMP.search(xmp)) else 1
    return number, number == 1
