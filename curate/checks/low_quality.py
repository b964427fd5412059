"""Faces that are tiny, blurred, badly exposed, cut off or turned far away."""

from collections.abc import Sequence

from curate.analysis.analyse import Analysis
from curate.domain import schema as s
from curate.domain.findings import Finding
from curate.domain.tables import records
from curate.vision.grades import LOW, faults


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    rows = analysis.samples[analysis.samples["counts"]]
    return [
        Finding(
            "low_quality",
            0.9 - row["quality"] / LOW * 0.6,
            f"Holes cover {row['cut_off']:.0%} of the middle of the face."
            if row["format"] == s.MESH
            else f"The {'frame' if row['box_w'] is None else 'face'} is {' and '.join(faults(row))}.",
            row["id"],
            subject_id=row["subject_id"],
        )
        for row in records(rows[rows["quality"] < LOW])
    ]
