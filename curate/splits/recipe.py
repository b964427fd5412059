"""What a user asks of a split."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from curate.errors import CurateError, option, unknown
from curate.splits.plan import Plan

DISJOINT = "subject-disjoint"
DEFAULT_RATIOS = {
    DISJOINT: "80/10/10",
    "closed-set": "70/10/20",
    "session": "50/50",
    "age-gap": "80/20",
}
MOST_FOLDS = 100
USUAL_GAP = 10  # Years.


def parse_ratios(ratios: str | Sequence[float]) -> list[float]:
    """Shares of train, val and test. Two numbers are train and test."""
    parts = re.split(r"\s*[/,:]\s*", ratios.replace("%", "")) if isinstance(ratios, str) else ratios
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        numbers = []
    whole = any(math.isclose(sum(numbers), total, rel_tol=0.011) for total in (1, 10, 100))
    if (
        len(numbers) not in (2, 3)
        or not whole
        or min(numbers) < 0
        or not numbers[0] * sum(numbers[1:])
    ):
        raise CurateError(
            f"Cannot use the ratios {ratios!r}. Give train/val/test or train/test, adding up to "
            "100 or 1, such as 80/10/10 or 0.8,0.2."
        )
    numbers = numbers if len(numbers) == 3 else [numbers[0], 0.0, numbers[1]]
    return [round(number / sum(numbers), 9) for number in numbers]


@dataclass(frozen=True)
class Recipe:
    protocol: str = DISJOINT
    ratios: list[float] | None = None
    folds: int | None = None
    balance: list[str] | None = None  # None chooses the labels that have few values.
    seed: int = 0
    where: str | None = None
    names: list[str] | None = None
    min_photos: int | None = None
    max_photos: int | None = None
    subjects: int | None = None
    test_session: str | None = None
    min_gap: int | None = None
    to_plan: dict[str, Any] | None = None  # The plan as it was when the split was made.

    def __post_init__(self) -> None:
        if self.protocol not in DEFAULT_RATIOS:
            raise unknown("protocol", self.protocol, DEFAULT_RATIOS)
        if self.folds is not None:
            if self.ratios or self.protocol not in (DISJOINT, "closed-set"):
                raise CurateError(
                    f"{option('folds')} goes with neither {option('ratios')} nor an ordered protocol."
                )
            if not 2 <= self.folds <= MOST_FOLDS:
                raise CurateError(f"{option('folds')} is {self.folds}. Give 2 to {MOST_FOLDS}.")
        for name in ("min_photos", "max_photos", "subjects", "seed", "min_gap"):
            least, value = int(name not in ("seed", "min_gap")), getattr(self, name)
            if value is not None and value < least:
                raise CurateError(f"{option(name)} is {value}. Give {least} or more.")
        if self.protocol == "session" and self.ratios:
            raise CurateError(
                f"The sessions decide the sizes of this split. Leave out {option('ratios')}."
            )
        if self.test_session and self.protocol != "session":
            raise CurateError(f"{option('test_session')} needs {option('protocol', 'session')}.")
        if self.min_gap is not None and self.protocol != "age-gap":
            raise CurateError(f"{option('min_gap')} needs {option('protocol', 'age-gap')}.")
        for name in ("min_photos", "max_photos", "subjects") if self.to_plan else ():
            if getattr(self, name):
                raise CurateError(f"The plan says how many to take. Leave out {option(name)}.")

    @property
    def plan(self) -> Plan | None:
        return Plan(**self.to_plan) if self.to_plan else None

    @classmethod
    def asked(cls, options: dict[str, Any]) -> "Recipe":
        """A new one. A stored one may have no gap."""
        usual = {"min_gap": USUAL_GAP} if options.get("protocol") == "age-gap" else {}
        return cls(**{**usual, **options})

    @property
    def shares(self) -> dict[str, float]:
        """Each side or fold, with its share of the images."""
        if self.folds:
            return {str(fold): 1 / self.folds for fold in range(self.folds)}
        ratios = self.ratios or parse_ratios(DEFAULT_RATIOS[self.protocol])
        return {side: r for side, r in zip(("train", "val", "test"), ratios, strict=True) if r}
