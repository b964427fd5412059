"""Reading a Parquet file from an untrusted source in bounded memory.

Dictionary, run-length and delta encodings expand without limit, so each column's decoded size is
established before the column is read.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curate.errors import CurateError
from curate.sources.label_values import is_consent_key
from curate.sources.limits import MAX_IN_MEMORY_BYTES, ExpansionBudget
from curate.sources.parquet_layout import iterate_pages, read_chunks

_BATCH_BYTES = 32_000_000  # Decoded at once while a column is measured.
_MAX_UNMEASURED_BYTES = 100_000  # An upper bound below this is charged in place of the exact size.
_VALUE_BYTES = 8
_NESTED_VALUE_BYTES = 64  # These become Python objects, all of one row at once.
_FOOTER_STRUCT_BYTES = 1000  # Approximate memory of one footer entry in pyarrow.
_RECORDS_PER_BATCH = 256


@contextmanager
def convert_errors() -> Iterator[None]:
    """Raise `OSError` for any of the exceptions that a damaged file causes in pyarrow."""
    try:
        yield
    except (OSError, CurateError):
        raise
    except (pa.ArrowException, LookupError, ValueError, TypeError, OverflowError) as error:
        raise OSError(f"the Parquet file is damaged ({error})") from error


def is_binary_type(data_type: pa.DataType) -> bool:
    """Return whether a column of `data_type` can hold encoded images."""
    if pa.types.is_struct(data_type):
        return bool(data_type.get_field_index("bytes") >= 0)
    return bool(pa.types.is_binary(data_type) or pa.types.is_large_binary(data_type))


def is_label_field(field: pa.Field) -> bool:
    """Return whether `field` is a scalar other than bytes, or may hold consent."""
    if is_consent_key(f"{field.name} {field.type}") or pa.types.is_map(field.type):
        return True
    return not field.type.num_fields and not is_binary_type(field.type)


def _sum_dictionary_bytes(array: pa.Array) -> int:
    """Return the size that the dictionary-encoded leaves of `array` have once they are decoded."""
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_sum_dictionary_bytes, array.flatten()))
    return _sum_dictionary_bytes(array.values) if array.type.num_fields else 0


class BoundedReader:
    """The Parquet file `source`, whose decoded bytes are charged to `budget`.

    Its methods raise `OSError` on damage, and `CurateError` if `budget` is exceeded.
    """

    def __init__(self, source: pa.NativeFile, budget: ExpansionBudget) -> None:
        self._source, self.budget = source, budget
        with convert_errors():
            self._chunks = read_chunks(source, budget.max_bytes // _FOOTER_STRUCT_BYTES)
            self._file = pq.ParquetFile(source)
            self.schema: pa.Schema = self._file.schema_arrow
            groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
            self.row_counts: list[int] = [max(0, group.num_rows) for group in groups]

    def _measure_column(self, group: int, leaf_index: int) -> Iterator[int]:
        """Yield byte counts that sum to the decoded size of a column chunk.

        The consumer must stop at its limit: each step allocates what the previous counts allow.
        """
        leaf = self._file.schema.column(leaf_index)
        is_repeated = leaf.max_repetition_level > 0
        value_bytes = max(leaf.length or 0, _NESTED_VALUE_BYTES if is_repeated else _VALUE_BYTES)
        page_bytes = value_count = max_cell_bytes = 0
        is_delta_encoded = False
        for page in iterate_pages(self._source, self._chunks[group][leaf_index]):
            yield page.uncompressed_bytes + page.value_count * value_bytes
            page_bytes += page.uncompressed_bytes
            value_count += page.value_count
            is_delta_encoded |= page.is_delta_encoded
            if page.is_dictionary or page.is_delta_encoded:
                max_cell_bytes += page.uncompressed_bytes
        if leaf.physical_type != "BYTE_ARRAY":
            return
        upper_bound = value_count * max_cell_bytes
        if upper_bound <= _MAX_UNMEASURED_BYTES or (is_repeated and is_delta_encoded):
            yield upper_bound
            return
        # One row of a list has any number of cells, so a list is measured without being decoded.
        dictionary_columns = [leaf_index] if is_repeated else None
        file = pq.ParquetFile(
            self._source, metadata=self._file.metadata, read_dictionary=dictionary_columns
        )
        batch_size = 1024 if is_repeated else max(1, _BATCH_BYTES // max_cell_bytes)
        for batch in file.reader.iter_batches(batch_size, [group], [leaf_index], use_threads=False):
            size = _sum_dictionary_bytes(batch[0]) or batch.nbytes
            yield max(0, size - page_bytes)  # The pages were counted above.
            page_bytes = max(0, page_bytes - size)

    def read_row_group(self, group: int, columns: Sequence[str]) -> pa.Table:
        """Return `columns` of the row group with index `group`, of at most `MAX_IN_MEMORY_BYTES`."""
        with convert_errors():
            reader, row_count = self._file.reader, self.row_counts[group]
            names, total_bytes = set(columns), 0
            leaves = [index for index, path in enumerate(reader.column_paths) if path[0] in names]
            self.budget.charge_bytes(row_count * _VALUE_BYTES)
            for leaf_index in leaves:
                for byte_count in self._measure_column(group, leaf_index):
                    self.budget.charge_bytes(byte_count)
                    if (total_bytes := total_bytes + byte_count) > MAX_IN_MEMORY_BYTES:
                        raise OSError(
                            f"its row group is over the limit of {MAX_IN_MEMORY_BYTES:,} bytes"
                        )
            table = reader.read_row_group(group, leaves, use_threads=False)
            table.validate(full=True)
            if leaves and table.num_rows != row_count:
                raise ValueError(f"a row group has {table.num_rows:,} of {row_count:,} rows")
            return table

    def read_all(self) -> pa.Table:
        groups = range(len(self.row_counts))
        tables = [self.read_row_group(group, self.schema.names) for group in groups]
        return pa.concat_tables(tables) if tables else self.schema.empty_table()


@contextmanager
def open_reader(path: Path) -> Iterator[BoundedReader]:
    """Yield a reader whose budget is that of the file at `path`, inside `convert_errors`."""
    with convert_errors(), pa.OSFile(str(path)) as source:
        yield BoundedReader(source, ExpansionBudget(path, source.size()))


def read_table(path: Path) -> pa.Table:
    """Return the whole table at `path`. Raises as `BoundedReader` does."""
    with open_reader(path) as reader:
        return reader.read_all()


def _read_class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            name: dict(enumerate(feature["names"]))
            for name, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def iterate_records(table: pa.Table, schema: pa.Schema) -> Iterator[dict[str, Any]]:
    """Yield the rows of `table`, with the class names that Hugging Face stores in `schema`."""
    class_names = _read_class_names(schema)
    for batch in table.to_batches(_RECORDS_PER_BATCH):
        for record in batch.to_pylist():
            for column in class_names.keys() & record.keys():
                if isinstance(record[column], int):
                    record[column] = class_names[column].get(record[column])
            yield record
