"""The kinds of finding. Each is one file here, and one line in `KINDS`."""

from collections.abc import Iterable

import pandas as pd

from curate.domain import schema as s
from curate.domain import tables
from curate.domain.findings import Finding, as_frame
from curate.domain.kinds.bad_name import BadName
from curate.domain.kinds.decision_conflict import DecisionConflict
from curate.domain.kinds.duplicate import Duplicate
from curate.domain.kinds.kind import Kind
from curate.domain.kinds.label_conflict import LabelConflict
from curate.domain.kinds.low_quality import LowQuality
from curate.domain.kinds.mixed_folder import MixedFolder
from curate.domain.kinds.near_identical import NearIdentical
from curate.domain.kinds.one_photo_two_subjects import OnePhotoTwoSubjects
from curate.domain.kinds.refused_face import RefusedFace
from curate.domain.kinds.same_person import SamePerson
from curate.domain.kinds.shared_person import SharedPerson
from curate.domain.kinds.shared_photo import SharedPhoto
from curate.domain.kinds.unclear_face import UnclearFace
from curate.domain.kinds.unconfirmed import Unconfirmed
from curate.domain.kinds.unmatched_refusal import UnmatchedRefusal
from curate.domain.kinds.unusable_face import UnusableFace
from curate.domain.kinds.wrong_subject import WrongSubject
from curate.errors import unknown

KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        UnmatchedRefusal(),
        DecisionConflict(),
        MixedFolder(),
        SamePerson(),
        RefusedFace(),
        SharedPerson(),
        SharedPhoto(),
        OnePhotoTwoSubjects(),
        WrongSubject(),
        Unconfirmed(),
        UnusableFace(),
        LabelConflict(),
        UnclearFace(),
        LowQuality(),
        BadName(),
        Duplicate(),
        NearIdentical(),
    )
}


def named(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("kind", name, KINDS)
    return KINDS[name]


def keys(findings: pd.DataFrame) -> pd.Series:
    """Each finding's kind and key, as one text."""
    found = [tables.blank(findings.index[:0])]
    for name, own in findings.groupby("kind"):
        key = own["kind"]
        for part in named(name).key(own):
            key = key + "\0" + part.fillna("None")
        found.append(key)
    return pd.concat(found).reindex(findings.index)


def with_ids(findings: pd.DataFrame) -> pd.DataFrame:
    """Findings as they are stored."""
    table = tables.conform(findings.assign(id=""), s.DETECTED)
    return table.assign(
        id=pd.array([s.opaque_id("f", key) for key in keys(table).tolist()], dtype="str"),
        score=table["score"].round(3),
        holds_out=table["holds_out"].fillna(False),
    )


def to_table(findings: Iterable[Finding]) -> pd.DataFrame:
    return with_ids(as_frame(findings)).drop_duplicates("id").sort_values("id", ignore_index=True)
