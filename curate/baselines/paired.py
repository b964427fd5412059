"""Two runs on the same outcomes. Pairing them takes out how hard each person is."""

from typing import Any

import numpy as np
import pandas as pd

from curate.baselines import groups, intervals
from curate.domain.state import Snapshot
from curate.domain.tables import mapped
from curate.errors import CurateError
from curate.storage.runs import Run


def _answers(run: Run) -> pd.DataFrame:
    table = run.table("predictions")
    ids = table[["id", "other_id"]].fillna("")
    if run.record["task"] == "verify":  # A pair is the same either way round.
        a, b = ids["id"], ids["other_id"]
        ids = ids.assign(id=a.where(a < b, b), other_id=b.where(a < b, a))
    right = (table["truth"] == table["prediction"]).astype(float)
    return ids.assign(truth=table["truth"], right=right).drop_duplicates(["id", "other_id"])


def _is_whole(run: Run) -> bool:
    return bool(len(run.table("predictions")) == run.record["scored"])


def _of_the_hardest(both: pd.DataFrame, first: Run, second: Run) -> pd.DataFrame:
    """Where only the hardest pairs are stored, one that is absent was right. The stored ones that
    both had right stand for all such."""
    for run, side in ((first, "first"), (second, "second")):
        errors = round(run.record["scored"] * (1 - run.record["accuracy"]))
        same_people = set(run.table("used")["id"]) == set(first.table("used")["id"])
        if (both[side] == 0).sum() < errors or not (
            same_people
            and "pairs" in run.record
            and run.record["pairs"] == first.record.get("pairs")
        ):
            raise CurateError(
                "These runs store only their hardest pairs. They can be compared only if both "
                "scored the same pairs, and all their mistakes are among those stored."
            )
    both = both.fillna({"first": 1.0, "second": 1.0})
    easy = (both["first"] + both["second"]) == 2
    others, stored = (own.groupby(both["truth"]).transform("sum") for own in (~easy, easy))
    weight = (both["truth"].map(first.record["pairs"]) - others) / stored
    return both.assign(weight=weight.where(easy, 1.0))


def _difference(both: pd.DataFrame) -> dict[str, Any]:
    first, second = (np.average(both[side], weights=both["weight"]) for side in ("first", "second"))
    people = pd.concat([both["subject_id"], both["other_subject_id"]]).nunique()
    return {
        "first": float(first),
        "second": float(second),
        "difference": float(np.average(both["gain"], weights=both["weight"])),
        "interval": intervals.of_difference(both, 0),
        "only_first_right": int((both["gain"] > 0).sum()),
        "only_second_right": int((both["gain"] < 0).sum()),
        "scored": round(both["weight"].sum()),
        "subjects": int(people),
    }


def compare(first: Run, second: Run, snapshot: Snapshot, by: list[str]) -> dict[str, Any]:
    """The first's accuracy less the second's, on what both scored."""
    names = [run.record["name"] for run in (first, second)]
    tasks = [run.record["column"] or run.record["task"] for run in (first, second)]
    if tasks[0] != tasks[1]:
        raise CurateError(
            f"{names[0]} is about {tasks[0]}, and {names[1]} about {tasks[1]}. Give two runs of one task."
        )
    is_whole, is_pairs = _is_whole(first) and _is_whole(second), first.record["task"] == "verify"
    a, b = (
        _answers(run).rename(columns={"right": side})
        for run, side in ((first, "first"), (second, "second"))
    )
    both = a.merge(b, "inner" if is_whole else "outer", ["id", "other_id", "truth"])
    if both.empty:
        raise CurateError(
            f"{names[0]} and {names[1]} scored nothing in common. Run both on one split."
        )
    both = both.assign(weight=1.0) if is_whole else _of_the_hardest(both, first, second)

    people, partner = (
        snapshot.samples.set_index("id")["subject_id"],
        both["other_id" if is_pairs else "id"],
    )
    both = both.assign(
        subject_id=mapped(both["id"], people).fillna(both["id"]),
        other_subject_id=mapped(partner, people).fillna(partner),
        gain=both["first"] - both["second"],
        kind=both["truth"] if is_pairs else "all",
    )
    found, notes = _difference(both), []
    if found["scored"] < max(run.record["scored"] for run in (first, second)):
        notes.append(f"Only the {found['scored']:,} outcomes that both runs have are compared.")
    notes += [
        f"{run.record['name']} is stale: {run.record['stale_because']}."
        for run in (first, second)
        if run.record["stale"]
    ]
    labels = snapshot.samples.dropna(axis=1, how="all").columns
    by = by or [n for n in {**first.record["groups"], **second.record["groups"]} if n in labels]
    if by and not is_whole:
        notes.append("There are no groups, since these runs store only their hardest pairs.")
    by_group = {}
    for name in by if is_whole else ():
        own, other = (ids.map(groups.values(snapshot, name)) for ids in (both["id"], partner))
        by_group[name] = {
            value: _difference(rows) for value, rows in both.groupby(own.where(own == other))
        }
    return {
        "runs": names,
        "task": first.record["task"],
        **found,
        "groups": by_group,
        "notes": notes,
    }
