"""The same face of one photograph, under two names."""

import pandas as pd

from curate.domain import lookup
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import Outcome
from curate.domain.kinds.kind import (
    Causes,
    Consequence,
    Doubt,
    Evidence,
    Kind,
    Situation,
    Typical,
    either_way,
    name_in,
)
from curate.domain.row import Row


class OnePhotoTwoSubjects(Kind):
    name, title = "one_photo_two_subjects", "One photo under two names"
    by_recogniser = True
    on_sheet, misfiles, why_dropped = True, True, "the photograph is filed under two names"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return either_way(findings["sample_id"], findings["other_sample_id"])

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return now.is_kept(findings["sample_id"]) & now.is_kept(findings["other_sample_id"])

    def cause(self, findings: pd.DataFrame, causes: Causes) -> pd.Series:
        mixed = [causes.mixed_folder(findings[side]) for side in ("subject_id", "other_subject_id")]
        return causes.same_person(findings).fillna(mixed[0]).fillna(mixed[1])

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        pair = editor.rows(finding["sample_id"], finding["other_sample_id"])
        owner = finding["value"] if value is None else lookup.subject(pair, value)
        if owner is not None and owner not in set(pair["subject_id"]):
            owner = finding["other_subject_id"]  # It has been merged since.
        return self.drop(pair[pair["subject_id"] != owner], editor)

    def consequence(self, finding: Row) -> Consequence:
        effect = f"keeps it for {name_in(finding, 'other_subject')}, and drops the other."
        return Consequence(effect if finding["value"] else "drops both.", "Or name its owner")

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [
            ("shared photo", [finding["sample_id"], finding["other_sample_id"]]),
            ("typical", typical.get(finding["subject_id"], [])),
            ("typical", typical.get(finding["other_subject_id"], [])),
        ]

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        goes, stays = (Outcome.DROP, Outcome.STAY), (Outcome.STAY, Outcome.DROP)
        heading = f"Also filed under {editor.name_of(finding['other_subject_id'])}"
        return [
            Doubt(finding["sample_id"], heading, goes),
            Doubt(finding["other_sample_id"], heading, stays if finding["value"] else goes),
        ]
