"""A photo that is in a reference too, or shows somebody who is. Its `field` is `copy` or `face`."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.kinds.kind import Causes, Consequence, Evidence, Kind, Situation, Typical
from curate.domain.kinds.shared_person import SURE
from curate.domain.row import Row

COPY, FACE = "copy", "face"


class SharedPhoto(Kind):
    name, title = "shared_photo", "A photo that matches a reference"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [findings["sample_id"], findings["value"]]

    def cause(self, findings: pd.DataFrame, causes: Causes) -> pd.Series:
        return causes.shared_person(findings["subject_id"])

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return findings["id"].where(findings["score"] < SURE)

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        rows = editor.rows(finding["sample_id"])
        return editor.drop(rows, f"in the reference {finding['value']}")

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("drops the photo.", rejection="Somebody else")

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [
            ("ours", [finding["sample_id"]]),
            ("in the reference", [finding["other_sample_id"]]),
        ]
