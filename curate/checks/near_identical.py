"""Separate shots that barely differ."""

from collections.abc import Sequence

from curate.analysis.analyse import Analysis
from curate.domain.findings import Finding


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    return [
        Finding(
            "near_identical",
            likeness * 0.8,
            f"Another shot of the same moment as {better['path']}, or a much edited copy: "
            f"{likeness:.0%} of the detail agrees.",
            lesser["id"],
            better["id"],
            lesser["subject_id"],
            better["subject_id"],
        )
        for lesser, better, likeness in analysis.near_pairs
    ]
