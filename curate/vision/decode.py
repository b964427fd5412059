"""A file's bytes to upright RGB pixels, by content, at no more resolution than is needed."""

import bz2
import hashlib
import io
import itertools
import math
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TypeVar

import numpy as np
import pillow_heif
from PIL import Image, ImageSequence, ImageStat, UnidentifiedImageError

from curate import memory
from curate.errors import Unreadable
from curate.vision import colours, jpeg, metadata
from curate.vision.opencv import Pixels, turned

MOST_PIXELS = 300_000_000
MOST_BYTES = 1_000_000_000  # That a bz2 stream expands to.
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF"]
_TOO_LARGE = f"the image is over the limit of {MOST_PIXELS:,} pixels"
_TRUNCATED = "the image is truncated"
_MOST_FRAMES, _BLANK = 50, 20  # A frame with less contrast may be the start of a fade.
_BYTES_A_PIXEL = 10  # At the most, while an image is decoded.
_raising_the_limit = threading.Lock()
T = TypeVar("T")

pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    width: int  # Of the upright image at full size.
    height: int
    format: str
    stored: Pixels  # Before its colour profile and any turn of ours, which are not its content.
    is_plain: bool  # Whether a browser shows the file as we do.
    jpeg_step: float  # How coarsely it was last compressed; 1 for any other format.

    @property
    def scale(self) -> float:
        return float(self.pixels.shape[1] / self.width)

    def digest(self) -> str:
        """The same for two files that differ only in their metadata."""
        digest = hashlib.sha256(f"{self.width}x{self.height}".encode())
        digest.update(np.ascontiguousarray(self.stored).data)
        return digest.hexdigest()[:32]

    def turned(self, degrees: int) -> "Photo":
        """Anticlockwise, by a multiple of 90."""
        width, height = (self.height, self.width) if degrees % 180 else (self.width, self.height)
        return replace(self, pixels=turned(self.pixels, degrees), width=width, height=height)


def _unpack(data: bytes) -> bytes:
    """Expand a bz2 stream, but only as far as the image header inside it calls for."""
    with bz2.open(io.BytesIO(data)) as stream:
        width, height = _header(stream.read(1 << 20)).size
        most = min(MOST_BYTES, width * height * 24 + (1 << 20))
        stream.seek(0)
        unpacked = stream.read(most + 1)
    if len(unpacked) > most:
        raise Unreadable(f"the bz2 stream expands past the limit of {most:,} bytes for its image")
    return unpacked


def _header(data: bytes) -> Image.Image:
    if not data:
        raise Unreadable("the file is empty")
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError as error:
        if data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise Unreadable("the file is an HTML or XML page, not an image") from error
        if data.startswith(jpeg.START) and not any(s[1] == jpeg.SCAN for s in jpeg.segments(data)):
            raise Unreadable(_TRUNCATED) from error
        raise Unreadable("the file is not an image in a known format") from error
    if image.width * image.height > MOST_PIXELS:
        raise Unreadable(_TOO_LARGE)
    return image


def _under_our_limit(read: Callable[[], T]) -> T:
    """Pillow's limit belongs to the whole process, so it is raised only while an image needs that."""
    with suppress(Image.DecompressionBombError):
        return read()
    with _raising_the_limit:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MOST_PIXELS
        try:
            return read()
        except Image.DecompressionBombError as error:
            raise Unreadable(_TOO_LARGE) from error
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def _opened(data: bytes) -> Image.Image:
    return _header(_unpack(data) if data.startswith(b"BZh") else data)


def open_image(data: bytes) -> Image.Image:
    """The image with its header read and its pixels not yet decoded."""
    try:
        return _under_our_limit(lambda: _opened(data))
    except Exception:
        return _under_our_limit(lambda: _opened(metadata.without(data)))


def format_of(image: Image.Image) -> str:
    return str(image.format).replace("MPO", "JPEG")  # A phone's JPEG with a second picture.


def is_out_of_memory(error: Exception) -> bool:
    """Each library says it in its own way. libwebp only fails to start, as it does for a damaged file."""
    words = r"memory|bad.alloc|allocat|could not create decoder"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error), re.I))


def _is_cut(opened: bytes) -> bool:
    """Whether a JPEG without its end marker needs more than it has: then what follows shows."""
    ended, filled = (_header(opened + more + jpeg.END) for more in (b"", b"\xa5\x3c\x5a" * 40))
    return ended.tobytes() != filled.tobytes()


