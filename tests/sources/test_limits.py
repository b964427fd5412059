"""Hostile and damaged containers give rows or a clear error, in bounded memory."""

import functools
import tracemalloc
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curate import CurateError
from curate.naming import own_labels
from curate.naming.sheets import read_sheet
from curate.sources import limits
from tests import archives
from tests.archives import contents, encode_parquet, list_labels, list_source
from tests.helpers import write
from tests.sources import hostile_inputs as hostile
from tests.sources.hostile_inputs import IMAGE, MEGABYTE

_ARROW_POOLS = []  # A pool must outlive every buffer that was allocated from it.


def measure_peak_bytes(function):
    """Return the peak that Python and Arrow allocate in `function`."""
    original = pa.default_memory_pool()
    _ARROW_POOLS.append(pool := pa.proxy_memory_pool(original))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] + pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(original)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_zip_member_is_not_decompressed_to_detect_its_type(tmp_path, method):
    file = hostile.write_text_zip(tmp_path, method, megabytes=20)
    assert contents(file) == [IMAGE]
    assert measure_peak_bytes(lambda: list_source(file)) < 5 * MEGABYTE


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_bzip2_and_lzma_members_are_read_and_their_checksums_verified(tmp_path, method):
    files = {"1": archives.photos([1], [1])[1, 1] * 300, "2.jpg": b""}
    file = archives.zipped(tmp_path / "a.zip", files, method)
    assert contents(file) == list(files.values())
    checksum = zipfile.ZipFile(file).getinfo("1").CRC.to_bytes(4, "little")
    write(tmp_path, {"b.zip": file.read_bytes().replace(checksum, bytes(4))})
    assert contents(tmp_path / "b.zip") == [None, b""]


@pytest.mark.parametrize(
    "write_input",
    [
        hostile.write_dictionary_label,
        hostile.write_dictionary_image,
        hostile.write_dictionary_list,
        hostile.write_dictionary_metadata,
        hostile.write_delta_label,
        hostile.write_many_rows,
        hostile.write_shared_sidecar,
    ],
)
def test_input_that_expands_too_far_is_refused(tmp_path, write_input):
    root = write_input(tmp_path)

    def list_input():
        with pytest.raises(CurateError, match=r"expands to more than .* 100 times its size"):
            list_source(root)

    assert measure_peak_bytes(list_input) < 200 * MEGABYTE


def test_parquet_sheet_that_expands_too_far_is_refused(tmp_path):
    with pytest.raises(CurateError, match="expands to more than"):
        read_sheet(hostile.write_dictionary_metadata(tmp_path) / "metadata.parquet")


def test_page_sizes_count_whatever_the_footer_declares(tmp_path, monkeypatch):
    file = hostile.write_parquet(
        tmp_path, {"image": [IMAGE + bytes(MEGABYTE)]}, use_dictionary=False
    )
    declared = pq.read_metadata(file).row_group(0).total_byte_size * 2
    varint = bytes([declared & 127 | 128, declared >> 7 & 127 | 128, declared >> 14])
    data = file.read_bytes()
    assert varint in data
    file.write_bytes(data.replace(varint, b"\x82\x80\0"))
    monkeypatch.setattr(limits, "EXPANSION_SLACK_BYTES", MEGABYTE // 2)
    with pytest.raises(CurateError, match="expands to more than"):
        list_source(file)


def test_long_lists_of_file_names_are_not_refused(tmp_path):
    names = [[f"{number:040}.jpg"] for number in range(5000)]
    table = encode_parquet({"file_names": names, "age": range(5000)})
    write(tmp_path, {names[7][0]: IMAGE, "metadata.parquet": table})
    assert list(list_labels(tmp_path).values()) == [{"age": 7}]


@pytest.mark.parametrize(
    ("write_input", "expected"),
    [
        (hostile.write_overlapping_pax, [IMAGE, IMAGE, None]),
        (hostile.write_pax_digits, [IMAGE, IMAGE, None]),
        (hostile.write_large_pax, [IMAGE, IMAGE, None]),
        (hostile.write_chained_headers, [IMAGE, None]),
        (hostile.write_oversized_member, [IMAGE, None, None]),
        (hostile.write_deep_name, [IMAGE, None]),
        (hostile.write_deep_json, [IMAGE, None]),
        (functools.partial(hostile.write_deep_json, depth=100), [IMAGE, None]),
        (hostile.write_long_index_key, [IMAGE, None]),
    ],
)
def test_hostile_member_is_one_unreadable_file(fresh, tmp_path, write_input, expected):
    root = write_input(tmp_path)
    assert contents(root) == expected
    assert fresh.ingest(root, dry_run=True)["files"] == len(expected)


def test_memoized_pickle_string_is_encoded_once(tmp_path):
    file = hostile.write_memoized_encode(tmp_path)
    assert measure_peak_bytes(lambda: list_source(file)) < 10 * MEGABYTE
    assert contents(file) == [b"a" * MEGABYTE]


@pytest.mark.parametrize(
    "write_input", [hostile.write_declared_bytearray, hostile.write_nested_tuple_key]
)
def test_pickle_bomb_is_refused(tmp_path, write_input):
    with pytest.raises(CurateError, match="not a list of pairs"):
        list_source(write_input(tmp_path))


def test_wide_sparse_labels_are_refused():
    labels = pd.Series([f'{{"key{n % 900}": {n}}}' for n in range(3000)], dtype="str")
    with pytest.raises(CurateError, match="has 900 labels, most of them on few"):
        own_labels.table(labels)


def test_footer_with_an_inconsistent_level_histogram_does_not_abort(tmp_path):
    """pyarrow aborts the process if the metadata of such a column chunk is accessed."""
    data = encode_parquet({"image": [IMAGE], "file_name": ["1.jpg"]}, store_schema=False)
    optional, required = b"\x25\x02\x18\x05image", b"\x25\x00\x18\x05image"
    assert optional in data
    write(tmp_path, {"a.parquet": data.replace(optional, required)})
    assert contents(tmp_path / "a.parquet") == [None]


def test_footer_whose_schema_is_a_list_of_strings_is_an_error(tmp_path):
    footer = b"\x29\x18\x01a\0"
    write(tmp_path, {"a.parquet": b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1"})
    with pytest.raises(CurateError, match="schema element is not a struct"):
        list_source(tmp_path / "a.parquet")


def test_deeply_nested_parquet_schema_is_refused(tmp_path):
    column = pa.array([1])
    for _ in range(110):
        column = pa.StructArray.from_arrays([column], ["a"])
    with pytest.raises(CurateError, match="nested over the limit of 100 levels"):
        list_source(hostile.write_parquet(tmp_path, {"image": [IMAGE], "a": column}))
