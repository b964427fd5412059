"""A sample's picture as it is shown or exported: upright, cropped, and cut from enough pixels."""

import math

import numpy as np

from curate.domain.row import Row
from curate.errors import CurateError, option, unknown
from curate.vision import crops
from curate.vision.crops import Points
from curate.vision.decode import decode
from curate.vision.opencv import Pixels, cv2, shrink

SIZES = {"none": None, "face": 224, "aligned": 112, "centre": 112, "eyes": 112, "mouth": 112}
MOST_SIZE = 8192


def size_of(crop: str, size: int | None) -> int | None:
    """The size asked for, or else the crop's usual one."""
    if crop not in SIZES:
        raise unknown("crop", crop, SIZES)
    if size is not None and not 8 <= size <= MOST_SIZE:
        raise CurateError(f"{option('size')} is {size}. Give 8 to {MOST_SIZE} pixels.")
    return size or SIZES[crop]


def _matrix(row: Row, frame: tuple[int, int], crop: str, size: int) -> crops.Window:
    if row["box_w"] is not None:
        crop = "aligned" if crop == "face" and crops.is_the_frame(row) else crop  # It has no more.
        return crops.CROPS[crop](*crops.geometry(row, frame), size)
    # With no face the whole frame stands in, at the shape that the crop would have.
    shape = crops.CROPS[crop](np.ones(4), crops.ARCFACE, size)[1]
    scale = min(shape[0] / frame[0], shape[1] / frame[1])
    return np.column_stack([np.eye(2) * scale, (shape - np.multiply(frame, scale)) / 2]), shape


def cropped(data: bytes, row: Row, crop: str, size: int | None) -> tuple[Pixels, Points | None]:
    """The pixels, and the face's landmarks in them. With the crop `none`, `size` caps the longer side."""
    matrix: Points
    if crop == "none" or size is None:
        pixels = decode(data, size or math.inf, row["rotation"]).pixels
        pixels, matrix = shrink(pixels, size or math.inf), np.eye(3)
        frame = pixels.shape[1], pixels.shape[0]
    else:
        frame = row["width"], row["height"]
        matrix, shape = _matrix(row, frame, crop, size)
        pixels = decode(data, crops.scale_of(matrix) * max(frame), row["rotation"]).pixels
        if pixels.shape[1] != frame[0]:
            frame = pixels.shape[1], pixels.shape[0]
            matrix, shape = _matrix(row, frame, crop, size)
        pixels = crops.warp(pixels, matrix, shape)
    has_face = row["box_w"] is not None
    return pixels, crops.moved(crops.geometry(row, frame)[1], matrix) if has_face else None


def encode(pixels: Pixels, kind: str = "JPEG", quality: int = 95) -> bytes:
    """A file with no metadata."""
    extension, *options = (
        (".jpg", cv2.IMWRITE_JPEG_QUALITY, quality)
        if kind == "JPEG"
        else (".png", cv2.IMWRITE_PNG_COMPRESSION, 2)
    )
    # Pillow's encoders hold the interpreter's lock, and so leave the other threads idle.
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return bytes(cv2.imencode(extension, pixels, options)[1])
