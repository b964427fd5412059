"""One function for each kind of finding that rests on the faces: from the analysis to findings."""

from collections.abc import Callable, Sequence

from curate.analysis.analyse import Analysis
from curate.checks import (
    cannot_tell,
    low_quality,
    mixed_folder,
    near_identical,
    one_photo_two_subjects,
    overlap,
    refused_face,
    same_person,
    unclear_face,
    wrong_subject,
)
from curate.domain import schema as s
from curate.domain.enums import Status
from curate.domain.findings import Finding
from curate.words import counted

VERSION = 6  # Raise it when the checks find more, so that an unchanged dataset is checked again.
IDENTITY = ("wrong_subject", "same_person")

# Each is also given the findings of those before it, so that one cause gives one finding.
CHECKS: list[Callable[[Analysis, Sequence[Finding]], list[Finding]]] = [
    unclear_face.find,
    one_photo_two_subjects.find,
    mixed_folder.find,
    same_person.find,
    same_person.find_namesakes,
    same_person.find_in_two_batches,
    overlap.find,
    wrong_subject.find,
    refused_face.find_refused_faces,
    cannot_tell.find_unusable,
    cannot_tell.find_unconfirmed,
    near_identical.find,
    low_quality.find,
]


def run(analysis: Analysis) -> list[Finding]:
    found: list[Finding] = []
    for check in CHECKS:
        found += check(analysis, tuple(found))
    return found


def not_run(analysis: Analysis) -> dict[str, str]:
    """The kinds of finding that could not be looked for in every sample, each with the reason."""
    samples = analysis.samples
    samples = samples[~samples["status"].isin([Status.DROPPED, Status.MISSING])]
    kinds = (*IDENTITY, "shared_person") if analysis.overlaps else IDENTITY
    if not analysis.has_recogniser:
        return dict.fromkeys(kinds, "the `basic` models have no recogniser")
    if count := int((samples["format"] == s.MESH).sum()):
        why = f"{counted(count, 'sample is a 3D scan', 'samples are 3D scans')}, on which the recogniser is unproven"
        return dict.fromkeys(kinds, why)
    if count := int((samples["whole_frame"] & ~samples["plain_face"]).sum()):
        return dict.fromkeys(
            kinds,
            f"{counted(count, 'sample shows', 'samples show')} no face that can be recognised",
        )
    return {}
