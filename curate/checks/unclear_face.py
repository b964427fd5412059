"""Photos whose first face stands, though a rival is as likely to be the subject's."""

import json
from collections.abc import Sequence

from curate.analysis.analyse import Analysis
from curate.analysis.chosen_faces import BETTER
from curate.domain import schema as s
from curate.domain.findings import Finding
from curate.domain.tables import records

RIVAL = 0.6  # A second face this prominent, relative to the first, could be the subject's.


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    faces, thresholds = analysis.undecided_faces, analysis.thresholds
    first = faces.groupby("row")[["prominence", "support"]].transform("first")
    share = faces["prominence"] / first["prominence"]
    outscored = (first["support"] > faces["support"] + BETTER) & (
        first["support"] > (thresholds.stranger if thresholds else 1)
    )
    rivals = share[faces["row"].duplicated() & (share >= RIVAL) & ~outscored]
    closest = rivals.groupby(faces["row"]).max()
    numbers = faces.groupby("row")["box_x"].rank(method="first")
    leads = faces.assign(number=numbers).drop_duplicates("row")
    return [
        Finding(
            "unclear_face",
            0.9 * closest[face["row"]],
            f"{face['face_count']} faces, and nothing shows which is the subject's. "
            f"The most central, number {face['number']:.0f} from the left, is chosen for now.",
            face["id"],
            subject_id=face["subject_id"],
            field="face",
            value=json.dumps({name: face[name] for name in s.FACE}),
        )
        for face in records(leads[leads["row"].isin(closest.index)])
    ]
