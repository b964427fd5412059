"""The dataset person by person."""

import pandas as pd

from curate.domain import schema as s
from curate.domain.enums import Status
from curate.domain.tables import among, column, mapped

COUNTED = ("photos", "youngest", "oldest", "open")  # The columns that are no labels.


def asked_about(findings: pd.DataFrame) -> pd.DataFrame:
    """The `kind` of each open question, under the `id` of each person that it is about."""
    found = findings[findings["question"].notna()]
    pairs = found[found["kind"].isin(["same_person", "decision_conflict"])]
    people = found["subject_id"].fillna(found["question"]), pairs["other_subject_id"]
    both = pd.DataFrame(
        {"id": pd.concat(people), "kind": pd.concat([found["kind"], pairs["kind"]])}
    )
    return both.dropna()


def agreed(rows: pd.DataFrame, label: str) -> pd.Series:
    """By subject id, the value that all of somebody's rows have."""
    values = pd.DataFrame({"subject_id": rows["subject_id"], "value": column(rows, label)})
    values = values.drop_duplicates().drop_duplicates("subject_id", keep=False)
    return values.set_index("subject_id")["value"]


def commonest(rows: pd.DataFrame, label: str) -> pd.Series:
    """By subject id, the value that most of their rows have."""
    counts = rows.groupby(["subject_id", column(rows, label).rename("value")]).size()
    counts = counts.sort_values(ascending=False, kind="stable").reset_index(name="rows")
    return counts.drop_duplicates("subject_id").set_index("subject_id")["value"]


def photos_and_ages(rows: pd.DataFrame) -> pd.DataFrame:
    """By subject id."""
    return rows.groupby("subject_id").agg(
        photos=("id", "size"), youngest=("age", "min"), oldest=("age", "max")
    )


def table(samples: pd.DataFrame, findings: pd.DataFrame, chosen: pd.DataFrame) -> pd.DataFrame:
    """A row for each person with a sample among the `chosen`, about all their kept photos."""
    ours = chosen[~chosen["status"].isin([Status.MISSING, Status.REFERENCE])]
    people = (
        ours[["subject", "subject_id"]].dropna(subset="subject_id").drop_duplicates("subject_id")
    )
    kept = samples[
        (samples["status"] == Status.KEPT) & among(samples["subject_id"], people["subject_id"])
    ]
    people = people.join(photos_and_ages(kept), on="subject_id")
    labels = {
        name: values
        for name in s.label_columns(list(samples))
        if name not in ("age", "age_group", "source_url", *COUNTED)
        and (values := mapped(people["subject_id"], agreed(kept, name))).notna().any()
    }
    if ours["source"].nunique() > 1:
        homes = ours[["subject_id", "source"]].drop_duplicates().groupby("subject_id")["source"]
        labels["source"] = mapped(people["subject_id"], homes.agg(", ".join))
    asked = asked_about(findings).groupby(["id", "kind"]).size().reset_index(name="count")
    told = (asked["count"].astype("str") + " " + asked["kind"]).groupby(asked["id"]).agg(", ".join)
    return people.assign(
        photos=people["photos"].fillna(0).astype(int),
        **labels,
        open=mapped(people["subject_id"], told),
    ).reset_index(drop=True)
