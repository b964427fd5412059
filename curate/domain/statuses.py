"""Which samples are in the dataset, and why the others are not."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curate.domain import photographs
from curate.domain.decisions import cells, last_about, setting
from curate.domain.enums import Scope, Status
from curate.domain.faces import WHOLE_FRAME
from curate.domain.ledger import Ledger
from curate.domain.pulled_samples import PULLED_SOURCE
from curate.domain.tables import blank, follow, mapped


def _on_people(ledger: Ledger, samples: pd.DataFrame, rows: pd.DataFrame) -> NDArray[np.int64]:
    """For each sample, the row that drops its person, or -1."""
    subjects = rows.loc[rows["scope"] == Scope.PERSON, "subject_id"]
    own = last_about(samples["_member"], subjects)
    last = np.where(
        own >= 0, own, last_about(samples["subject_id"], follow(subjects, ledger.merges))
    )
    return np.where(np.isin(last, rows.index[rows["new"] == Status.DROPPED]), last, -1)


def _on_photographs(ledger: Ledger, samples: pd.DataFrame, rows: pd.DataFrame) -> NDArray[np.int64]:
    rows = rows[rows["scope"] == Scope.PHOTOGRAPH]
    if rows.empty:
        return np.full(len(samples), -1)
    photograph = mapped(rows["sample_id"], samples["photograph_id"])
    filing = photograph + follow(rows["subject_id"], ledger.merges)
    return np.maximum(
        last_about(samples["photograph_id"], photograph[rows["subject_id"].isna()]),
        last_about(samples["photograph_id"] + samples["subject_id"], filing),
    )


def assign(ledger: Ledger, samples: pd.DataFrame) -> pd.DataFrame:
    """The samples with `status`, `reason` and `duplicate_of`; and `_kept_by_hand`."""
    rows = setting(ledger.log, "status")
    rows = rows[rows["new"] != Status.DUPLICATE]
    drops = rows.index[rows["new"] == Status.DROPPED]
    own = last_about(samples.index, rows["sample_id"])
    wider = np.maximum(_on_people(ledger, samples, rows), _on_photographs(ledger, samples, rows))
    # The latest ruling stands. But keeping another copy does not bring back the one that was dropped.
    ruling = np.where(np.isin(own, drops), own, np.maximum(own, wider))
    dropped = np.isin(ruling, drops)
    kept_by_hand = (ruling >= 0) & ~dropped

    is_reference = samples["is_reference"].fillna(False).to_numpy(bool)
    in_play = (samples["present"] & samples["error"].isna()).to_numpy(bool) & ~dropped
    in_play &= ~is_reference
    chosen_in = cells(rows, "clock", own, samples.index).fillna(0).to_numpy(int)
    kept_copies = photographs.kept_copies(ledger, samples[in_play], chosen_in[in_play])
    duplicate_of = mapped(samples.index.to_series(), kept_copies)

    faceless = samples["face_id"] == WHOLE_FRAME
    stands_in = samples["whole_frame"].fillna(False) | kept_by_hand
    why_dropped = cells(rows, "reason", ruling, samples.index).fillna("dropped by a reviewer")
    rules = [  # Later rules outrank earlier ones.
        (faceless & stands_in, Status.KEPT, "no face was found, so the whole frame stands in"),
        (faceless & ~stands_in, Status.NO_FACE, "no face was found"),
        (
            duplicate_of.notna(),
            Status.DUPLICATE,
            "a copy of " + mapped(duplicate_of, samples["path"]),
        ),
        (dropped, Status.DROPPED, why_dropped),
        (is_reference, Status.REFERENCE, "its source is a reference"),
        (samples["error"].notna(), Status.UNREADABLE, samples["error"]),
        (~samples["present"], Status.MISSING, "the file was gone or changed at the last ingest"),
        (samples["source"] == PULLED_SOURCE, Status.MISSING, "only a pulled copy has the file"),
    ]
    status, reason = pd.Series(Status.KEPT.value, samples.index, dtype="str"), blank(samples.index)
    for applies, name, why in rules:
        if applies.any():
            status, reason = status.mask(applies, name.value), reason.mask(applies, why)
    return samples.assign(
        status=status, reason=reason, duplicate_of=duplicate_of, _kept_by_hand=kept_by_hand
    )
