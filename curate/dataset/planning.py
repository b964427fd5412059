"""The stored plan, how far the dataset has got, and the list of people."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from curate.domain import roster
from curate.domain import schema as s
from curate.domain.enums import Status
from curate.domain.labels import in_natural_order
from curate.domain.state import Snapshot
from curate.domain.where import select
from curate.errors import CurateError, either
from curate.results import Progress
from curate.splits import eligible
from curate.splits.plan import Plan, progress
from curate.storage import codec, exported
from curate.storage.manifests import Manifests
from curate.storage.paths import PLAN_FILE
from curate.storage.sheets import write_csv


def stored(manifests: Manifests) -> Plan | None:
    path = manifests.root / PLAN_FILE
    return Plan(**codec.load_json(path)) if path.exists() else None


def required(manifests: Manifests) -> Plan:
    if plan := stored(manifests):
        return plan
    example = either(
        "curate plan --each country=50 --photos 10", "plan(each='country=50', photos=10)"
    )
    raise CurateError(f"There is no plan yet. Make one with `{example}`.")


def store(manifests: Manifests, plan: Plan | None) -> None:
    manifests.commit({PLAN_FILE: codec.encode_json(asdict(plan)) if plan else None})


def so_far(manifests: Manifests, snapshot: Snapshot) -> Progress | None:
    if (plan := stored(manifests)) is None:
        return None
    samples = snapshot.samples
    usable = eligible.usable(samples, snapshot.findings)
    return progress(plan, usable, samples[samples["status"] == Status.KEPT])


def _write(manifests: Manifests, people: pd.DataFrame, out: Path) -> None:
    out = out.expanduser().absolute()
    if out.suffix.lower() != ".csv":
        raise CurateError(f"{out} does not end in .csv. Give the name of a CSV file.")
    if out.exists():
        raise CurateError(f"{out} exists, and may hold edits. Delete it, or give a new name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    exported.record(manifests, out, people["subject_id"])
    write_csv(people.assign(**{s.WRITTEN_AT: manifests.written_at()}), out)


def people(manifests: Manifests, where: str | None, out: Path | None) -> pd.DataFrame:
    with manifests.reading():
        snapshot = manifests.snapshot()
        samples = snapshot.samples
        table = roster.table(samples, snapshot.findings, select(samples, where))
        table = table.sort_values(
            ["subject", "subject_id"], key=in_natural_order, ignore_index=True
        )
        if out:
            _write(manifests, table, out)
    return table
