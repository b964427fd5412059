"""What an ingest added to a dataset, and joining its people to those that were there."""

import pandas as pd

from curate.dataset import freshness
from curate.domain import namesakes
from curate.domain.decisions import INGEST, Merge, append
from curate.domain.enums import FindingState, Status
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.storage.manifests import Manifests

SURE = 0.9  # The score from which a `same_person` finding is nearly always right.


def join(manifests: Manifests, earlier: pd.DataFrame, progress: bool) -> list[Row]:
    """`earlier` are the files before this ingest. Only people who came with it are joined, so an
    undone step stays undone."""
    with manifests.writing():
        editor = manifests.editor()
        samples, found, log = editor.samples, editor.findings, editor.ledger.decisions
        sure = (found["kind"] == "same_person") & (found["state"] == FindingState.OPEN)
        a, b = (
            found.loc[sure & (found["score"] >= SURE), s]
            for s in ("subject_id", "other_subject_id")
        )
        if a.empty:
            return []
        known = samples.loc[among(samples["id"], earlier["id"]), "subject_id"]
        pairs = namesakes.pairs(
            samples[~samples["status"].isin([Status.MISSING, Status.REFERENCE])]
        )
        pairs = pairs[
            ~among(pairs["subject_id"], pd.concat([known, earlier["subject_id"]]))
            & ~among(pairs["subject_id"], log.loc[log["who"] == INGEST, "subject_id"])
            & among(pairs["subject_id_other"], known)
            & among(pairs["subject_id"] + pairs["subject_id_other"], pd.concat([a + b, b + a]))
        ]
        rows = records(pairs.drop_duplicates("subject_id", keep=False).sort_values("subject"))
        if not rows:
            return []
        steps = [
            [
                Merge(
                    subject_id=r["subject_id"],
                    other_subject_id=r["subject_id_other"],
                    old=r["subject"],
                    new=r["subject_other"],
                )
            ]
            for r in rows
        ]
        log = append(log, steps, INGEST)
        manifests.update(decisions=log)
    freshness.refresh(manifests, progress)
    return [
        {"subject": row["subject_other"], "source": row["source_other"], "step": step}
        for row, step in zip(rows, log["step"].tail(len(rows)).tolist(), strict=True)
    ]


def added(samples: pd.DataFrame, earlier: pd.DataFrame) -> tuple[int, int, int]:
    """New people, new photographs, and new files that copy a photograph that was there."""
    is_old = among(samples["id"], earlier["id"])
    old, new = samples[is_old], samples[~is_old & (samples["status"] != Status.UNREADABLE)]
    is_copy = among(new["photograph_id"], old["photograph_id"])
    kept = new[new["status"] == Status.KEPT]
    return (
        int(kept.loc[~among(kept["subject_id"], old["subject_id"]), "subject_id"].nunique()),
        int(new.loc[~is_copy, "photograph_id"].nunique()),
        int(is_copy.sum()),
    )
