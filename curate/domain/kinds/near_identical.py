"""Separate shots that barely differ."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.kinds.kind import Consequence, Evidence, Kind, Situation, Typical, either_way
from curate.domain.row import Row
from curate.domain.tables import blank


class NearIdentical(Kind):
    name, title = "near_identical", "Near-identical shots"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return either_way(findings["sample_id"], findings["other_sample_id"])

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return now.is_kept(findings["sample_id"]) & now.is_kept(findings["other_sample_id"])

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return blank(findings.index)  # Both shots stay on one side, so they can do no harm.

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        return editor.leave_out_as_copy(finding["sample_id"], finding["other_sample_id"])

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("leaves the lesser shot out. Reject keeps both.")

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [
            ("lesser shot", [finding["sample_id"]]),
            ("better shot", [finding["other_sample_id"]]),
        ]
