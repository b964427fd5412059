"""The column chunks and pages of a Parquet file.

pyarrow allocates what the page headers declare, whatever the footer says, and does not expose them.
Its accessor for column chunks aborts the process on some damaged footers. Field ids are those of
`parquet.thrift`. Damage raises `ValueError`, `LookupError` or `TypeError`.
"""

import functools
import io
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from curate.sources.thrift import I32, I64, LIST, STRUCT, Struct, ThriftReader

MAX_SCHEMA_DEPTH = 100
_DATA_PAGE, _DICTIONARY_PAGE, _DATA_PAGE_V2 = 0, 2, 3
# By page type: the id of the field with its header, and the id of the encoding in that header.
_HEADER_FIELDS = {_DATA_PAGE: (5, 2), _DICTIONARY_PAGE: (7, 2), _DATA_PAGE_V2: (8, 4)}
_DELTA_BYTE_ARRAY = 7
_MAX_PAGE_STRUCTS = 16
_TRAILER_BYTES = 8  # The length of the footer, and the magic.


class Chunk(NamedTuple):
    offset: int
    value_count: int


class Page(NamedTuple):
    uncompressed_bytes: int
    value_count: int
    is_dictionary: bool
    is_delta_encoded: bool  # Each value may repeat a prefix of the previous one.


def _require_shallow_schema(elements: list[object]) -> None:
    """pyarrow recurses once for each level, without a limit."""
    remaining_children: list[int] = []
    for element in elements:
        if not isinstance(element, dict):
            raise TypeError("a schema element is not a struct")
        while remaining_children and remaining_children[-1] <= 0:
            remaining_children.pop()
        if remaining_children:
            remaining_children[-1] -= 1
        remaining_children.append(element.get((5, I32), 0))
        if len(remaining_children) > MAX_SCHEMA_DEPTH:
            raise ValueError(f"the schema is nested over the limit of {MAX_SCHEMA_DEPTH} levels")


def _parse_chunk(metadata: Struct) -> Chunk:
    value_count, data_offset = metadata[5, I64], metadata[9, I64]
    dictionary_offset = metadata.get((11, I64), 0)
    return Chunk(
        dictionary_offset if 0 < dictionary_offset < data_offset else data_offset, value_count
    )


@functools.lru_cache(maxsize=4)  # A worker opens the file again for each row group.
def _parse_footer(footer: bytes, max_structs: int) -> list[list[Chunk]]:
    metadata = ThriftReader(io.BytesIO(footer), max_structs).read_struct()
    _require_shallow_schema(metadata[2, LIST])
    return [
        [_parse_chunk(column[3, STRUCT]) for column in group[1, LIST]]
        for group in metadata[4, LIST]
    ]


def read_chunks(source: pa.NativeFile, max_structs: int) -> list[list[Chunk]]:
    """Return the chunks by row group and leaf column, from a footer of at most `max_structs`."""
    end = source.size() - _TRAILER_BYTES
    trailer = source.read_at(_TRAILER_BYTES, max(0, end))
    length = int.from_bytes(trailer[:4], "little")
    if trailer[4:] != b"PAR1" or length > end:
        raise ValueError("it has no footer")
    return _parse_footer(source.read_at(length, end - length), max_structs)


def iterate_pages(source: pa.NativeFile, chunk: Chunk) -> Iterator[Page]:
    offset, remaining_values = chunk
    while remaining_values > 0:
        source.seek(offset)
        header = ThriftReader(source, _MAX_PAGE_STRUCTS).read_struct()
        page_type, uncompressed_bytes, stored_bytes = (header[field, I32] for field in (1, 2, 3))
        header_id, encoding_id = _HEADER_FIELDS[page_type]
        value_count, encoding = (
            header[header_id, STRUCT][field, I32] for field in (1, encoding_id)
        )
        if min(uncompressed_bytes, stored_bytes, value_count) < 0:
            raise ValueError("a page has a negative size")
        offset = source.tell() + stored_bytes
        is_dictionary = page_type == _DICTIONARY_PAGE
        remaining_values -= 0 if is_dictionary else value_count
        size = max(uncompressed_bytes, stored_bytes)
        yield Page(size, value_count, is_dictionary, encoding == _DELTA_BYTE_ARRAY)
