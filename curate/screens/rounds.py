"""A round: the screens that a reviewer goes through, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curate.domain.row import Row
from curate.domain.tables import among, column, positions
from curate.screens import choices, labelling, people, sheet
from curate.screens.catalogue import Catalogue

AHEAD = 6  # Screens that are sent before they are needed.


@dataclass(frozen=True)
class Round:
    through: Literal["questions", "people", "labels"]
    search: str = ""  # Of people.
    only: str = ""
    label: str = ""  # Of labels.
    whole: bool = False  # By person, and not by photo.
    again: bool = False  # Also those that have a value.

    def keys(self, catalogue: Catalogue) -> tuple[pd.Index, NDArray[np.bool_]]:
        """All its screens, and whether each is still to do."""
        if self.through == "questions":
            keys = pd.Index(catalogue.unsettled["screen"].unique())
        elif self.through == "people":
            keys = "person:" + people.listed(catalogue, self.search, self.only)
        else:
            kept, by = catalogue.within_share(catalogue.kept), "subject_id" if self.whole else "id"
            keys = pd.Index(kept[by].dropna().unique())
            if not self.again:
                return keys, among(keys, kept.loc[column(kept, self.label).isna(), by])
        return keys, np.ones(len(keys), bool)

    def screen(self, catalogue: Catalogue, key: str, unfolded: bool = False) -> Row:
        if self.through == "labels":
            return labelling.screen(catalogue, self.label, self.whole, key)
        what, *ids = key.split(":")
        if what == "person":
            person = catalogue.editor.ledger.merges.get(ids[0], ids[0])
            return sheet.of_person(catalogue, person, unfolded)
        if what == "merge":
            return choices.of_two_people(catalogue, *ids)
        return choices.of_finding(catalogue, ids[0])

    def upcoming(
        self, catalogue: Catalogue, at: str | None, number: int, answered: Sequence[str]
    ) -> Row:
        """The keys from `at` on, each with its number in the round. If `at` has gone, they start at
        the `number` that it had. `answered` screens are being saved, and are passed over."""
        keys, to_do = self.keys(catalogue)
        to_do = to_do & ~among(keys, pd.Series(list(answered), dtype="str"))
        if at is not None:  # A screen follows its person to a new name.
            what, colon, person = at.rpartition(":")
            at = what + colon + catalogue.editor.ledger.merges.get(person, person)
        found = int(positions(pd.Series([at], dtype="str"), keys)[0])
        start, waiting = found if found >= 0 else number, np.flatnonzero(to_do)
        order = waiting[waiting >= start]
        if self.through != "people" and not self.again:  # What was skipped comes round again.
            order = np.r_[order, waiting[waiting < start]]
        if found >= 0 and at not in answered:
            order = np.r_[found, order[order != found]]
        order = order[: AHEAD + 1].tolist()
        return {
            "at": at,
            "keys": [(keys[n], n) for n in order],
            "before": keys[order[0] - 1] if order and order[0] else None,
            "left": len(waiting),
            "total": len(keys),
        }
