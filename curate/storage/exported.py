"""Where copies of samples were written, so that `forget` can say what to delete."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from curate.domain import schema as s
from curate.domain import tables
from curate.storage import codec
from curate.storage.manifests import Manifests


def _name(target: Path) -> str:
    return f"facts/exports/{s.opaque_id('e', target)}"


def record(manifests: Manifests, target: Path, ids: pd.Series, partial: bool = False) -> None:
    """Adds to what was written there before: the user may have copied that elsewhere."""
    if not manifests.is_writable():
        return
    with manifests.writing():
        if (before := manifests.optional(_name(target))) is not None:
            ids = pd.concat([ids, tables.to_frame(before)["id"]]).drop_duplicates()
        meta = {"place": str(target), "partial": partial}
        data = codec.encode_frame(ids.to_frame("id"), s.EXPORTED, meta)
        manifests.commit({f"{_name(target)}.parquet": data})


@contextmanager
def staging(manifests: Manifests, folder: Path, ids: pd.Series) -> Iterator[None]:
    """Records a folder that is there only while an export runs, unless that is killed."""
    record(manifests, folder, ids, partial=True)
    try:
        yield
    finally:
        if manifests.is_writable() and not folder.exists():
            manifests.commit({f"{_name(folder)}.parquet": None})


def holding(manifests: Manifests, ids: Collection[str]) -> list[str]:
    found = [codec.load(path) for path in manifests.root.glob("facts/exports/*.parquet")]
    return sorted(
        meta["place"]
        for table, meta in found
        if tables.to_frame(table)["id"].isin(ids).any()
        and (not meta.get("partial") or Path(meta["place"]).exists())
    )
