"""A split, from a recipe and the sides that samples already have."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curate.domain.state import Snapshot
from curate.errors import CurateError, option
from curate.results import Side, SplitSummary
from curate.splits import balance, disjoint, eligible, per_subject, selection, ties
from curate.splits.audit import checked_share
from curate.splits.recipe import DISJOINT, Recipe


@dataclass(frozen=True)
class Made:
    rows: pd.DataFrame  # The samples in the split, with `_part` and its name, `split`.
    summary: SplitSummary


def sizes(rows: pd.DataFrame, sides: list[str]) -> dict[str, Side]:
    counts = (
        rows.groupby("split")["subject_id"].agg(["size", "nunique"]).reindex(sides, fill_value=0)
    )
    return {
        side: {
            "images": int(images),
            "subjects": int(people),
            "share": round(images / max(len(rows), 1), 5),
        }
        for side, (images, people) in counts.iterrows()
    }


def describe_reference_check(not_run: dict[str, str]) -> str:
    """Return the clause that ends a guarantee if the references were not fully compared."""
    return ", but not fully compared with its references" if "shared_person" in not_run else ""


def guarantee(protocol: str, not_run: dict[str, str], rows: pd.DataFrame) -> str:
    """What can be said of a split that has no known leak."""
    split_checks = {kind: why for kind, why in not_run.items() if kind != "shared_person"}
    return _describe_protocol(protocol, split_checks, rows) + describe_reference_check(not_run)


def _describe_protocol(protocol: str, not_run: dict[str, str], rows: pd.DataFrame) -> str:
    if protocol != DISJOINT:
        copies = (
            "copies not fully checked" if "duplicate" in not_run else "no photograph on two sides"
        )
        gap = per_subject.smallest_gap(rows) if protocol == "age-gap" else 0
        apart = f", test at least {gap:g} years after train" if gap > 1 else ""
        return f"{protocol}: every subject on every side, {copies}{apart}"
    share = checked_share(rows, not_run)
    if not_run or not share:
        return "disjoint by label only"
    if share == 1:
        return "subject-disjoint, checked by face"
    return f"disjoint by label, with faces compared in {math.floor(1000 * share) / 10:g}% of its images"


def plan_met(recipe: Recipe, rows: pd.DataFrame) -> str | None:
    """The plan that a split was made to, in words, if these rows of it are exactly that."""
    if (goal := recipe.plan) is None:
        return None
    people = goal.standing(rows)
    sizes = people.groupby("group", dropna=False).size()
    is_exact = people["ready"].all() and (sizes == goal.people).all()
    return str(goal) if is_exact and set(goal.groups(rows)) <= set(sizes.index) else None


def _require_subjects(snapshot: Snapshot) -> None:
    kept = snapshot.samples[snapshot.samples["status"] == "kept"]
    if kept.empty:
        raise CurateError("No sample is kept, so there is nothing to split. See `curate status`.")
    if kept["subject_id"].isna().all():
        why = snapshot.state.not_run.get("same_person", "no face was recognised")
        raise CurateError(
            f"This set cannot be split by person: nothing names its subjects, and {why}. "
            f"Ingest again with {option('models', 'buffalo_sc')}, or supply subjects with {option('labels')}."
        )


def _moved(rows: pd.DataFrame, sides: list[str]) -> list[dict[str, Any]]:
    moved = rows[(rows["_earlier"] >= 0) & (rows["_earlier"] != rows["_part"])]
    who = moved["subject"].fillna(moved["subject_id"])
    return [
        {"subject": name, "from": sides[before], "to": side, "images": int(count)}
        for (name, before, side), count in moved.groupby([who, "_earlier", "split"]).size().items()
    ]


def make(snapshot: Snapshot, recipe: Recipe, earlier: pd.Series | None = None) -> Made:
    """`earlier` has the earlier part of each sample id."""
    _require_subjects(snapshot)
    samples, findings, sides = snapshot.samples, snapshot.findings, list(recipe.shares)
    tied = ties.links(samples, findings)
    samples = samples.assign(
        _group=ties.group_of(samples["subject_id"], tied),
        _earlier=-1 if earlier is None else samples["id"].map(earlier).fillna(-1).astype(int),
    )
    why = eligible.why_held_out(samples, findings)
    usable = samples[(samples["status"] == "kept") & why.isna()]
    chosen = selection.selected(usable, samples, recipe)
    rows, lost = chosen.rows, chosen.people_left_out
    left_out = {**why.value_counts().to_dict(), "not selected": len(usable) - len(rows)}
    columns = balance.few_valued(rows) if recipe.balance is None else recipe.balance
    if recipe.protocol == DISJOINT:
        parts = disjoint.assign(
            rows, samples[~samples.index.isin(rows.index)], tied, recipe, columns
        )
    else:
        parts = rows["_part"].to_numpy() if "_part" in rows else per_subject.assign(rows, recipe)
        columns, why = recipe.balance or [], pd.Series(parts, rows.index).map(per_subject.REASONS)
        lost = lost + selection.left_out(rows, rows[parts >= 0], why)
        left_out |= {why: (parts == code).sum() for code, why in per_subject.REASONS.items()}
    rows = rows.assign(_part=parts)[parts >= 0]
    rows["split"] = pd.array(sides, dtype="str").take(rows["_part"].to_numpy())
    codes = pd.factorize(rows["_group"])[0]
    largest = rows[codes == np.bincount(codes).argmax()]
    return Made(
        rows,
        {
            "protocol": recipe.protocol,
            "guarantee": guarantee(recipe.protocol, snapshot.state.not_run, rows),
            "checked_share": checked_share(rows, snapshot.state.not_run),
            "not_run": snapshot.state.not_run,
            "sides": sizes(rows, sides),
            "ratio_error": 0.0
            if recipe.protocol == "session"
            else round(
                max(
                    abs((rows["split"] == side).mean() - share)
                    for side, share in recipe.shares.items()
                ),
                5,
            ),
            "balance": balance.achieved(rows, sides, columns),
            "left_out": {reason: int(count) for reason, count in left_out.items() if count},
            "largest_group": {
                "subjects": largest["subject"].fillna(largest["subject_id"]).unique().tolist(),
                "images": len(largest),
            },
            "placed": int((rows["_earlier"] < 0).sum()),
            "moved": _moved(rows, sides),
            "people_left_out": lost,
            "plan": plan_met(recipe, rows),
        },
    )
