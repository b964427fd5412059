"""The counts behind `status`, the report and the card."""

import pandas as pd

from curate.domain import consent, questions
from curate.domain.enums import Status
from curate.domain.state import Snapshot
from curate.domain.tables import records
from curate.results import Summary
from curate.splits import balance, eligible

ADULT = 18


def counts(values: pd.Series) -> dict[str, int]:
    return {str(value): int(count) for value, count in values.value_counts().items()}


def minors(rows: pd.DataFrame) -> dict[str, int]:
    """By supplied age; failing that, by an age group that reaches below 18."""
    groups = rows["age_group"].dropna().drop_duplicates()
    lowest = pd.to_numeric(groups.str.extract(r"^(\d{1,3})")[0])
    named = groups.str.contains(r"^(?:child|infant|baby|teen|minor|under)", case=False)
    young = rows["age_group"].isin(groups[(lowest < ADULT) | named])
    minor = rows["age"].between(0, ADULT - 1).fillna(young).astype(bool)
    return {
        "images": int(minor.sum()),
        "subjects": int(rows.loc[minor, "subject_id"].nunique()),
        "age_unknown": int((rows["age"].isna() & rows["age_group"].isna()).sum()),
    }


def spread(values: pd.Series) -> dict[str, float] | None:
    values = values.dropna()
    return (
        {name: float(values.agg(name)) for name in ("min", "median", "max")}
        if len(values)
        else None
    )


def summarise(snapshot: Snapshot) -> Summary:
    samples, state = snapshot.samples, snapshot.state
    kept = samples[samples["status"] == "kept"]
    statuses = counts(samples["status"])
    given = samples.reindex(columns=["consent"])["consent"].dropna().drop_duplicates()
    return {
        "samples": len(samples),
        "statuses": {status.value: statuses.get(status, 0) for status in Status},
        "unreadable": records(samples.loc[samples["status"] == "unreadable", ["path", "reason"]]),
        "subjects": int(kept["subject_id"].nunique()),
        "provisional_subjects": int(
            kept.loc[kept["provisional"].fillna(False), "subject_id"].nunique()
        ),
        "photos_per_subject": spread(kept["subject_id"].value_counts()),
        "sources": {
            name: {
                "scheme": source.scheme,
                "files": int((samples["source"] == name).sum()),
                "sheets": [sheet.path for sheet in source.sheets],
                "reference": source.reference,
                "removed": source.removed,
            }
            for name, source in state.sources.items()
        },
        "models": state.models["name"],
        "labels": {name: counts(balance.classes(kept, name)) for name in balance.few_valued(kept)},
        "minors": minors(kept),
        "consent_read_as_refusal": sorted(given[consent.is_refusal(given)]),
        "held_out": counts(eligible.why_held_out(samples, snapshot.findings)),
        "open_findings": questions.open_findings(snapshot.findings),
        "to_review": questions.to_review(snapshot.findings),
        "not_run": state.not_run,
    }
