"""Faces that could be neither confirmed nor refuted."""

from collections.abc import Sequence

import pandas as pd

from curate.analysis.analyse import LEAST_FACE, Analysis
from curate.analysis.faces import called
from curate.analysis.folder import Mask, Verdict
from curate.domain.findings import Finding, as_groups
from curate.domain.row import Row
from curate.domain.tables import records


def _left_over(analysis: Analysis, earlier: Sequence[Finding], chosen: Mask) -> pd.DataFrame:
    """These faces, unless something else has been found out about them."""
    assert analysis.faces is not None
    rows, kinds = analysis.faces.rows, ("wrong_subject", "one_photo_two_subjects", "unusable_face")
    explained = [finding.sample_id for finding in earlier if finding.kind in kinds]
    return rows[chosen & ~rows["id"].isin(explained)]


def _why_unusable(row: Row) -> str:
    if row["halved"]:
        return "The edge of the picture runs through the face."
    if row["face_size"] < LEAST_FACE:
        return f"The face is only {row['face_size']:.0f} pixels wide, and matches nobody."
    return (
        "The face matches nobody and shows too little: it may be covered, turned away, or no face."
    )


def find_unusable(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    if analysis.subjects is None or analysis.faces is None:
        return []
    unusable = (analysis.subjects.verdicts == Verdict.UNUSABLE) | analysis.faces.rows["halved"]
    return [
        Finding(
            "unusable_face",
            min(0.95, max(0.5, 2.3 - 2.3 * row["strength"])),
            _why_unusable(row),
            row["id"],
            subject_id=row["subject_id"],
        )
        for row in records(_left_over(analysis, earlier, unusable.to_numpy()))
    ]


def find_unconfirmed(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    if analysis.subjects is None:
        return []
    typical, findings = analysis.subjects.typical(), []
    rows = _left_over(analysis, earlier, analysis.subjects.verdicts == Verdict.UNCONFIRMED)
    for subject, own in rows[~rows["provisional"]].sort_values("id").groupby("subject_id"):
        name = called(own.iloc[0])
        if subject in typical:
            which = "One photo" if len(own) == 1 else f"{len(own):,} photos"
            reason = f"{which} may or may not show {name}, as happens with a child's or a profile."
        elif len(own) > 1:
            reason = (
                f"The {len(own)} photos of {name} do not match, and nothing shows which is right."
            )
        else:
            continue  # Nothing is left to disagree with it.
        findings.append(
            Finding(
                "unconfirmed",
                0.3,
                reason,
                own["id"].iloc[0],
                typical.get(subject),
                subject,
                groups=as_groups([own["id"]]),
            )
        )
    return findings
