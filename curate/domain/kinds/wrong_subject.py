"""A face that is not its subject's."""

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import Outcome
from curate.domain.kinds.kind import (
    TYPICAL,
    Causes,
    Consequence,
    Doubt,
    Evidence,
    Kind,
    Situation,
    Typical,
    name_in,
)
from curate.domain.row import Row


class WrongSubject(Kind):
    name, title = "wrong_subject", "Wrong subject"
    by_recogniser = True
    on_sheet, misfiles, why_dropped = True, True, "the face is not its subject's"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [findings["sample_id"], findings["subject_id"]]

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        unmoved = now.of(findings["sample_id"], "subject_id") == findings["subject_id"]
        unmerged = findings["subject_id"] != findings["other_subject_id"]
        return now.is_unconfirmed(findings["sample_id"]) & unmoved & unmerged

    def cause(self, findings: pd.DataFrame, causes: Causes) -> pd.Series:
        return causes.mixed_folder(findings["subject_id"]).fillna(causes.same_person(findings))

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        rows = editor.rows(finding["sample_id"])
        if value is not None:
            return editor.set_subject(rows, value)
        if finding["other_subject_id"]:
            return editor.move(rows, finding["other_subject"], finding["other_subject_id"])
        return self.drop(rows, editor)

    def consequence(self, finding: Row) -> Consequence:
        suggested = name_in(finding, "other_subject")
        return Consequence(
            f"moves it to {suggested}." if suggested else "drops it.", "Or move it to"
        )

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        own = typical.get(finding["subject_id"], [])
        suspect = ("suspect", [finding["sample_id"]])
        if finding["other_subject_id"]:
            theirs = typical.get(finding["other_subject_id"], [])
            # Two rows of three.
            return [
                suspect,
                ("its subject", own[: TYPICAL - bool(theirs)]),
                ("suggested subject", theirs),
            ]
        caption = "same stranger" if finding["holds_out"] else "its subject"
        return [suspect, ("its subject", own), (caption, [finding["other_sample_id"]])]

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        if suggested := finding["other_subject_id"]:
            heading = f"Looks like {editor.name_of(suggested)}"
            return [Doubt(finding["sample_id"], heading, (Outcome.MOVE, Outcome.THEM), suggested)]
        return [Doubt(finding["sample_id"], "Somebody else", (Outcome.DROP, Outcome.THEM))]
