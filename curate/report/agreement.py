"""How well the people who gave a label agree."""

import math

import pandas as pd

from curate.domain import ratings
from curate.domain.enums import Status
from curate.domain.ledger import Ledger
from curate.domain.tables import column
from curate.results import Agreement
from curate.splits.balance import FEW


def _pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Each two ratings of one item."""
    pairs = rows.merge(rows, on="item")
    return pairs[pairs["who_x"] < pairs["who_y"]]


def kappa(rows: pd.DataFrame) -> float | None:
    """Cohen's for two raters. Otherwise Fleiss', in which items may differ in their raters.
    None where everybody always said the same, since chance then agrees as well."""
    pairs = _pairs(rows)
    observed = (pairs["value_x"] == pairs["value_y"]).groupby(pairs["item"]).mean().mean()
    if rows["who"].nunique() == 2:
        first, second = (
            pairs[side].value_counts(normalize=True) for side in ("value_x", "value_y")
        )
    else:
        shares = rows.groupby("item")["value"].value_counts(normalize=True)
        first = second = shares.groupby("value").sum() / rows["item"].nunique()
    chance = (first * second).sum()
    return None if math.isclose(chance, 1) else float((observed - chance) / (1 - chance))


def _in_words(found: Agreement) -> str:
    items, raters = found["items"], list(found["raters"])
    what = {"person": ("person", "people"), "photo": ("photo", "photos")}[found["unit"]][items != 1]
    said = (
        f"The {found['label']} of {items:,} {what} was given by two or more of: {', '.join(raters)}. "
        f"They agree on {items - len(found['disagreements']):,}."
    )
    said += f" {found['blind'] or 'None'} of the {items:,} had a blind opinion."
    if found["kappa"] is not None:
        said += f" {found['method']} kappa is {found['kappa']:.2f}."
    if found["mean_difference"] is not None:
        said += f" The mean difference is {found['mean_difference']:.1f}."
    return said


def measure(ledger: Ledger, samples: pd.DataFrame, label: str) -> Agreement | None:
    """None where nothing has two raters."""
    unit, rows = ratings.of(ledger, samples, label)
    if rows.empty:
        return None
    numbers, difference = pd.to_numeric(rows["value"], errors="coerce"), None
    if numbers.abs().lt(math.inf).all():
        pairs = _pairs(rows.assign(value=numbers))
        difference = float(
            (pairs["value_x"] - pairs["value_y"]).abs().groupby(pairs["item"]).mean().mean()
        )
    is_measure = difference is not None and (label == "age" or numbers.nunique() > FEW)

    kept = samples.assign(_now=column(samples, label))[samples["status"] == Status.KEPT]
    kept = kept.drop_duplicates(unit).set_index(unit, drop=False)
    about = kept["path"] if unit == "photograph_id" else kept["subject"].fillna(kept[unit])
    torn = rows[rows.groupby("item")["value"].transform("nunique") > 1]
    disagreements = [
        {
            "about": about[item],
            "id": kept.at[item, "id"] if unit == "photograph_id" else item,
            "values": dict(zip(own["who"], own["value"], strict=True)),
            "now": None if pd.isna(now := kept.at[item, "_now"]) else now,
        }
        for item, own in torn.groupby("item")
    ]
    found: Agreement = {
        "label": label,
        "unit": "photo" if unit == "photograph_id" else "person",
        "items": int(rows["item"].nunique()),
        "blind": int(rows.loc[rows["blind"], "item"].nunique()),
        "raters": {str(who): int(count) for who, count in rows.groupby("who").size().items()},
        "method": None if is_measure else "Cohen's" if rows["who"].nunique() == 2 else "Fleiss'",
        "kappa": None if is_measure else kappa(rows),
        "mean_difference": difference,
        "disagreements": sorted(disagreements, key=lambda row: row["about"]),
        "summary": "",
    }
    return {**found, "summary": _in_words(found)}


def of_every_label(ledger: Ledger, samples: pd.DataFrame) -> list[Agreement]:
    found = (measure(ledger, samples, label) for label in ratings.labels(ledger.log))
    return [own for own in found if own]
