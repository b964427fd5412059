"""`--pattern '{country}/{subject}/{age}_{*}.jpg'` as a regular expression."""

import re

from curate.domain import extensions
from curate.domain.labels import column_name, tidy
from curate.domain.schema import RESERVED
from curate.errors import CurateError

_FIELD = re.compile(r"\{([^{}]*)\}|(\*)")
_SHAPES = {"age": r"\d{1,3}", "gender": r"[^\W\d_]+?|\d"}
_ANY = r"[^/]+?"
_MOST_FIELDS = 12
# A pattern that ends in one image extension takes them all: sets are rarely of one format.
_EXTENSION = re.compile(rf"\.({extensions.ANY})$", re.I)


def _refuse(pattern: str, problem: str) -> CurateError:
    return CurateError(
        f"Cannot use the pattern {pattern!r}: {problem}. "
        "Write it like '{country}/{subject}/{age}_{*}.jpg'."
    )


def to_regex(pattern: str, greedy: bool = False) -> str:
    """Fields take as little as they can, or as much. A name that the two read differently is
    ambiguous."""
    text = _EXTENSION.sub("", tidy(pattern).replace("\\", "/").removeprefix("./"))
    if re.search(r"[{}]", _FIELD.sub("", text)):
        raise _refuse(pattern, "a brace is not closed")
    if len(_FIELD.findall(text)) > _MOST_FIELDS:
        raise _refuse(pattern, f"it has more than {_MOST_FIELDS} fields")
    parts, names, end, was_free = [], set(), 0, False
    for field in _FIELD.finditer(text):
        written = field[2] or field[1].strip()
        name, literal = column_name(written), text[end : field.start()]
        if written == "*":
            part = _ANY
        elif not name.isidentifier() or name in RESERVED:
            raise _refuse(pattern, f"{written!r} cannot name a label")
        elif name in names:
            part = f"(?P={name})"
        else:
            part = f"(?P<{name}>{_SHAPES.get(name, _ANY)})"
        if name == "age" and name not in names:
            part = rf"(?<!\d){part}(?!\d)"
        is_free = name not in _SHAPES and name not in names
        if is_free and was_free and not literal:
            raise _refuse(pattern, "two fields have nothing between them")
        parts += [re.escape(literal), part.replace("+?", "+") if greedy else part]
        names |= {name} - {""}
        end, was_free = field.end(), is_free
    if not names:
        raise _refuse(pattern, "it names no label")
    return "".join(parts) + re.escape(text[end:])
