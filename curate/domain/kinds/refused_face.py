"""A face, other than the subject's, that matches somebody who refused consent."""

import pandas as pd

from curate.domain.consent_policy import REFUSED_FACE
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.kinds.kind import Consequence, Evidence, Kind, Situation, Typical
from curate.domain.kinds.shared_person import SURE
from curate.domain.row import Row


class RefusedFace(Kind):
    """`other_subject_id` is the refusing subject, or null if the faces could not be compared."""

    name, title = REFUSED_FACE, "Photos that show somebody who refused"
    why_dropped = "it shows somebody who refused consent"
    evidence_crop = "frame"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [findings["sample_id"], findings["other_subject_id"]]

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        """A certain match needs no review, since the sample is withheld either way."""
        return findings["id"].where(findings["score"] < SURE)

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        return self.drop(editor.rows(finding["sample_id"]), editor)

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("drops the photo.", rejection="Nobody in it has refused")

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        refusing_subject_id = finding["other_subject_id"]
        their_sample_ids = typical.get(refusing_subject_id, []) if refusing_subject_id else []
        return [("in question", [finding["sample_id"]]), ("who refused", their_sample_ids)]
