"""The pictures on the tiles. They are sent inline, so no crop of a face is left on disk."""

import base64
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError
from curate.screens.catalogue import Catalogue
from curate.sources.samples import Sources
from curate.vision.pictures import cropped, encode

# Each name's crop, and its pixels on the longer side.
_CROPS = {
    "face": ("face", 160),
    "portrait": ("face", 400),
    "whole": ("none", 240),
    "frame": ("none", 560),
    "large": ("none", 1600),
}


def _picture(sources: Sources, row: Row | None, name: str) -> str | None:
    if row is None or row["status"] in ("unreadable", "missing"):
        return None
    try:
        pixels = cropped(sources.picture(row), row, *_CROPS[name])[0]
    except (CurateError, OSError):  # The file has changed or gone since the ingest.
        return None
    return "data:image/jpeg;base64," + base64.b64encode(encode(pixels, quality=88)).decode()


def pictures(catalogue: Catalogue, sources: Sources, keys: Sequence[str]) -> dict[str, str | None]:
    """By the keys that the tiles have."""
    wanted = [key.split("/")[:2] for key in keys]
    rows = records(catalogue.editor.existing(sample for sample, _ in wanted))
    by_id = {row["id"]: row for row in rows}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        made = pool.map(lambda own: _picture(sources, by_id.get(own[0]), own[1]), wanted)
        return dict(zip(keys, made, strict=True))
