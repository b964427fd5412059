"""Small files that expand enormously or exhaust a parser, each written by `write_*(directory)`."""

import gzip
import json
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests import archives
from tests.helpers import write

IMAGE = b"\xff\xd8\xff"
MEGABYTE = 1_000_000


def write_parquet(directory, columns, name="a.parquet", **options):
    options = {"compression": "zstd", "store_schema": False, "write_statistics": False, **options}
    pq.write_table(pa.table(columns), directory / name, **options)
    return directory / name


def repeat_value(value, count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [value])


def write_text_zip(directory, method, megabytes):
    with zipfile.ZipFile(directory / "a.zip", "w", method) as archive:
        archive.writestr("1.jpg", IMAGE)
        with archive.open("notes.txt", "w") as member:
            for _ in range(megabytes):
                member.write(bytes(MEGABYTE))
    return directory / "a.zip"


def write_dictionary_label(directory):
    return write_parquet(
        directory, {"image": [IMAGE] * 100, "note": repeat_value("a" * 10 * MEGABYTE, 100)}
    )


def write_dictionary_image(directory):
    return write_parquet(directory, {"image": repeat_value(IMAGE + bytes(10 * MEGABYTE), 100)})


def write_dictionary_list(directory):
    cells = pa.ListArray.from_arrays([0, 100], repeat_value("a" * 10 * MEGABYTE, 100))
    return write_parquet(directory, {"image": [IMAGE], "consent": cells})


def write_delta_label(directory):
    cells = pa.chunked_array([pa.array(["a" * MEGABYTE])] * 400)
    options = {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}
    return write_parquet(
        directory, {"image": [IMAGE] * 400, "note": cells}, data_page_size=1 << 30, **options
    )


def write_many_rows(directory):
    return write_parquet(directory, {"image": repeat_value(IMAGE, 2 * MEGABYTE)})


def write_dictionary_metadata(directory):
    columns = {"file_name": ["1.jpg"] * 100, "note": repeat_value("a" * 10 * MEGABYTE, 100)}
    write_parquet(write(directory, {"1.jpg": IMAGE}), columns, "metadata.parquet")
    return directory


def create_tar_header(name, size, member_type=tarfile.REGTYPE):
    header = tarfile.TarInfo(name)
    header.size, header.type = size, member_type
    return header.tobuf(tarfile.GNU_FORMAT)


def create_tar_member(name, data, member_type=tarfile.REGTYPE):
    return create_tar_header(name, len(data), member_type) + data + bytes(-len(data) % 512)


def write_tar_with(directory, blocks):
    """Write a compressed tar with `blocks` between two images."""
    first, last = (create_tar_member(name, IMAGE) for name in ("1.jpg", "2.jpg"))
    data = gzip.compress(first + blocks + last + bytes(1024))
    return write(directory, {"a.tgz": data}) / "a.tgz"


def write_overlapping_pax(directory):
    return write_tar_with(directory, create_tar_member("p", b"2 " * 30_000 + b"=", tarfile.XHDTYPE))


def write_pax_digits(directory):
    return write_tar_with(directory, create_tar_member("p", b"1" * 100_000, tarfile.XHDTYPE))


def write_large_pax(directory):
    record = b"2000000 path=".ljust(2 * MEGABYTE - 1, b"a") + b"\n"
    return write_tar_with(directory, create_tar_member("p", record, tarfile.XHDTYPE))


def write_chained_headers(directory):
    return write_tar_with(directory, create_tar_member("n", b"a", tarfile.GNUTYPE_LONGNAME) * 2000)


def write_oversized_member(directory):
    return write_tar_with(directory, create_tar_header("3.jpg", 1 << 80))


def write_deep_name(directory):
    return archives.zipped(directory / "a.zip", {"1.jpg": IMAGE, "a/" * 10_000 + "2.jpg": IMAGE})


def write_deep_json(directory, depth=980):
    data = b'{"a":' * depth + b"1" + b"}" * depth
    return archives.tar(directory / "a.tar", {"1.jpg": IMAGE, "2.jpg": IMAGE, "2.json": data})


def write_shared_sidecar(directory):
    files = {f"a.{number}.jpg": IMAGE for number in range(1000)}
    files["a.json"] = json.dumps({"note": "a" * 900_000}).encode()
    return archives.tar(directory / "a.tgz", files, "w:gz")


def write_long_index_key(directory):
    file = archives.records(directory / "a.rec", {(1, 1): IMAGE})
    with file.with_suffix(".idx").open("a") as index:
        index.write("9" * 5000 + "\t0\n")
    return file


def write_pickle(directory, opcodes):
    return write(directory, {"a.bin": b"\x80\x05" + opcodes + pickle.STOP}) / "a.bin"


def write_memoized_encode(directory):
    """One memoized string of 1 MB is encoded 1,000 times."""
    text = pickle.BINUNICODE + struct.pack("<I", MEGABYTE) + b"a" * MEGABYTE
    setup = b"c_codecs\nencode\nq\0" + text + b"Vlatin1\n\x86q\x0100"
    return write_pickle(
        directory, setup + b"(" + b"h\0h\x01R" * 1000 + b"l(" + b"\x88" * 500 + b"l\x86"
    )


def write_declared_bytearray(directory):
    return write_pickle(directory, pickle.BYTEARRAY8 + struct.pack("<Q", 1000 * MEGABYTE))


def write_nested_tuple_key(directory):
    """Hashing the key visits 2**60 tuples."""
    key = pickle.EMPTY_TUPLE + (pickle.DUP + pickle.TUPLE2) * 60
    return write_pickle(directory, pickle.EMPTY_DICT + key + pickle.NONE + pickle.SETITEM)
