"""What people decide, and the append-only log of it. A decision's fields are the log's columns."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curate.domain import schema as s
from curate.domain import tables
from curate.domain.enums import Action, Scope, Status
from curate.domain.row import Row

INGEST = "curate ingest"  # The author of the steps that join a batch's people.


@dataclass(frozen=True, kw_only=True)
class SetLabel:
    scope: Scope
    field: str
    old: str | None
    new: str | None
    sample_id: str | None = None
    subject_id: str | None = None
    action: Action = Action.SET


@dataclass(frozen=True, kw_only=True)
class SetStatus:
    scope: Scope
    old: str | None
    new: Status
    sample_id: str | None = None
    subject_id: str | None = None  # With a sample: only for the copies under this person.
    reason: str | None = None
    other_sample_id: str | None = None
    action: Action = Action.SET
    field: str = "status"


@dataclass(frozen=True, kw_only=True)
class Move:
    sample_id: str
    old: str | None
    new: str | None
    other_subject_id: str | None
    action: Action = Action.SET
    scope: Scope = Scope.PHOTOGRAPH
    field: str = "subject"


@dataclass(frozen=True, kw_only=True)
class ChooseFace:
    sample_id: str
    old: str | None
    new: str
    face: str
    action: Action = Action.SET
    scope: Scope = Scope.PHOTOGRAPH
    field: str = "face"


@dataclass(frozen=True, kw_only=True)
class Confirm:
    """This photograph shows this person."""

    sample_id: str
    subject_id: str
    new: str | None
    action: Action = Action.CONFIRM
    scope: Scope = Scope.PHOTOGRAPH


@dataclass(frozen=True, kw_only=True)
class Merge:
    subject_id: str
    other_subject_id: str
    old: str | None
    new: str | None
    action: Action = Action.MERGE


@dataclass(frozen=True, kw_only=True)
class Verdict:
    action: Action
    finding_id: str
    finding: str
    sample_id: str | None
    subject_id: str | None
    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class Lift:
    """Ends one refusal: wholly, or with a sample only for its photograph."""

    refusal_id: str
    old: str
    sample_id: str | None = None
    subject_id: str | None = None
    action: Action = Action.LIFT
    field: str = "consent"


@dataclass(frozen=True, kw_only=True)
class Undo:
    undone_step_id: str
    new: str
    action: Action = Action.UNDO


@dataclass(frozen=True, kw_only=True)
class Forget:
    """Marks a step that cannot be undone."""

    action: Action = Action.FORGET


@dataclass(frozen=True, kw_only=True)
class Pull:
    """Stands for the steps that it brought, which go with it when it is undone."""

    new: str
    action: Action = Action.PULL


@dataclass(frozen=True, kw_only=True)
class Overrule:
    """Takes back one row of a step."""

    overruled: str  # As `row_key` gives it.
    sample_id: str | None
    subject_id: str | None
    action: Action = Action.OVERRULE


@dataclass(frozen=True, kw_only=True)
class Opinion:
    """A label that was given without seeing the dataset's. It changes nothing."""

    scope: Scope
    field: str
    new: str | None
    sample_id: str | None = None
    subject_id: str | None = None
    action: Action = Action.OPINION


Change = SetLabel | SetStatus | Move | ChooseFace | Confirm | Merge | Lift
# A row of the log is a decision that is made again.
Decision = Change | Verdict | Undo | Forget | Pull | Overrule | Opinion | Row


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def last_step(log: pd.DataFrame) -> int:
    return int(log["step"].max()) if len(log) else 0


def step_id(step: int, time: str, who: str) -> str:
    """Two copies of a dataset agree on the steps that they share, and on no others."""
    return s.opaque_id("d", step, time, who)


def clock_at(time: str) -> int:
    return (datetime.fromisoformat(time) - datetime.fromtimestamp(0, UTC)) // timedelta.resolution


def append(log: pd.DataFrame, steps: Iterable[Iterable[Decision]], who: str) -> pd.DataFrame:
    """The log with more steps. They come last, whatever a colleague's watch said."""
    rows, time, last = [], now(), last_step(log)
    clock = max(clock_at(time), int(log["clock"].max()) + 1 if len(log) else 0)
    for number, decisions in enumerate(steps):
        step = last + 1 + number
        stamp = {"step": step, "step_id": step_id(step, time, who), "time": time, "who": who}
        stamp |= {"clock": clock + number, "pull_id": None}
        rows += [{**(d if isinstance(d, dict) else vars(d)), **stamp} for d in decisions]
    return pd.concat([log, tables.from_rows(rows, s.DECISIONS)], ignore_index=True)


def row_key(row: Row) -> str:
    """Names a row in every copy of the dataset."""
    about = row["sample_id"] or row["subject_id"], row["field"], row["finding_id"]
    return f"{row['step_id']}/{s.opaque_id('', row['action'], *about)}"


def held(log: pd.DataFrame) -> pd.DataFrame:
    """The log without what undone pulls brought, but for their erasures."""
    taken_back = tables.among(log["pull_id"], log["undone_step_id"])
    if not taken_back.any():
        return log
    erasures = log.loc[log["action"] == Action.FORGET, "step_id"]
    return log[~taken_back | tables.among(log["step_id"], erasures)]


def in_force(log: pd.DataFrame) -> pd.DataFrame:
    """The log without its undos, and what was undone or overruled. The index keeps the order."""
    log = held(log)
    undone = tables.among(log["step_id"], log["undone_step_id"])
    # Each copy's ingest joins the same people, and an undo in one is meant for all.
    joins = (log["subject_id"] + log["other_subject_id"]).where(log["who"] == INGEST)
    undone |= tables.among(joins, joins[undone])
    log = log[(log["action"] != Action.UNDO) & ~undone]
    if (keys := log["overruled"].dropna()).empty:
        return log
    steps = log[tables.among(log["step_id"], keys.str.replace(r"/.*", "", regex=True))]
    own = pd.Series(list(map(row_key, tables.records(steps))), dtype="str")
    return log.drop(steps.index[tables.among(own, keys)])


def setting(log: pd.DataFrame, field: str) -> pd.DataFrame:
    """The rows that set a field."""
    return log[(log["action"] == Action.SET) & (log["field"] == field)]


def last_about(keys: pd.Series | pd.Index, about: pd.Series) -> NDArray[np.int64]:
    """For each key, the index of the last row of the log that is `about` it, or -1."""
    if about.empty:
        return np.full(len(keys), -1)
    newest_first = about.iloc[::-1]
    return np.asarray(np.r_[newest_first.index, -1][tables.positions(keys, newest_first)])


def cells(log: pd.DataFrame, name: str, rows: NDArray[np.int64], index: pd.Index) -> pd.Series:
    """A column of the log at these rows; null at -1."""
    return pd.Series(log[name].array.take(log.index.get_indexer(rows), allow_fill=True), index)


def settled(log: pd.DataFrame) -> pd.DataFrame:
    """The findings that people accepted or rejected, as they were shown."""
    rows = log[log["finding_id"].notna()].drop_duplicates("finding_id", keep="last")
    shown = tables.from_rows(map(json.loads, rows["finding"]), s.DETECTED)
    return shown.assign(state=rows["new"].array)
