"""Stored runs as FiftyOne evaluations, with views of their mistakes."""

from typing import Any

import fiftyone as fo
import pandas as pd
from fiftyone import ViewField as F
from fiftyone.utils.eval.classification import SimpleEvaluationConfig
from pymongo import UpdateOne

from curate.domain import mistakes
from curate.domain.row import Row
from curate.domain.tables import records
from curate.review.documents import object_id
from curate.review.run_names import SIDES, key_of, view_title
from curate.review.run_results import RunResults
from curate.storage.runs import Run

MOST_ADDED = 12  # Each takes three fields, and a preset can make a hundred runs.
_CUSTOM = {  # Each with its label, and whether lower is better.
    "eer": ("EER", True),
    "fmr": ("FMR", True),
    "fnmr": ("FNMR", True),
    **{f"tar_at_far_1e-{power}": (f"TAR@1e-{power}", False) for power in range(1, 7)},
    "rank5": ("Rank-5", False),
    "balanced_accuracy": ("Balanced accuracy", False),
    "roc_auc": ("ROC area", False),
    "pr_auc": ("PR area", False),
}


def stamp_of(run: Run) -> list[str | None]:
    return [run.record["time"], view_title(run.record["name"]), run.record["stale_because"]]


def _remove(dataset: Any, key: str, title: str) -> None:
    if dataset.has_saved_view(title):
        dataset.delete_saved_view(title)
    if dataset.has_evaluation(key):
        dataset.delete_evaluation(key)
    fields = (key, *(f"{key}_{side}" for side in SIDES))
    dataset.delete_sample_fields([name for name in fields if dataset.has_field(name)])


def _label(key: str, side: str, row: Row) -> Row:
    label = {"_id": object_id(key, side, row["id"]), "_cls": "Classification", "tags": []}
    if side == "prediction":
        label |= {"confidence": row["score"], "verdict": row["verdict"], "errors": row["errors"]}
    return {**label, "label": row[side]}


def _write_fields(dataset: Any, key: str, table: pd.DataFrame) -> None:
    """A sample has one prediction in FiftyOne, so in verification it is that of its worst pair."""
    fields = {f"{key}_{side}": side for side in SIDES}
    dataset.add_sample_field(key, fo.BooleanField)
    for name in fields:
        dataset.add_sample_field(
            name, fo.EmbeddedDocumentField, embedded_doc_type=fo.Classification
        )
    dataset.add_sample_field(f"{key}_prediction.verdict", fo.StringField)
    dataset.add_sample_field(f"{key}_prediction.errors", fo.IntField)
    collection = dataset._sample_collection
    collection.update_many({key: {"$exists": True}}, {"$unset": dict.fromkeys([key, *fields], "")})
    updates = [
        UpdateOne(
            {"_id": object_id(row["id"])},
            {
                "$set": {
                    key: not row["wrong"],
                    **{n: _label(key, side, row) for n, side in fields.items()},
                }
            },
        )
        for row in records(mistakes.per_photo(table))
    ]
    collection.bulk_write(updates, ordered=False)


def _custom_metrics(record: Row) -> Row:
    """The panel hides one with no value, while one that is left out may keep its old value there."""
    label = f"STALE, since {record['stale_because']}"
    found = {
        "stale": {"label": label, "value": 1 if record["stale"] else None, "lower_is_better": True}
    }
    for name, (label, lower) in _CUSTOM.items():
        found[name] = {"label": label, "value": record.get(name), "lower_is_better": lower}
    return {name: {"key": name, **own} for name, own in found.items()}


def _write(dataset: Any, run: Run, table: pd.DataFrame) -> None:
    """An evaluation that exists keeps its id, and with that its notes and status."""
    key, title = key_of(run.record["name"]), view_title(run.record["name"])
    side = "listed" if run.record["split"] == "listed pairs" else "test"
    _write_fields(dataset, key, table)
    scored = dataset.exists(f"{key}_truth").set_field("split", side)
    scored = scored.set_field("role", F(f"{key}_prediction.verdict"))
    config = SimpleEvaluationConfig(f"{key}_prediction", f"{key}_truth")
    method = config.build()
    if not dataset.has_evaluation(key):
        method.register_run(scored, key)
    ids = {side: [str(object_id(key, side, own)) for own in table["id"]] for side in SIDES}
    results = RunResults(
        scored,
        config,
        key,
        table["truth"].tolist(),
        table["prediction"].tolist(),
        confs=table["score"].fillna(0).tolist(),
        ytrue_ids=ids["truth"],
        ypred_ids=ids["prediction"],
        custom_metrics=_custom_metrics(run.record),
        backend=method,
    )
    method.save_run_results(scored, key, results, cache=False)
    worst = [(f"{key}_prediction.{name}", -1) for name in ("errors", "confidence")]
    wrong = scored.match({key: False}).sort_by(worst, create_index=False)
    dataset.save_view(title, wrong, overwrite=True)


def register(dataset: Any, runs: list[Run], samples: pd.DataFrame, asked: str | None) -> bool:
    """The newest runs, the one `asked` for, and those that it has. Returns whether anything changed."""
    known, stamps = dict(dataset.info["curate"].get("runs", {})), {}
    keyed = {key_of(run.record["name"]): run for run in runs}
    for key, stamp in known.items():
        if key not in keyed or stamp[1] != stamp_of(keyed[key])[1]:
            _remove(dataset, key, stamp[1])
    for age, (key, run) in enumerate(reversed(keyed.items())):
        if known.get(key) == stamp_of(run) and dataset.has_evaluation(key):
            stamps[key] = known[key]
        elif age < MOST_ADDED or key in known or run.record["name"] == asked:
            predictions = run.table("predictions")
            if len(predictions) == run.record["scored"]:
                _write(dataset, run, mistakes.worst_first(run.record["task"], predictions, samples))
                stamps[key] = stamp_of(run)
            else:  # FiftyOne would work out other figures from a part.
                _remove(dataset, key, view_title(run.record["name"]))
    if stamps != known:
        dataset.info["curate"] = {**dataset.info["curate"], "runs": stamps}
        dataset.save()
    return stamps != known
