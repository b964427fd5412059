"""The consent policy: which samples no output may show, and which decisions may release them.

`consent` parses cell values and `refusals` tracks which refusals are active. This module derives
everything else from those two. Splits, exports, evaluations, reports and releases all call
`is_withheld`.
"""

from collections.abc import Collection

import pandas as pd

from curate.domain import consent
from curate.domain.enums import UNSETTLED
from curate.domain.findings import get_linked_subject_ids
from curate.domain.tables import among

# From this fraction of refused samples, a refusal counts as the subject's and their face is searched
# for in all other samples. Below it, only the refused photographs are withheld.
MIN_REFUSED_FRACTION = 0.5
REFUSED_FACE = "refused_face"


def get_refusing_subject_ids(samples: pd.DataFrame) -> list[str]:
    """Return the ids of subjects with at least `MIN_REFUSED_FRACTION` of their samples refused.

    Args:
        samples: Resolved samples, with the columns `subject_id` and, if any is set, `consent`.
    """
    is_refused = consent.refused(samples)
    if not is_refused.any():
        return []
    refused_fraction = is_refused.groupby(samples["subject_id"]).mean()
    return list(refused_fraction.index[refused_fraction >= MIN_REFUSED_FRACTION])


def select_protective_findings(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.DataFrame:
    """Return the unsettled findings that withhold samples which may show a refusing subject."""
    refusing_ids = get_refusing_subject_ids(samples)
    if not refusing_ids:
        return findings[:0]
    findings = findings[findings["state"].isin(UNSETTLED)]
    subject_ids = [*refusing_ids, *get_linked_subject_ids(refusing_ids, findings)]
    their_sample_ids = samples.loc[samples["subject_id"].isin(subject_ids), "id"]
    links_subjects = (findings["kind"] == "same_person") & findings["subject_id"].isin(subject_ids)
    is_misfiled = (
        (findings["kind"] == "wrong_subject")
        & findings["holds_out"]
        & (
            findings["other_subject_id"].isin(subject_ids)
            | among(findings["other_sample_id"], their_sample_ids)
        )
    )
    return findings[links_subjects | is_misfiled | (findings["kind"] == REFUSED_FACE)]


def is_withheld(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.Series:
    """Return whether each sample shows, or may show, somebody who refused or was forgotten.

    A finding about one sample also withholds all duplicates of that sample.

    Args:
        samples: All resolved samples of the dataset, whatever their status.
        findings: The findings that were resolved with `samples`.
    """
    is_refused = consent.refused(samples)
    protective = select_protective_findings(samples, findings)
    if protective.empty:
        return is_refused
    linked_ids = get_linked_subject_ids(get_refusing_subject_ids(samples), protective)
    suspect_ids = protective.loc[protective["kind"] != "same_person", "sample_id"]
    photograph_ids = samples.loc[among(samples["id"], suspect_ids), "photograph_id"]
    return (
        is_refused
        | samples["subject_id"].isin(linked_ids)
        | among(samples["photograph_id"], photograph_ids)
    )


def select_liftable_refusals(
    coverage: pd.DataFrame, rows: pd.DataFrame, named_subject_ids: Collection[str]
) -> pd.DataFrame:
    """Return the rows of `coverage` that giving consent for the samples in `rows` may lift.

    A subject's refusal is lifted only if the decision names that subject. A refusal of a photograph,
    or one that reached it from another subject, is also lifted by naming that photograph alone. A
    selection of several photographs can include a refused one by accident, and lifts nothing.

    Args:
        coverage: The result of `refusals.covering` for `rows`, with their `subject_id`.
        rows: The samples that the decision selects.
        named_subject_ids: The subjects that the decision names.
    """
    is_named = coverage["own"] & coverage["subject_id"].isin(named_subject_ids)
    is_subject_refusal = coverage["own"] & coverage["of_person"]
    is_single_photograph = rows["photograph_id"].nunique() == 1
    return coverage[is_named | (~is_subject_refusal & is_single_photograph)]
