"""Evaluation runs: each is a folder with its recipe and scores, its predictions and its plots."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from curate.domain import consent, tables
from curate.domain import schema as s
from curate.errors import unknown
from curate.storage import codec
from curate.storage.manifests import Manifests
from curate.storage.names import require_portable_name


def _marks(samples: pd.DataFrame, column: str | None, labels: Sequence[str]) -> pd.Series:
    columns = ["status", "subject_id", "face_id", column or "id", *labels]
    known = samples.reindex(columns=columns).astype("str").assign(_refused=consent.refused(samples))
    return pd.util.hash_pandas_object(known, index=False).astype("str").set_axis(samples["id"])


def split_mark(manifests: Manifests, name: str, with_sides: bool) -> str | None:
    """Changes with a split's recipe, and if asked with its sides."""
    if name not in manifests.split_names():
        return None
    assignment, meta = manifests.split(name)
    recipe = sorted((key, value) for key, value in meta["recipe"].items() if value is not None)
    return s.opaque_id("", recipe, with_sides and tables.digest(assignment))


@dataclass(frozen=True)
class Run:
    folder: Path
    record: dict[str, Any]

    def table(self, name: str) -> pd.DataFrame:
        """`predictions` or `used`."""
        return tables.to_frame(codec.load(self.folder / f"{name}.parquet")[0])

    def plots(self, with_faces: bool = True) -> list[Path]:
        """A stale run's eigenfaces may be made of somebody who has since withdrawn."""
        with_faces = with_faces and not self.record.get("stale")
        return sorted(p for p in self.folder.glob("*.png") if with_faces or p.stem != "faces")


def stored(manifests: Manifests) -> list[Run]:
    """Oldest first."""
    runs = [
        Run(path.parent, codec.load_json(path)) for path in manifests.root.glob("runs/*/run.json")
    ]
    return sorted(runs, key=lambda run: (run.record["time"], run.folder.name))


def named(runs: Sequence[Run], name: str) -> Run:
    known = {run.record["name"]: run for run in runs}
    if name not in known:
        raise unknown("run", name, known)
    return known[name]


def stamp(manifests: Manifests) -> str:
    """Changes whenever `current` might."""
    return manifests.stamp("runs/*/run.json", "samples.parquet", "splits/*")


def current(manifests: Manifests, samples: pd.DataFrame) -> list[Run]:
    """The stored runs, each saying whether it is `stale`, and if so `stale_because` of what."""
    marks = functools.cache(functools.partial(_marks, samples))
    splits = functools.cache(functools.partial(split_mark, manifests))

    def why_stale(run: Run) -> str | None:
        used, rests_on = run.table("used"), run.record.get("rests_on", {})
        now = marks(run.record["column"], tuple(rests_on.get("labels", ())))
        if run.record.get("amended") or (tables.mapped(used["id"], now) != used["mark"]).any():
            return "a sample or a label that it used has changed"
        if (split := rests_on.get("split")) and splits(split["name"], split["sides"]) != split[
            "mark"
        ]:
            return f"the split {split['name']} has changed"
        return None

    with manifests.reading():
        found = [(run, why_stale(run)) for run in stored(manifests)]
    return [
        Run(run.folder, {**run.record, "stale": bool(why), "stale_because": why})
        for run, why in found
    ]


def remove(manifests: Manifests, names: Sequence[str]) -> None:
    with manifests.writing():
        known = stored(manifests)
        folders = [named(known, name).folder for name in dict.fromkeys(names)]
        manifests.commit({manifests.name_of(p): None for own in folders for p in own.iterdir()})
        for folder in folders:
            folder.rmdir()


def require_run_name(manifests: Manifests, name: str) -> None:
    """Raise `CurateError` if `name` would replace a run of another name on some file system."""
    require_portable_name("run", name, (run.folder.name for run in stored(manifests)))


def save(
    manifests: Manifests,
    record: dict[str, Any],
    used: pd.DataFrame,
    predictions: pd.DataFrame,
    plots: Mapping[str, bytes],
) -> Run:
    """`used` are the samples that were fitted on or scored. A run of the same name is replaced."""
    require_run_name(manifests, record["name"])
    folder = manifests.root / "runs" / record["name"]
    files = {
        **dict.fromkeys(path.name for path in folder.glob("*.png")),
        **{f"{name}.png": data for name, data in plots.items()},
        "used.parquet": codec.encode_frame(
            _marks(used, record["column"], record["rests_on"]["labels"]).reset_index(name="mark"),
            s.USED,
        ),
        "predictions.parquet": codec.encode_frame(predictions, s.PREDICTIONS),
        "run.json": codec.encode_json(record),
    }
    manifests.commit({f"runs/{folder.name}/{name}": data for name, data in files.items()})
    return Run(folder, record)
