import bz2
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from curate.errors import Unreadable
from curate.vision import grades, models, packs, recognise
from curate.vision.measure import measure
from curate.vision.orl import orl
from tests.helpers import encoded, portrait

T = Image.Transpose
# What each EXIF orientation's file holds.
STORED = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def oriented(image, number, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = number
    return encoded(
        image.transpose(STORED[number]) if number > 1 else image, kind, exif=exif, quality=92
    )


SAVED = {
    **{
        f"exif {number}": lambda image, number=number: oriented(image, number)
        for number in range(1, 9)
    },
    **{
        f"exif in {kind}": lambda image, kind=kind: oriented(image, 6, kind)
        for kind in ("WEBP", "PNG", "TIFF")
    },
    "bare": lambda image: encoded(image, quality=92),
    "grey and progressive": lambda image: encoded(image.convert("L"), quality=92, progressive=True),
    "cmyk": lambda image: encoded(image.convert("CMYK"), quality=92),
    "16-bit": lambda image: encoded(
        Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257), "PNG"
    ),
    **{
        mode: lambda image, mode=mode: encoded(image.convert(mode), "PNG")
        for mode in ("LA", "RGBA")
    },
    "palette": lambda image: encoded(image.quantize(), "PNG"),
    **{
        kind: lambda image, kind=kind: encoded(image, kind)
        for kind in ("WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
    },
    "pgm": lambda image: encoded(image.convert("L"), "PPM"),
    "ppm.bz2": lambda image: bz2.compress(encoded(image, "PPM")),
    **{
        f"on its side {turn}": lambda image, turn=turn: encoded(
            image.rotate(turn, expand=True), "PNG"
        )
        for turn in (90, 270)
    },
}


def face_of(data):
    rows = measure(data, models.load(pack := packs.choose(None)))
    recognise.on_cpu(pack).fill(rows["embeddings"])
    return {**rows["images"][0], **rows["faces"][0], **rows["embeddings"][0]}


@pytest.fixture(scope="module")
def clean():
    return face_of(encoded(portrait(), "PNG"))


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_photos_face(clean, how):
    face = face_of(SAVED[how](portrait()))
    assert (face["width"], face["height"]) == (300, 360)
    assert face["vector"] @ clean["vector"] > 0.85
    for name in ("box_x", "box_y", "box_w", "box_h"):
        assert face[name] == pytest.approx(clean[name], abs=0.03)


def test_a_tight_crop_and_a_small_face_in_a_large_frame(clean):
    large = Image.new("RGB", (4000, 3000), "grey")
    large.paste(portrait(), (2900, 500))
    small, tight = (
        face_of(encoded(large)),
        face_of(encoded(orl(1, 1).crop((0, 18, 92, 110)).resize((112, 112)))),
    )
    assert small["box_w"] < 0.045
    assert min(small["vector"] @ clean["vector"], tight["vector"] @ clean["vector"]) > 0.8


def test_a_200_megapixel_photo_works(clean):
    face = face_of(
        encoded(portrait().convert("L").resize((12900, 15500), Image.BILINEAR), quality=50)
    )
    assert face["width"] == 12900 and face["vector"] @ clean["vector"] > 0.85


def png_header(side):
    fields = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + fields
        + struct.pack(">I", zlib.crc32(fields))
        + b"\0\0\0\0IDAT"
    )


BROKEN = {
    "empty": lambda: b"",
    "truncated": lambda: encoded(portrait())[:3000],
    "HTML": lambda: b"\n<!DOCTYPE html><title>404</title>",
    "known format": lambda: b"plain words",
    "over the limit": lambda: png_header(60_000),
    "expands past": lambda: bz2.compress(b"P6 10 10 255\n" + bytes(60_000_000)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_or_oversized_file_gives_its_cause_in_little_memory(clean, cause):
    data = BROKEN[cause]()
    tracemalloc.start()
    with pytest.raises(Unreadable, match=cause):
        face_of(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


def test_blur_and_darkness_rank_last():
    good = [face_of(encoded(portrait(who)))["quality"] for who in range(1, 13)]
    spoil = (
        lambda image: image.filter(ImageFilter.GaussianBlur(5)),
        lambda image: ImageEnhance.Brightness(image).enhance(0.2),
    )
    bad = [
        face_of(encoded(change(portrait(who))))["quality"]
        for who in range(1, 7)
        for change in spoil
    ]
    assert max(bad) < grades.LOW < min(good)


@pytest.mark.parametrize("who", [1, 2, 5, 10, 22])
def test_dark_skin_a_mask_or_a_veil_is_not_low_quality(who):
    darker, masked, veiled = (np.array(portrait(who)) for _ in range(3))
    darker[40:264, 30:214] //= 3
    darker[300:] = 225  # A light shirt, in the same light.
    masked[175:264, 45:200] = (170, 205, 230)
    veiled[:] = 215
    veiled[30:, 20:225] = 15
    veiled[120:160, 45:200] = np.asarray(portrait(who))[120:160, 45:200]
    for pixels in (darker, masked, veiled):
        assert face_of(encoded(Image.fromarray(pixels), "PNG"))["quality"] >= grades.LOW
