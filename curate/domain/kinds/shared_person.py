"""Somebody who is, or may be, in a reference too. The finding's `value` names that reference."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.kinds.kind import (
    TYPICAL,
    Consequence,
    Evidence,
    Kind,
    Situation,
    Typical,
    name_in,
)
from curate.domain.row import Row
from curate.domain.tables import among

MATCH = 0.5  # A lower score is a near miss.
SURE = 0.9  # From this score nobody need look, since they are left out either way.


class SharedPerson(Kind):
    name, title = "shared_person", "A person who is in a reference"
    comes_first = True

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        """In a reference with no names, all the faces that match somebody are one question."""
        return [findings["subject_id"], findings["other_subject_id"].fillna(findings["value"])]

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        kept = now.samples.loc[now.samples["status"] == "kept", "subject_id"]
        return pd.Series(among(findings["subject_id"], kept), findings.index)

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return findings["id"].where(findings["score"] < SURE)

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        return editor.drop_people([finding["subject_id"]], f"in the reference {finding['value']}")

    def consequence(self, finding: Row) -> Consequence:
        return Consequence(
            f"drops the subject {name_in(finding, 'subject')}.",
            rejection="Two people",
        )

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        ours = dict.fromkeys([finding["sample_id"], *typical.get(finding["subject_id"], [])])
        theirs = [finding["other_sample_id"], *typical.get(finding["other_subject_id"], [])]
        return [("ours", list(ours)[:TYPICAL]), ("in the reference", theirs[:TYPICAL])]
