"""Baselines: read the user's files, run the task, and store the run."""

import dataclasses
import logging
import re
from pathlib import Path
from typing import Any, cast, get_args

import pandas as pd

from curate.baselines import features, groups, listed_pairs, paired, verify
from curate.baselines.external_predictions import PredictionsFile
from curate.baselines.method import Method
from curate.baselines.trial import Outcome, Trial
from curate.choices import EVAL_OPTIONS, Task
from curate.dataset import freshness
from curate.domain import cleaning
from curate.domain import schema as s
from curate.domain.decisions import now
from curate.domain.labels import column_name
from curate.domain.tables import among
from curate.errors import CurateError, either, option, unknown
from curate.naming.sheets import plain_table, read_list
from curate.results import Compared, PresetRuns, Run
from curate.sources.samples import Sources
from curate.splits.run_staleness import FLAGGED_COUNT, count_flagged_samples, list_runs
from curate.storage import runs
from curate.storage.manifests import Manifests, checked_name
from curate.words import counted

log = logging.getLogger(__name__)

_METHOD = [field.name for field in dataclasses.fields(Method)]
_TRIAL = ["split", "ratios", "folds", "protocol", "compare_naive"]
_OF_PRESETS = ("ratios", "folds", "protocol")  # A preset may have a protocol of its own.
_NETWORK = ("features", "layers", "preprocess")


def _pairs(
    options: dict[str, Any], given: PredictionsFile | None, samples: pd.DataFrame
) -> pd.DataFrame | None:
    if options.get("all_pairs") and (given or "pairs" in options):
        raise CurateError(
            f"{option('all_pairs')} goes with neither {option('pairs')} nor {option('predictions')}."
        )
    if "split" in options and (given or "pairs" in options):
        raise CurateError(
            f"Listed pairs are scored as they are, whatever their side. Leave out {option('split')}."
        )
    if "pairs" not in options:
        return listed_pairs.scored_pairs(given, samples) if given else None
    if (path := Path(options["pairs"])).suffix.lower() != ".bin":
        pairs = listed_pairs.lfw_pairs(path, read_list(path), samples)
    elif (pairs := listed_pairs.packed_pairs(path, samples)).isna().any(axis=None):
        how = either(f"curate ingest {path} --reference", f"ingest({str(path)!r}, reference=True)")
        raise CurateError(
            f"The dataset lacks images of {path}. Add them with `{how}`, here or in new manifests."
        )
    if given and len(given.table) != len(pairs):
        raise CurateError(
            f"{given.path} has {counted(len(given.table), 'score')} for {len(pairs):,} pairs. "
            "Give one for each, in order."
        )
    return pairs.assign(score=given.scores().to_numpy()) if given else pairs


def _outcome(trial: Trial, task: str, column: str | None, options: dict[str, Any]) -> Outcome:
    path = Path(options["predictions"]) if "predictions" in options else None
    if path and (
        needless := [
            name for name in (*_METHOD, "compare_naive") if options.get(name) and name != "seed"
        ]
    ):
        raise CurateError(f"{option('predictions')} fits nothing. Leave out {option(needless[0])}.")
    given = PredictionsFile(path, plain_table(path)) if path else None
    if task == "verify":
        return verify.run(
            trial, _pairs(options, given, trial.snapshot.samples), bool(options.get("all_pairs"))
        )
    from curate.baselines import classify  # Only this needs scikit-learn.

    return classify.run(trial, column, given)


