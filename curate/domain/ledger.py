"""Everything that the dataset follows from: the facts about its files, and the decisions."""

import functools
from dataclasses import dataclass

import pandas as pd

from curate.domain import decisions
from curate.domain import schema as s
from curate.domain.enums import Action
from curate.domain.tables import among, from_rows

SCHEMAS = {
    "files": s.FILES,
    "detected": s.DETECTED,
    "names": s.NAMES,
    "person_labels": s.PERSON_LABELS,
    "refusals": s.REFUSALS,
    "decisions": s.DECISIONS,
    "ancestry": s.ANCESTRY,
}


@dataclass(frozen=True)
class Ledger:
    files: pd.DataFrame
    detected: pd.DataFrame
    names: pd.DataFrame
    person_labels: pd.DataFrame
    refusals: pd.DataFrame
    decisions: pd.DataFrame
    ancestry: pd.DataFrame

    @classmethod
    def empty(cls) -> "Ledger":
        return cls(**{name: from_rows([], schema) for name, schema in SCHEMAS.items()})

    @functools.cached_property
    def log(self) -> pd.DataFrame:
        """The decisions that stand."""
        return decisions.in_force(self.decisions)

    @functools.cached_property
    def settled(self) -> pd.DataFrame:
        return decisions.settled(self.log)

    def _names_taken_back(self) -> pd.DataFrame:
        """The undone merges that gave somebody a new name. What was decided about that name while
        it stood is about them."""
        first = self.decisions.dropna(subset="other_subject_id").drop_duplicates("other_subject_id")
        rows = first[(first["action"] == Action.MERGE) & ~first.index.isin(self.log.index)]
        if rows.empty:
            return rows
        filed = pd.concat([self.files["subject_id"], self.names["subject_id"]])
        return rows[rows["new"].notna() & ~among(rows["other_subject_id"], filed)]

    @functools.cached_property
    def merges(self) -> dict[str, str]:
        """For each subject that was merged, on disk or by a decision, the person it is part of."""
        on_disk = self.names.dropna(subset="merged_into")
        decided = self.log[self.log["action"] == Action.MERGE]
        unnamed = self._names_taken_back()
        into: dict[str, str] = {}

        def end(subject: str) -> str:
            while subject in into:
                subject = into[subject]
            return subject

        for subject, target in [
            *zip(on_disk["subject_id"], on_disk["merged_into"], strict=True),
            *zip(decided["subject_id"], decided["other_subject_id"], strict=True),
            *zip(unnamed["other_subject_id"], unnamed["subject_id"], strict=True),
        ]:
            if end(subject) != end(target):
                into[end(subject)] = end(target)
        return {subject: end(subject) for subject in into}
