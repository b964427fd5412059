"""A row of a sheet stays with the person or photo that it was about, when names change on disk.

After s1 is deleted and the rest are renumbered, an untouched row `s3` still means the one who was
s3. A sheet that was renumbered too means the new names. It is read in whichever way changes fewer
people's labels.
"""

import pandas as pd

from curate.domain import consent
from curate.domain.tables import among, blank, column, mapped
from curate.naming.join import Matcher
from curate.naming.sheets import FILE, ROW, TARGET

ERASED = "(forgotten)"  # The target of a row about somebody who was forgotten.


def _joined(sheet: pd.DataFrame, columns: list[str]) -> pd.Series:
    text = blank(sheet.index).fillna("")
    for name in columns:
        text = text + "\0" + column(sheet, name).fillna("")
    return text


def row_keys(sheet: pd.DataFrame) -> pd.Series:
    """What each row says that it is about."""
    return _joined(sheet, [FILE, "subject"]).str[1:]


def _row_values(sheet: pd.DataFrame, like: pd.DataFrame) -> pd.Series:
    """What each row says, in the columns that it shares with another version of its sheet."""
    columns = set(sheet.columns) & set(like.columns)
    return _joined(sheet, sorted(columns - {ROW, TARGET, FILE, "subject"}))


def _identities(sheet: pd.DataFrame) -> pd.Series:
    keys = row_keys(sheet) if FILE in sheet else _joined(sheet, ["subject", "country"])
    return keys + "\0" + keys.groupby(keys).cumcount().astype("str")


def bind(
    sheet: pd.DataFrame,
    earlier: pd.DataFrame | None,
    match: Matcher,
    known: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sheet with each row's `_id`; and, with their other reading, the refusals that could be about
    either of two people.

    `earlier` is the sheet as it was last bound. `known` has every `id`, with whether it is `present`,
    and whether it is `new_to_its_name`: such a file takes over the row of one that is gone. One that
    `is_replacement` shows another person, and takes over only a row that was edited and is no refusal.
    """
    earlier = sheet.assign(**{TARGET: blank(sheet.index)}) if earlier is None else earlier
    identities, earlier_identities = _identities(sheet), _identities(earlier)
    was = mapped(identities, column(earlier, TARGET).set_axis(earlier_identities))
    erased = column(sheet, TARGET) == ERASED
    was = was.where(among(was, known["id"]))
    was = was.mask(erased & was.isna(), ERASED)
    today = pd.Series(match(sheet.assign(**{TARGET: was})), sheet.index, dtype="str")

    here = known.loc[known["present"], "id"]
    newcomers = known.loc[
        known["new_to_its_name"] & ~among(known["id"], column(earlier, TARGET)), "id"
    ]
    values, earlier_values = _row_values(sheet, earlier), _row_values(earlier, sheet)
    is_edited = values != mapped(identities, earlier_values.set_axis(earlier_identities))
    is_replacement = among(today, known.loc[known["is_replacement"], "id"])
    may_take_over = ~is_replacement | (is_edited & ~consent.refused(sheet)) | (was == ERASED)
    is_vacant = ~among(was, here) & among(today, newcomers)
    was = was.mask(is_vacant & may_take_over)
    displaced = was.notna() & today.notna() & (was != today)
    as_before, as_today = was.fillna(today), today.fillna(was)
    if not displaced.any():
        return sheet.assign(**{TARGET: as_before}), sheet.assign(**{TARGET: today})[:0]

    before = mapped(here, earlier_values.set_axis(column(earlier, TARGET))).fillna("")
    changes_as_before, changes_as_today = (
        int((mapped(here, values.set_axis(targets)).fillna("") != before).sum())
        for targets in (as_before, as_today)
    )
    if changes_as_today < changes_as_before:
        return sheet.assign(**{TARGET: as_today}), sheet.assign(**{TARGET: today})[:0]
    refusing = consent.refused(sheet)
    refused_before = among(identities, earlier_identities[consent.refused(earlier)])
    doubtful = displaced & refusing & (~refused_before | is_vacant)
    return sheet.assign(**{TARGET: as_before}), sheet.assign(**{TARGET: today})[doubtful]
