"""Hashes that can be published in a photo's place, and by which a re-encoded file of it is known."""

from dataclasses import dataclass
from typing import cast

import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from curate.domain.row import Row
from curate.domain.schema import BOX
from curate.vision.decode import Photo, decode

HASHES = ("frame_hash", "face_hash")
_SIDE = 16  # So each has 256 bits.
_LOOK = 512  # Pixels on the longer side.
_MOST_BITS = {"frame_hash": 20, "face_hash": 40}
_LEAST_FACE = 48  # Pixels. The hash of a smaller face is mostly the encoder's noise.

Area = tuple[float, float, float, float]  # Left, top, width and height, as fractions.
WHOLE: Area = (0, 0, 1, 1)


@dataclass(frozen=True)
class Fit:
    """How a file shows a row's photo."""

    bits: int
    rotation: int
    photo: Photo
    area: Area  # Less than the whole where it was padded.


def _hash(grey: Image.Image, area: Area) -> str:
    left, top, width, height = np.multiply(area, grey.size * 2)
    box = np.clip([left, top, left + width, top + height], 0, grey.size * 2)
    small = grey.resize((4 * _SIDE, 4 * _SIDE), Image.Resampling.LANCZOS, tuple(box.tolist()))
    return str(imagehash.phash(small, _SIDE))


def within(area: Area, box: Area) -> Area:
    return (
        area[0] + box[0] * area[2],
        area[1] + box[1] * area[3],
        box[2] * area[2],
        box[3] * area[3],
    )


def _hashes(photo: Photo, row: Row, area: Area) -> dict[str, str]:
    grey = Image.fromarray(photo.pixels).convert("L")
    face = WHOLE if row.get("box_w") is None else cast(Area, tuple(row[name] for name in BOX))
    return {"frame_hash": _hash(grey, area), "face_hash": _hash(grey, within(area, face))}


def hashes(data: bytes, row: Row) -> dict[str, str]:
    """Of the upright image, and of the row's box in it."""
    return _hashes(decode(data, _LOOK, row.get("rotation", 0)), row, WHOLE)


def as_bits(texts: list[str]) -> NDArray[np.float32]:
    """Unit vectors, whose cosine falls with each bit that differs."""
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(texts)), np.uint8))
    return (bits.reshape(len(texts), _SIDE**2).astype(np.float32) * 2 - 1) / np.float32(_SIDE)


def _unpadded(photo: Photo, row: Row) -> Area:
    """Where the photo lies if it was put in the middle of this frame, as img2dataset does."""
    scale = min(photo.width / row["width"], photo.height / row["height"])
    width, height = (max(round(row[side] * scale), 1) for side in ("width", "height"))
    left, top = (photo.width - width) // 2, (photo.height - height) // 2
    return left / photo.width, top / photo.height, width / photo.width, height / photo.height


def fit(data: bytes, row: Row) -> Fit | None:
    """None if the file shows something else. Any way up may do, since re-encoding can lose the EXIF."""
    stored = decode(data, _LOOK)
    for turn in (0, 90, 270, 180):
        photo = stored.turned(rotation := (row["rotation"] + turn) % 360)
        found = _hashes(photo, row, area := _unpadded(photo, row))
        apart = {name: (int(found[name], 16) ^ int(row[name], 16)).bit_count() for name in HASHES}
        across = (row["box_w"] or 1) * area[2] * photo.pixels.shape[1]
        if all(apart[name] <= _MOST_BITS[name] for name in HASHES[: 1 + (across >= _LEAST_FACE)]):
            return Fit(sum(apart.values()), rotation, photo, area)
    return None
