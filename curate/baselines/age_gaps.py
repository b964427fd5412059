"""How many years lie between a test photo and the nearest photo of its person in train."""

import numpy as np
import pandas as pd

from curate.baselines.groups import NO_AGE
from curate.baselines.trial import rounds
from curate.splits.stored import Split

_UP_TO = {"0-2": 2, "3-5": 5, "6-10": 10, "11-20": 20, "over 20": np.inf}


def bands(split: Split, rows: pd.DataFrame) -> pd.Series:
    """By id. A photo has no gap if it, or all of its person's in train, has no age."""
    table = rows[["id", "subject_id"]].assign(age=rows["age"].astype(float))
    parts = []
    for train, _, test in rounds(split, rows["split"]):
        seen, asked = (
            table[side].dropna(subset="age").sort_values("age") for side in (train, test)
        )
        seen = seen.drop(columns="id").assign(seen=seen["age"])
        near = pd.merge_asof(asked, seen, "age", by="subject_id", direction="nearest")
        parts.append((near["age"] - near["seen"]).abs().set_axis(near["id"]))
    years = pd.concat(parts).reindex(rows["id"])
    named = pd.cut(years, [-1, *_UP_TO.values()], labels=list(_UP_TO))
    return named.cat.add_categories(NO_AGE).fillna(NO_AGE)
