"""What a format's writer is given, and the tools that writers share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from curate.domain.row import Row
from curate.export.items import Item


@dataclass(frozen=True)
class Target:
    folder: Path
    table: pd.DataFrame  # The records, before any variants.
    pairs: Callable[[], dict[str, pd.DataFrame]]  # By side, between manifest ids.
    size: int | None
    written_at: str = ""  # The last step of the log.

    def put(self, name: str, data: bytes) -> None:
        """Names are made of our own ids. No label is ever part of a path."""
        path = self.folder / name
        try:
            path.write_bytes(data)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def file(self, stem: str, item: Item) -> Row:
        """Write an item, and return its record with the names of its files."""
        names = {"file_name": f"{stem}.{item.extension}"}
        self.put(names["file_name"], item.data)
        if item.mesh:
            names["mesh_path"] = f"{stem}.glb"
            self.put(names["mesh_path"], item.mesh)
        return {**names, **item.record}

    def by_subject(self, items: Iterable[Item]) -> pa.Table:
        return self.index(
            self.file("{split}/{subject_id}/{id}".format(**item.record), item) for item in items
        )

    def index(self, rows: Iterable[Row]) -> pa.Table:
        """Records as one table, so that every side's has the same types."""
        frame = pd.DataFrame(list(rows), dtype=object)
        types = {name: self.table[name].dtype if name in self.table else "str" for name in frame}
        table = pa.Table.from_pandas(frame.astype(types), preserve_index=False)
        fields = [
            f.with_type(pa.string()) if pa.types.is_large_string(f.type) else f
            for f in table.schema
        ]
        return table.cast(pa.schema(fields))


@dataclass(frozen=True)
class Format:
    write: Callable[[Target, Iterable[Item]], pa.Table]  # Returns the index of what it wrote.
    crop: str = "none"
    only_jpeg: bool = False
    shuffled: bool = False  # For readers that stream, and so cannot shuffle much themselves.
