"""Whose each sample is, and the names by which a person can be found."""

import re

import pandas as pd

from curate.domain.decisions import cells, last_about, setting
from curate.domain.enums import Action
from curate.domain.ledger import Ledger
from curate.domain.tables import among, follow, mapped


def loose(name: str) -> str:
    """Spreadsheets turn `007` into `7` or `7.0`, and people type `Ann Lee` for `Ann_Lee`."""
    if number := re.fullmatch(r"0*(\d+)(\.0+)?", name):
        return number[1]
    return name.replace("_", " ").casefold()


def subject_names(samples: pd.DataFrame) -> pd.Series:
    """Each subject's name by its id."""
    named = samples[["subject", "subject_id"]].dropna().drop_duplicates("subject_id")
    return named.set_index("subject_id")["subject"]


def readable_names(ledger: Ledger, samples: pd.DataFrame) -> pd.Series:
    """With a number for each cluster, which stays as others are named."""
    files = ledger.files[["subject_id", "source", "first_path", "provisional"]]
    files = files[files["provisional"].fillna(False)].sort_values(["source", "first_path"])
    unnamed = samples.loc[samples["provisional"].fillna(False), "subject_id"]
    clusters = pd.concat([files["subject_id"], unnamed]).unique()
    numbered = pd.Series([f"Unnamed {n + 1}" for n in range(len(clusters))], clusters, dtype="str")
    return pd.concat([subject_names(samples), numbered[among(numbered.index, unnamed)]])


def _decided_names(log: pd.DataFrame) -> pd.DataFrame:
    """The names that moves and merges gave, newest first."""
    rows = log.dropna(subset=["other_subject_id", "new"]).iloc[::-1]
    return pd.DataFrame({"subject_id": rows["other_subject_id"], "subject": rows["new"]})


def _current_names(ledger: Ledger) -> pd.Series:
    """A missing file has the name of its day, and a name in the log outlasts its subject's files."""
    files = ledger.files[["subject_id", "subject", "present"]]
    newest_first = [files[files["present"]], ledger.names.iloc[::-1], files]
    return subject_names(pd.concat([*newest_first, _decided_names(ledger.log)]))


def assign(ledger: Ledger, samples: pd.DataFrame) -> pd.DataFrame:
    """The samples under the people that moves and merges gave them.

    `_filed` is the subject that a sample is filed under, `_member` its subject before merges, and
    `_moved` the row of the log that last moved its photograph, or -1.
    """
    moves = setting(ledger.log, "subject")
    moved = last_about(
        samples["photograph_id"], mapped(moves["sample_id"], samples["photograph_id"])
    )
    filed = samples["subject_id"]
    member = filed.mask(moved >= 0, cells(moves, "other_subject_id", moved, samples.index))
    samples = samples.assign(_filed=filed, _member=member, _moved=moved)
    if moves.empty and not ledger.merges and samples["present"].all():
        return samples
    person = follow(member, ledger.merges)
    names = mapped(person, _current_names(ledger))
    return samples.assign(
        subject_id=person,
        subject=names,
        provisional=(person.notna() & names.isna()).astype("boolean"),
    )


def all_names(ledger: Ledger) -> pd.DataFrame:
    """Every name that anybody has or had, with its `subject_id`, `person`, `source` and `country`.

    `age` is 0 for the name that the person goes by, 1 for another of their folders, and 2 for a
    former name, or where their files are gone.
    """
    files = ledger.files[["id", "subject_id", "subject", "source", "country", "present"]]
    filed = files.dropna(subset="subject").drop_duplicates(["subject_id", "subject", "present"])
    # A name that a decision gave counts wherever the person has photos.
    moves = setting(ledger.log, "subject").merge(files, left_on="sample_id", right_on="id")
    homes = pd.concat(
        [
            files.drop_duplicates(["subject_id", "source", "present"]),
            moves.assign(subject_id=moves["other_subject_id"]),
        ]
    )
    homes = homes.assign(person=follow(homes["subject_id"], ledger.merges))
    homes = homes[["person", "source", "country", "present"]].dropna(subset="person")
    given = _decided_names(ledger.log).drop_duplicates()
    given = given[~given["subject_id"].isin(filed["subject_id"])]
    given = given.assign(person=follow(given["subject_id"], ledger.merges))
    given = given.merge(homes.drop_duplicates())
    # A new name that was taken back is one that the person had.
    renames = ledger.decisions[ledger.decisions["action"] == Action.MERGE].drop(
        ledger.log.index, errors="ignore"
    )
    renames = renames[
        ~renames["other_subject_id"].isin([*filed["subject_id"], *given["subject_id"]])
    ]
    renames = renames[["subject_id", "new"]].rename(columns={"new": "subject"})
    former = pd.concat(
        [ledger.names, renames.merge(ledger.names[["subject_id", "source"]])], ignore_index=True
    )
    former = former.assign(
        country=mapped(former["subject_id"], filed.set_index("subject_id")["country"]),
        present=False,
    )
    found = pd.concat([filed, given, former], ignore_index=True).dropna(subset="subject")
    found = found.assign(person=follow(found["subject_id"], ledger.merges))
    merged = found["person"] != found["subject_id"]
    found["age"] = merged.astype(int).mask(~found["present"].astype(bool), 2)
    found = found.sort_values("age", kind="stable")
    found = found.drop_duplicates(["subject_id", "subject", "source"])
    return found[["subject_id", "person", "subject", "source", "country", "age"]]
