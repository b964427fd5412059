"""A face that shows too little to be recognised, or is no face at all."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import Outcome
from curate.domain.kinds.kind import (
    Consequence,
    Doubt,
    Kind,
    Situation,
)
from curate.domain.row import Row


class UnusableFace(Kind):
    name, title = "unusable_face", "Faces that show too little"
    by_recogniser = True
    on_sheet, why_dropped = True, "the face is unusable"
    in_bulk = "by_kind"  # Dropping what a model finds hard flatters that model.

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return now.is_unconfirmed(findings["sample_id"])

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        return self.drop(editor.rows(finding["sample_id"]), editor)

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("drops it.")

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        return [Doubt(finding["sample_id"], "Unusable", (Outcome.DROP, Outcome.STAY))]
