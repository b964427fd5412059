"""A file name that does not fit the scheme."""

import pandas as pd

from curate.domain.edits import Editor
from curate.domain.enums import Outcome, Status
from curate.domain.kinds.kind import (
    Doubt,
    Situation,
)
from curate.domain.kinds.sets_a_value import SetsAValue
from curate.domain.row import Row


class BadName(SetsAValue):
    name, title = "bad_name", "Names that do not fit"
    on_sheet = True

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        in_play = now.of(findings["sample_id"], "status").isin([Status.KEPT, Status.NO_FACE])
        return in_play & ~now.is_decided(findings)

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        is_kept = (editor.rows(finding["sample_id"])["status"] == Status.KEPT).all()
        outcomes = (Outcome.STAY if is_kept else Outcome.OUT, Outcome.DROP)
        return [
            Doubt(finding["sample_id"], f"The file's name gave no {finding['field']}", outcomes)
        ]
