"""Results for each group of a label, and what the models kept out of each."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from curate.baselines import intervals, metrics
from curate.domain.state import Snapshot
from curate.splits import balance, eligible

FEW_SUBJECTS = 10
NO_AGE = "no age"
_COMPARED = ("accuracy", "fmr", "fnmr", "detector_miss_rate")


def summary(outcomes: pd.DataFrame, measure: metrics.Measure, seed: int) -> dict[str, Any]:
    point = metrics.scored(outcomes, measure)
    people = int(
        pd.concat([outcomes[name] for name in outcomes if name.endswith("subject_id")]).nunique()
    )
    return {
        **point,
        "intervals": intervals.of_pairs(outcomes, point, seed)
        if "same" in outcomes
        else intervals.of_classes(outcomes, measure, seed),
        "scored": len(outcomes),
        "subjects": people,
        "too_small": people < FEW_SUBJECTS,
    }


def left_out(snapshot: Snapshot) -> pd.DataFrame:
    """For each distinct readable sample: whether it is `kept`, whether the detector `missed` it, and
    whether it is `held` out by a finding. Only a kept one is known to show a person."""
    samples = snapshot.samples
    held = eligible.why_held_out(samples, snapshot.findings) == eligible.BY_FINDING
    table = pd.DataFrame(
        {
            "missed": samples["face_count"].fillna(0) == 0,
            "held": held,
            "kept": samples["status"] == "kept",
        }
    )
    return table[samples["status"].isin(["kept", "no_face"])].astype(bool)


def values(snapshot: Snapshot, column: str) -> pd.Series:
    """Each sample's group, by its id."""
    return balance.classes(snapshot.samples, column).set_axis(snapshot.samples["id"])


def compare(
    outcomes: Mapping[str, pd.DataFrame],
    measure: metrics.Measure,
    seed: int,
    snapshot: Snapshot,
    column: str,
) -> dict[str, Any]:
    """`outcomes` are by group. A group that the detector missed whole still gets its row."""
    rows = {value: summary(own, measure, seed) for value, own in outcomes.items()}
    if column in snapshot.samples:
        for value, own in left_out(snapshot).groupby(balance.classes(snapshot.samples, column)):
            rows.setdefault(value, {"scored": 0, "subjects": 0, "too_small": True, "intervals": {}})
            rows[value] |= {
                "no_face": int((~own["kept"]).sum()),
                "kept_out_by_findings": int(own["held"].sum()),
            }
            if own["kept"].any():
                rows[value]["detector_miss_rate"] = float(own.loc[own["kept"], "missed"].mean())
    gaps = {}
    for name in _COMPARED:
        judged = pd.Series(
            {
                value: row.get(name)
                for value, row in rows.items()
                if not row["too_small"] and value not in (balance.UNKNOWN, NO_AGE)
            },
            dtype=float,
        ).dropna()
        if len(judged) > 1:
            ranked = judged.sort_values(kind="stable")
            gaps[name] = {
                "gap": float(ranked.iloc[-1] - ranked.iloc[0]),
                "lowest": ranked.index[0],
                "highest": ranked.index[-1],
            }
    return {"groups": rows, "worst_gap": gaps}
