"""A Parquet file with images in it, as Hugging Face stores datasets."""

import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cachetools
import pyarrow as pa
import pyarrow.compute as pc

from curate.sources.archive import Archive, Member, is_image
from curate.sources.container import split_path
from curate.sources.label_values import (
    LabelError,
    distribute_labels,
    flatten_labels,
    is_consent_key,
)
from curate.sources.limits import ROW_COST_BYTES
from curate.sources.parquet_reading import (
    convert_errors,
    is_binary_type,
    is_label_field,
    iterate_records,
    open_reader,
)

_KEPT_BYTES = 256_000_000  # Of row groups, in each process.


def _files(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.struct_field(column, "bytes") if pa.types.is_struct(column.type) else column


@cachetools.cached(
    # One that is larger than all the room takes it all.
    cachetools.LRUCache(_KEPT_BYTES, lambda files: min(files.nbytes, _KEPT_BYTES)),
    lock=threading.Lock(),
)
def _images(version: tuple[Path, int, int], group: int, column: int) -> pa.ChunkedArray:
    with open_reader(version[0]) as reader:
        return _files(reader.read_row_group(group, [reader.schema.names[column]])[0])


def _shows_images(column: pa.ChunkedArray) -> bool:
    """And not sound or embeddings."""
    files = _files(column)
    indices = pc.indices_nonzero(files.is_valid())[:20].to_pylist()
    return any(is_image("", files[index].as_py) for index in indices)


def _list_paths(column: pa.ChunkedArray) -> list[object]:
    if pa.types.is_struct(column.type) and column.type.get_field_index("path") >= 0:
        return list(pc.struct_field(column, "path").to_pylist())
    return [None] * len(column)


def _rows(table: pa.Table, group: int, first: int, schema: pa.Schema) -> Iterator[Member]:
    binary = [name for name in table.column_names if is_binary_type(table[name].type)]
    image_columns = [name for name in binary if _shows_images(table[name])]
    if not image_columns and any(is_consent_key(f"{f.name} {f.type}") for f in schema):
        # Rows whose images are all null may still refuse consent for their subjects.
        image_columns = [n for n in binary if _files(table[n]).null_count == table.num_rows][:1]
    if not image_columns:
        return
    sizes = {name: pc.binary_length(_files(table[name])).to_pylist() for name in image_columns}
    paths = {name: _list_paths(table[name]) for name in image_columns}
    column_indices = {name: schema.names.index(name) for name in image_columns}
    label_columns = [
        field.name for field in table.schema if is_label_field(field) and field.name not in sizes
    ]
    records = iterate_records(table.select(label_columns), schema) if label_columns else ()
    for row, record in itertools.zip_longest(range(table.num_rows), records):
        try:
            labels, damage = flatten_labels(record), None
        except LabelError as error:
            labels, damage = {}, f"its labels are damaged: {error}"
        distributed = distribute_labels(labels, image_columns)
        for column, image_labels in zip(image_columns, distributed, strict=True):
            size = sizes[column][row] or 0
            name = "/".join(split_path(str(paths[column][row] or ""))) or f"{first + row}.jpg"
            yield Member(
                name if len(image_columns) == 1 else f"{column}-{name}",
                size,
                f"{group}.{column_indices[column]}.{row}",
                image_labels,
                damage if size else "its row holds no image",
            )


class ParquetFile(Archive):
    endings = (".parquet",)

    def members(self, passed_over: Counter[str]) -> Iterator[Member]:
        with open_reader(self.path) as reader:
            schema, first = reader.schema, 0
            if not any(map(is_binary_type, schema.types)):
                passed_over["tables with no images in them"] += 1
                return
            columns = [f.name for f in schema if is_binary_type(f.type) or is_label_field(f)]
            for group, count in enumerate(reader.row_counts):
                reader.budget.charge_bytes(count * ROW_COST_BYTES)
                try:
                    with convert_errors():
                        table = reader.read_row_group(group, columns)
                        yield from _rows(table, group, first, schema)
                except OSError as error:
                    yield Member(f"rows {first} to {first + count - 1}", 0, damage=str(error))
                first += count

    def read(self, position: str, size: int) -> bytes:
        group, column, row = map(int, position.split("."))
        with convert_errors():
            return bytes(_images(self.version, group, column)[row].as_py() or b"")
