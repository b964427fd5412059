"""Two subjects that are one person."""

import pandas as pd

from curate.domain import lookup
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.kinds.kind import (
    TYPICAL,
    Consequence,
    Evidence,
    Kind,
    Situation,
    Typical,
    either_way,
    name_in,
)
from curate.domain.row import Row
from curate.domain.tables import among


class SamePerson(Kind):
    name, title = "same_person", "One person under two names"
    by_recogniser = True
    comes_first = True

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return either_way(findings["subject_id"], findings["other_subject_id"])

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        first, second = findings["subject_id"], findings["other_subject_id"]
        return (first != second) & among(first, now.people) & among(second, now.people)

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return findings["id"]

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        goes, stays = finding["subject_id"], finding["other_subject_id"]
        if value is not None and lookup.subject(editor.photos_of([goes, stays]), value) == goes:
            goes, stays = stays, goes
        return editor.merge(goes, stays)

    def consequence(self, finding: Row) -> Consequence:
        return Consequence(
            f"merges {name_in(finding, 'subject')} into {name_in(finding, 'other_subject')}."
        )

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        def shown(sample: str, subject: str) -> list[str]:
            return list(dict.fromkeys([finding[sample], *typical.get(finding[subject], [])]))[
                :TYPICAL
            ]

        return [
            ("first name", shown("sample_id", "subject_id")),
            ("second name", shown("other_sample_id", "other_subject_id")),
        ]
