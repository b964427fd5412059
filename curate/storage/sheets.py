"""Our copies of users' sheets. They stand in for a file that has gone, and remember whom each row
was about."""

from pathlib import Path

import pandas as pd

from curate.domain import formulas, tables
from curate.domain import schema as s
from curate.domain.state import State
from curate.storage import codec
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests

Sheets = dict[str, pd.DataFrame]  # By the sheet's id.


def read(manifests: Manifests, state: State) -> Sheets:
    ids = [sheet.id for source in state.sources.values() for sheet in source.sheets]
    found = {sheet: manifests.optional(f"facts/sheets/{sheet}") for sheet in ids}
    return {sheet: tables.to_frame(table) for sheet, table in found.items() if table is not None}


def replaced_by(manifests: Manifests, sheets: Sheets) -> Changes:
    """The changes that leave these copies and no others."""
    return {
        **dict.fromkeys(map(manifests.name_of, manifests.root.glob("facts/sheets/*"))),
        **{
            f"facts/sheets/{sheet}.parquet": codec.encode_frame(rows, s.SHEET)
            for sheet, rows in sheets.items()
        },
    }


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """For a spreadsheet to open, with no cell that it would run as a formula."""
    guarded = {name: formulas.guarded(table[name]) for name in table.select_dtypes("str")}
    table.assign(**guarded).to_csv(path, index=False, encoding="utf-8-sig")
