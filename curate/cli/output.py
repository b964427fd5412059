"""Results on the terminal."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Result = Mapping[str, Any]


def printable(text: object) -> str:
    """A file name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda c: ascii(c[0])[1:-1], str(text))


def say(*lines: object) -> None:
    for line in lines:
        print(printable(line))


def shown_as_json(asked: bool, result: object) -> bool:
    if asked:
        print(json.dumps(result, indent=1, allow_nan=False))
    return asked


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)


def side_name(side: str) -> str:
    return f"fold {side}" if side.isdigit() else side


def by_side(images: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} in {side_name(side)}" for side, number in images.items())


def export_of(*splits: str) -> str:
    """Of the default split, or else of the first."""
    split = min(splits, key="default".__ne__)
    return "export OUT" if split == "default" else f"export OUT --split {split}"


def some(items: Sequence[object], most: int = 10) -> None:
    say(*(f"  {item}" for item in items[:most]))
    if len(items) > most:
        say(f"  and {len(items) - most:,} more; --json lists them all")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], style: str = "simple") -> None:
    """Text goes left, and figures go right."""
    from tabulate import tabulate

    def cell(value: object) -> str:
        text = f"{value:,}" if isinstance(value, int) else "" if value is None else printable(value)
        return re.sub(r"([\\`*\[\]<>|])", r"\\\1", text) if style == "pipe" else text

    cells = [list(map(cell, row)) for row in rows]
    figures = [
        all(re.match(r"[-+\d.,%]*( \(.*)?$", c) for c in column)
        for column in zip(*cells, strict=True)
    ]
    aligned = [
        "right" if is_figure and number else "left" for number, is_figure in enumerate(figures)
    ]
    print(tabulate(cells, list(map(cell, header)), style, disable_numparse=True, colalign=aligned))


def not_run(checks: Mapping[str, str]) -> None:
    for why in dict.fromkeys(checks.values()):
        say(f"Not run: {', '.join(kind for kind in checks if checks[kind] == why)}, since {why}.")


def command(words: str, manifests: Path | None) -> str:
    return f"curate {words}" + (f" --manifests {shlex.quote(str(manifests))}" if manifests else "")


def then(words: str, manifests: Path | None, why: str = "") -> None:
    say(f"\nNext: {command(words, manifests)}" + (f"   ({why})" if why else ""))
