"""A table that stands in for photos that may not be passed on: where each came from, and what it shows."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from curate.domain import schema as s
from curate.domain.tables import column, records
from curate.errors import CurateError, option
from curate.export.items import Options
from curate.export.target import Target
from curate.sources.samples import Sources
from curate.vision import likeness

NAME = "links"
URL = "source_url"
GEOMETRY = [*s.TURN, *s.BOX, *s.LANDMARKS]
_OTHER_HEADERS = ("url", "image_url", "img_url", "link")


def with_urls(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The rows with a `source_url`, if they and the options can make such a table."""
    if options.anonymise:
        raise CurateError(f"A link tells who is shown, so {option('anonymise')} cannot hide that.")
    if options.crop != "none" or options.size or options.augment:
        raise CurateError(
            f"Links hold no image to crop, resize or augment. Give {option('crop')} to `curate rebuild`."
        )
    if (rows["format"] == s.MESH).any():
        raise CurateError("Links are for photos, and this dataset has 3D scans.")
    urls = column(rows, URL)
    for header in _OTHER_HEADERS:
        urls = urls.fillna(column(rows, header))
    if urls.isna().all():
        raise CurateError(
            f"No sample has a {URL}. Ingest a sheet with the columns file and {URL}, with {option('labels')}."
        )
    return rows.assign(**{URL: urls})


def index(target: Target, rows: pd.DataFrame, sources: Sources) -> pa.Table:
    rows = rows.loc[target.table.index]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        hashes = pool.map(lambda row: likeness.hashes(sources.picture(row), row), records(rows))
        table = target.table.assign(
            **rows[GEOMETRY], **pd.DataFrame(hashes, rows.index, dtype="str")
        )
    return replace(target, table=table).index(records(table))
