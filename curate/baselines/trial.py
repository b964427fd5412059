"""What a task is given and what it returns, and the split that it is scored on."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from curate.baselines import features
from curate.baselines.method import Method
from curate.domain.state import Snapshot
from curate.errors import CurateError, option
from curate.export import parts
from curate.sources.samples import Sources
from curate.splits import stored
from curate.splits.make import make
from curate.splits.recipe import DISJOINT, Recipe, parse_ratios
from curate.storage import runs
from curate.storage.manifests import Manifests
from curate.vision.opencv import Floats
from curate.words import counted


@dataclass
class Trial:
    holder: Manifests  # Of the splits: the manifests, or a release.
    snapshot: Snapshot
    sources: Sources
    method: Method
    by: list[str]
    split: str | None = None
    ratios: str | None = None  # A preset's own protocol, which --split replaces.
    folds: int | None = None
    protocol: str | None = None
    compare_naive: bool = False
    progress: bool = False
    notes: list[str] = field(default_factory=list)
    stored_split: dict[str, Any] | None = (
        None  # What it took from one: the sides, or only the recipe.
    )

    def settle_method(self, rows: pd.DataFrame) -> Method:
        self.method = features.complete(self.method, rows, self.sources, self.notes)
        return self.method

    def features(self, rows: pd.DataFrame) -> Floats:
        rows = rows if "_variant" in rows else rows.assign(_variant=0)
        return features.extract(self.method, rows, self.sources, self.progress)

    def croppable(self, rows: pd.DataFrame) -> pd.DataFrame:
        shown = parts.showing(rows, self.method.crop, self.sources)
        if shown.empty:
            raise CurateError(
                f"No sample shows the part that {option('crop', self.method.crop)} needs."
            )
        if lacking := len(rows) - len(shown):
            self.notes.append(
                f"The {self.method.crop} could not be found in {counted(lacking, 'sample')}."
            )
        return shown

    def divided(self, closed: bool, may_derive: bool = True) -> stored.Split:
        """The split to score on, without the samples that the crop cannot be made of."""
        split = self._suitable(closed, may_derive)
        return replace(split, rows=self.croppable(split.rows))

    def _suitable(self, closed: bool, may_derive: bool) -> stored.Split:
        """The named split if it suits the task. Otherwise one of the same samples that does."""
        name, recipe = self.split or "default", Recipe(seed=self.method.seed)
        why, has_its_own = "There is no split yet", self.ratios or self.folds or self.protocol
        if self.split or name in self.holder.split_names():
            recipe = Recipe(**self.holder.split(name)[1]["recipe"])
            why = f"The split {name} is {recipe.protocol}"
            suits = (recipe.protocol != DISJOINT) == closed and bool(self.split or not has_its_own)
            mark = runs.split_mark(self.holder, name, suits)
            self.stored_split = {"name": name, "sides": suits, "mark": mark}
            if suits:
                return stored.for_use(self.holder, name, self.snapshot)
        protocol = (self.protocol or "closed-set") if closed else DISJOINT
        if not may_derive:
            raise CurateError(
                f"{why}. Another model's output needs the {protocol} split that it was trained on: "
                f"make a split with {option('protocol', protocol)}, and give it with {option('split')}."
            )
        ratios = self.ratios or ("80/20" if closed else "80/10/10")
        recipe = replace(
            recipe,
            protocol=protocol,
            ratios=None if self.folds or protocol == "session" else parse_ratios(ratios),
            folds=self.folds,
            balance=None,
            test_session=None,
            min_gap=None,
        )
        shape = f"{self.folds}-fold" if self.folds else ratios
        title = protocol if protocol == "session" else f"{protocol} {shape}"
        why = "The preset has its own protocol" if has_its_own else why
        self.notes.append(f"{why}, so this ran on a {title} split made for it.")
        return stored.Split(title, recipe, make(self.snapshot, recipe).rows, self.snapshot)


@dataclass(frozen=True)
class Outcome:
    record: dict[str, Any]
    used: pd.DataFrame
    predictions: pd.DataFrame
    plots: dict[str, bytes]


def rounds(split: stored.Split, sides: pd.Series) -> Iterator[tuple[Any, Any, Any]]:
    """Masks of train, val and test: once, or for each fold."""
    names = list(split.recipe.shares)
    for scored in names if split.recipe.folds else names[-1:]:
        test = (sides == scored).to_numpy()
        val = (sides == "val").to_numpy() & ~test
        yield ~test & ~val, val, test
