"""What still waits for a person."""

from collections import Counter

import pandas as pd

from curate.domain.enums import FindingState
from curate.domain.kinds import KINDS
from curate.domain.people import subject_names
from curate.domain.row import Row
from curate.domain.tables import mapped


def open_findings(findings: pd.DataFrame) -> dict[str, int]:
    found = findings.loc[findings["state"] == FindingState.OPEN, "kind"].value_counts()
    return {kind: int(found[kind]) for kind in KINDS if kind in found}


def to_review(findings: pd.DataFrame) -> int:
    return int(findings["question"].nunique())


def by_person(findings: pd.DataFrame, samples: pd.DataFrame) -> list[Row]:
    """For each person with a question, their `open` findings by kind. Those with causes come first."""
    rows = findings[findings["question"].notna()]
    filed = mapped(rows["sample_id"], samples.set_index("id")["subject_id"])
    names, people = subject_names(samples).dropna().to_dict(), dict[str, Counter[str]]()
    for subject, kind in zip(
        rows["subject_id"].fillna(filed).fillna(""), rows["kind"], strict=True
    ):
        people.setdefault(subject, Counter())[kind] += 1
    return [
        {"subject": names.get(subject), "subject_id": subject, "open": dict(kinds)}
        for subject, kinds in people.items()
        if subject
    ]
