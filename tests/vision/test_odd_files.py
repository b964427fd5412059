"""Files as cameras and editors really save them."""

import io
import random
import struct
import zlib

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from curate import CurateError, memory
from curate.errors import Unreadable
from curate.export.jpeg import stripped
from curate.ingest.workers import Workers
from curate.naming.layout import Layout
from curate.naming.sheets import read_sheet
from curate.vision.decode import decode
from curate.vision.packs import BASIC
from tests.helpers import by_path, encoded, portrait, write
from tests.project import photo

CLEAN = portrait()
SIDEWAYS = CLEAN.transpose(Image.Transpose.ROTATE_90)
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def exif(*entries):
    """Orientation 6, and these tags, each with its type, count and four bytes."""
    entries = [(0x0112, 3, 1, b"\6\0\0\0"), *entries]
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + table + bytes(4)


def with_text(text):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", text, zip=True)
    return encoded(CLEAN, "PNG", pnginfo=info)


def in_bits(depth):
    values = np.asarray(CLEAN.convert("L"), np.float64) / 255 * (2**depth - 1)
    return encoded(Image.fromarray(values.astype(np.uint16)), "PNG")


def swapped_profile():
    """sRGB with red and blue exchanged, under another name."""
    data = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = data.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    return data.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))


def with_profile():
    return encoded(
        Image.merge("RGB", CLEAN.split()[::-1]), icc_profile=swapped_profile(), quality=95
    )


