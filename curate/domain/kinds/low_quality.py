"""A face that is tiny, blurred, badly exposed, cut off or turned far away."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import Outcome
from curate.domain.kinds.kind import Causes, Consequence, Doubt, Kind, Situation
from curate.domain.row import Row
from curate.domain.tables import among


class LowQuality(Kind):
    name, title = "low_quality", "Low quality"
    on_sheet, why_dropped = True, "low quality"

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        wanted = now.samples.index[now.samples["_kept_by_hand"]]
        return now.is_kept(findings["sample_id"]) & ~among(findings["sample_id"], wanted)

    def cause(self, findings: pd.DataFrame, causes: Causes) -> pd.Series:
        return causes.doubted_face(findings["sample_id"])

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        return self.drop(editor.rows(finding["sample_id"]), editor)

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("drops it.")

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        # Hard photos of the right person belong in a test set, unless somebody says otherwise.
        return [Doubt(finding["sample_id"], "Low quality", (Outcome.STAY, Outcome.DROP))]
