"""Which known person each folder holds. A person follows their photos, whatever the folder is called."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from curate.domain import schema as s
from curate.domain import tables
from curate.domain.tables import among, mapped


@dataclass(frozen=True)
class _Votes:
    """How many of each earlier subject's photos lie under each key now."""

    counts: dict[tuple[str, str], int]  # By subject and key, most first.
    top_key: dict[str, str]
    top_subject: dict[str, str]
    folder_sizes: dict[str, int]
    earlier_sizes: dict[str, int]

    @classmethod
    def of(cls, keys: pd.Series, earlier: pd.Series, known: pd.DataFrame) -> "_Votes":
        pairs = (
            pd.DataFrame({"subject": earlier, "key": keys}).value_counts(sort=False).sort_index()
        )
        counts = pairs.sort_values(ascending=False, kind="stable").to_dict()
        return cls(
            counts,
            dict(reversed(counts)),
            {key: subject for subject, key in reversed(counts)},
            keys.value_counts().to_dict(),
            # A subject with no file left is measured against the files that they had.
            known["subject_id"].value_counts().to_dict()
            | known.loc[known["present"], "subject_id"].value_counts().to_dict(),
        )

    def most_of(self, subject: str, key: str) -> bool:
        return 2 * self.counts[subject, key] > self.earlier_sizes.get(subject, 0)


def _owners(
    source: str, votes: _Votes, names: pd.DataFrame, replaced_ids: Collection[str]
) -> dict[str, str]:
    """The subject of each key."""
    own = names[(names["source"] == source) & names["merged_into"].isna()]
    last_key = dict(zip(own["subject_id"], own["subject_key"], strict=True))
    # A folder that keeps its name and its photos stays whose it was, whatever was moved into it.
    owners = {
        key: subject
        for subject, key in reversed(votes.counts)
        if last_key.get(subject) == key
        and (votes.top_key[subject] == key or votes.top_subject[key] == subject)
    }
    housed = set(owners.values())
    for (subject, key), count in votes.counts.items():
        is_renamed = votes.most_of(subject, key) or 2 * count >= votes.folder_sizes[key]
        if (
            key not in owners
            and subject not in housed
            and votes.top_key[subject] == key
            and is_renamed
        ):
            owners[key] = subject
            housed.add(subject)
    last_subject = dict(zip(own["subject_key"], own["subject_id"], strict=True))
    used = {*names["subject_id"], *votes.earlier_sizes}
    for key in sorted(set(votes.folder_sizes) - set(owners)):
        # New photos under a name whose person has none left are theirs, unless the faces differ.
        last = last_subject.get(key)
        last = None if last in replaced_ids else last
        if last is not None and last not in votes.top_key and last_key[last] == key:
            owners[key] = last
            continue
        owners[key] = s.opaque_id("p", source, key)
        while owners[key] in used:
            owners[key] = s.opaque_id("p", owners[key])
    return owners


def follow(
    source: str,
    labels: pd.DataFrame,
    earlier: pd.Series,
    known: pd.DataFrame,
    names: pd.DataFrame,
    replaced_ids: Collection[str],
) -> tuple[pd.Series, pd.DataFrame]:
    """Each file's subject id, and the table of names brought up to date.

    `labels` has the files' `subject` and `subject_key`, and `earlier` the subject that each had.
    `replaced_ids` are the subjects whose directories now hold another person.
    """
    keys = labels["subject_key"]
    votes = _Votes.of(keys, earlier, known)
    owners = _owners(source, votes, names, replaced_ids)
    housed = set(owners.values())
    was_merged = set(names.loc[names["merged_into"].notna(), "subject_id"])
    # Somebody whose photos were moved into another's folder is that person.
    merged = {
        subject: owners[key]
        for subject, key in votes.top_key.items()
        if subject not in housed and (subject in was_merged or votes.most_of(subject, key))
    }
    owner = mapped(keys, owners)
    ids = owner.mask(mapped(earlier, merged) == owner, earlier)

    current = labels[["subject", "subject_key"]].assign(subject_id=owner, source=source)
    current = (
        current.dropna(subset="subject_id").drop_duplicates("subject_id").sort_values("subject_id")
    )
    unnamed = pd.DataFrame(
        {"subject_id": sorted(set(merged) - set(names["subject_id"])), "source": source}
    )
    names = pd.concat([names, unnamed, current], ignore_index=True)
    names = tables.conform(names, s.NAMES).drop_duplicates(
        ["subject_id", "source", "subject_key"], keep="last"
    )
    seen = among(names["subject_id"], pd.Index([*votes.top_key, *housed], dtype="str"))
    into = names["merged_into"].mask(seen, mapped(names["subject_id"], merged))
    return ids, names.assign(merged_into=into).reset_index(drop=True)
