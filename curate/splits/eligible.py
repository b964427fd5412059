"""Which samples a split may use."""

import pandas as pd

from curate.domain import consent, consent_policy
from curate.domain.enums import UNSETTLED, Status
from curate.domain.findings import get_linked_subject_ids
from curate.domain.tables import among, blank

BY_FINDING = "an open finding"
BY_REFERENCE = "matching a reference"


def match_a_reference(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.Series:
    """Whether each sample, or its person, does. A near miss counts until it is rejected."""
    found = findings[findings["state"].isin(UNSETTLED)]
    people = found.loc[found["kind"] == "shared_person", "subject_id"]
    photos = found.loc[found["kind"] == "shared_photo", "sample_id"]
    if people.empty and photos.empty:
        return pd.Series(False, samples.index)
    direct = among(samples["subject_id"], people) | among(samples["id"], photos)
    return samples["subject_id"].isin(get_linked_subject_ids(set(people), findings)) | direct


def why_held_out(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.Series:
    """For each kept sample that no split may use, the reason; otherwise null."""
    holding = findings[findings["state"].isin(UNSETTLED) & findings["holds_out"]]
    both = holding.loc[holding["kind"] == "one_photo_two_subjects", "other_sample_id"]
    doubted = samples["id"].isin(pd.concat([holding["sample_id"], both]))
    why = blank(samples.index).mask(samples["subject_id"].isna(), "no subject")
    why = why.mask(doubted | consent_policy.is_withheld(samples, findings), BY_FINDING)
    why = why.mask(match_a_reference(samples, findings), BY_REFERENCE)
    why = why.mask(consent.refused(samples), "refused consent")
    return why.where(samples["status"] == Status.KEPT)


def usable(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.DataFrame:
    return samples[(samples["status"] == "kept") & why_held_out(samples, findings).isna()]


def shuffled(keys: pd.Series, seed: int) -> pd.Series:
    """A random number for each key that does not depend on the other keys."""
    return pd.util.hash_pandas_object(
        keys, index=False, hash_key=f"{seed % 10**16:016}", categorize=False
    )
