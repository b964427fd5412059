"""The refusals of consent that the rows of a matched sheet state."""

from collections.abc import Mapping

import pandas as pd

from curate.domain import consent, consent_policy, people, refusals
from curate.domain.ledger import Ledger
from curate.domain.pulled_samples import exclude_pulled
from curate.domain.refusals import Statement
from curate.domain.resolve import resolve_files
from curate.domain.tables import among, column, mapped, records
from curate.naming import join
from curate.naming.sheets import ROW, TARGET


def unmatched(origin: str, title: str, rows: pd.DataFrame) -> list[Statement]:
    lost = rows[consent.refused(rows) & rows[TARGET].isna()]
    if lost.empty:
        return []
    names = lost[join.key_of(lost)].fillna("(blank)")
    return [
        Statement(origin, value, name=name, row=f"{title}, row {row} ({name})")
        for value, name, row in zip(lost["consent"], names, lost[ROW], strict=True)
    ]


def of_people(origin: str, title: str, rows: pd.DataFrame) -> list[Statement]:
    refusing = rows[consent.refused(rows) & rows[TARGET].notna()]
    return unmatched(origin, title, rows) + [
        Statement(origin, row["consent"], subject_id=row[TARGET]) for row in records(refusing)
    ]


def people_refusing(rows: pd.DataFrame, files: pd.DataFrame) -> pd.Series:
    """By subject id, the refusals that rows about files make for a whole person: where the sheet
    lists most of their files, and gives no consent for any."""
    if "first_subject_id" in files:
        files = files[files["first_subject_id"].fillna(files["subject_id"]) == files["subject_id"]]
    rows = rows.assign(
        subject_id=mapped(rows[TARGET], files.set_index("id")["subject_id"]),
        refused=consent.refused(rows),
    )
    values = column(rows, "consent")
    consenting = rows.loc[
        values.notna() & ~rows["refused"] & (values.str.lower() != "unknown"), "subject_id"
    ]
    here = files[files["present"]] if "present" in files else files
    listed = (
        pd.Series(among(here["id"], rows[TARGET]), here.index).groupby(here["subject_id"]).mean()
    )
    whole = among(rows["subject_id"], listed.index[listed > 0.5]) & ~among(
        rows["subject_id"], consenting
    )
    return (
        values.set_axis(rows["subject_id"])[(rows["refused"] & whole).array]
        .groupby(level=0)
        .first()
    )


def of_files(origin: str, title: str, rows: pd.DataFrame, files: pd.DataFrame) -> list[Statement]:
    refusing = rows[consent.refused(rows)]
    if refusing.empty:
        return []
    return [
        *unmatched(origin, title, rows),
        *(
            Statement(origin, row["consent"], sample_id=row[TARGET])
            for row in records(refusing.dropna(subset=TARGET))
        ),
        *(
            Statement(origin, value, subject_id=subject)
            for subject, value in people_refusing(rows, files).items()
        ),
    ]


def of_a_forgotten_name(subject_id: str) -> Statement:
    return Statement(refusals.FORGET, "has the name of somebody forgotten", subject_id=subject_id)


def of_replaced_subjects(
    replacements: Mapping[str, list[str]], before: Ledger, files: pd.DataFrame
) -> list[Statement]:
    """Return refusals for the new subjects that took over the directory of a refusing subject.

    The recognizer can mistake one person at two ages for two people, and that must not lift a refusal.

    Args:
        replacements: The result of `find_replaced_subjects`.
        before: The ledger from before this ingest.
        files: The labeled files of this ingest.
    """
    refusing_ids = consent_policy.get_refusing_subject_ids(resolve_files(before))
    sample_ids = [
        sample_id
        for subject_id, new_ids in replacements.items()
        if before.merges.get(subject_id, subject_id) in refusing_ids
        for sample_id in new_ids
    ]
    return [
        Statement("replacement", "has the name of somebody who refused", subject_id=subject_id)
        for subject_id in files.loc[files["id"].isin(sample_ids), "subject_id"].dropna().unique()
    ]


def with_people_found(recorded: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """A refusal that matched nobody finds its person in any source, whenever they arrive."""
    waiting = refusals.unmatched(recorded)
    if waiting.empty:
        return recorded
    rows = pd.DataFrame({ROW: 0, "subject": waiting["name"], TARGET: "anybody"})
    found = pd.Series(
        join.by_subject("", rows, exclude_pulled(people.all_names(ledger))), rows.index, dtype="str"
    )
    return recorded.assign(subject_id=recorded["subject_id"].fillna(found))
