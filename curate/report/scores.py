"""Stored runs as tables, the same in the terminal and in the report."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from curate.errors import option
from curate.splits.balance import UNKNOWN
from curate.words import counted

Run = Mapping[str, Any]  # A `results.Run`, or one of its groups.
Table = tuple[list[str], list[list[object]]]

TITLES = {
    "identify": {
        "accuracy": "rank-1",
        "rank5": "rank-5",
        "precision": "precision",
        "recall": "recall",
        "f1": "F1",
    },
    "attribute": {
        "accuracy": "accuracy",
        "majority": "majority",
        "balanced_accuracy": "balanced",
        "f1": "F1",
        "roc_auc": "ROC area",
        "pr_auc": "PR area",
    },
    "verify": {
        "accuracy": "accuracy",
        "fmr": "FMR",
        "fnmr": "FNMR",
        "eer": "EER",
        "roc_auc": "ROC area",
        **{f"tar_at_far_1e-{power}": f"TAR@1e-{power}" for power in range(1, 7)},
    },
}
_MACRO = {"precision": "precision", "recall": "recall", "f1": "F1"}
CLEANED = "cleaned by it"
_BRACKETS = "Brackets hold 95% intervals, which count people and not photos."
_BY_GROUP = {
    "identify": ("accuracy", "rank5", "f1"),
    "attribute": ("accuracy", "balanced_accuracy", "f1"),
    "verify": ("accuracy", "fmr", "fnmr"),
}


def percent(scores: Run, name: str, interval: bool = False) -> str | None:
    """An interval is rounded outwards, so that it never claims more than it holds."""
    if name not in scores:
        return None
    if not (bounds := interval and scores["intervals"].get(name)):
        return f"{scores[name]:.2%}"
    low, high = math.floor(1000 * bounds[0] + 1e-9) / 10, math.ceil(1000 * bounds[1] - 1e-9) / 10
    return f"{scores[name]:.2%} ({low:.1f}-{high:.1f})"


def _has_sound_intervals(run: Run) -> bool:
    """Those of manifests in format 1 did not allow for the sample's size."""
    return "rests_on" in run


def as_table(rows: list[dict[str, object]]) -> Table:
    names = dict.fromkeys(name for row in rows for name in row)
    header = [name for name in names if any(row.get(name) is not None for row in rows)]
    return header, [[row.get(name) for name in header] for row in rows]


def cleaned(run: Run) -> int | None:
    return sum(run.get("cleaned_by_this_model", {}).values()) or None


def each_score(run: Run) -> list[tuple[str, str]]:
    """Every score of a run by its key, with its title."""
    titles = TITLES[run["task"]] | _MACRO
    return [(name, title) for name, title in titles.items() if name in run]


def of_one(run: Run) -> Table:
    sound = _has_sound_intervals(run)
    return ["score", "value"], [
        [title, percent(run, name, sound)] for name, title in each_score(run)
    ]


def _folds(run: Run) -> str | None:
    own = run["fold_accuracy"]
    return (
        f"{statistics.mean(own):.2%} (sd {100 * statistics.stdev(own):.1f})"
        if len(own) > 1
        else None
    )


def overview(runs: Sequence[Run], named: bool = True) -> Iterator[Table]:
    """One table for each task. Brackets hold the 95% interval, and `naive` the careless accuracy."""
    for task, titles in TITLES.items():
        rows: list[dict[str, object]] = [
            {
                "name": run["name"] if named else None,
                "label": run["column"],
                task: f"{run['method']} (stale)" if run.get("stale") else run["method"],
                "split": run["split"],
                "pairs" if task == "verify" else "images": run["scored"],
                titles["accuracy"]: percent(run, "accuracy", _has_sound_intervals(run)),
                "naive": percent(run.get("naive", {}), "accuracy"),
                **{
                    title: percent(
                        run, name, name.startswith(("eer", "tar")) and _has_sound_intervals(run)
                    )
                    for name, title in titles.items()
                    if name != "accuracy"
                },
                CLEANED: cleaned(run),
            }
            for run in runs
            if run["task"] == task
        ]
        if rows:
            yield as_table(rows)


