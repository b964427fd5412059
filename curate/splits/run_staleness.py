"""Staleness of evaluation runs, including leaks and exclusions that were found after the run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from curate.domain import consent_policy
from curate.domain.state import Snapshot
from curate.domain.tables import among, mapped
from curate.splits import eligible
from curate.splits.audit import audit
from curate.splits.recipe import DISJOINT
from curate.storage import releases, runs
from curate.storage.manifests import Manifests

FLAGGED_COUNT = "flagged_sample_count"  # The key in a run's `rests_on`.


def count_flagged_samples(
    manifests: Manifests, snapshot: Snapshot, record: Mapping[str, Any], used_ids: pd.Series
) -> int:
    """Return how many of a run's samples are excluded from splits now, or are part of a leak.

    Args:
        manifests: The dataset's store.
        snapshot: The current dataset.
        record: The run's record.
        used_ids: The samples that the run fitted on or scored.
    """
    samples, findings = snapshot.samples, snapshot.findings
    is_used = among(samples["id"], used_ids)
    if record["split"] == "listed pairs":  # Only the consent policy excludes a listed pair.
        return int((consent_policy.is_withheld(samples, findings) & is_used).sum())
    is_flagged = eligible.why_held_out(samples, findings).notna()
    release = record["recipe"].get("release")
    holder = (
        releases.Release(manifests, release) if release in releases.names(manifests) else manifests
    )
    if record["split"] in holder.split_names():
        protocol = holder.split(record["split"])[1]["recipe"]["protocol"] or DISJOINT
        rows = samples[is_used].assign(split=mapped(samples["id"], holder.sides(record["split"])))
        leaks = audit(rows.dropna(subset="split"), findings, protocol, {})["leaks"]
        is_flagged |= samples["id"].isin({sample for leak in leaks for sample in leak["samples"]})
    return int((is_flagged & is_used).sum())


def list_runs(manifests: Manifests) -> list[runs.Run]:
    """Return the stored runs, oldest first, each with `stale` and `stale_because` in its record."""

    def check_run(run: runs.Run, snapshot: Snapshot) -> runs.Run:
        if run.record["stale"]:
            return run
        flagged_count = count_flagged_samples(
            manifests, snapshot, run.record, run.table("used")["id"]
        )
        if flagged_count <= run.record.get("rests_on", {}).get(FLAGGED_COUNT, 0):
            return run
        reason = "samples that it used are now left out of splits, or leak"
        return runs.Run(run.folder, {**run.record, "stale": True, "stale_because": reason})

    with manifests.reading():
        snapshot = manifests.snapshot()
        return [check_run(run, snapshot) for run in runs.current(manifests, snapshot.samples)]
