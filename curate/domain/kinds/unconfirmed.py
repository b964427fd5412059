"""A person's photos that could be neither confirmed nor refuted. They stay in."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor, verdict
from curate.domain.enums import FindingState, Outcome
from curate.domain.findings import groups_in, members
from curate.domain.kinds.kind import (
    Consequence,
    Doubt,
    Evidence,
    Kind,
    Situation,
    Typical,
    name_in,
)
from curate.domain.row import Row
from curate.domain.tables import among


class Unconfirmed(Kind):
    """`groups` has one list, and `other_sample_id` is a photo that does show the person."""

    name, title = "unconfirmed", "Photos that cannot be confirmed"
    by_recogniser = True
    on_sheet = True
    in_bulk = "never"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [findings["subject_id"], findings["groups"]]

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        settled, ids = now.ledger.settled, members(findings)
        dismissed = members(
            settled[(settled["kind"] == self.name) & (settled["state"] == FindingState.REJECTED)]
        )
        waiting = now.is_unconfirmed(ids) & ~among(ids, dismissed)
        waiting &= now.of(ids, "subject_id") == findings["subject_id"].reindex(ids.index)
        return waiting.groupby(level=0).any().reindex(findings.index, fill_value=False)

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        # The folder is judged against what is confirmed, so its sure photos must be among that.
        ids = [*groups_in(finding)[0], finding["other_sample_id"]]
        return editor.confirm(editor.still_under(finding["subject_id"], ids))

    def consequence(self, finding: Row) -> Consequence:
        name = name_in(finding, "subject")
        if len(groups_in(finding)[0]) == 1:
            return Consequence(f"says that it shows {name}.")
        return Consequence(f"says that they all show {name}. Drop or move any others first.")

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [
            ("unconfirmed", groups_in(finding)[0]),
            ("typical", typical.get(finding["subject_id"], [])),
        ]

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        rows = editor.still_under(finding["subject_id"], groups_in(finding)[0])
        outcomes = (Outcome.STAY, Outcome.DROP, Outcome.THEM)
        waiting = rows.loc[~rows["subject_confirmed"], "id"]
        return [Doubt(sample, "Cannot tell", outcomes) for sample in waiting]

    def answered(self, finding: Row, outcomes: set[Outcome], editor: Editor) -> list[Decision]:
        return [verdict(finding, Outcome.STAY not in outcomes)]
