"""Text in a CSV file that a spreadsheet would run as a formula, unless an apostrophe comes first."""

import pandas as pd

_NUMBER = r"[-+]?\d+(\.\d+)?"
# Where `;` separates, a spreadsheet would start a cell in the middle of ours.
_CELL_START = r"(^|[;\t\n]\s*)"
# Text that has such an apostrophe of its own gets another, so that the guard can be taken off.
_FORMULA = r"('*\s*[=+\-@\t\r])"


def guarded(texts: pd.Series) -> pd.Series:
    safe = texts.str.replace(_CELL_START + _FORMULA, r"\1'\2", regex=True)
    return texts.where(texts.str.fullmatch(_NUMBER), safe)


def unguarded(texts: pd.Series) -> pd.Series:
    return texts.str.replace(f"{_CELL_START}'{_FORMULA}", r"\1\2", regex=True)
