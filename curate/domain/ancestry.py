"""Which steps each author had seen, across the copies of a dataset."""

from collections import defaultdict
from graphlib import TopologicalSorter

import pandas as pd

from curate.domain.enums import Action
from curate.domain.ledger import Ledger
from curate.domain.tables import among


def own_steps(log: pd.DataFrame) -> pd.Series:
    """The ids of those that were made in this copy, oldest first, but for pulls that were undone."""
    undone_pull = (log["action"] == Action.PULL) & among(log["step_id"], log["undone_step_id"])
    return log.loc[log["pull_id"].isna() & ~undone_pull, "step_id"].drop_duplicates()


def links(ledger: Ledger) -> pd.DataFrame:
    """Each `step_id` with one that it came `after`."""
    own = own_steps(ledger.decisions)
    in_order = pd.DataFrame({"step_id": own, "after": own.shift()}).dropna()
    return pd.concat([ledger.ancestry, in_order]).drop_duplicates(ignore_index=True)


class Ancestry:
    """Steps lie on lines, along which each had seen those before it. A step knows how far it had seen
    every other line, as in a vector clock."""

    def __init__(self, ledger: Ledger) -> None:
        parents = defaultdict(list)
        for step, earlier in links(ledger).itertuples(index=False):
            parents[step].append(earlier)
        self._at: dict[str, tuple[str, int]] = {}  # A line is named by its first step.
        self._seen: dict[str, dict[str, int]] = {}
        ends: set[str] = set()
        for number, step in enumerate(TopologicalSorter(parents).static_order()):
            earlier = parents.get(step, [])
            continued = next((one for one in earlier if one in ends), None)
            ends = (ends - {continued}) | {step}
            self._at[step] = self._at[continued][0] if continued else step, number
            self._seen[step] = (
                self._seen[earlier[0]] if earlier == [continued] else self._joined(earlier)
            )

    def _joined(self, steps: list[str]) -> dict[str, int]:
        seen: dict[str, int] = {}
        for step in steps:
            for line, number in (*self._seen[step].items(), self._at[step]):
                seen[line] = max(number, seen.get(line, -1))
        return seen

    def had_seen(self, step: str, other: str) -> bool:
        if step not in self._at or other not in self._at:
            return False
        (line, number), (their_line, their_number) = self._at[step], self._at[other]
        if line == their_line:
            return their_number < number
        return their_number <= self._seen[step].get(their_line, -1)
