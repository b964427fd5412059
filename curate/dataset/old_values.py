"""Telling an edit in a table of ours from a value that was true when the table was written."""

from dataclasses import replace

import pandas as pd

from curate.domain import roster
from curate.domain import schema as s
from curate.domain.ancestry import Ancestry
from curate.domain.edits import Editor
from curate.domain.enums import Action, Status
from curate.domain.labels import AGE_GROUPS
from curate.domain.ledger import Ledger
from curate.domain.resolve import resolve
from curate.domain.tables import among, column, follow, mapped
from curate.errors import CurateError, option

STAMP = f"sheet_{s.WRITTEN_AT}"


def _log_at(ledger: Ledger, stamps: pd.Series) -> pd.DataFrame | None:
    """The decisions that a table's writer had, if it says."""
    log, stamps = ledger.decisions, stamps.dropna().unique()
    if len(stamps) != 1:
        return None
    if stamps[0] == "start":
        return log[:0]
    if len(own := log.loc[(log["step_id"] == stamps[0]) & log["pull_id"].isna(), "step"]):
        return log[log["step"] <= own.max()]
    if not ledger.ancestry.eq(stamps[0]).any(axis=None):
        raise CurateError(
            "This table was written after a step that this copy of the dataset lacks, so edits cannot be "
            f"told from old values. Pull that copy first, or add {option('all_cells', True)}."
        )
    ancestry = Ancestry(ledger)
    seen = [step for step in log["step_id"].unique() if ancestry.had_seen(stamps[0], step)]
    return log[log["step_id"].isin([*seen, stamps[0]])]


class OldValues:
    """A table that says when it was written is compared with the dataset as it was then. In any
    other, every value that a cell has ever had may be old."""

    def __init__(self, editor: Editor, sheet: pd.DataFrame) -> None:
        self.log, self.merges = editor.ledger.decisions, editor.ledger.merges
        then = _log_at(editor.ledger, column(sheet, STAMP))
        self.is_dated, then = then is not None, self.log[:0] if then is None else then
        is_current = len(then) == len(self.log)
        self.samples = (
            editor.samples if is_current else resolve(replace(editor.ledger, decisions=then))[0]
        )

    def blanked(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of our list of people, with only the cells that were edited."""
        kept = self.samples[self.samples["status"] == Status.KEPT]
        before = {
            name: mapped(rows["sheet_subject_id"], roster.agreed(kept, name))
            for name in rows.columns.intersection(kept.columns)
        }
        return rows.assign(
            **{name: rows[name].mask(rows[name] == old) for name, old in before.items()}
        )

    def among(
        self, rows: pd.DataFrame, keys: pd.Series, field: str, values: pd.Series
    ) -> pd.Series:
        """Whether each of the `values` that the table has for these samples is old. `keys` are the
        ids of the table's rows: of samples, or of people."""
        if keys.name == "id":
            before = column(self.samples, field).set_axis(self.samples["id"])
        else:
            before = roster.agreed(self.samples[self.samples["status"] == Status.KEPT], field)
            before.index = follow(before.index.to_series(), self.merges)
        is_old = values == mapped(keys, before)
        if self.is_dated:
            return is_old
        if field == "age_group":  # It follows the age, and no decision names it.
            is_old |= values.isin(list(AGE_GROUPS)) & rows["age"].notna()
        renames = (self.log["action"] == Action.MERGE) & (field == "subject")
        log = self.log[
            ((self.log["action"] == Action.SET) & (self.log["field"] == field)) | renames
        ]
        said = log["sample_id"].fillna(follow(log["subject_id"], self.merges)) + log["new"]
        filed = follow(mapped(rows["id"], self.samples.set_index("id")["subject_id"]), self.merges)
        for key in (rows["id"], rows["subject_id"], filed):
            is_old |= among(key + values, said)
        return is_old
