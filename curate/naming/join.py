"""Which sample or subject each row of a sheet names today, and what the rows say about them.

A row that fits several is an error, unless it has an `_id` from before. Then it matches nothing new.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from curate.domain import consent
from curate.domain.people import loose
from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError
from curate.naming.layout import without_extension
from curate.naming.sheets import FILE, ROW, TARGET

Matches = list[str | None]  # For each row of a sheet, the id of its sample or subject.
Matcher = Callable[[pd.DataFrame], Matches]


def _tails(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


class _Files:
    """A sheet's path may start above or below the source's folder."""

    def __init__(self, paths: Iterable[tuple[str, str]]) -> None:
        self.exact: dict[str, set[str]] = defaultdict(set)
        self.whole: dict[str, set[str]] = defaultdict(set)
        self.ending: dict[str, set[str]] = defaultdict(set)
        for sample, path in paths:
            self.exact[path].add(sample)
            self.whole[path.casefold()].add(sample)
            for tail in _tails(path.casefold()):
                self.ending[tail].add(sample)
                self.ending[without_extension(tail)].add(sample)

    def find(self, written: str, by_name: bool) -> set[str]:
        path = re.sub(r"^(\.?/)+", "", written.replace("\\", "/"))
        tails = list(_tails(path.casefold()))
        found = self.exact.get(path) or self.ending.get(tails[0])
        found = found or next((self.whole[tail] for tail in tails if tail in self.whole), None)
        if not found and by_name:
            found = next((self.ending[tail] for tail in tails if tail in self.ending), None)
        return found or set()


def by_file(name: str, sheet: pd.DataFrame, samples: pd.DataFrame) -> Matches:
    """`samples` has id, path, first_path and subject."""
    paths = dict(zip(samples["id"], samples["path"], strict=True))
    subjects = dict(zip(samples["id"], samples["subject"].fillna("").map(loose), strict=True))
    files = _Files(paths.items())
    renamed = samples[samples["first_path"] != samples["path"]]
    earlier = _Files(zip(renamed["id"], renamed["first_path"], strict=True))
    rows = records(sheet.reindex(columns=[ROW, FILE, "subject", TARGET]))
    # Its folders may all be other than ours, as in MORPH's `Album2/`. Then the names must do.
    by_name = not any(row[FILE] and files.find(row[FILE], False) for row in rows)
    named: dict[str, dict[str, list[str]]] = {}
    matches: Matches = []
    for row in rows:
        written = row[FILE] or "\0"
        found = (
            list(files.find(written, by_name) or earlier.find(written, False))
            if written not in named
            else []
        )
        if row["subject"] and (len(found) > 1 or written in named):
            if written not in named:
                named[written] = defaultdict(list)
                for sample in found:
                    named[written][subjects[sample]].append(sample)
            found = named[written].get(loose(row["subject"]), [])
        if len(found) > 1 and row[TARGET]:
            found = []  # It was clear when the row was first read.
        if len(found) > 1:
            examples = " and ".join(sorted(paths[sample] for sample in found)[:2])
            raise CurateError(
                f"{name}, row {row[ROW]}: {written!r} fits {len(found)} files, such as {examples}. "
                "Give the folder too, or add a subject column."
            )
        matches.append(found[0] if found else None)
    return matches


def by_subject(name: str, sheet: pd.DataFrame, names: pd.DataFrame) -> Matches:
    """`names` is as `people.all_names` gives it. Whoever has a name now comes before those who had it."""
    called: dict[str, list[Row]] = defaultdict(list)
    for known in records(names):
        called[loose(known["subject"])].append(known)
    matches: Matches = []
    for row in records(sheet.reindex(columns=[ROW, "subject", "country", TARGET])):
        found = called.get(loose(row["subject"] or ""), [])
        found = [
            known for known in found if known["country"] == row["country"] is not None
        ] or found
        found = [known for known in found if known["age"] == found[0]["age"]]
        found = [known for known in found if known["subject"] == row["subject"]] or found
        people = list({known["person"]: known for known in found}.values())
        if len(people) > 1 and people[0]["age"] < 2 and not row[TARGET]:
            both = " and ".join(
                " of ".join(filter(None, (known["subject"], known["country"])))
                for known in people[:2]
            )
            raise CurateError(
                f"{name}, row {row[ROW]}: the subject {row['subject']!r} fits {both}. "
                "Spell it as the folder does, add a country column, or name the files."
            )
        matches.append(found[0]["subject_id"] if len(people) == 1 else None)
    return matches


def key_of(sheet: pd.DataFrame) -> str:
    """The column by which a sheet's rows are matched."""
    return FILE if FILE in sheet else "subject"


def described(sheet: pd.DataFrame) -> pd.Series:
    """Each row, in a few words."""
    return "row " + sheet[ROW].astype("str") + ": " + sheet[key_of(sheet)].fillna("(blank)")


def unmatched(sheet: pd.DataFrame) -> list[str]:
    return list(described(sheet[sheet[TARGET].isna()]))


def labels_of(name: str, sheet: pd.DataFrame) -> pd.DataFrame:
    """What a matched sheet says, by the id of the sample or subject, with its first `_row`."""
    key = key_of(sheet)
    rows = sheet.dropna(subset=TARGET).drop(columns=key)
    repeated = rows[rows[TARGET].duplicated(keep=False)]
    # Rows that disagree on consent need no correction: the refusal wins.
    compared = [c for c in repeated.columns.drop([ROW, TARGET]) if not consent.is_about_consent(c)]
    for column in compared:
        stated = repeated.dropna(subset=column).drop_duplicates([TARGET, column])
        if len(clash := stated[stated[TARGET].duplicated(keep=False)]):
            first, second = records(clash[clash[TARGET] == clash[TARGET].iloc[0]])[:2]
            raise CurateError(
                f"{name}, rows {first[ROW]} and {second[ROW]} give one "
                f"{'file' if key == FILE else key} the {column} {first[column]!r} and "
                f"{second[column]!r}. Correct one, or give each photo its own row with a file column."
            )
    refusals_first = (~consent.refused(rows)).argsort(kind="stable")
    return rows.iloc[refusals_first].groupby(TARGET).first()