def fading():
    frames = [CLEAN.point(lambda value, n=n: value * n // 3) for n in range(4)]
    return encoded(frames[0], "GIF", save_all=True, append_images=frames[1:])


WHOLE = encoded(CLEAN, quality=95)
PROGRESSIVE = encoded(CLEAN, quality=95, progressive=True)
# Each with whether a browser shows it as we do.
READABLE = {
    "a resolution as text": (
        lambda: encoded(SIDEWAYS, exif=exif((0x011A, 2, 3, b"72"), (0x0128, 3, 1, b"\2"))),
        True,
    ),
    "a pointer to nowhere": (
        lambda: encoded(SIDEWAYS, exif=exif((0x8825, 4, 1, b"\xff\xff"))),
        True,
    ),
    "two headers": (lambda: encoded(SIDEWAYS, exif=b"Exif\0\0" + exif()), False),
    "no TIFF in a JPEG": (lambda: encoded(CLEAN, exif=b"Exif\0\0" + bytes(30), dpi=(72, 72)), True),
    "no TIFF in a PNG": (lambda: encoded(CLEAN, "PNG", exif=bytes(30)), True),
    "no TIFF in a WebP": (lambda: encoded(CLEAN, "WEBP", exif=bytes(30)), True),
    "megabytes of XMP": (lambda: with_text(" " * 3_000_000), False),
    "a turn in XMP only": (lambda: encoded(SIDEWAYS, xmp=XMP), False),
    "a damaged profile": (lambda: encoded(CLEAN, icc_profile=b"nonsense" * 40), True),
    "no end marker": (lambda: WHOLE[:-2], False),
    "progressive, with none": (lambda: PROGRESSIVE[:-2], False),
    "a trailer in its place": (
        lambda: WHOLE[:-2] + b"\0\0Q\x0cSEFH" + WHOLE[:900] + b"SEFT",
        False,
    ),
    "a trailer after it": (lambda: WHOLE + b"video", True),
    "10 bits": (lambda: in_bits(10), False),
    "14 bits": (lambda: in_bits(14), False),
    "a fade from black": (fading, False),
    "a colour profile": (with_profile, True),
}


@pytest.mark.parametrize("how", READABLE)
def test_an_odd_file_gives_the_clean_picture_and_so_does_its_export(how):
    make, is_plain = READABLE[how]
    found = decode(data := make())
    clean = CLEAN.convert("L").convert("RGB") if "bits" in how else CLEAN
    assert np.abs(found.pixels.astype(int) - np.asarray(clean)).mean() < 4
    assert found.is_plain == is_plain
    if found.format == "JPEG" and (copied := stripped(data)):
        assert np.array_equal(np.asarray(Image.open(io.BytesIO(copied))), found.pixels)


def test_a_new_profile_leaves_a_file_the_same_sample():
    tagged = encoded(CLEAN, quality=95, icc_profile=swapped_profile())
    assert decode(tagged).digest() == decode(WHOLE).digest()


@pytest.mark.parametrize("seed", range(12))
def test_a_jpeg_that_is_cut_short_is_refused_however_it_is_closed(seed):
    at = random.Random(seed).uniform(0.15, 0.97)
    cuts = [own[: int(at * len(own))] for own in (WHOLE, PROGRESSIVE)]
    for data in (*cuts, cuts[0] + b"\xff\xd9", cuts[0] + bytes(50_000)):
        with pytest.raises(Unreadable, match="truncated"):
            decode(data, 100)


def test_a_picture_that_really_ends_in_grey_is_whole():
    frame = Image.new("RGB", (400, 500), (128,) * 3)
    frame.paste(CLEAN)
    assert decode(encoded(frame)).height == 500


def test_a_png_with_a_damaged_note_is_read():
    data = encoded(CLEAN, "PNG")
    note = b"zTXt" + b"k\0\7junk"
    chunk = struct.pack(">I", len(note) - 4) + note + struct.pack(">I", zlib.crc32(note))
    assert decode(data[:33] + chunk + data[33:]).width == 300


@pytest.mark.long
def test_the_real_odd_files(data, fresh):
    assert fresh.ingest(data / "odd-files")["unreadable"] == [
        {"path": "half_then_eoi-jpg/half_then_eoi.jpg", "reason": "the image is truncated"}
    ]
    kept = fresh.samples.query("status == 'kept'")
    assert len(kept) == 11 and not kept["rotation"].any() and kept["exposure"].min() > 0.5


def test_upside_down_photos_are_turned_and_half_a_face_is_unusable(project):
    files = {f"s{n}/down.png": Image.open(io.BytesIO(photo(n, 5))).rotate(180) for n in range(1, 7)}
    project.add(
        {**files, "s1/half.png": Image.open(io.BytesIO(photo(1, 6))).crop((0, 0, 138, 120))}
    )
    assert set(by_path(project.ds).loc[list(files), "rotation"]) == {180}
    asked = project.ds.findings().dropna(subset="question")
    assert list(zip(asked["kind"], asked["path"], strict=True)) == [
        ("unusable_face", "s1/half.png")
    ]


def test_a_sheet_in_another_encoding_is_named_and_remembered(project, caplog):
    sheet = (
        write(project.root, {"people.csv": "subject,given\ns1,Łukasz\n".encode("cp1250")})
        / "people.csv"
    )
    project.ingest(labels=sheet)
    assert "read as Windows-1252, which gives '£ukasz'" in caplog.text
    project.ingest(encoding="cp1250")
    assert by_path(project.ds).at["s1/1.jpg", "given"] == "Łukasz"
    sheet.write_bytes("subject,given\ns1,Michał\n".encode("cp1250"))
    project.ds.status()
    assert by_path(project.ds).at["s1/1.jpg", "given"] == "Michał"
    sheet.write_text("subject,given\ns1,Żaneta\n", "utf-8")
    assert read_sheet(sheet, "cp1250")["given"].tolist() == ["Żaneta"]
    with pytest.raises(CurateError, match="no encoding 'klingon'"):
        read_sheet(sheet, "klingon")


@pytest.mark.parametrize("cell", ["T1048576", "XFD1048576"])
def test_a_stray_cell_is_named_before_room_is_made_for_it(tmp_path, cell):
    book = openpyxl.Workbook()
    book.active.append(["subject", "gender"])
    book.active[cell] = "x"
    book.save(tmp_path / "people.xlsx")
    with pytest.raises(CurateError, match=f"row 1,048,576 and column {cell[:-7]}"):
        read_sheet(tmp_path / "people.xlsx")


@pytest.mark.parametrize(
    ("folders", "sides"),
    [
        ("Val Test Ann Bo", set()),
        ("Val/2019 Test/2020 Ann Bo", set()),
        ("train/Val train/Test train/Ann test/Bo", {"train", "test"}),
        ("train val test extra", {"train", "val", "test"}),
        ("val/Ann test/Bo", {"val", "test"}),
    ],
)
def test_people_called_val_and_test_are_no_sides(folders, sides):
    layout = Layout([f"{folder}/1.jpg" for folder in folders.split()])
    assert set(layout.sides()) - {None} == sides
    assert ("Val" in folders) == any(path.startswith("Val/") for path in layout.unwrapped())


def test_memory_limits_the_workers(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 12)
    for free, count in ((0, 1), (3 * memory.A_WORKER, 3), (10**12, 12)):
        monkeypatch.setattr(memory, "available", lambda free=free: free)
        assert Workers(BASIC).count == count


@pytest.mark.parametrize("share", [0.3, 0.45, 0.6])
def test_a_progressive_jpeg_that_was_cut_and_closed_is_not_kept_blurred(share):
    with pytest.raises(Unreadable, match="truncated"):
        decode(PROGRESSIVE[: int(len(PROGRESSIVE) * share)] + b"\xff\xd9")


def test_a_progressive_jpeg_that_was_saved_with_fewer_scans_is_read():
    assert decode(PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")] + b"\xff\xd9").width == CLEAN.width
