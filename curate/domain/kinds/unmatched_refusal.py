"""A refusal of consent that names nobody in the dataset. It stops splits and exports."""

import pandas as pd

from curate.domain import lookup, refusals
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.findings import Finding, as_frame
from curate.domain.kinds.kind import Consequence, Evidence, Kind, Situation, Typical
from curate.domain.row import Row
from curate.domain.tables import records


class UnmatchedRefusal(Kind):
    """`field` holds the refusal's id, and `value` its words."""

    name, title = "unmatched_refusal", "Refusals that match nobody"
    can_recur, comes_first = False, True

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [findings["field"]]

    def derive(self, now: Situation) -> pd.DataFrame:
        rows = refusals.unmatched(now.ledger.refusals)
        return as_frame(
            Finding(
                self.name,
                1,
                f"{row['row']} reads as a refusal of consent ({row['value']}), and matches nobody.",
                field=row["refusal_id"],
                value=row["value"],
            )
            for row in records(rows[rows["stated"]])
        )

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return findings["id"]

    def needs_value(self, finding: Row) -> bool:
        return True

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        subject = lookup.subject(editor.samples, str(value))
        return editor.set_people_label([subject], "consent", finding["value"])

    def consequence(self, finding: Row) -> Consequence:
        return Consequence(
            "records it for the subject that you name. Reject says that they are not in the dataset.",
            "Who refused",
            asks_for_person=True,
            rejection="They are not in the dataset",
        )

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return []
