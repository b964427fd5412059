"""Folders in which a second face recurs, or strangers outnumber the commonest face."""

from collections.abc import Sequence

from curate.analysis.analyse import Analysis
from curate.analysis.faces import called
from curate.domain.findings import Finding, as_groups

_NAMED = 4  # Groups that the reason describes.


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    if analysis.faces is None or analysis.subjects is None:
        return []
    findings = []
    for subject, groups in analysis.subjects.mixed.items():
        rows = [analysis.faces.rows.iloc[group] for group in groups]
        recurring = [own for own in rows if len(own) > 1][:_NAMED]
        told = [
            f"Group {number} has {len(own)} photos, such as {own['path'].iloc[0]}."
            for number, own in enumerate(recurring, 1)
        ]
        if others := sum(map(len, rows[len(recurring) :])):
            told.append(
                f"{others:,} more show other faces." if recurring else "No two photos agree."
            )
        findings.append(
            Finding(
                "mixed_folder",
                0.85,
                f"The folder of {called(rows[0].iloc[0])} seems to hold several people. {' '.join(told)}",
                rows[0]["id"].iloc[0],
                rows[1]["id"].iloc[0],
                subject,
                groups=as_groups(own["id"] for own in rows),
            )
        )
    return findings
