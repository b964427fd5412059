"""The part of the dataset that one reviewer is given, and what is hidden from them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from curate.domain import edits
from curate.domain import schema as s
from curate.domain.decisions import cells, last_about
from curate.domain.edits import Editor
from curate.domain.enums import Action, Status
from curate.domain.labelling import OF_A_PERSON
from curate.domain.tables import blank, column, follow, mapped
from curate.domain.where import select
from curate.errors import CurateError, option


@dataclass(frozen=True)
class Share:
    ids: pd.Series | None = None  # Of samples. They stay the same while labels change.
    blind: str | None = None  # The label on which a second opinion is wanted.
    whole: bool = False  # Whether that is a label of people.

    @classmethod
    def of(cls, samples: pd.DataFrame, where: str | None, blind: str | None) -> "Share":
        ids = None if where is None else select(samples, where)["id"]
        if ids is not None and ids.empty:
            raise CurateError(f"No sample fits {option('where')} {where!r}. Loosen it.")
        if blind is None:
            return cls(ids)
        label, kept = edits.validated(blind, None)[0], samples[samples["status"] == Status.KEPT]
        known = [name for name in s.label_columns(list(kept)) if kept[name].notna().any()]
        if label not in known:
            raise CurateError(
                f"No kept sample has a {label}, so there is nothing to give a second opinion on. "
                f"The labels are: {', '.join(known) or 'none yet'}."
            )
        values = kept[label].groupby(kept["subject_id"]).agg(["nunique", "count"])
        is_constant = values["nunique"].max() == 1 < values["count"].max()
        return cls(ids, label, bool(label in OF_A_PERSON or is_constant))

    def as_seen(self, editor: Editor, who: str) -> Editor:
        """To a blind reviewer, the label is their own opinion. Other labels, paths and findings could
        give the earlier value away."""
        if self.blind is None:
            return editor
        samples, log = editor.samples, editor.ledger.log
        own = log[
            (log["action"] == Action.OPINION) & (log["field"] == self.blind) & (log["who"] == who)
        ]
        photographs = samples["photograph_id"]
        last = np.maximum(
            last_about(photographs, mapped(own["sample_id"], photographs.set_axis(samples["id"]))),
            last_about(samples["subject_id"], follow(own["subject_id"], editor.ledger.merges)),
        )
        hidden = dict.fromkeys([*s.label_columns(list(samples)), "reason"], blank(samples.index))
        samples = samples.assign(**{**hidden, self.blind: cells(own, "new", last, samples.index)})
        samples = samples.assign(age=column(samples, "age").astype("Int64"), path="")
        samples = samples.sort_values("id", ignore_index=True)  # Paths are often in order of age.
        return replace(editor, samples=samples, findings=editor.findings[:0])