def _with_an_end(data: bytes) -> bytes:
    """A JPEG that is whole but for its end marker gets one. A trailer may stand in its place."""
    if not data.startswith(jpeg.START) or data.endswith(jpeg.END):
        return data
    parts = list(jpeg.segments(data))
    if parts[-1:] == [jpeg.END]:
        return data
    opened = jpeg.without_end(parts)
    if not jpeg.has_every_scan(parts) or _is_cut(metadata.without(opened)):
        raise Unreadable(_TRUNCATED)
    return opened + jpeg.END


def _require_whole(image: Image.Image, data: bytes) -> None:
    """A JPEG that was cut short and then closed decodes with no error, and ends in plain grey.
    A progressive one is blurred instead."""
    corner = image.getpixel((image.width - 1, image.height - 1))
    is_grey = corner in (128, (128,) * 3, (127,) * 4)
    is_rough = "progressive" in image.info and not jpeg.has_every_scan(list(jpeg.segments(data)))
    if (is_grey or is_rough) and _is_cut(
        jpeg.without_end(list(jpeg.segments(metadata.without(data))))
    ):
        raise Unreadable(_TRUNCATED)


def _seek_a_picture(image: Image.Image) -> None:
    """An animation may open on a blank frame, and fade in."""
    contrasts = []
    for frame in itertools.islice(ImageSequence.Iterator(image), _MOST_FRAMES):
        contrasts.append(ImageStat.Stat(frame.convert("L")).stddev[0])
        if contrasts[0] > _BLANK or len(contrasts) * image.width * image.height > MOST_PIXELS:
            break
    image.seek(next(n for n, own in enumerate(contrasts) if own >= 0.95 * max(contrasts)))


def _loaded(data: bytes, longest: float) -> tuple[Image.Image, int, int]:
    """With its size as it is stored."""
    image = _opened(data)
    width, height = image.size
    factor = max(1, int(max(width, height) / max(longest, 1)))
    image.draft(None, (max(1, width // factor), max(1, height // factor)))
    if image.format in ("GIF", "WEBP", "PNG") and getattr(image, "is_animated", False):
        _seek_a_picture(image)
    return image, width, height


def _reduced(image: Image.Image, longest: float) -> Image.Image:
    image = colours.in_eight_bits(image)
    factor = int(max(image.size) / max(longest, 1))
    return image.reduce(factor) if factor > 1 else image


def _photo(data: bytes, longest: float, said: dict[str, bytes]) -> Photo:
    image, width, height = _loaded(data, longest)
    with memory.room_for(_BYTES_A_PIXEL * image.width * image.height):
        image.load()
        if (kind := format_of(image)) == "JPEG":
            _require_whole(image, data)
        image.info.update(said.items())
        if kind == "TIFF":  # Pillow has turned it.
            (width, height), number, is_plain = image.size, 1, True
        else:
            number, is_plain = metadata.orientation(image)
        is_animated = kind != "JPEG" and getattr(image, "is_animated", False)
        is_plain &= not (is_animated or image.mode.startswith(("I", "F", "CMYK")))
        step = fmean(getattr(image, "quantization", {}).get(0, [1]))
        profile, image = image.info.get("icc_profile"), _reduced(image, longest)
    if number > 1:
        image = image.transpose(metadata.TRANSPOSES[number])
    size = (height, width) if number > 4 else (width, height)
    stored, managed = np.asarray(colours.as_rgb(image)), colours.in_srgb(image, profile)
    pixels = stored if managed is None else np.asarray(managed)
    return Photo(pixels, *size, kind, stored, is_plain, step)


def _decoded(data: bytes, longest: float) -> Photo:
    whole = _with_an_end(data)
    try:
        photo = _photo(whole, longest, {})
        return photo if whole is data else replace(photo, is_plain=False)
    except (Image.DecompressionBombError, MemoryError):
        raise
    except Exception:  # It may only be the metadata, which Pillow reads as it opens a file.
        if len(bare := metadata.without(whole)) == len(whole):
            raise
    return replace(_photo(bare, longest, metadata.of_jpeg(whole)), is_plain=False)


def decode(data: bytes, longest: float = math.inf, rotation: int = 0) -> Photo:
    """Large images come back reduced, but with a longer side of at least `longest`."""
    try:
        return _under_our_limit(lambda: _decoded(data, longest)).turned(rotation)
    except Unreadable:
        raise
    except Exception as error:  # Each of Pillow's decoders fails in its own way.
        if is_out_of_memory(error):
            raise MemoryError from error
        cut = any(word in str(error).lower() for word in ("truncated", "not enough", "end of file"))
        raise Unreadable(_TRUNCATED if cut else f"the image is damaged ({error})") from error
