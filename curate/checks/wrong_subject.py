"""A face that is not its subject's: it matches somebody else, or is clear and plainly not theirs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curate.analysis.analyse import Analysis
from curate.analysis.faces import Faces, called
from curate.analysis.folder import Verdict
from curate.analysis.subjects import Subjects
from curate.analysis.thresholds import Thresholds, certainty
from curate.checks.one_photo_two_subjects import shared_rows
from curate.checks.same_person import pairs_in
from curate.domain.findings import Finding
from curate.domain.row import Row
from curate.domain.tables import records

_BETTER = 0.2  # By this much, another subject claims a face that its own does not disown.
_LOOKS = 4  # That a face is compared with, nearest first.
_UNSURE = 0.8  # The most that weak evidence scores.


@dataclass(frozen=True)
class _Match:
    sample: Row  # In another folder.
    score: float
    is_their_person: bool


def _elsewhere(
    faces: Faces, subjects: Subjects, which: np.ndarray, least: float
) -> list[list[_Match]]:
    """For these of the doubtful faces, the best matches among other folders' looks and stray faces."""
    nearest, rows = subjects.nearest_looks, subjects.doubtful[which]
    scores = nearest.similarities[which, :_LOOKS]
    numbers, slots = np.nonzero(scores >= least)
    looks = records(subjects.looks.iloc[nearest.neighbours[which[numbers], slots]])
    owners, found = faces.rows["subject_id"].to_numpy(), [list[_Match]() for _ in rows]
    for number, slot, look in zip(numbers, slots, looks, strict=True):
        found[number].append(_Match(look, float(scores[number, slot]), look["is_person"]))
    for matches, row in zip(found, rows, strict=True):
        near = faces.graph.neighbours[row]
        stray = (subjects.verdicts[near] != Verdict.PERSON) & (owners[near] != owners[row])
        if stray.any():
            twin = records(faces.rows.iloc[near[stray][:1]])[0]
            matches.append(_Match(twin, float(faces.graph.similarities[row][stray][0]), False))
        matches[:] = [match for match in matches if match.sample["subject_id"] != owners[row]]
    return found


def _needed(sample: Row, match: _Match, thresholds: Thresholds) -> float:
    """Children resemble each other, and so do faces that show little."""
    needed = thresholds.match_at(np.nan if sample["age"] is None else sample["age"])
    if not match.is_their_person:
        needed += 0.05
    return needed + (0 if sample["clarity"] or match.sample["clarity"] else 0.2)


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    faces, subjects, thresholds = analysis.faces, analysis.subjects, analysis.thresholds
    if faces is None or subjects is None or thresholds is None:
        return []
    linked, typical = pairs_in(earlier, "same_person"), subjects.typical()
    is_shared = faces.rows["id"].isin(shared_rows(analysis, earlier)["id"]).to_numpy()
    is_theirs = subjects.verdicts == Verdict.PERSON
    which = np.flatnonzero(~is_shared[subjects.doubtful])
    doubtful = subjects.doubtful[which]
    findings = []
    for row, sample, matches in zip(
        doubtful,
        records(faces.rows.iloc[doubtful]),
        _elsewhere(faces, subjects, which, thresholds.match),
        strict=True,
    ):
        verdict, home = subjects.verdicts[row], sample["subject_id"]
        own = 0.0 if verdict == Verdict.MIXED else float(subjects.support[row])
        matches = [match for match in matches if match.score >= _needed(sample, match, thresholds)]
        claim = next((m for m in matches if m.is_their_person and m.score >= own + _BETTER), None)
        twin = next((m for m in matches if not m.is_their_person), None)
        reason = f"The face matches the other photos of {called(sample)} at only {own:.2f}"
        if verdict == Verdict.MIXED:
            reason = f"The folder of {called(sample)} holds several people"
        is_stray = verdict in (Verdict.REFUTED, Verdict.MIXED)
        refuted = certainty(float(subjects.margin[row]), 0.035)
        if claim and not (
            is_theirs[row] and frozenset((home, claim.sample["subject_id"])) in linked
        ):
            reason += f", and this face matches {called(claim.sample)} at {claim.score:.2f}."
            score, other = certainty(claim.score - own - _BETTER, 0.1), claim.sample
        elif twin and not is_theirs[row] and (is_stray or twin.score >= thresholds.match + 0.15):
            reason += f". The same person seems to be in {twin.sample['path']}."
            score, other = refuted if verdict == Verdict.REFUTED else 0.5, twin.sample
            claim = None
        elif verdict == Verdict.REFUTED:
            reason += ", and nobody else."
            score, other, claim = refuted, {"id": typical.get(home)}, None
        else:
            continue
        is_weak = not sample["clarity"] or (not claim and sample["strength"] < 0.8)
        findings.append(
            Finding(
                "wrong_subject",
                min(score, _UNSURE) if is_weak else score,
                reason,
                sample["id"],
                other["id"],
                home,
                other["subject_id"] if claim else None,
                holds_out=bool(claim or twin),
            )
        )
    return findings
