"""Choosing a person's photos so that they are good, and unlike each other.

The recogniser has no say in it, or it would choose its own exam.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_YEARS, _DEGREES = 5, 30  # Photos this far apart in age or in pose are wholly unlike.
_ALIKE = 0.5  # What is left of the worth of a photo that is like one already chosen.


def _quotas(have: NDArray[np.int64], count: int, shares: NDArray[np.float64]) -> NDArray[np.int64]:
    """Photos for each part: at least one, and as near to its share as there are photos."""
    quotas = np.ones(len(have), np.int64)
    for _ in range(count - len(have)):
        quotas[np.where(quotas < have, shares * count - quotas, -np.inf).argmax()] += 1
    return quotas


def _of_one_person(
    own: dict[str, NDArray[np.float64]], quotas: NDArray[np.int64], span: int | None
) -> list[int]:
    age, quality, part = own["age"], own["quality"], own["part"].astype(int)
    unlike, free, chosen = np.ones(len(age)), np.ones(len(age), bool), list[int]()
    is_repeat = np.zeros(len(age), bool)

    def take(photo: int) -> None:
        differences = [
            abs(age - age[photo]) / _YEARS,
            abs(own["yaw"] - own["yaw"][photo]) / _DEGREES,
        ]
        differences.append(own["setting"] != own["setting"][photo])
        np.minimum(unlike, np.nansum(differences, axis=0), out=unlike)
        is_repeat[own["moment"] == own["moment"][photo]] = True
        quotas[part[photo]] -= 1
        if quotas[part[photo]] < 0:  # Both ends of the span lay in one part.
            quotas[part[photo]] = 0
            spare = quotas - ~np.isin(np.arange(len(quotas)), part[chosen])
            quotas[spare.argmax()] -= 1
        free[photo] = False
        chosen.append(photo)

    earlier = own["earlier"] >= 0
    ages = age[earlier & ~np.isnan(age)]
    spans = not span or (len(ages) and np.ptp(ages) >= span)
    if spans and earlier.sum() == quotas.sum() and len(set(part[earlier])) == len(quotas):
        return list(np.flatnonzero(earlier))
    if not spans:
        for end in (np.nanmin(age), np.nanmax(age)):
            take(int(np.where(age == end, quality + earlier, -1).argmax()))
    while quotas.any():
        worth = quality * (_ALIKE + (1 - _ALIKE) * unlike) - 2 * is_repeat + 4 * earlier
        take(int(np.where(free & (quotas[part] > 0), worth, -np.inf).argmax()))
    return chosen


def best(rows: pd.DataFrame, count: int, span: int | None, shares: list[float]) -> pd.DataFrame:
    """`count` rows of each subject, with ages `span` years apart. If the rows have a `_part`, each
    part gets its share."""
    rows = rows.sort_values("id")
    settings = rows["session"].fillna("") + "\0" + rows["expression"].fillna("")
    columns = {
        **{name: rows[name].to_numpy(float, na_value=np.nan) for name in ("age", "yaw")},
        "quality": rows["quality"].fillna(0).to_numpy(float),
        "setting": pd.factorize(settings)[0],
        "moment": pd.factorize(rows["photo_group"].fillna(rows["id"]))[0],
        "earlier": rows["_earlier"].to_numpy(),
        "part": rows["_part"].to_numpy() if "_part" in rows else np.zeros(len(rows), int),
    }
    wanted, chosen = np.array(shares if "_part" in rows else [1.0]), []
    for at in rows.groupby("subject_id").indices.values():
        own = {name: values[at] for name, values in columns.items()}
        if len(at) > count:
            quotas = _quotas(np.bincount(own["part"], minlength=len(wanted)), count, wanted)
            at = at[_of_one_person(own, quotas, span)]
        chosen.append(at)
    return rows.iloc[np.concatenate(chosen)].sort_index()
