"""The labels that a split is balanced on, and the balance that it reached."""

import pandas as pd

from curate.domain import schema as s
from curate.errors import CurateError, option, unknown
from curate.results import Balance

FEW = 12
MOST_CLASSES = 100
UNKNOWN = "(unknown)"
_NOT_TRAITS = ("age", "consent", "licence", "source_url", "subfolder", "tags")


def few_valued(rows: pd.DataFrame) -> list[str]:
    names = [
        name for name in s.label_columns(list(rows)) if name in rows and name not in _NOT_TRAITS
    ]
    return [name for name in [*names, "source"] if 2 <= rows[name].nunique() <= FEW]


def require_few_enough(values: pd.Series, column: str) -> None:
    if (count := values.nunique()) > MOST_CLASSES:
        raise CurateError(
            f"{column} has {count:,} values, over the limit of {MOST_CLASSES}. Use a coarser label."
        )


def classes(rows: pd.DataFrame, column: str) -> pd.Series:
    """A column as text. Numbers with many values become five bands of equal size."""
    if column not in rows:
        raise unknown("column", column, s.label_columns(list(rows)))
    values = rows[column]
    if values.isna().all():
        raise CurateError(f"No sample has a {column}. Supply it to ingest with {option('labels')}.")
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > FEW:
        values = pd.qcut(values.astype("float64"), 5, duplicates="drop")
    require_few_enough(values, column)
    return values.astype("str").fillna(UNKNOWN)


def achieved(rows: pd.DataFrame, sides: list[str], columns: list[str]) -> dict[str, Balance]:
    """For each label, its classes' shares of the whole and of each `split`."""
    report: dict[str, Balance] = {}
    for column in columns:
        values = classes(rows, column)
        counts = values.groupby([values, rows["split"]]).size().unstack(fill_value=0)
        counts = counts.reindex(columns=sides, fill_value=0)
        shares, whole = counts / counts.sum().clip(lower=1), counts.sum(axis=1) / len(rows)
        absent = counts.index[(counts == 0).any(axis=1)]
        holders = rows.loc[values.isin(absent), "subject_id"].groupby(values).nunique()
        report[column] = {
            "shares": shares.assign(all=whole).round(5).to_dict("index"),
            "worst_error": round(float(shares.sub(whole, axis=0).abs().max().max()), 5),
            "too_rare": {
                value: {
                    "subjects": int(count),
                    "absent_from": list(counts.columns[counts.loc[value] == 0]),
                }
                for value, count in holders.items()
            },
        }
    return report
