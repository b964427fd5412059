"""The tables of format 1, as those of format 2. Releases stay in format 1 on disk, since their
fingerprints cover their bytes, and are read through here."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from curate.domain import groups, tables
from curate.domain import schema as s
from curate.domain.decisions import clock_at, step_id
from curate.domain.enums import Action, Scope, Status
from curate.domain.tables import among, follow, mapped

# Format 1 let labels take these names.
TAKEN = (
    "photograph_id",
    "pixel_hash",
    "copy_rank",
    "copy_match",
    "first_subject_id",
    "subject_confirmed",
    "own_labels",
    "is_reference",
    s.WRITTEN_AT,
    "frame_hash",
    "face_hash",
    "class_index",
)
RENAMED = {name: f"sheet_{name}" for name in TAKEN}


def state(stored: dict[str, Any], root: Path) -> dict[str, Any]:
    sources = {
        name: {
            **source,
            "sheets": [{"id": s.opaque_id("s", name, p), "path": p} for p in source["sheets"]],
        }
        for name, source in stored["sources"].items()
    }
    kept = {key: stored[key] for key in ("models", "not_run", "forgotten")}
    # The old home was not stored. It shows if a source of that name now lies beside the manifests.
    for source in sources.values():
        old = Path(source["root"])
        twin = root.parent / old.name
        if (
            not old.is_relative_to(root.parent)
            and (old.parent / root.name).exists()
            and twin.is_dir()
        ):
            kept["home"] = os.fspath(old.parent / root.name)
    return {**kept, "sources": sources}


def decisions(log: pd.DataFrame, copies: pd.Series) -> pd.DataFrame:
    """`copies` are the samples that the checks took for lesser copies."""
    steps = log.drop_duplicates("step")
    ids = [step_id(*row) for row in steps[["step", "time", "who"]].itertuples(index=False)]
    by_number = pd.Series(ids, steps["step"].astype("str"), dtype="str")
    # The machine's time may have gone back between two steps.
    numbers = steps["step"].to_numpy(int)
    clocks = np.maximum.accumulate(steps["time"].map(clock_at).to_numpy(int) - numbers) + numbers
    data, field, new = log["data"], log["field"], log["new"]
    ruling, is_set = field == "status", log["action"] == Action.SET
    scope = pd.Series(Scope.PHOTOGRAPH.value, log.index).mask(
        log["sample_id"].isna(), Scope.PERSON.value
    )
    lesser = (new == Status.DUPLICATE) | (
        (new == Status.DROPPED) & (log["old"] == Status.DUPLICATE)
    )
    kept_both = (
        ruling
        & (new == Status.KEPT)
        & (among(log["sample_id"], copies.index) | (log["old"] == Status.DUPLICATE))
    )
    converted = log.drop(columns="data").assign(
        step_id=mapped(log["step"].astype("str"), by_number),
        clock=log["step"].map(dict(zip(numbers, clocks, strict=True))),
        scope=scope.mask(ruling & lesser, Scope.FILE.value).where(is_set),
        field=field.replace(RENAMED),
        reason=data.where(ruling & (new == Status.DROPPED)),
        other_sample_id=data.where(ruling & (new == Status.DUPLICATE)).mask(
            kept_both, mapped(log["sample_id"], copies).fillna(log["sample_id"])
        ),
        other_subject_id=data.where((field == "subject") | (log["action"] == Action.MERGE)),
        undone_step_id=mapped(new, by_number).where(log["action"] == Action.UNDO),
        face=data.where(field == "face"),
        finding=data.where(log["finding_id"].notna()),
    )
    return tables.conform(converted, s.DECISIONS)


def photograph_ids(ids: pd.Series, copies: pd.Series) -> pd.Series:
    """`copies` has the kept copy of each lesser one, by id."""
    roots = follow(ids, groups.roots(zip(copies, copies.index, strict=True)))
    return "h" + ids.groupby(roots).transform("min").str[1:]


def findings(table: pd.DataFrame) -> pd.DataFrame:
    """Each that was open, but for the copies, is a question of its own."""
    waits = (table["state"] == "open") & ~table["kind"].isin(["duplicate", "near_identical"])
    return tables.conform(table.assign(question=table["id"].where(waits)), s.FINDINGS)


def samples(table: pd.DataFrame) -> pd.DataFrame:
    copies = table.dropna(subset="duplicate_of").set_index("id")["duplicate_of"]
    table = table.rename(columns=RENAMED)
    return tables.conform(
        table.assign(photograph_id=photograph_ids(table["id"], copies)), s.SAMPLES
    )
