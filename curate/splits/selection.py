"""Which of the usable samples a recipe takes. Where there is a choice, those with an `_earlier` side stay."""

import logging
from collections import Counter, deque
from dataclasses import dataclass

import pandas as pd

from curate.domain import lookup, roster
from curate.domain.enums import Status
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.domain.where import select
from curate.errors import CurateError, option
from curate.splits import balance, per_subject, plan, variety
from curate.splits.eligible import shuffled
from curate.splits.recipe import DISJOINT, Recipe
from curate.words import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    rows: pd.DataFrame  # With a `_part`, where the protocol had to give one to choose them.
    people_left_out: list[Row]


def _named(rows: pd.DataFrame, samples: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A subject that has its side stays, whatever it is called now."""
    placed = samples.loc[samples["_earlier"] >= 0, "subject_id"].dropna().unique().tolist()
    for name in sorted(set(names) - set(samples["subject"]) - set(samples["subject_id"])):
        if not placed or len(lookup.subjects_called(samples, name)):
            names = [*names, lookup.subject(samples, name)]
    names = [*names, *placed]
    return rows[rows["subject"].isin(names) | rows["subject_id"].isin(names)]


def left_out(rows: pd.DataFrame, taken: pd.DataFrame, reason: str | pd.Series) -> list[Row]:
    """The people of `rows` who have none among those `taken`."""
    lost = rows.assign(reason=reason)[~among(rows["subject_id"], taken["subject_id"])]
    people = lost.assign(subject=lost["subject"].fillna(lost["subject_id"])).groupby("subject_id")
    found = people.agg(
        subject=("subject", "first"), photos=("id", "size"), reason=("reason", "min")
    )
    return records(found.reset_index().sort_values("subject"))


def _placeable(rows: pd.DataFrame, recipe: Recipe) -> tuple[pd.DataFrame, list[Row]]:
    """A number of people can only be made up of those whom the protocol can put on every side."""
    if recipe.protocol == DISJOINT:
        return rows, []
    rows = rows.assign(_part=per_subject.assign(rows, recipe))
    placed = rows[rows["_part"] >= 0]
    return placed, left_out(rows, placed, rows["_part"].map(per_subject.REASONS))


def _queue(rows: pd.DataFrame, seed: int) -> pd.Index:
    """Subject ids, in the order in which they are taken."""
    order = rows.assign(new=rows["_earlier"] < 0, draw=shuffled(rows["subject_id"], seed))
    return pd.Index(order.sort_values(["new", "draw"])["subject_id"].unique())


def _evenly(rows: pd.DataFrame, queue: pd.Index, columns: list[str], count: int) -> list[str]:
    """Each next person is of the values that are rarest so far, the first label counting most."""
    traits = pd.DataFrame(
        {
            name: roster.commonest(rows.assign(_own=balance.classes(rows, name)), "_own")
            for name in columns
        }
    ).loc[queue]
    placed = among(queue, rows.loc[rows["_earlier"] >= 0, "subject_id"])
    taken = list(queue[placed][:count])
    so_far = {name: Counter(traits.loc[taken, name]) for name in columns}
    waiting = {
        values: deque(own.index) for values, own in traits[~placed].groupby(columns, sort=False)
    }
    while len(taken) < count:
        values = min(
            waiting, key=lambda own: [so_far[n][v] for n, v in zip(columns, own, strict=True)]
        )
        taken.append(waiting[values].popleft())
        for name, value in zip(columns, values, strict=True):
            so_far[name][value] += 1
        if not waiting[values]:
            del waiting[values]
    first = so_far[columns[0]]
    if waiting and max(first.values()) > min(first[values[0]] for values in waiting) + 1:
        log.warning(
            "The people who have a side are no longer even by %s. %s draws them again.",
            columns[0],
            option("fresh", True),
        )
    return taken


def _so_many(rows: pd.DataFrame, recipe: Recipe, count: int) -> Selection:
    placed, lost = _placeable(rows, recipe)
    queue = _queue(placed, recipe.seed)
    if len(queue) < count:
        raise CurateError(f"{option('subjects')} is {count}, and only {len(queue)} qualify.")
    people = _evenly(placed, queue, recipe.balance, count) if recipe.balance else queue[:count]
    return Selection(rows[rows["subject_id"].isin(people)], lost)


def _to_plan(rows: pd.DataFrame, kept: pd.DataFrame, recipe: Recipe, goal: plan.Plan) -> Selection:
    sides = len(recipe.shares)
    if recipe.protocol != DISJOINT and (goal.photos or sides) < sides:
        raise CurateError(
            f"{goal.photos} photos of a person cannot be on {sides} sides. Ask for fewer parts, or "
            "plan for more photos."
        )
    placed, lost = _placeable(rows, recipe)
    found = plan.progress(goal, placed, kept)
    if not found["met"]:
        unplaced = len(rows) - len(placed)
        also = f" This protocol cannot use {counted(unplaced, 'photo')}." if unplaced else ""
        anew = f" To follow a later plan, add {option('to_plan', True)} {option('fresh', True)}."
        raise CurateError(
            f"This split's plan is {goal}, and {plan.shortfall(goal, found)}.{also} See `curate plan`."
            + anew * bool((kept["_earlier"] >= 0).any())
        )
    people = goal.standing(placed).loc[_queue(placed, recipe.seed)]
    people = people[people["ready"] & people["group"].isin(list(found["groups"]))]
    theirs = placed[among(placed["subject_id"], people.groupby("group").head(goal.people).index)]
    if goal.photos:
        theirs = variety.best(theirs, goal.photos, goal.age_span, list(recipe.shares.values()))
    return Selection(theirs, lost)


def selected(rows: pd.DataFrame, samples: pd.DataFrame, recipe: Recipe) -> Selection:
    rows, too_few = select(rows, recipe.where), []
    if recipe.names is not None:
        rows = _named(rows, samples, recipe.names)
    if recipe.min_photos:
        enough = rows[rows.groupby("subject_id")["id"].transform("size") >= recipe.min_photos]
        rows, too_few = enough, left_out(rows, enough, f"fewer than {recipe.min_photos} photos")
    if recipe.max_photos:
        order = rows.assign(new=rows["_earlier"] < 0, draw=shuffled(rows["id"], recipe.seed))
        first = order.sort_values(["new", "draw"]).groupby("subject_id").head(recipe.max_photos)
        rows = rows[rows.index.isin(first.index)]
    if rows.empty:
        raise CurateError("The selection leaves no sample to split. Loosen it.")
    if goal := recipe.plan:
        kept = select(samples[samples["status"] == Status.KEPT], recipe.where)
        return _to_plan(rows, kept, recipe, goal)
    found = _so_many(rows, recipe, recipe.subjects) if recipe.subjects else Selection(rows, [])
    return Selection(found.rows, too_few + found.people_left_out)
