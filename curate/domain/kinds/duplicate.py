"""A lesser copy of a photograph."""

import pandas as pd

from curate.domain import photographs
from curate.domain import schema as s
from curate.domain.decisions import Decision
from curate.domain.edits import Editor, verdict
from curate.domain.enums import Outcome, Status
from curate.domain.kinds.kind import (
    Consequence,
    Doubt,
    Evidence,
    Kind,
    Situation,
    Typical,
    either_way,
)
from curate.domain.row import Row
from curate.domain.tables import among

SURE = 0.9  # From this score, a copy waits for nobody.


class Duplicate(Kind):
    name, title = "duplicate", "Duplicates"
    on_sheet = True

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return either_way(findings["sample_id"], findings["other_sample_id"])

    def derive(self, now: Situation) -> pd.DataFrame:
        copies = now.samples[now.samples["status"] == Status.DUPLICATE]
        copies = copies[~among(copies.index, photographs.ruled_copies(now.ledger)["sample_id"])]
        kept, match = copies["duplicate_of"], copies["copy_match"].fillna(1)
        path, exact = now.of(kept, "path"), copies["sha256"] == now.of(kept, "sha256")
        reason = "The same photograph as " + path + ", which is the better copy."
        reason = reason.mask(copies["format"] == s.MESH, "The same surface as " + path + ".")
        return pd.DataFrame(
            {
                "sample_id": copies.index,
                "other_sample_id": kept,
                "subject_id": copies["subject_id"],
                "other_subject_id": now.of(kept, "subject_id"),
                "score": match.clip(upper=0.999).mask(exact, 1),
                "reason": reason.mask(exact, "The same bytes as " + path + "."),
            }
        )

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return super().question(findings, now).where(findings["score"] < SURE)

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        return editor.leave_out_as_copy(finding["sample_id"], finding["other_sample_id"])

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("leaves the copy out. Reject keeps both.")

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [("copy", [finding["sample_id"]]), ("kept copy", [finding["other_sample_id"]])]

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        outcomes, kept = (Outcome.COPY, Outcome.SEPARATE, Outcome.SWAP), finding["other_sample_id"]
        return [Doubt(finding["sample_id"], "Probably copies", outcomes, beside=kept)]

    def answered(self, finding: Row, outcomes: set[Outcome], editor: Editor) -> list[Decision]:
        return [verdict(finding, Outcome.SEPARATE not in outcomes)]
