"""The same face of the same photograph, filed under two names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from curate.analysis.analyse import Analysis
from curate.analysis.faces import called
from curate.domain.findings import Finding


def shared_rows(analysis: Analysis, earlier: Sequence[Finding]) -> pd.DataFrame:
    """In a group photo with no clear owner, two subjects may have been given one face by us."""
    unclear = [finding.sample_id for finding in earlier if finding.kind == "unclear_face"]
    rows = analysis.samples
    named = rows[rows["counts"] & rows["subject"].notna() & ~rows["id"].isin(unclear)]
    named = named.drop_duplicates(["photo", "subject_id"])
    return named[named["photo"].duplicated(keep=False)]


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    """The owner is the subject whose other photos the face matches."""
    shared = shared_rows(analysis, earlier)
    faces, subjects, thresholds = analysis.faces, analysis.subjects, analysis.thresholds
    support = pd.Series(np.nan, index=shared.index)
    if faces and subjects:
        support = shared["id"].map(pd.Series(subjects.support, index=faces.rows["id"]))
    findings = []
    for _, copies in shared.assign(support=support).groupby("photo"):
        owners = copies[copies["support"] >= (thresholds.match if thresholds else 1)]
        first = (owners if len(owners) else copies).iloc[0]
        verdict = (
            f"It matches the other photos of {called(first)}."
            if len(owners)
            else "Nothing shows whose it is."
        )
        for _, copy in copies[copies["id"] != first["id"]].iterrows():
            findings.append(
                Finding(
                    "one_photo_two_subjects",
                    1.0 if copy["node"] == first["node"] else min(copy["copy_match"], 0.999),
                    f"One photograph is filed under both {called(copy)} and {called(first)}. {verdict}",
                    copy["id"],
                    first["id"],
                    copy["subject_id"],
                    first["subject_id"],
                    field="owner",
                    value=first["subject_id"] if len(owners) else None,
                    holds_out=True,
                )
            )
    return findings
