"""Faces that match a subject on the watchlist, in samples of other subjects."""

from collections.abc import Sequence

from curate.analysis.analyse import Analysis
from curate.analysis.thresholds import certainty
from curate.domain.consent_policy import REFUSED_FACE
from curate.domain.findings import Finding
from curate.domain.row import Row
from curate.domain.tables import records

SCORE_SCALE = 0.05  # Cosine. A match that is 0.11 above the threshold scores 0.9.
UNCOMPARED_SCORE = 0.5


def _describe_match(match: Row) -> str:
    center_x = match["box_x"] + match["box_w"] / 2
    position = "on the left" if center_x < 0.4 else "on the right" if center_x > 0.6 else "central"
    name = match["other_subject"] or match["other_subject_id"]
    return (
        f"A face in this photo ({position}) matches {name}, who refused consent, "
        f"at {match['cosine']:.2f}."
    )


def find_refused_faces(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    """Return one finding per sample and matched subject, unless an earlier finding links the two."""
    result = analysis.watchlist
    if result is None:
        return []
    misfiled_pairs = {
        (finding.sample_id, finding.other_subject_id)
        for finding in earlier
        if finding.kind == "wrong_subject"
    }
    linked_pairs = {
        frozenset((finding.subject_id, finding.other_subject_id))
        for finding in earlier
        if finding.kind == "same_person"
    }

    def is_reported(match: Row) -> bool:
        return match["is_primary"] and (
            (match["id"], match["other_subject_id"]) in misfiled_pairs
            or frozenset((match["subject_id"], match["other_subject_id"])) in linked_pairs
        )

    findings = [
        Finding(
            REFUSED_FACE,
            certainty(match["cosine"] - result.threshold, SCORE_SCALE),
            _describe_match(match),
            match["id"],
            match["other_id"],
            match["subject_id"],
            match["other_subject_id"],
            holds_out=True,
        )
        for match in records(result.matches)
        if not is_reported(match)
    ]
    return findings + [
        Finding(
            REFUSED_FACE,
            UNCOMPARED_SCORE,
            "This photo has further faces, which could not be compared with those of the people "
            "who refused consent.",
            sample["id"],
            subject_id=sample["subject_id"],
            holds_out=True,
        )
        for sample in records(result.uncompared)
    ]
