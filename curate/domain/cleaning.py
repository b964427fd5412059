"""How far the recogniser has shaped a dataset. What it found hard is gone, which flatters it."""

import pandas as pd

from curate.domain import decisions
from curate.domain.enums import Action, Status
from curate.domain.kinds import KINDS
from curate.domain.tables import among


def on_its_findings(
    log: pd.DataFrame, samples: pd.DataFrame, files: pd.DataFrame
) -> dict[str, int]:
    """The photos that were `dropped`, or `moved` to another person, as its findings were accepted."""
    log = decisions.in_force(log)
    kinds = [kind for kind in KINDS.values() if kind.by_recogniser]
    settled = decisions.settled(log[log["action"] == Action.ACCEPT])
    its_own = settled.loc[settled["kind"].isin([kind.name for kind in kinds]), "id"]
    steps = log[among(log["step_id"], log.loc[among(log["finding_id"], its_own), "step_id"])]

    reasons = [kind.why_dropped for kind in kinds if kind.why_dropped]
    drops, moves = (decisions.setting(steps, field)["sample_id"] for field in ("status", "subject"))
    merged = steps.loc[steps["action"] == Action.MERGE, "subject_id"]
    dropped = samples["reason"].isin(reasons) | among(samples["id"], drops)
    moved = among(samples["id"], moves) | among(
        samples["id"], files.loc[among(files["subject_id"], merged), "id"]
    )
    return {
        "dropped": int((dropped & (samples["status"] == Status.DROPPED)).sum()),
        "moved": int((moved & (samples["status"] == Status.KEPT)).sum()),
    }
