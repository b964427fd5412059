"""A finding as a check reports it."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from itertools import chain

import pandas as pd

from curate.domain.enums import FindingState
from curate.domain.groups import roots
from curate.domain.row import Row
from curate.domain.tables import among

_OF_TWO_PEOPLE = ("same_person", "one_photo_two_subjects")


@dataclass(frozen=True)
class Finding:
    kind: str
    score: float
    reason: str
    sample_id: str | None = None
    other_sample_id: str | None = None
    subject_id: str | None = None
    other_subject_id: str | None = None
    field: str | None = None
    value: str | None = None
    holds_out: bool = False
    groups: str | None = None  # From `as_groups`.


def as_groups(groups: Iterable[Iterable[str]]) -> str:
    return json.dumps([list(group) for group in groups])


def groups_in(finding: Row) -> list[list[str]]:
    return list(json.loads(finding["groups"] or "[]"))


def members(findings: pd.DataFrame) -> pd.Series:
    """The sample ids in the findings' groups, each under its finding's index."""
    ids = findings["groups"].dropna().map(lambda text: list(chain(*json.loads(text))))
    return ids.explode().astype("str")


def about(findings: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Whether each finding is about any of these samples."""
    grouped = members(findings)
    found = among(findings["sample_id"], rows["id"])
    found |= findings.index.isin(grouped.index[among(grouped, rows["id"])])
    found |= findings["sample_id"].isna() & among(findings["subject_id"], rows["subject_id"])
    found |= findings["kind"].isin(_OF_TWO_PEOPLE) & among(findings["other_sample_id"], rows["id"])
    people = findings[["subject_id", "other_subject_id"]].isin(rows["subject_id"].dropna().unique())
    return found | ((findings["kind"] == "same_person") & people.any(axis=1))


def get_linked_subject_ids(subject_ids: Collection[str], findings: pd.DataFrame) -> list[str]:
    """Return the other subjects that a chain of open `same_person` findings links to `subject_ids`."""
    pairs = findings[(findings["state"] == FindingState.OPEN) & (findings["kind"] == "same_person")]
    components = roots(zip(pairs["subject_id"], pairs["other_subject_id"], strict=True))
    linked_roots = {components.get(subject_id) for subject_id in subject_ids}
    return [
        subject_id
        for subject_id in sorted(components.keys() - set(subject_ids))
        if components[subject_id] in linked_roots
    ]


def as_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, findings), columns=[field.name for field in fields(Finding)])
