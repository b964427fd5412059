"""Labels that cannot all be true."""

import pandas as pd

from curate.domain.enums import Status
from curate.domain.findings import Finding, as_frame
from curate.domain.kinds.kind import Evidence, Situation, Typical
from curate.domain.kinds.sets_a_value import SetsAValue
from curate.domain.labels import OLDEST
from curate.domain.row import Row
from curate.domain.tables import among, records

NAME = "label_conflict"
CONSTANT = ("gender", "ethnicity")


def _two_values(samples: pd.DataFrame, field: str) -> list[Finding]:
    stated = samples.dropna(subset=["subject", field])
    values = stated.drop_duplicates(["subject_id", field])
    torn = values.loc[values["subject_id"].duplicated(), "subject_id"]
    findings = []
    for subject, own in stated[among(stated["subject_id"], torn)].groupby("subject_id"):
        counts = own[field].value_counts()
        told = ", ".join(f"{value} on {count}" for value, count in counts.items())
        findings.append(
            Finding(
                NAME,
                1,
                f"The {field} of {own['subject'].iloc[0]} differs between photos: {told}.",
                other_sample_id=own.index[own[field] == counts.index[-1]][0],
                subject_id=subject,
                field=field,
                value=counts.index[0] if counts.iloc[0] > counts.iloc[1] else None,
            )
        )
    return findings


def _impossible_ages(samples: pd.DataFrame) -> list[Finding]:
    ages = samples.loc[samples["status"] == Status.KEPT, "age"].dropna()
    return [
        Finding(NAME, 1, f"Nobody is {age} years old.", sample, field="age", value="")
        for sample, age in ages[~ages.between(0, OLDEST)].items()
    ]


def _two_ages(samples: pd.DataFrame) -> list[Finding]:
    copies = samples.dropna(subset=["duplicate_of", "age"])
    copies = copies.assign(kept_age=samples["age"].reindex(copies["duplicate_of"]).array)
    return [
        Finding(
            NAME,
            1,
            f"One photograph has two ages: {copy['kept_age']} here, and {copy['age']} on its copy.",
            copy["duplicate_of"],
            copy["id"],
            field="age",
            value=str(copy["kept_age"]),
        )
        for copy in records(
            copies[(copies["age"] != copies["kept_age"]).fillna(False)].reset_index()
        )
    ]


class LabelConflict(SetsAValue):
    """Those between a sheet and a name are found at ingest. The others follow from the samples."""

    name, title = NAME, "Conflicting labels"

    def derive(self, now: Situation) -> pd.DataFrame:
        samples = now.samples[["subject_id", "subject", "status", "duplicate_of", "age", *CONSTANT]]
        samples = samples[samples["status"].isin([Status.KEPT, Status.DUPLICATE, Status.NO_FACE])]
        found = [finding for field in CONSTANT for finding in _two_values(samples, field)]
        return as_frame(found + _impossible_ages(samples) + _two_ages(samples))

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return now.is_kept(findings["sample_id"]) & ~now.is_decided(findings)

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        return [
            ("in question", [finding["sample_id"]]),
            ("disagrees", [finding["other_sample_id"]]),
            ("same subject", typical.get(finding["subject_id"], [])),
        ]
