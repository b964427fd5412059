"""Perceptual hashes (pHash) of a whole frame, which match the same image after re-encoding."""

import imagehash
import numpy as np
from PIL import Image

from curate.vision.decode import decode
from curate.vision.measure import FIRST_LOOK, FRAME_HASH_SIDE, compute_phash, content_box
from curate.vision.opencv import Pixels, grey, shrink

FINE_HASH_SIDE = 16  # DCT coefficients per axis, so the hash has 256 bits.


def _hash_pixels(pixels: Pixels) -> tuple[int, int]:
    fine_hash = imagehash.phash(Image.fromarray(pixels), FINE_HASH_SIDE)
    return int(compute_phash(pixels), 16), int(str(fine_hash), 16)


def compute_frame_hashes(data: bytes, rotation: int) -> list[tuple[int, int]]:
    """Return the distinct (64-bit, 256-bit) hash pairs of an image.

    The frame is hashed with and without its plain borders, since re-encoding can move the detected
    border, and each of those also mirrored.

    Raises:
        Unreadable: If `data` is not a usable image.
    """
    frame = shrink(grey(decode(data, FIRST_LOOK, rotation).pixels), FRAME_HASH_SIDE)
    variants = [frame, frame[content_box(frame)]]
    variants += [np.ascontiguousarray(variant[:, ::-1]) for variant in variants]
    return list(dict.fromkeys(map(_hash_pixels, variants)))
