"""Tables and documents as stored bytes, stamped with the format."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from curate.domain import schema as s
from curate.domain.tables import to_arrow, to_frame
from curate.errors import CurateError

_decoded: dict[str, tuple[bytes, pd.DataFrame]] = {}


def encode(table: pa.Table, meta: Mapping[str, Any] | None = None) -> pa.Buffer:
    stamp = json.dumps({**(meta or {}), "format": s.FORMAT}, sort_keys=True)
    sink = pa.BufferOutputStream()
    words = [field.name for field in table.schema if field.type == pa.string()]
    # Vectors and pictures do not compress, and nobody filters by them.
    dense = {f.name for f in table.schema if pa.types.is_list(f.type) or f.type == pa.binary()}
    plain = [name for name in table.column_names if name not in dense]
    pq.write_table(
        table.replace_schema_metadata({"curate": stamp}),
        sink,
        use_dictionary=words,
        compression=dict.fromkeys(plain, "snappy"),
        write_statistics=plain,
        write_page_checksum=True,
    )
    return sink.getvalue()


def encode_frame(
    frame: pd.DataFrame, schema: pa.Schema, meta: Mapping[str, Any] | None = None
) -> pa.Buffer:
    return encode(to_arrow(frame, schema), meta)


def load_json(path: Path) -> dict[str, Any]:
    """A stored document, without its format."""
    try:
        stored = json.loads(path.read_bytes())
        require_format(stored, path)
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise damaged(path, error) from error
    return {key: value for key, value in stored.items() if key != "format"}


def format_of(path: Path) -> int:
    """The format in which a table or a document was written."""
    with _reading(path):
        stamp = (
            path.read_bytes()
            if path.suffix == ".json"
            else (pq.read_schema(path).metadata or {})[b"curate"]
        )
        return int(json.loads(stamp)["format"])


def encode_json(document: Mapping[str, Any]) -> bytes:
    return json.dumps({"format": s.FORMAT, **document}, indent=1, sort_keys=True).encode()


def require_format(meta: Mapping[str, Any], path: Path) -> None:
    if meta["format"] > s.FORMAT:
        raise CurateError(
            f"{path} has format {meta['format']}, and this curate reads up to {s.FORMAT}. "
            "Upgrade curate. The file was left as it is."
        )


def damaged(path: Path, cause: Exception) -> CurateError:
    return CurateError(
        f"{path} is damaged or was not written by curate ({cause}). "
        "Restore it from a backup. The file was left as it is."
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise damaged(path, error) from error


def _decode(
    source: Path | pa.NativeFile, path: Path, columns: list[str] | None = None
) -> tuple[pa.Table, dict[str, Any]]:
    with pq.ParquetFile(source, page_checksum_verification=True) as file:
        meta = json.loads((file.schema_arrow.metadata or {})[b"curate"])
        require_format(meta, path)
        return file.read(columns), meta


def load(path: Path, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    """A stored table and its metadata."""
    with _reading(path):
        return _decode(path, path, columns)


def load_frame(path: Path) -> pd.DataFrame:
    """The last file of each name is decoded only once. Its bytes tell, since dates can be coarse."""
    with _reading(path):
        data, known = path.read_bytes(), _decoded.get(path.name)
        if known is None or known[0] != data:
            known = _decoded[path.name] = data, to_frame(_decode(pa.BufferReader(data), path)[0])
    return known[1].copy(deep=False)
