"""Several faces, and nothing shows which is the subject's."""

import json

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor, verdict
from curate.domain.enums import Outcome
from curate.domain.kinds.kind import (
    Causes,
    Consequence,
    Doubt,
    Kind,
    Situation,
)
from curate.domain.row import Row
from curate.domain.tables import among, records


class UnclearFace(Kind):
    name, title = "unclear_face", "Unclear face"
    on_sheet = True

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        decided = now.samples.index[now.samples["_face_decided"]]
        return now.is_kept(findings["sample_id"]) & ~among(findings["sample_id"], decided)

    def cause(self, findings: pd.DataFrame, causes: Causes) -> pd.Series:
        mixed = causes.mixed_folder(findings["subject_id"])
        return mixed.fillna(causes.doubted_face(findings["sample_id"]))

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        row = records(editor.rows(finding["sample_id"]))[0]
        return editor.choose_face(row, json.loads(finding["value"]))

    def consequence(self, finding: Row) -> Consequence:
        return Consequence("confirms that face. `curate label face` chooses another.")

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        heading = "One of several faces in its photo"
        return [Doubt(finding["sample_id"], heading, (Outcome.STAY, Outcome.DROP))]

    def answered(self, finding: Row, outcomes: set[Outcome], editor: Editor) -> list[Decision]:
        stays = Outcome.DROP not in outcomes
        return [verdict(finding, stays), *(self.accept(finding, editor, None) if stays else [])]
