"""One name in two sources, which is usually one person who came in two batches."""

import re

import pandas as pd

from curate.domain import roster
from curate.domain.labelling import OF_A_PERSON
from curate.domain.people import loose
from curate.domain.tables import among, mapped

_MOST = 20  # A name that more subjects have, such as `unknown`, names nobody.


def is_code(name: str) -> bool:
    """Unrelated sources all have an `s1`."""
    return bool(re.search(r"\d", name))


def pairs(samples: pd.DataFrame) -> pd.DataFrame:
    """Two subjects with one name, no source in common, and no label of a person that differs.

    Each has a `subject_id`, `subject`, `source` and the `id` of a sample; the second's end in `_other`."""
    named = samples.dropna(subset="subject") if samples["source"].nunique() > 1 else samples[:0]
    homes = named.drop_duplicates(["subject_id", "source"])[
        ["id", "subject_id", "subject", "source"]
    ]
    homes = homes.assign(name=homes["subject"].map(loose).astype("str"))
    homes = homes[homes.groupby("name")["subject_id"].transform("nunique").between(2, _MOST)]
    found = homes.merge(homes, on="name", suffixes=("", "_other"))
    found = found[found["subject_id"] != found["subject_id_other"]]
    both = found["subject_id"] + found["subject_id_other"]
    found = found[~among(both, both[found["source"] == found["source_other"]]) & ~both.duplicated()]
    theirs = named[among(named["subject_id"], found["subject_id"])]
    for label in OF_A_PERSON:
        values = roster.commonest(theirs, label).map(loose).astype("str")
        ours, others = (mapped(found[side], values) for side in ("subject_id", "subject_id_other"))
        found = found[(ours == others) | ours.isna() | others.isna()]
    return found.drop(columns="name")
