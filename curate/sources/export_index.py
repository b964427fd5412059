"""The labels in an export of ours, for when it is ingested again."""

from pathlib import Path
from typing import Any

from curate.errors import CurateError
from curate.sources.label_values import flatten_labels
from curate.sources.parquet_reading import convert_errors, read_table
from curate.storage.paths import EXPORT_INDEX, EXPORT_MARKER

Row = dict[str, Any]


def _rows(folder: Path) -> list[Row]:
    if not ((folder / EXPORT_MARKER).is_file() and (folder / EXPORT_INDEX).is_file()):
        return []
    try:
        table = read_table(folder / EXPORT_INDEX)
        with convert_errors():
            return [
                flatten_labels(row) for batch in table.to_batches(1024) for row in batch.to_pylist()
            ]
    except OSError as error:
        raise CurateError(
            f"Cannot read {folder / EXPORT_INDEX}, which has this export's labels ({error}). "
            "Restore it, or delete it to do without them."
        ) from error


def of_files(root: Path) -> dict[str, Row]:
    """By path under `root`, which is the export or one of its sides."""
    rows, above = _rows(root), ""
    if not rows:
        rows, above = _rows(root.parent), f"{root.name}/"
    return {
        row[column].removeprefix(above): row
        for row in rows
        for column in ("file_name", "mesh_path")
        if isinstance(row.get(column), str) and row[column].startswith(above)
    }


def of_records(file: Path) -> dict[str, Row]:
    """By the name that a record's key gives it."""
    rows = [row for row in _rows(file.parent) if row.get("file_name") == file.name]
    return {f"{key}.jpg": row for key, row in enumerate(rows, 1)}


def of_record(rows: dict[str, Row], file: Path, name: str, label: object) -> Row:
    if name not in rows or str(rows[name].get("label")) != label:
        raise CurateError(
            f"{file} is not the one that the {EXPORT_INDEX} beside it describes. Restore it, or "
            "delete that index to do without its labels."
        )
    return rows[name]
