"""A naming scheme: a TOML file that says how a path gives labels."""

import functools
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from curate.domain.labels import spell
from curate.domain.schema import RESERVED
from curate.errors import CurateError, option, unknown
from curate.naming.layout import Layout, squashed, without_extension
from curate.naming.pattern import to_regex

Labels = dict[str, str]


@dataclass(frozen=True)
class Scheme:
    """docs/naming.md describes each key."""

    name: str
    about: str = ""
    layout: str = ""
    notes: str = ""
    patterns: list[str] = field(default_factory=list)
    regexes: list[str] = field(default_factory=list)
    recognise: str | None = None
    only_if_all_fit: bool = False
    only_by_name: bool = False
    numbers: list[str] = field(default_factory=list)
    prefix: dict[str, str] = field(default_factory=dict)
    values: dict[str, dict[str, str]] = field(default_factory=dict)
    implies: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    qualified_by: list[str] = field(default_factory=list)
    family_size: int = 0
    whole_frame: bool = False
    sheet: str | None = None
    examples: dict[str, Labels] = field(default_factory=dict)
    misfits: list[str] = field(default_factory=list)

    @functools.cached_property
    def _readers(self) -> list[list[re.Pattern[str]]]:
        """Each reader is one expression, or the two readings of a pattern, which must agree."""
        readers = [[to_regex(p), to_regex(p, greedy=True)] for p in self.patterns]
        readers += [[regex] for regex in self.regexes]
        # `^` ties an expression to the top of the tree. Others match the end of the path.
        return [
            [re.compile(r if r.startswith("^") else f"(?:.*/)?(?:{r})", re.I) for r in rs]
            for rs in readers
        ]

    @functools.cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        return {
            name: {squashed(key): value for key, value in table.items()}
            for name, table in self.values.items()
        }

    @property
    def fields(self) -> set[str]:
        return {name for reader in self._readers for name in reader[0].groupindex}

    def paths(self, layout: Layout) -> list[str]:
        """The paths as this scheme reads them. A pattern spells out every level that it wants."""
        if any("/" in p.replace("\\", "/") for p in self.patterns):
            return layout.literal(" ".join(self.patterns))
        return layout.unwrapped(self._spellings.get("country", ()))

    def recognises(self, path: str) -> bool:
        if self.recognise:
            return bool(re.search(self.recognise, without_extension(path), re.I | re.X))
        return self.read(path) is not None

    def read(self, path: str) -> Labels | None:
        """The labels in a path, or None if it does not fit or could be read in two ways."""
        stem = without_extension(path)
        for reader in self._readers:
            matches = [found for regex in reader if (found := regex.fullmatch(stem))]
            if matches and matches[0].groupdict() == matches[-1].groupdict():
                return self._labels(matches[0].groupdict())
        return None

    def _labels(self, groups: Mapping[str, str | None]) -> Labels | None:
        labels = {}
        for name, text in groups.items():
            if text and name in self.numbers:
                text = str(int(text))
            if text and name in self._spellings:
                text = self._spellings[name].get(squashed(text), text)
            try:
                value = spell(name, text)
            except CurateError:
                return None
            if value is not None:
                labels[name] = self.prefix.get(name, "") + value
        for name, table in self.implies.items():
            labels = {**table.get(labels.get(name, ""), {}), **labels}
        if (number := labels.pop("number", None)) and self.family_size:
            labels["family_key"] = str((int(number) - 1) // self.family_size)
        return labels

    def check(self) -> "Scheme":
        """Run the scheme's own examples."""
        if taken := self.fields & RESERVED:
            raise CurateError(
                f"The scheme {self.name} reads {min(taken)!r}, which cannot be a label."
            )
        wanted: dict[str, Labels | None] = {**self.examples, **dict.fromkeys(self.misfits)}
        for path, expected in wanted.items():
            expected = expected and {name: str(value) for name, value in expected.items()}
            if (actual := self.read(path)) != expected:
                raise CurateError(
                    f"The scheme {self.name} reads its example {path!r} as {actual}, not {expected}."
                )
        return self


def _from_file(path: Path) -> Scheme:
    try:
        definition: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if stray := set(definition) - set(Scheme.__dataclass_fields__):
            raise unknown(f"key, in {path},", min(stray), Scheme.__dataclass_fields__)
        for key in ("patterns", "regexes"):
            if isinstance(definition.get(key), str):
                definition[key] = [definition[key]]
        return Scheme(**{"name": path.stem, **definition})
    except (OSError, ValueError) as error:
        raise CurateError(f"Cannot read the scheme {path}: {error}.") from error


@functools.cache
def built_in() -> dict[str, Scheme]:
    files = sorted((Path(__file__).parent / "schemes").glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: _from_file(path) for path in files}


def asked_for(name: str | None, patterns: Sequence[str]) -> Scheme | None:
    """The scheme behind `--scheme` or `--pattern`."""
    if name and patterns:
        raise CurateError(f"Give {option('scheme')} or {option('pattern')}, not both.")
    if patterns:
        return Scheme(
            "pattern",
            layout=" or ".join(patterns),
            patterns=list(patterns),
            qualified_by=["country"],
        ).check()
    if name and name.lower().endswith(".toml"):
        try:
            scheme = _from_file(Path(name)).check()
        except (re.error, TypeError, AttributeError, ValueError) as error:
            raise CurateError(f"Cannot use the scheme {name}: {error}.") from error
        if not scheme.fields:
            raise CurateError(f"The scheme {name} reads no label. Give it `patterns` or `regexes`.")
        return scheme
    if name and name not in built_in():
        raise unknown("scheme", name, [*built_in(), "auto", "a .toml file"])
    return built_in()[name] if name else None
