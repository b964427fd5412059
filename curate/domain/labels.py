"""The one spelling of each label, whether it comes from a name, a sheet or a person."""

import math
import re
import unicodedata

import pandas as pd

from curate.errors import CurateError

OLDEST = 122
AGE_GROUPS = {"child": 18, "youth": 30, "adult": 50, "elderly": math.inf}  # Each band's last year.
_GENDERS = {"m": "male", "male": "male", "f": "female", "female": "female"}
_NO_AGE = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "?", "-"}


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def column_name(header: str) -> str:
    """`Age Group ` as `age_group`."""
    return re.sub(r"\W+", "_", tidy(header).lower()).strip("_")


def spell(field: str, value: object) -> str | None:
    """A label as it is stored, or None for no value."""
    text = "" if value is None else tidy(str(value))
    if field == "gender":
        return _GENDERS.get(unicodedata.normalize("NFKC", text).lower().rstrip("."), text) or None
    if field == "age" and text:
        if text.lower() in _NO_AGE:
            return None
        number = re.fullmatch(
            r"([-+]?\d{1,9}(?:[.,]\d*)?(?:e\+0?\d)?)(?: ?y(?:ears?|rs?)?)?", text, re.I
        )
        if not number:
            raise CurateError(f"The age {text!r} is not a number. Write it in years, such as 34.")
        return str(int(float(number[1].replace(",", "."))))
    return text or None


def age_groups(ages: pd.Series) -> pd.Series:
    years = ages.astype("float64")
    bands = pd.cut(years, [-1, *AGE_GROUPS.values()], labels=list(AGE_GROUPS))
    return bands.astype("str").where(years.between(0, OLDEST))


def in_natural_order(texts: pd.Series) -> pd.Series:
    """Keys under which `9` sorts before `10`."""
    return texts.str.replace(r"\d+", lambda digits: digits[0].zfill(12), regex=True)
