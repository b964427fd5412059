"""A person's age in a photo, from their date of birth and the photo's date."""

import re
from contextlib import suppress
from datetime import date

import pandas as pd

from curate.domain.labels import OLDEST
from curate.domain.tables import blank, column

BORN = "date_of_birth birth_date birthdate dob born birthday birth birth_year year_of_birth yob"
TAKEN = "photo_date date_taken taken capture_date image_date date photo_year year_taken year"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ORDERS = ("day first", "month first")

Day = tuple[int, ...]  # The year, and the month and the day as far as they are known.


def _readings(text: str) -> dict[str, Day]:
    """What a cell means under each order of day and month. An order that it cannot have is absent."""
    text = re.sub(r"[ T]\d\d?:\d\d.*$|(?<=^\d{4})\.0$", "", text).lower()
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    years = [int(word) for word in words if re.fullmatch(r"(1[89]|20)\d\d", word)]
    named = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    numbers = [int(word) for word in words if word.isdigit() and len(word) < 3]
    if len(years) != 1 or len(named + numbers) != len(words) - 1 or len(words) > 3:
        return {}
    is_plain = named or words[0] == str(years[0])
    rests = [named + numbers] * 2 if is_plain else [numbers[::-1], numbers]
    found = {}
    for order, rest in zip(_ORDERS, rests, strict=True):
        with suppress(ValueError):
            date(*[*years, *rest, 1, 1][:3])
            found[order] = (*years, *rest)
    return found


def _days(texts: pd.Series) -> dict[str, dict[str, Day]]:
    """The readings of each text. A column has one order, where any of its cells shows which."""
    found = {text: _readings(text) for text in texts.dropna().unique()}
    shown = {order for own in found.values() if len(own) == 1 for order in own}
    if len(shown) == 1:
        return {text: {o: own[o] for o in shown if o in own} for text, own in found.items()}
    return found


def _first(labels: pd.DataFrame, headers: str) -> pd.Series:
    found = blank(labels.index)
    for header in filter(labels.__contains__, headers.split()):
        found = found.fillna(column(labels, header))
    return found


def _years(born: Day, taken: Day) -> int:
    """Where either lacks the month or the day, the birthday is taken to have passed."""
    known = min(len(born), len(taken))
    return taken[0] - born[0] - (taken[1:known] < born[1:known])


def from_dates(labels: pd.DataFrame) -> pd.DataFrame:
    """For the rows that have both dates: the `age`, as text, or else `why` there is none."""
    dates = pd.DataFrame({"born": _first(labels, BORN), "taken": _first(labels, TAKEN)}).dropna()
    births, days, rows = _days(dates["born"]), _days(dates["taken"]), []
    for born, taken in dates.drop_duplicates().itertuples(index=False):
        ages = {_years(a, b) for a in births[born].values() for b in days[taken].values()}
        why = f"{born} and {taken} give two ages, by the order of day and month"
        if not ages:
            why = f"{taken if births[born] else born} is not a date with a four-digit year"
        elif not all(0 <= age <= OLDEST for age in ages):
            ages, why = set(), f"somebody born {born} cannot be in a photo of {taken}"
        rows.append((born, taken, *((str(*ages), None) if len(ages) == 1 else (None, why))))
    read = pd.DataFrame(rows, columns=["born", "taken", "age", "why"], dtype="str")
    return dates.merge(read, how="left")[["age", "why"]].set_axis(dates.index)


def has_dates(columns: set[str]) -> bool:
    return all(columns & set(headers.split()) for headers in (BORN, TAKEN))


def unread(samples: pd.DataFrame) -> list[str]:
    """The samples with both dates and no age, each with the reason."""
    if not has_dates(set(samples.columns)):
        return []
    why = from_dates(samples)["why"].dropna()
    rows = samples.loc[why.index].assign(why=why)
    rows = rows[rows["age"].isna()]
    return list(rows["path"] + ": " + rows["why"])
