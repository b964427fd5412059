"""Flattening and merging the label values that a source stores for an image."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

MAX_LABEL_CHARACTERS = 1_000_000  # Names and values of one image together.
MAX_NAME_LENGTH = 1000
MAX_NESTING_DEPTH = 64
# The keys that can hold the subject, in order of precedence.
SUBJECT_KEYS = (
    *("subject", "subject_name", "person", "identity", "person_name", "class_name", "name"),
    *("subject_id", "person_id", "cls", "class", "label"),
)
# Other tools use these subject keys for anything, such as an emotion or a file name.
GENERIC_SUBJECT_KEYS = frozenset({"class_name", "name", "class", "label"})
_IMAGE_WORDS = {"image", "images", "img", "photo", "picture", "face", "file", "name", "names"}

LabelValues = dict[str, object]


class LabelError(ValueError):
    """Labels that cannot be read in full, and so may hide a refusal of consent."""


@functools.lru_cache(maxsize=10_000)
def is_consent_key(name: str) -> bool:
    from curate.domain import consent, labels  # They import pandas, which workers do not load.

    return consent.is_about_consent(labels.column_name(name))


def has_subject_key(labels: Mapping[str, object], include_generic: bool) -> bool:
    keys = {key.lower() for key in labels}.intersection(SUBJECT_KEYS)
    return bool(keys if include_generic else keys - GENERIC_SUBJECT_KEYS)


def select_consent(labels: Mapping[str, object]) -> LabelValues:
    return {name: value for name, value in labels.items() if is_consent_key(name)}


def _require_short_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH:
        raise LabelError(f"a key is over the limit of {MAX_NAME_LENGTH:,} characters")


def merge_labels(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return `items` as a dict, in which the last value of a repeated key wins.

    A consent value is never overwritten: a differing one is stored under `other KEY`.
    """
    labels: dict[str, Any] = {}
    for name, value in items:
        while name in labels and labels[name] != value and is_consent_key(name):
            _require_short_name(name := f"other {name}")
        labels[name] = value
    return labels


def _iterate_leaves(value: object, name: str, depth: int) -> Iterator[tuple[str, object]]:
    if depth > MAX_NESTING_DEPTH:
        raise LabelError(f"values are nested over the limit of {MAX_NESTING_DEPTH} levels")
    _require_short_name(name)
    children: Iterable[tuple[object, object]] = ()
    if isinstance(value, Mapping):
        children = value.items()
    elif isinstance(value, tuple):  # One entry of an Arrow map.
        children = [(value[0], value[1])]
    elif isinstance(value, list):
        is_consent = is_consent_key(name)
        children = (
            (index, child)
            for index, child in enumerate(value)
            if is_consent or isinstance(child, dict | list | tuple)
        )
    elif isinstance(value, bytes):
        if is_consent_key(name):
            yield name, value.decode(errors="replace")
    elif value is not None and (depth == 1 or is_consent_key(name)):
        yield name, value
    for key, child in children:
        yield from _iterate_leaves(child, f"{name} {key}".strip(), depth + 1)


def _limit_size(items: Iterable[tuple[str, object]]) -> Iterator[tuple[str, object]]:
    character_count = 0
    for name, value in items:
        character_count += len(name) + len(str(value))
        if character_count > MAX_LABEL_CHARACTERS:
            raise LabelError(f"they are over the limit of {MAX_LABEL_CHARACTERS:,} characters")
        yield name, value


def flatten_labels(record: object) -> LabelValues:
    """Return the top-level scalars of `record`, and its consent values at any depth.

    Raises:
        LabelError: If `record` exceeds a limit on size, key length or nesting.
    """
    return merge_labels(_limit_size(_iterate_leaves(record, "", 0)))


def _split_words(column: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", column.lower())


def _remove_qualifier(label_column: str, image_column: str) -> str | None:
    """Return `age` for `left_age` and `left_image`, or None if the names share no qualifier."""
    words, image_words = _split_words(label_column), _split_words(image_column)
    for qualifier in (image_words, [word for word in image_words if word not in _IMAGE_WORDS]):
        if 0 < (count := len(qualifier)) < len(words):
            if words[:count] == qualifier:
                return "_".join(words[count:])
            if words[-count:] == qualifier:
                return "_".join(words[:-count])
    return None


@functools.lru_cache(maxsize=10_000)
def _find_described_image(label_column: str, image_columns: tuple[str, ...]) -> tuple[int, str]:
    """Return the index of the only image column that fits, or -1, and the unqualified label name."""
    names = [_remove_qualifier(label_column, column) for column in image_columns]
    matches = [(index, name) for index, name in enumerate(names) if name]
    # The longest qualifier wins: `image_2_age` describes `image_2`, and not `image`.
    shortest = min((len(name) for _, name in matches), default=0)
    matches = [(index, name) for index, name in matches if len(name) == shortest]
    return matches[0] if len(matches) == 1 else (-1, label_column)


def distribute_labels(labels: LabelValues, image_columns: Sequence[str]) -> list[LabelValues]:
    """Return the labels of each image in one table row.

    Consent and `split` apply to every image. With several images, any other label applies only to
    the image whose column name qualifies it, such as `age_1` to `image_1`.

    Args:
        labels: The flattened row.
        image_columns: The column name of each image in the row.
    """
    if len(image_columns) == 1:
        return [labels]
    shared = {k: v for k, v in labels.items() if is_consent_key(k) or k.lower() == "split"}
    specific: dict[int, LabelValues] = {}
    columns = tuple(image_columns)
    for column, value in labels.items():
        if column not in shared:
            index, name = _find_described_image(column, columns)
            specific.setdefault(index, {})[name] = value
    return [specific[i] | shared if i in specific else shared for i in range(len(columns))]


def find_refusals(records: Sequence[Mapping[str, object]]) -> Collection[int]:
    """Return the indices of the flattened `records` that refuse consent."""
    cells = [
        (index, name, str(value).encode(errors="replace").decode())
        for index, record in enumerate(records)
        for name, value in select_consent(record).items()
        if value == value and str(value).strip()  # NaN is an empty cell.
    ]
    if not cells:
        return ()
    import pandas as pd

    from curate.domain import consent, labels

    table = pd.DataFrame(
        [(labels.column_name(name), labels.tidy(value)) for _, name, value in cells],
        columns=["field", "new"],
        dtype="str",
    )
    stated = consent.stated_by(table)
    return {cells[index][0] for index in stated.index[consent.is_refusal(stated)]}
