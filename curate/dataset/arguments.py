"""From what a Python user has at hand, such as a `Series`, a `Path` or a NaN, to plain values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from curate.choices import EVAL_OPTIONS
from curate.domain.state import State
from curate.errors import CurateError

if TYPE_CHECKING:
    from curate.ingest.survey import Request

PathLike = str | os.PathLike[str]
# One name, id or path; several; or rows of one of our tables.
Names = PathLike | int | Iterable[Any]


def plain(value: Any) -> Any:
    """numpy's scalars as Python's, and every kind of null as None."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return value.item() if isinstance(value, np.generic) else value


def given(**options: Any) -> dict[str, Any]:
    return {name: own for name, value in options.items() if (own := plain(value)) is not None}


def eval_options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those among a method's keywords that make up a run's recipe."""
    known = {name for names in EVAL_OPTIONS.values() for name in names} - {"by", "columns"}
    return given(**{name: value for name, value in keywords.items() if name in known})


def label(value: object) -> str | None:
    """pandas holds whole numbers as floats wherever one is missing."""
    if pd.api.types.is_list_like(value):
        raise CurateError("`value` must be one value. For a table of them, use `import_labels`.")
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value)


def _is_rows(names: object) -> bool:
    """A Series is one row where it is indexed by the names of columns."""
    is_row = isinstance(names, pd.Series) and names.index.isin(["id", "subject_id"]).any()
    return is_row or isinstance(names, pd.DataFrame | Mapping)


def texts(names: Any, column: str = "id") -> list[str]:
    """Rows stand for their `column`. Nulls name nothing."""
    if _is_rows(names):
        if column not in names:
            raise CurateError(f"These rows have no `{column}`. Give one of their columns.")
        return texts(names[column])
    if pd.api.types.is_list_like(names):
        return [text for name in names for text in texts(name, column)]
    if isinstance(plain(names), bool):
        raise CurateError("A mask names nothing. Give the rows that it selects: `table[mask]`.")
    text = os.fspath(names) if isinstance(names, os.PathLike) else label(names)
    return [] if text is None else [text]


def optional(names: Names | None, column: str = "id") -> list[str] | None:
    return None if names is None else texts(names, column)


def one(names: Names, keyword: str, column: str = "id") -> str:
    found = texts(names, column)
    if len(found) != 1:
        raise CurateError(f"`{keyword}` must name exactly one, and it names {len(found):,}.")
    return found[0]


def paths(names: Names | None) -> list[Path]:
    return [Path(name) for name in texts(names)]


def columns(names: Names | None) -> list[str]:
    """Also from one text with commas."""
    return [name.strip() for text in texts(names) for name in text.split(",") if name.strip()]


def samples(names: Names, state: State) -> list[str]:
    """The path of a file inside a source becomes `SOURCE/PATH`."""
    # Innermost first, since one source may lie inside another.
    roots = sorted(((Path(own.root), name) for name, own in state.sources.items()), reverse=True)

    def under_its_source(name: str) -> str:
        path = Path(os.path.expanduser(name))
        if path.is_absolute() or os.path.lexists(path):
            for whole in (Path(os.path.abspath(path)), path.parent.resolve() / path.name):
                for root, source in roots:
                    if whole.is_relative_to(root):
                        return f"{source}/{whole.relative_to(root).as_posix()}"
        return name

    return [under_its_source(name) if "." in name or "/" in name else name for name in texts(names)]


def request(
    folder: PathLike,
    scheme: PathLike | None,
    pattern: str | Sequence[str] | None,
    labels: Names | None,
    **others: Any,
) -> "Request":
    from curate.ingest.survey import Request

    named = os.fspath(scheme) if scheme else None
    return Request(Path(folder), named, texts(pattern), paths(labels), **others)
