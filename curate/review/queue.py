"""The images that a person needs side by side to judge a finding."""

import pandas as pd

from curate.domain.enums import UNSETTLED
from curate.domain.findings import members
from curate.domain.kinds import KINDS
from curate.domain.kinds.kind import TYPICAL
from curate.domain.row import Row
from curate.domain.tables import among, records


def evidence(
    samples: pd.DataFrame, findings: pd.DataFrame, wanted: pd.DataFrame
) -> dict[str, dict[str, str]]:
    """For each wanted finding, its sample ids in the order to show them, each with its role."""
    doubts = findings[findings["state"].isin(UNSETTLED)]
    doubts = doubts[~doubts["kind"].isin(["same_person", "shared_person"])]
    doubted = pd.concat([doubts["sample_id"], members(doubts)])
    people = pd.concat([wanted["subject_id"], wanted["other_subject_id"]]).dropna()
    sound = samples.loc[
        samples["status"].isin(["kept", "reference"])
        & among(samples["subject_id"], people)
        & ~among(samples["id"], doubted),
        ["id", "subject_id", "quality"],
    ]
    best = sound.sort_values(["quality", "id"], ascending=False).groupby("subject_id").head(TYPICAL)
    typical: dict[str | None, list[str]] = {}
    for subject, sample in zip(best["subject_id"], best["id"], strict=True):
        typical.setdefault(subject, []).append(sample)

    def shown(finding: Row) -> dict[str, str]:
        roles: dict[str, str] = {}
        for role, ids in KINDS[finding["kind"]].evidence(finding, typical):
            roles |= {sample: role for sample in ids if sample and sample not in roles}
        return roles

    return {finding["id"]: shown(finding) for finding in records(wanted)}


def sort_keys(samples: pd.DataFrame, findings: pd.DataFrame) -> dict[str, dict[str, str]]:
    """For each kind, a key for each sample that puts a finding's images together, most certain first.
    Settling one finding leaves the others' keys as they are. The role follows a bar."""
    wanted = findings[findings["state"] == "open"]
    shown = evidence(samples, findings, wanted)
    keys: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}
    for finding, kind, score in zip(wanted["id"], wanted["kind"], wanted["score"], strict=True):
        placed, roles = keys[kind], shown[finding]
        # An image is shown once, so a finding that shares it goes beside the earlier one.
        anchor = next(
            (placed[sample][:21] for sample in roles if sample in placed),
            f"{1 - score:.3f}{finding}",
        )
        for number, (sample, role) in enumerate(roles.items()):
            placed.setdefault(sample, f"{anchor}{1 - score:.3f}{finding}{number:02}|{role}")
    return keys
