"""Things that were decided differently in two copies of a dataset, each unaware of the other."""

from dataclasses import dataclass

import pandas as pd

from curate.domain.ancestry import Ancestry
from curate.domain.claims import Claim, Thing, by_thing
from curate.domain.decisions import Decision, Overrule, row_key
from curate.domain.ledger import Ledger
from curate.domain.row import Row


@dataclass(frozen=True)
class Position:
    """What one step says of the thing."""

    claim: Claim
    rows: list[Row]  # Those of the step that are about nothing else.

    @property
    def step_id(self) -> str:
        return str(self.claim.row["step_id"])

    @property
    def who(self) -> str:
        return str(self.claim.row["who"])


@dataclass(frozen=True)
class Conflict:
    thing: Thing
    positions: list[Position]  # Oldest first.
    replaced: list[
        Position
    ]  # Earlier ones of their authors, which must not come back in their place.

    def choices(self) -> dict[str, list[Position]]:
        """By what they say."""
        found: dict[str, list[Position]] = {}
        for position in self.positions:
            found.setdefault(str(position.claim.says), []).append(position)
        return found

    def settle(self, says: str) -> list[Decision]:
        """The others are taken back. The chosen one is made again, so that it is the latest, and so
        that a colleague who settles it the other way is asked again."""
        lost = [own for own in (*self.replaced, *self.positions) if own.claim.says != says]
        return [
            *(
                Overrule(
                    overruled=row_key(row), sample_id=row["sample_id"], subject_id=row["subject_id"]
                )
                for position in lost
                for row in position.rows
            ),
            *self.choices()[says][-1].rows,
        ]


def _positions(claims: list[Claim]) -> list[Position]:
    steps: dict[str, list[Claim]] = {}
    for claim in sorted(claims, key=lambda claim: (claim.row["clock"], claim.row["step_id"])):
        steps.setdefault(claim.row["step_id"], []).append(claim)
    return [
        Position(
            max(reversed(said), key=lambda claim: (not claim.implied, not claim.wider)),
            [claim.row for claim in own if not claim.wider],
        )
        for own in steps.values()
        if (said := [claim for claim in own if claim.says])
    ]


def _conflict(thing: Thing, positions: list[Position], ancestry: Ancestry) -> Conflict | None:
    def replaces(later: Position, earlier: Position) -> bool:
        outranks = earlier.claim.implied or not later.claim.implied
        return outranks and ancestry.had_seen(later.step_id, earlier.step_id)

    def unaware(one: Position, other: Position) -> bool:
        steps = one.step_id, other.step_id
        return one is not other and not (
            ancestry.had_seen(*steps) or ancestry.had_seen(*steps[::-1])
        )

    last = [own for own in positions if not any(replaces(other, own) for other in positions[::-1])]
    opposed = [
        own
        for own in last
        if any(
            own.claim.says != other.claim.says
            and not (own.claim.wider and other.claim.wider)
            and unaware(own, other)
            for other in last
        )
    ]
    if not opposed:
        return None
    steps = {own.step_id for own in opposed}
    replaced = [
        own
        for own in positions
        if own.step_id not in steps and any(unaware(own, other) for other in opposed)
    ]
    return Conflict(thing, opposed, replaced)


def find(ledger: Ledger, samples: pd.DataFrame) -> list[Conflict]:
    """`samples` is indexed by id."""
    if ledger.log["pull_id"].isna().all():
        return []
    ancestry = Ancestry(ledger)
    found = (
        _conflict(thing, _positions(claims), ancestry)
        for thing, claims in by_thing(ledger, samples).items()
        if len({claim.says for claim in claims}) > 1
    )
    return [conflict for conflict in found if conflict]
