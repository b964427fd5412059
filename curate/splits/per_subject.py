"""Protocols for identification: each person is on every side, and each photograph on one."""

import numpy as np
import pandas as pd

from curate.domain.labels import in_natural_order
from curate.errors import CurateError, option, unknown
from curate.splits.disjoint import majority
from curate.splits.eligible import shuffled
from curate.splits.recipe import Recipe
from curate.splits.solver import Ints

TOO_FEW, NO_AGE, IN_THE_GAP, TOO_SHORT = -1, -2, -3, -4
REASONS = {
    TOO_FEW: "too few distinct photos for every side",
    NO_AGE: "no age",
    IN_THE_GAP: "within the gap",
    TOO_SHORT: "the person's ages span less than the gap",
}


def _closed_set(rows: pd.DataFrame, recipe: Recipe) -> pd.Series:
    shares = np.array(list(recipe.shares.values()))
    photos, names = pd.factorize(rows["photo_group"])
    parts = majority(photos, rows["_earlier"].to_numpy(), len(names), len(shares))
    units = (
        rows.assign(photo=photos).groupby(["subject_id", "photo"]).size().reset_index(name="size")
    )
    units["draw"] = shuffled(pd.Series(names[units["photo"]]), recipe.seed)
    units = units.sort_values(["size", "draw"], ascending=False, ignore_index=True)
    owed = np.zeros(len(shares))  # What rounding for earlier subjects left each part short of.
    sizes, unit_photos = units["size"].to_numpy(), units["photo"].to_numpy()
    for own in units.groupby("subject_id").indices.values():
        if len(own) < len(shares):
            continue
        now = parts[unit_photos[own]]
        held = np.bincount(now[now >= 0], sizes[own][now >= 0], len(shares)).astype(float)
        wanted, free = shares * sizes[own].sum(), own[now < 0]
        for left, unit in zip(range(len(free), 0, -1), free, strict=True):
            need = wanted - held + owed.clip(-0.4, 0.4)
            part = int(
                (np.where(held, -np.inf, need) if left <= (held == 0).sum() else need).argmax()
            )
            parts[unit_photos[unit]] = part
            held[part] += sizes[unit]
        owed += wanted - held
    return pd.Series(parts[photos], index=rows.index)


def _levels(rows: pd.DataFrame, column: str) -> pd.Series:
    if rows[column].isna().all():
        raise CurateError(
            f"No sample has its {column}, which this protocol needs. Supply it with {option('labels')}."
        )
    if column == "age":
        return rows[column].astype("float64")
    return in_natural_order(rows[column]).rank(method="dense")


def _by_age(rows: pd.DataFrame, recipe: Recipe) -> pd.Series:
    """Test has the oldest by its share, from the gap above the youngest. The other parts share
    those that are the gap below test."""
    shares, gap = np.array(list(recipe.shares.values())), recipe.min_gap or 0
    who, age = rows["subject_id"], rows["level"]

    def position(ages: pd.Series) -> pd.Series:
        return (ages.groupby(who).rank() - 0.5) / ages.groupby(who).transform("count")

    youngest, oldest = (age.groupby(who).transform(end) for end in ("min", "max"))
    test = (position(age) > shares[:-1].sum()) | (age == oldest)
    test &= (age > youngest) & (age >= youngest + gap)
    before = age.where(~test & (age <= age.where(test).groupby(who).transform("min") - gap))
    val = position(before) > shares[0] / shares[:-1].sum()
    val = (val | (before == before.groupby(who).transform("max"))) & (age > youngest)
    return (val & (len(shares) == 3)).astype(int).mask(test, len(shares) - 1)


def _apart(rows: pd.DataFrame, parts: pd.Series, recipe: Recipe) -> pd.Series:
    """The parts, without the photos that would close the gap."""
    who, age, gap = rows["subject_id"], rows["age"].astype(float), recipe.min_gap or 0
    test = parts == len(recipe.shares) - 1
    close = ~test & (age > age.where(test).groupby(who).transform("min") - gap)
    span = age.groupby(who).transform("max") - age.groupby(who).transform("min")
    return parts.mask(close, IN_THE_GAP).mask(span < gap, TOO_SHORT).mask(age.isna(), NO_AGE)


def smallest_gap(rows: pd.DataFrame) -> float:
    """The fewest years from a person's photo on another side to one of theirs in test."""
    age, test = rows["age"].astype(float), rows["split"] == "test"
    if age.isna().any():
        return -np.inf
    first, last = (age[side].groupby(rows["subject_id"]) for side in (test, ~test))
    return float((first.min() - last.max()).min())


def _in_order(rows: pd.DataFrame, recipe: Recipe) -> pd.Series:
    """Each subject's earliest photos train and the latest test. Equals stay together."""
    by_age = recipe.protocol == "age-gap"
    level, last = _levels(rows, "age" if by_age else "session"), len(recipe.shares) - 1
    if recipe.test_session:
        if recipe.test_session not in set(rows["session"]):
            raise unknown("session", recipe.test_session, sorted(rows["session"].dropna().unique()))
        return (rows["session"] == recipe.test_session).astype(int).where(level.notna(), -1)
    rows = rows.assign(level=level).dropna(subset="level").sort_values(["subject_id", "level"])
    latest = rows["level"] == rows.groupby("subject_id")["level"].transform("max")
    parts = _by_age(rows, recipe) if by_age else latest * last
    # A subject that has its sides keeps them, and a new photo joins the nearest earlier one.
    before = (
        rows["_earlier"]
        .where(rows["_earlier"] >= 0)
        .groupby([rows["subject_id"], rows["level"]])
        .transform("min")
    )
    before = (
        before.groupby(rows["subject_id"]).ffill().fillna(0).groupby(rows["subject_id"]).cummax()
    )
    settled = before.groupby(rows["subject_id"]).transform("nunique") > 1
    return before.where(settled, parts).astype(int).reindex(level.index, fill_value=-1)


def assign(rows: pd.DataFrame, recipe: Recipe) -> Ints:
    """A part below 0 leaves a sample out, for one of the `REASONS`."""
    rows = rows.assign(photo_group=rows["photo_group"].fillna(rows["id"]))
    found = (_closed_set if recipe.protocol == "closed-set" else _in_order)(rows, recipe)
    if recipe.protocol == "age-gap":
        found = _apart(rows, found, recipe)
    parts = found.where(found >= 0)
    parts = parts.where(parts == parts.groupby(rows["photo_group"]).transform("min"))
    parts = parts.where(
        parts.groupby(rows["subject_id"]).transform("nunique") == len(recipe.shares)
    )
    if parts.isna().all():
        if recipe.min_gap and found.isin([IN_THE_GAP, TOO_SHORT]).any():
            raise CurateError(
                f"No subject has photos for every side with {recipe.min_gap} years before test. "
                f"Give a smaller {option('min_gap')}."
            )
        raise CurateError(
            f"No subject has distinct photos for all {len(recipe.shares)} parts of this "
            f"{recipe.protocol} split. Ask for fewer parts, such as {option('ratios', '80/20')}."
        )
    return np.asarray(parts.fillna(found.clip(upper=TOO_FEW)), int)
