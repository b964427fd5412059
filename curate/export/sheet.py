"""The images by subject, and a CSV file for each side."""

from collections.abc import Iterable

import pyarrow as pa

from curate.domain.schema import WRITTEN_AT
from curate.domain.tables import to_frame
from curate.export.items import Item
from curate.export.target import Format, Target
from curate.storage.sheets import write_csv


def write(target: Target, items: Iterable[Item]) -> pa.Table:
    index = target.by_subject(items)
    for side, rows in to_frame(index).groupby("split"):
        write_csv(rows.assign(**{WRITTEN_AT: target.written_at}), target.folder / f"{side}.csv")
    return index


FORMAT = Format(write)