def details(run: Run) -> Iterator[Table]:
    """The confusion matrix, and the results of each group."""
    if confusion := run.get("confusion"):
        said = sorted({*confusion, *next(iter(confusion.values()))})
        if len(said) <= 12:
            yield (
                ["true, predicted", *said],
                [[value, *(row.get(name, 0) for name in said)] for value, row in confusion.items()],
            )
    titles = {name: TITLES[run["task"]][name] for name in _BY_GROUP[run["task"]]}
    for column, compared in run["groups"].items():
        rows: list[dict[str, object]] = [
            {
                f"by {column}": f"{value} (too few)" if group["too_small"] else value,
                "subjects": group["subjects"],
                "scored": group["scored"],
                **{
                    title: percent(group, name, _has_sound_intervals(run))
                    for name, title in titles.items()
                },
                "face missed": percent(group, "detector_miss_rate"),
                "no face": group.get("no_face") or None,
                "kept out": group.get("kept_out_by_findings"),
            }
            for value, group in compared["groups"].items()
            if group["scored"] or value != UNKNOWN
        ]
        if gaps := {name: worst["gap"] for name, worst in compared["worst_gap"].items()}:
            shown = {
                title: percent(gaps, name)
                for name, title in {**titles, "detector_miss_rate": "face missed"}.items()
            }
            rows.append({**dict.fromkeys(rows[0]), f"by {column}": "worst gap", **shown})
        if rows:
            yield as_table(rows)


def remarks(runs: Sequence[Run]) -> list[str]:
    said = [note for run in runs for note in run["notes"]]
    said += [
        f"Split {run['split']}: {run['guarantee'].rpartition(': ')[2]}."
        for run in runs
        if run["guarantee"] != "as listed"
    ]
    if len(runs) == 1 and (folds := _folds(runs[0])):
        said.append(f"Accuracy over {len(runs[0]['fold_accuracy'])} folds: {folds}.")
    if held := max((run["kept_out_by_findings"] for run in runs), default=0):
        said.append(f"Open findings kept {counted(held, 'sample')} out.")
    for run in runs:
        if run.get("stale"):
            said.append(f"A stale run must be repeated, since {run['stale_because']}.")
        if not _has_sound_intervals(run):
            said.append(
                "A run that an earlier curate stored shows no intervals. Repeat it to get them."
            )
        if cleaned(run):
            own = run["cleaned_by_this_model"]
            said.append(
                f"`{CLEANED}`: {counted(own['dropped'], 'photo was', 'photos were')} dropped and {own['moved']:,} "
                "moved on the findings of the very model that is scored, which flatters it."
            )
        if run["too_small"]:
            said.append(
                f"Only {run['subjects']} people were scored, too few to judge. "
                f"Try a split with {option('folds')}."
            )
        if run["task"] == "verify" and run["groups"]:
            said.append("A group's pairs have both photos in it, so it needs two people in test.")
        if "naive" in run:
            how = (
                "a threshold chosen on test"
                if run["task"] == "verify"
                else "augmenting first and splitting by image"
            )
            said.append(f"`naive` is the accuracy after {how}, which leaks.")
    if any(map(_has_sound_intervals, runs)):
        said.append(_BRACKETS)
    return list(dict.fromkeys(said))


def differences(compared: Run) -> Table:
    """Overall, and then for each group."""
    parts = {"all": compared}
    for label, found in compared["groups"].items():
        parts |= {f"{label} {value}": own for value, own in found.items()}
    rows: list[list[object]] = []
    for name, own in parts.items():
        low, high = (
            math.floor(1000 * own["interval"][0]) / 10,
            math.ceil(1000 * own["interval"][1]) / 10,
        )
        points = f"{100 * own['difference']:+.2f} ({low:+.1f} to {high:+.1f})"
        rows.append(
            [
                name,
                own["subjects"],
                own["scored"],
                percent(own, "first"),
                percent(own, "second"),
                points,
            ]
        )
    return ["", "subjects", "scored", *compared["runs"], "difference"], rows


def verdict(compared: Run) -> list[str]:
    (low, high), (first, second) = compared["interval"], compared["runs"]
    return [
        f"{first if low > 0 else second} is the more accurate."
        if low > 0 or high < 0
        else "The interval holds zero, so these people do not show which is the more accurate.",
        f"Where they differ, {first} was right {counted(compared['only_first_right'], 'time')}, and "
        f"{second} {counted(compared['only_second_right'], 'time')}.",
        *compared["notes"],
        f"Differences are in points. {_BRACKETS}",
    ]