def evaluate(
    manifests: Manifests,
    task: str,
    column: str | None,
    by: list[str],
    options: dict[str, Any],
    progress: bool,
    prefix: str = "",
) -> Run:
    options = {name: value for name, value in options.items() if value is not None}
    if task not in get_args(Task):
        raise unknown("task", task, get_args(Task))
    if stray := set(options) - {*EVAL_OPTIONS[task], *_OF_PRESETS}:
        raise unknown(f"option of {task}", min(stray), sorted(EVAL_OPTIONS[task]))
    if (column is None) == (task == "attribute"):
        raise CurateError("`attribute` takes the label to learn, and the other tasks take none.")
    column = column and column_name(column)
    name = checked_name("run", options.pop("name")) if "name" in options else None
    if name:
        runs.require_run_name(manifests, name)
    holder, snapshot = freshness.for_use(manifests, options.get("release"), progress)
    method = Method(**{key: options[key] for key in _METHOD if key in options})
    asked = {key: options[key] for key in _TRIAL if key in options}
    trial = Trial(
        holder, snapshot, Sources(manifests, snapshot.state), method, by, progress=progress, **asked
    )
    outcome = _outcome(trial, task, column, options)
    title = Path(options["predictions"]).name if "predictions" in options else trial.method.title
    recipe = {
        key: str(value) if isinstance(value, Path) else value for key, value in options.items()
    }
    recipe |= {**dataclasses.asdict(trial.method), "models": snapshot.state.models["key"]}
    words = re.findall(
        r"[A-Za-z0-9]+", " ".join([prefix, column or task, re.sub(r":\S*|\[.*?\]|,.*", "", title)])
    )
    same_run = {
        key: value for key, value in recipe.items() if key != "compare_naive" and value is not False
    }
    is_listed = outcome.record["split"] == "listed pairs"
    is_own_judge = not is_listed and features.is_the_recogniser(trial.method, trial.sources)
    grouped = ["age" if name == "age_gap" else name for name in outcome.record["groups"]]
    record: dict[str, Any] = {
        "name": name
        or f"{'-'.join(words)[:55]}-{s.opaque_id('', task, column, sorted(same_run.items()))[: 8 if prefix else 4]}",
        "time": now(),
        "column": column,
        "method": title,
        **outcome.record,
        "kept_out_by_findings": 0 if is_listed else int(groups.left_out(snapshot)["held"].sum()),
        "cleaned_by_this_model": cleaning.on_its_findings(
            holder.read("decisions"), snapshot.samples, manifests.read("facts/files")
        )
        if is_own_judge
        else {"dropped": 0, "moved": 0},
        "rests_on": {
            "labels": sorted({*grouped} - {column, "id", "status", "subject_id"}),
            "split": None if "release" in options else trial.stored_split,
        },
        "recipe": recipe,
        "notes": trial.notes,
    }
    with manifests.writing():
        if not among(outcome.used["id"], manifests.read("samples")["id"]).all():
            raise CurateError(
                "Somebody was forgotten during this run, so it is not stored. Run it again."
            )
        record["rests_on"][FLAGGED_COUNT] = count_flagged_samples(
            manifests, manifests.snapshot(), record, outcome.used["id"]
        )
        runs.save(manifests, record, outcome.used, outcome.predictions, outcome.plots)
    return cast(Run, record)


def compare(manifests: Manifests, first: str, second: str, by: list[str]) -> Compared:
    with manifests.reading():
        snapshot = manifests.snapshot()
        known = list_runs(manifests)
        found = paired.compare(runs.named(known, first), runs.named(known, second), snapshot, by)
    return cast(Compared, found)


def preset(
    manifests: Manifests,
    name: str,
    columns: list[str],
    by: list[str],
    options: dict[str, Any],
    progress: bool,
) -> PresetRuns:
    from curate.baselines.preset import load, plan

    samples, options = (
        manifests.snapshot().samples,
        {k: v for k, v in options.items() if v is not None},
    )
    network = {key: options.pop(key) for key in _NETWORK if key in options}
    kept = samples[samples["status"] == "kept"]
    planned, about = plan(load(name), columns, kept, network, "split" in options)
    done: dict[str, Run] = {}
    for number, run in enumerate(planned, 1):
        log.info("Run %d of %d.", number, len(planned))
        task, column = run.pop("task", "identify"), run.pop("column", None)
        record = evaluate(
            manifests,
            task,
            column,
            by,
            {"compare_naive": True, **run, **options},
            progress,
            Path(name).stem,
        )
        done[record["name"]] = record
    return {"preset": name, "about": about, "runs": list(done.values())}
