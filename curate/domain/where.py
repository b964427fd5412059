"""`--where`: a small grammar over the sample columns. It is parsed, never evaluated as code.

expression := term ("or" term)*        term := factor ("and" factor)*
factor     := "not" factor | "(" expression ")" | COLUMN test
test       := OPERATOR VALUE | ["not"] "in" "(" VALUE, ... ")" | "is" ["not"] "null"
            | "contains" VALUE
"""

import operator
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from curate.domain.labels import spell, tidy
from curate.errors import CurateError, option, unknown

_TOKEN = re.compile(r"""\s*('(?:[^']|'')*'|"[^"]*"|[<>=!]=|<>|[<>=(),\[\]]|[^\s<>=!(),\[\]'"]+)""")
_ORDER: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MOST_DEPTH = 100


class _Parser:
    """Tests give null where the column is null, as in SQL, so `not age > 9` skips unknown ages."""

    def __init__(self, text: str, frame: pd.DataFrame) -> None:
        self.text, self.frame = text, frame
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]
        if _TOKEN.sub("", text).strip():
            raise self.error("it has an unclosed quote or a stray '!'")

    def error(self, problem: str) -> CurateError:
        return CurateError(
            f"Cannot read {option('where')} {self.text!r}: {problem}. "
            "Write it like: age >= 18 and country in (Ghana, 'South Africa')"
        )

    def take(self, *words: str) -> str | None:
        return (
            self.tokens.pop().lower() if self.tokens and self.tokens[-1].lower() in words else None
        )

    def need(self, *words: str) -> str:
        if word := self.take(*words):
            return word
        found = repr(self.tokens[-1]) if self.tokens else "the end"
        raise self.error(f"expected {' or '.join(words)}, found {found}")

    def word(self) -> str:
        if not self.tokens or self.tokens[-1][0] in "<>=!(),[]":
            raise self.error("a column or a value is missing")
        token = self.tokens.pop()
        if token[0] == "'":
            return token[1:-1].replace("''", "'")
        return token[1:-1] if token[0] == '"' else token

    def number(self, column: str, value: str) -> float:
        try:
            return float(value)
        except ValueError:
            raise self.error(f"{column} is compared with {value!r}, which is no number") from None

    def expression(self, depth: int = 0) -> pd.Series:
        rows = self.term(depth)
        while self.take("or"):
            rows = rows | self.term(depth)
        return rows

    def term(self, depth: int) -> pd.Series:
        rows = self.factor(depth)
        while self.take("and"):
            rows = rows & self.factor(depth)
        return rows

    def factor(self, depth: int) -> pd.Series:
        if depth > _MOST_DEPTH:
            raise self.error(f"it nests more than {_MOST_DEPTH} deep")
        if self.take("not"):
            return ~self.factor(depth + 1)
        if self.take("("):
            rows = self.expression(depth + 1)
            self.need(")")
            return rows
        name = self.word()
        if name not in self.frame:
            raise unknown("column", name, self.frame.columns)
        return self.test(name, self.frame[name])

    def test(self, name: str, column: pd.Series) -> pd.Series:
        verb = self.need("=", "==", "!=", "<>", *_ORDER, "in", "not", "is", "contains")
        if verb == "is":
            rows = column.notna() if self.take("not") else column.isna()
            self.need("null")
            return rows.astype("boolean")
        if verb in _ORDER:
            numbers = pd.to_numeric(column, errors="coerce").astype("Float64")
            return _ORDER[verb](numbers, self.number(name, self.word()))
        if verb == "contains":
            rows = column.astype("str").str.contains(tidy(self.word()), regex=False)
        else:
            if verb == "not":
                self.need("in")
            values = self.values() if verb in ("in", "not") else [self.word()]
            rows = self.among(name, column, values) ^ (verb in ("!=", "<>", "not"))
        return rows.astype("boolean").mask(column.isna())

    def values(self) -> list[str]:
        self.need("(", "[")
        values = [self.word()]
        while self.take(","):
            values.append(self.word())
        self.need(")", "]")
        return values

    def among(self, name: str, column: pd.Series, values: list[str]) -> pd.Series:
        if pd.api.types.is_bool_dtype(column):
            return column.astype("str").str.lower().isin([value.lower() for value in values])
        if pd.api.types.is_numeric_dtype(column):
            return column.isin([self.number(name, value) for value in values])
        return column.isin([spell(name, value) for value in values])


def select(frame: pd.DataFrame, where: str | None) -> pd.DataFrame:
    """The rows for which the expression is true; all of them where there is none."""
    if where is None:
        return frame
    parser = _Parser(where, frame)
    rows = parser.expression()
    if parser.tokens:
        raise parser.error(f"{parser.tokens[-1]!r} is left over (quote a value with spaces)")
    return frame[rows.fillna(False).astype(bool)]
