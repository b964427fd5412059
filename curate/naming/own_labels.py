"""The labels that an archive or an export holds for its images, under our names."""

import json
from contextlib import suppress

import pandas as pd

from curate.domain import extensions
from curate.domain.labels import column_name, spell
from curate.domain.schema import RESERVED
from curate.domain.sides import side_word
from curate.errors import CurateError
from curate.naming.sheets import AGE_BAND, MOST_COLUMNS, ROLES, cell_text
from curate.sources.label_values import GENERIC_SUBJECT_KEYS, SUBJECT_KEYS, LabelError, merge_labels

# A table with more cells than this, and more columns, must be at least 10% filled.
_MAX_SPARSE_CELLS, _MAX_SPARSE_COLUMNS = 2_000_000, 100


def _age(text: str) -> str | None:
    with suppress(CurateError):
        return spell("age", text)
    return None


def _holds_file_names(values: pd.Series) -> bool:
    return bool(values.dropna().str.lower().str.endswith(extensions.IMAGES).any())


def _subjects(table: pd.DataFrame, use_generic_keys: bool) -> pd.Series | None:
    """Of `SUBJECT_KEYS`, the first that names anybody twice is the subject."""
    if "subject_id" in table and "id" in table:  # As in our exports, which may hold namesakes.
        ids = table["subject_id"]
        names = table.get("subject", ids).fillna(ids)
        return names.mask(ids.groupby(names).transform("nunique") > 1, names + " " + ids)
    found = [
        name
        for name in SUBJECT_KEYS
        if name in table
        and (
            name not in GENERIC_SUBJECT_KEYS
            or (use_generic_keys and not _holds_file_names(table[name]))
        )
    ]
    repeating = [name for name in found if table[name].dropna().duplicated().any()]
    found = [name for name in found if name == "subject"] or repeating or found
    return table.pop(found[0]) if found else None


def _parse_row(text: str) -> dict[str, str | None]:
    # JSON can escape a lone surrogate, which no text column can store.
    cells = (
        (column_name(key), cell_text(value).encode(errors="replace").decode() or None)
        for key, value in json.loads(text).items()
    )
    try:
        return merge_labels(cells)
    except LabelError as error:
        raise CurateError(
            f"The source has too many consent labels for one image: {error}."
        ) from error


def _distinct(texts: pd.Index, file_count: int) -> pd.DataFrame:
    names: set[str] = set()
    rows = []
    for text in texts:
        rows.append(_parse_row(text))
        names.update(rows[-1])
        if len(names) > MOST_COLUMNS:
            raise CurateError(f"The source has over {MOST_COLUMNS:,} labels, which is the limit.")
    is_large = len(names) > _MAX_SPARSE_COLUMNS and file_count * len(names) > _MAX_SPARSE_CELLS
    if is_large and len(rows) * len(names) > 10 * sum(map(len, rows)):
        raise CurateError(
            f"The source has {len(names):,} labels, most of them on few of its {file_count:,} files. "
            f"The limit for such labels is {_MAX_SPARSE_COLUMNS}."
        )
    return pd.DataFrame(rows, dtype="str").drop(columns="", errors="ignore")


def table(own: pd.Series, use_generic_keys: bool = True) -> pd.DataFrame:
    """Return text columns, with the index of `own`.

    Args:
        own: Each file's labels, as JSON.
        use_generic_keys: Whether one of `GENERIC_SUBJECT_KEYS` may give the subject.
    """
    codes, texts = pd.factorize(own)
    found = _distinct(texts, len(own)).reindex(codes).set_axis(own.index)
    if (subjects := _subjects(found, use_generic_keys)) is not None:
        found["subject"] = subjects
    for role in ("gender", "ethnicity", "age_group", "licence"):
        for word in [word for word in ROLES[role].split() if word in found][:1]:
            found = found.rename(columns={word: role})
    found = found.rename(columns={"self": "self_"})  # `DataFrame.assign` cannot set that name.
    ours = {}
    if "split" in found:
        ours["found_side"] = found["split"].map(side_word, "ignore")
    if "parent_id" in found and "id" in found:
        ours["family_key"] = found["parent_id"].fillna(found["id"])
    if "gender" in found:
        ours["gender"] = found["gender"].map(lambda text: spell("gender", text), "ignore")
    if "age" in found:
        bands = found["age"].where(found["age"].str.fullmatch(AGE_BAND.pattern, case=False))
        ours["age_group"] = found.get("age_group", bands).fillna(bands)
        ours["age"] = found["age"].map(_age, "ignore")
    return found.drop(columns=list(RESERVED), errors="ignore").assign(**ours).astype("str")
