"""Hugging Face's `metadata.csv`, `metadata.jsonl` and `metadata.parquet`, as rows of labels."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from curate.sources import parquet_reading
from curate.sources.label_values import (
    MAX_NESTING_DEPTH,
    LabelError,
    LabelValues,
    flatten_labels,
    is_consent_key,
    merge_labels,
)
from curate.sources.limits import ROW_COST_BYTES, ExpansionBudget
from curate.sources.sidecars import parse_json

TABLE_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
MAX_TABLE_BYTES = 500_000_000
MAX_CSV_COLUMNS = 10_000
_FILE_COLUMN = re.compile(r"(?:^|_)file_names?\Z")
_Records = Iterator[tuple[int, Any]]


class MetadataRow(NamedTuple):
    number: int  # From 1. A CSV header counts as a row.
    files: list[tuple[str, str]]  # Each column name and path, relative to the table.
    labels: LabelValues


def _is_relevant_column(name: str) -> bool:
    return bool(_FILE_COLUMN.search(name)) or is_consent_key(name)


def _read_csv(data: bytes) -> _Records:
    # Another tool's table of this name may have any encoding, so the header is checked first.
    first_line = re.split(rb"[\r\n]", data[:1_000_000].lstrip(), maxsplit=1)[0]
    if not first_line or b"\0" in first_line:
        raise LabelError("it does not start with a header in UTF-8")
    names = next(csv.reader([first_line.decode("utf-8-sig", "replace")]))
    if not any(_is_relevant_column(name.strip()) for name in names):
        return
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")
    header: list[str] = []
    for number, cells in enumerate(csv.reader(_limit_columns(lines), strict=True), 1):
        if not header:
            header = [cell.strip() for cell in cells]
        elif any(cells[len(header) :]):
            raise LabelError(f"row {number} has {len(cells)} cells under a header of {len(header)}")
        elif cells:
            yield number, merge_labels(item for item in zip(header, cells, strict=False) if item[1])


def _limit_columns(lines: io.TextIOWrapper) -> Iterator[str]:
    for line in lines:
        if line.count(",") > MAX_CSV_COLUMNS:
            raise LabelError(f"a line is over the limit of {MAX_CSV_COLUMNS:,} commas")
        yield line


def _read_jsonl(data: bytes) -> _Records:
    if not data.strip():
        raise LabelError("it is empty")
    for number, line in enumerate(io.BytesIO(data), 1):
        if line.strip():
            try:
                yield number, parse_json(line)
            except LabelError as error:
                raise LabelError(f"row {number}: {error}") from error


def _read_parquet(data: bytes, source_budget: ExpansionBudget) -> _Records:
    # The size of the images beside the table must not raise its limit.
    size = min(len(data), source_budget.stored_bytes)
    budget = ExpansionBudget(f"metadata.parquet in {source_budget.path}", size)
    with parquet_reading.convert_errors():
        reader = parquet_reading.BoundedReader(pa.BufferReader(data), budget)
        fields, number = reader.schema, 0
        if any(map(parquet_reading.is_binary_type, fields.types)) and not any(
            map(_FILE_COLUMN.search, fields.names)
        ):
            return  # It stores the images themselves, and is read as a shard.
        columns = [
            field.name
            for field in fields
            if parquet_reading.is_label_field(field) or "file_name" in f"{field.name} {field.type}"
        ]
        for group in range(len(reader.row_counts)):
            table = reader.read_row_group(group, columns)
            for record in parquet_reading.iterate_records(table, fields):
                yield (number := number + 1), record


def _pop_files(value: object, parent: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Remove the file name columns from `value`, at any depth, and yield their paths."""
    if depth > MAX_NESTING_DEPTH:
        return  # `flatten_labels` rejects the row.
    if isinstance(value, list):
        for child in value:
            yield from _pop_files(child, parent, depth + 1)
    elif isinstance(value, dict):
        for key in list(value):
            if _FILE_COLUMN.search(key):
                paths = cell if isinstance(cell := value.pop(key), list) else [cell]
                column = f"{parent[:100]} {key[:100]}".strip()
                yield from ((column, path) for path in paths if isinstance(path, str))
            else:
                yield from _pop_files(value[key], key, depth + 1)


def read_metadata_rows(name: str, data: bytes, budget: ExpansionBudget) -> Iterator[MetadataRow]:
    """Yield the rows of the table `name`, whose content is `data`, and charge them to `budget`.

    Raises:
        LabelError: If the table is damaged, or a row exceeds a limit.
    """
    if name.lower().endswith(".parquet"):
        records = _read_parquet(data, budget)
    else:
        records = _read_csv(data) if name.lower().endswith(".csv") else _read_jsonl(data)
    try:
        for number, record in records:
            files = list(_pop_files(record))
            budget.charge_bytes(ROW_COST_BYTES * max(1, len(files)))
            yield MetadataRow(number, files, flatten_labels(record))
    except (OSError, csv.Error, UnicodeDecodeError) as error:
        raise LabelError(str(error)) from error
