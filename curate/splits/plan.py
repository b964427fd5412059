"""The dataset that somebody sets out to collect, and what is still missing from it."""

import re
from dataclasses import dataclass

import pandas as pd

from curate.domain import edits, roster
from curate.domain.labels import spell
from curate.domain.people import loose, subject_names
from curate.domain.tables import mapped, records
from curate.errors import CurateError, option
from curate.results import Progress
from curate.words import counted

EVERYBODY = "everybody"  # The one group of a plan that has no label.


@dataclass(frozen=True)
class Plan:
    people: int  # For each value of the label, or in all.
    label: str | None = None
    values: list[str] | None = None  # None for those that the dataset has.
    photos: int | None = None
    age_span: int | None = None

    @classmethod
    def asked(
        cls,
        each: str | None,
        people: int | None,
        values: list[str],
        photos: int | None,
        age_span: int | None,
    ) -> "Plan":
        parts = re.fullmatch(r"([^=]+)=\s*(\d{1,9})\s*", each or "")
        if (each is None) == (people is None) or (each is not None and not parts):
            raise CurateError(
                f"A plan needs either {option('each', 'country=50')} or {option('people', 500)}."
            )
        label = edits.validated(parts[1], None)[0] if parts else None
        count = int(parts[2]) if parts else people or 0
        for name, number in (
            ("each" if parts else "people", count),
            ("photos", photos),
            ("age_span", age_span),
        ):
            if number is not None and number < 1:
                raise CurateError(f"{option(name)} is {number}. Give 1 or more.")
        if label == "subject" or (values and not label):
            raise CurateError(f"{option('each')} must name a label, such as country.")
        if age_span and photos == 1:
            raise CurateError(f"One photo spans no years. Raise {option('photos')}.")
        spelt = [str(spell(str(label), value)) for value in values]
        return cls(count, label, list(dict.fromkeys(spelt)) or None, photos, age_span)

    def __str__(self) -> str:
        said = f"{self.people:,} {'person' if self.people == 1 else 'people'}"
        said += f" of each {self.label}" if self.label else ""
        said += f", with {counted(self.photos, 'photo')} each" if self.photos else ""
        return said + (f", over {self.age_span} years or more" if self.age_span else "")

    def standing(self, rows: pd.DataFrame) -> pd.DataFrame:
        """By subject id: their `group`, the photos and years that they lack, and if they are `ready`."""
        people = roster.photos_and_ages(rows)
        groups = roster.commonest(rows, self.label) if self.label else EVERYBODY
        span = (people["oldest"] - people["youngest"]).fillna(0)
        people = people.assign(
            group=groups,
            photos_missing=((self.photos or 0) - people["photos"]).clip(lower=0),
            years_missing=((self.age_span or 0) - span).clip(lower=0),
        )
        return people.assign(
            ready=(people["photos_missing"] + people["years_missing"] == 0).astype(bool)
        )

    def groups(self, samples: pd.DataFrame) -> list[str]:
        """`samples` are all that are kept, so that no group vanishes for being held out."""
        if self.label is None:
            return [EVERYBODY]
        known = sorted(roster.commonest(samples, self.label).unique())
        spelt = {loose(own): own for own in known}
        return [own if own in known else spelt.get(loose(own), own) for own in self.values or known]


def progress(plan: Plan, rows: pd.DataFrame, kept: pd.DataFrame) -> Progress:
    """`rows` are those of the `kept` samples that may count."""
    people, groups = plan.standing(rows), plan.groups(kept)
    counts = people.groupby("group")["ready"].agg(["size", "sum"]).reindex(groups, fill_value=0)
    unmet = counts.index[counts["sum"] < plan.people]
    short = (
        people[~people["ready"] & people["group"].isin(unmet)].drop(columns="ready").reset_index()
    )
    short.insert(0, "subject", mapped(short["subject_id"], subject_names(rows)))
    return {
        "goal": str(plan),
        "label": plan.label,
        "met": bool(groups) and unmet.empty,
        "groups": {
            group: {
                "people": int(size),
                "ready": int(ready),
                "missing": max(plan.people - int(size), 0),
            }
            for group, (size, ready) in counts.iterrows()
        },
        "short": records(
            short.sort_values(["group", "photos_missing", "years_missing", "subject"])
        ),
        "without_label": int(people["group"].isna().sum()),
        "in_no_group": int((people["group"].notna() & ~people["group"].isin(groups)).sum()),
    }


def shortfall(plan: Plan, found: Progress) -> str:
    if not found["groups"]:
        return f"nobody has a {plan.label}"
    lacking = [
        (name, own["ready"]) for name, own in found["groups"].items() if own["ready"] < plan.people
    ]
    said = ", ".join(
        f"{name if plan.label else 'the dataset'} has {ready:,} of {plan.people:,} people ready"
        for name, ready in lacking[:10]
    )
    return said + (f", and {len(lacking) - 10:,} more lack people" if len(lacking) > 10 else "")
