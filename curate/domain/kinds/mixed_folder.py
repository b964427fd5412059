"""A folder that holds several people, of whom only a person can say which is meant."""

from itertools import chain

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import Outcome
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
from curate.errors import CurateError

_SHOWN = 6  # Photos of each group.


class MixedFolder(Kind):
    """`groups` has the photos of each face, most first, and each list starts with its most typical."""

    name, title = "mixed_folder", "Folders that hold several people"
    by_recogniser = True
    on_sheet, misfiles, why_dropped = True, True, "the face is not its subject's"
    comes_first, in_bulk = True, "never"

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [findings["subject_id"]]

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        ids, samples = members(findings), now.samples
        here = now.is_kept(ids) & (
            now.of(ids, "subject_id") == findings["subject_id"].reindex(ids.index)
        )
        answered = among(ids, samples.index[samples["subject_confirmed"]]) & here
        stays = (here.groupby(level=0).sum() > 1) & ~answered.groupby(level=0).any()
        return stays.reindex(findings.index, fill_value=False)

    def needs_value(self, finding: Row) -> bool:
        return True

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        groups, numbers = groups_in(finding), str(value).replace(",", " ").split()
        if not numbers or not all(n.isdecimal() and 1 <= int(n) <= len(groups) for n in numbers):
            raise CurateError(
                f"There is no group {value!r}. Give the number of the group that shows "
                f"{name_in(finding, 'subject')}, from 1 to {len(groups)}, or several numbers with commas."
            )
        ids = [sample for number in numbers for sample in groups[int(number) - 1]]
        return editor.confirm(editor.still_under(finding["subject_id"], ids))

    def reject(self, finding: Row, editor: Editor) -> list[Decision]:
        ids = [sample for group in groups_in(finding) for sample in group]
        return editor.confirm(editor.still_under(finding["subject_id"], ids))

    def consequence(self, finding: Row) -> Consequence:
        return Consequence(
            "confirms the group whose number you give, and the others are judged against it. "
            "Reject says that they all show one person.",
            "Which group",
        )

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [
            (f"group {number}", ids[:_SHOWN]) for number, ids in enumerate(groups_in(finding), 1)
        ]

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        groups = groups_in(finding)
        here = set(editor.still_under(finding["subject_id"], chain(*groups))["id"])
        outcomes = (Outcome.ASK, Outcome.THEM, Outcome.DROP)
        return [
            Doubt(sample, f"Group {number}" if len(ids) > 1 else "Faces that occur once", outcomes)
            for number, ids in enumerate(groups, 1)
            for sample in ids
            if sample in here
        ]
