"""One name on several sides of somebody else's split, which need not be one person."""

import numpy as np
import pandas as pd

from curate.analysis.exact import Floats, unit
from curate.analysis.thresholds import GROWN, Thresholds

_MOST = 200  # Faces of one side that are compared.


def are_different_people(first: Floats, second: Floats, thresholds: Thresholds) -> bool:
    """A few misfiled photos do not make them one, and are found as such afterwards."""
    scores = first[:_MOST] @ second[:_MOST].T
    matching = max((scores.max(axis=side) >= thresholds.match).mean() for side in (0, 1))
    means = unit(first.mean(axis=0)) @ unit(second.mean(axis=0))
    return bool(means < thresholds.stranger + 0.05 and matching < 0.25)


def others(rows: pd.DataFrame, vectors: Floats) -> list[pd.DataFrame]:
    """The rows of each side whose faces clearly differ from all that have their name on earlier
    sides. `rows` have a `split`. A child changes too much for that to be told."""
    ages, usable = rows["age"].to_numpy(float, na_value=np.nan), np.asarray(vectors.any(axis=1))
    torn = rows.groupby("subject_id")["split"].transform("nunique") > 1
    if not usable.any() or not torn.any():
        return []
    thresholds, found = Thresholds.fit(vectors, rows["subject_id"], usable, ages), []
    for _, own in rows.assign(number=range(len(rows)))[torn].groupby("subject_id"):
        sides = [side for _, side in own.groupby("split")][::-1]
        faces = [vectors[side["number"]][usable[side["number"]]] for side in sides]
        if (ages[own["number"]] < GROWN).any() or not all(map(len, faces)):
            continue
        for at, side in enumerate(sides[1:], 1):
            if all(are_different_people(faces[at], earlier, thresholds) for earlier in faces[:at]):
                found.append(side)
    return found
