"""Reading consent: which columns hold it, and which values are a refusal."""

import functools
import re

import pandas as pd

from curate.domain.tables import blank, column

_GIVEN = "given|granted|obtained|signed|received|provided|confirmed|approved|accepted"
_HOW = "informed|written|verbal|oral|explicit"
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?"
)
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    rf"|\d\d?[ -]({_MONTH}),?[ -](\d\d){{1,2}}|({_MONTH}) \d\d?,? \d{{4}})([ t][\d:.+z-]{{4,}})?"
)
_NO_REFUSAL = (
    r"y|yes|t|true|1([.,]0+)?|ok|oui|ja|s[ií]|agreed?|consented|opt(ed)?[ -]?in|valid|permitted"
    rf"|allowed|{_GIVEN}|{_HOW}|(({_HOW}) )?consent( ({_GIVEN}))?|unknown|{_DATE}"
)
_PLAIN_NO = r"n|no|f|false|0([.,]0+)?|non|nein|none|-"
_SAYS_NO = (
    r"^(?:n|f|false|0)$|\b(?:not?|non|never|without)\b|n't|opt(?:ed)?.?out|refus|withdr|withh|revok"
    r"|rescind|den(?:y|ied)|declin|expir|pending|awaiting"
)
# Headers, as `labels.column_name` spells them.
_ASKS_FOR_A_NO = (
    r"withdr[ae]w|revo[kc]|refus|declin|opt(?:ed)?_?out|(?:^|_)(?:no|not|non|without)_consent"
)
_DESCRIBES = r"_(?:forms?|notes?|comments?|id|number|ref|version|by|url|file|type|method|scope)$"


def _words(values: pd.Series) -> pd.Series:
    return values.astype("str").str.replace("_", " ").str.lower().str.strip(" .")


@functools.lru_cache(maxsize=10_000)
def _passes(value: str) -> bool:
    return bool(re.fullmatch(_NO_REFUSAL, value.replace("_", " ").lower().strip(" .")))


def is_refusal(values: pd.Series) -> pd.Series:
    """No list has every word for no, so a value that we cannot read counts as one."""
    return values.isin([value for value in values.dropna().unique() if not _passes(value)])


def refused(samples: pd.DataFrame) -> pd.Series:
    """Whether a refusal covers each of these resolved samples."""
    return is_refusal(column(samples, "consent"))


def _read(headers: pd.Series, values: pd.Series) -> pd.Series:
    """What each cell says about consent, given its header; null for nothing."""
    inverted = headers.str.contains(_ASKS_FOR_A_NO)
    about = headers.str.contains("consent") & ~inverted
    describes = headers.str.contains(_DESCRIBES)
    words, said = _words(values), headers.str.replace("_", " ") + ": " + values
    return (
        values.where(about & ~describes)
        .mask(inverted & ~words.str.fullmatch(_PLAIN_NO), said)
        .mask(about & describes & words.str.contains(_SAYS_NO), said)
    )


def is_about_consent(header: str) -> bool:
    return "consent" in header or bool(re.search(_ASKS_FOR_A_NO, header))


def stated(table: pd.DataFrame) -> pd.Series:
    """Each row's consent, from whichever columns speak of it. A refusal in any of them wins.

    Under `withdrawn` or `opted_out`, a yes is the refusal. Under `consent_notes` or the like, only
    words that say no count.
    """
    found = blank(table.index)
    for header in filter(is_about_consent, table.columns):
        values = column(table, header)
        if header != "consent":
            values = _read(pd.Series(header, table.index, dtype="str"), values)
        found = (
            values
            if found.isna().all()
            else found.mask(found.isna() | (is_refusal(values) & ~is_refusal(found)), values)
        )
    return found


def stated_by(log: pd.DataFrame) -> pd.Series:
    """The same for the rows of the log that set such a label."""
    rows = log[log["field"].isin(list(filter(is_about_consent, log["field"].dropna().unique())))]
    return rows["new"] if (rows["field"] == "consent").all() else _read(rows["field"], rows["new"])
