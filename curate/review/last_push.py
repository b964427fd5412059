"""The table as the last push left it, so that the next need not ask the database about every row."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curate.cache import write_cached


@dataclass(frozen=True)
class LastPush:
    """A file, since a notebook and its App's server are two processes that both push."""

    path: Path

    def write(self, table: pa.Table, notes: dict[str, Any]) -> None:
        table = table.replace_schema_metadata({"notes": json.dumps(notes)})
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as stream:
            stream.write_table(table)
        write_cached(self.path, memoryview(sink.getvalue()))

    def discard(self) -> None:
        """For when the documents may differ from it. The next push compares them all."""
        self.path.unlink(missing_ok=True)

    def notes(self) -> dict[str, Any]:
        with suppress(FileNotFoundError), pa.OSFile(str(self.path)) as file:
            return dict(json.loads(pa.ipc.open_stream(file).schema.metadata[b"notes"]))
        return {}

    def take_changes(self, table: pa.Table, notes: dict[str, Any]) -> NDArray[np.bool_] | None:
        """Which rows a push must look at, or None for all. It is discarded until that push is done."""
        same_media = "media" in notes and self.notes().get("media") == notes["media"]
        changed = self._changed(table) if same_media else None
        self.discard()
        return changed

    def _changed(self, table: pa.Table) -> NDArray[np.bool_] | None:
        """Which rows differ. None if the rows or the columns are not the same ones."""
        with pa.OSFile(str(self.path)) as file:
            before = pa.ipc.open_stream(file).read_all()
        if not before.schema.equals(table.schema) or not before["id"].equals(table["id"]):
            return None
        changed = np.zeros(len(table), bool)
        for old, new in zip(before.columns, table.columns, strict=True):
            if not old.equals(new):
                same = pc.coalesce(pc.equal(old, new), pc.and_(old.is_null(), new.is_null()))
                changed |= ~same.to_numpy()
        return changed
