"""Each sample's labels: its file's, then its person's from sheets, then what people decided."""

import numpy as np
import pandas as pd

from curate.domain import ages
from curate.domain import schema as s
from curate.domain.decisions import cells, last_about, setting
from curate.domain.enums import Action
from curate.domain.ledger import Ledger
from curate.domain.tables import among, blank, follow, mapped

OF_A_PERSON = ("gender", "ethnicity", "country", "region")
_OF_A_FILE = ("source_url", "subfolder")
_NEVER_OF_A_PERSON = ("licence", "tags", "consent", *_OF_A_FILE, *s.LABELS)


def _first(values: pd.Series, keys: pd.Series) -> pd.Series:
    """For each row, the first value among the rows that share its key."""
    stated = values.notna()
    return mapped(keys, values[stated].set_axis(keys[stated]))


def agreed(values: pd.Series, keys: pd.Series) -> pd.Series:
    """By key, the value on which all its samples that have one agree."""
    pairs = pd.DataFrame({"key": keys, "value": values}).dropna().drop_duplicates()
    return pairs.drop_duplicates("key", keep=False).set_index("key")["value"]


def _repeats_by_person(field: str, samples: pd.DataFrame) -> bool:
    """Whether a column that was given file by file describes people, as a date of birth does."""
    if field in _NEVER_OF_A_PERSON or field not in samples:
        return False
    pairs = samples[["first_subject_id", field]].dropna()
    distinct = pairs.drop_duplicates()
    return bool(
        len(distinct) < len(pairs)
        and distinct["first_subject_id"].is_unique
        and distinct[field].nunique() > 1
    )


def _supplied(ledger: Ledger, samples: pd.DataFrame, field: str) -> pd.Series:
    """From names and sheets. A copy that has no value takes one from another copy."""
    values = samples[field].astype("str") if field in samples else blank(samples.index)
    rows = ledger.person_labels[ledger.person_labels["field"] == field]
    if len(rows):
        own = mapped(samples["_member"], rows["value"].set_axis(rows["subject_id"]))
        people = follow(rows["subject_id"], ledger.merges)
        merged = mapped(samples["subject_id"], rows["value"].set_axis(people))
        # A name that a decision gave has no files, and speaks for all that were merged into it.
        unfiled = ~among(rows["subject_id"], samples["_filed"])
        given = mapped(samples["subject_id"], rows["value"][unfiled].set_axis(people[unfiled]))
        values = given.fillna(own).fillna(values).fillna(merged)
    copies = samples["_has_copies"]
    if field not in _OF_A_FILE and values[copies].notna().any():
        keys = samples["photograph_id"][copies] + samples["subject_id"][copies].fillna("")
        values = values.fillna(_first(values[copies], keys))
    return values


def _resolved(ledger: Ledger, samples: pd.DataFrame, field: str) -> pd.Series:
    """Of a decision on the photograph and one on the person, the later stands."""
    values, rows = _supplied(ledger, samples, field), setting(ledger.log, field)
    on_people = rows[rows["sample_id"].isna()]
    last = np.maximum(
        last_about(samples["photograph_id"], mapped(rows["sample_id"], samples["photograph_id"])),
        last_about(samples["_member"], on_people["subject_id"]),
    )
    if ledger.merges:
        # What was decided under one name fills the gaps under another, and overrules nothing there.
        merged = last_about(samples["subject_id"], follow(on_people["subject_id"], ledger.merges))
        last = np.where((last < 0) & values.isna(), merged, last)
    if len(rows):
        values = values.mask(last >= 0, cells(rows, "new", last, samples.index))

    subjects = samples["subject_id"]
    if field in OF_A_PERSON:
        moved = samples["_moved"] >= 0
    elif samples["_left_home"].any() and _repeats_by_person(field, samples):
        moved = samples["_left_home"]
        at_home = agreed(samples[field], samples["first_subject_id"])
        came_along = values == mapped(samples["first_subject_id"], at_home)
        values = values.mask(moved & (last < 0) & came_along)
    else:
        return values
    takes = (moved & (last <= samples["_moved"])) | (
        samples["_merged"] & values.isna() & (last < 0)
    )
    if takes.any():
        theirs = mapped(subjects, agreed(values[~moved], subjects[~moved]))
        values = values.mask(takes & theirs.notna(), theirs)
    return values


def labels(ledger: Ledger, samples: pd.DataFrame) -> dict[str, pd.Series]:
    """The label columns of samples that `people.assign` has been over."""
    home = follow(samples["first_subject_id"], ledger.merges)
    samples = samples.assign(
        _has_copies=samples["photograph_id"].duplicated(keep=False),
        _left_home=home.notna() & (home != samples["subject_id"]),
        _merged=samples["subject_id"].isin(set(ledger.merges.values())),
    )
    decided = set(ledger.log.loc[ledger.log["action"] == Action.SET, "field"].unique())
    fields = decided - {"subject", "face", "status"} | set(ledger.person_labels["field"].unique())
    fields |= {name for name in s.label_columns(list(ledger.files)) if samples[name].notna().any()}
    found = {field: _resolved(ledger, samples, field) for field in sorted(fields - {"age"})}
    if has_dates := ages.has_dates(set(found)):
        given = samples["age"].astype("str")
        samples["age"] = given.fillna(ages.from_dates(pd.DataFrame(found))["age"])
    if has_dates or "age" in fields:
        found["age"] = _resolved(ledger, samples, "age")
    if "age" in found:
        found["age"] = found["age"].astype("Int64")
    return found
