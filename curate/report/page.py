"""The report: one HTML page with no script and nothing to fetch. Its size does not grow with the dataset."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from curate.domain.decisions import now
from curate.domain.kinds import KINDS
from curate.domain.row import Row
from curate.domain.state import Snapshot
from curate.domain.tables import records
from curate.report import scores, summary
from curate.results import Summary
from curate.splits import balance, make
from curate.splits.stored import Split
from curate.storage.runs import Run

MARK = '<meta name="generator" content="curate">'
FINDINGS_SHOWN = 8  # Of each kind.
RUNS_PLOTTED = 8
LEAKS_SHOWN = 10
_COUNTS = [0, 1, 2, 3, 5, 10, 20, 50, 100, np.inf]
_REMOVED = {
    "reference": "In references",
    "missing": "Missing",
    "unreadable": "Unreadable",
    "no_face": "No face",
    "duplicate": "Duplicates",
    "dropped": "Dropped",
}

Thumbnail = Callable[[Row], str | None]


def _band_name(band: pd.Interval) -> str:
    first = band.left + 1
    if band.right == np.inf:
        return f"{first:g}+"
    return f"{first:g}–{band.right:g}" if band.right > first else f"{first:g}"


def _histogram(values: pd.Series, edges: Sequence[float]) -> dict[str, int]:
    """Of whole numbers, up to the last band that has any."""
    counts = pd.cut(values.dropna().astype(float), edges).value_counts(sort=False)
    last = max(np.flatnonzero(counts), default=-1)
    return {_band_name(band): int(count) for band, count in counts.iloc[: last + 1].items()}


def _charts(kept: pd.DataFrame) -> dict[str, dict[str, int]]:
    ages = kept.dropna(subset="age").groupby("subject_id")["age"]
    tenths = (kept["quality"].dropna() * 10).clip(upper=9).astype(int).value_counts()
    charts = {
        "Subjects, by number of photos": _histogram(kept["subject_id"].value_counts(), _COUNTS),
        "Images, by age": _histogram(kept["age"], [*range(-1, 80, 10), np.inf]),
        "Subjects, by years from first photo to last": _histogram(
            ages.max() - ages.min(), [-1, 0, 2, 5, 10, 20, 40, np.inf]
        ),
        "Images, by quality": {
            f"{tenth / 10:.1f}": int(tenths.get(tenth, 0)) for tenth in range(10)
        },
    }
    return {title: bars for title, bars in charts.items() if any(bars.values())}


def _funnel(whole: Summary) -> list[tuple[str, int, int]]:
    """Each step, what it took out, and what was left."""
    steps, left = [("Files found", 0, whole["samples"])], whole["samples"]
    for status, title in _REMOVED.items():
        if count := whole["statuses"][status]:
            steps.append((title, count, left := left - count))
    steps.append(("Kept", 0, left))
    for reason, count in whole["held_out"].items():
        steps.append((f"Left out for {reason}", count, left := left - count))
    return steps


def _findings(
    snapshot: Snapshot, withheld_ids: list[str], thumbnail: Thumbnail | None
) -> list[dict[str, Any]]:
    """The most certain of each kind. Nobody who refused consent is shown."""
    samples, kinds = snapshot.samples, []
    for name, kind in KINDS.items():
        own = snapshot.findings[snapshot.findings["kind"] == name]
        showable = own[
            ~own["state"].isin(["rejected", "folded"])
            & (name != "unmatched_refusal")
            & ~own[["sample_id", "other_sample_id"]].isin(withheld_ids).any(axis=1)
        ]
        shown = records(
            showable.sort_values("state", ascending=False, kind="stable").head(FINDINGS_SHOWN)
        )
        for finding in shown:
            ids = [finding["sample_id"], finding["other_sample_id"]]
            rows = sorted(
                records(samples[samples["id"].isin(ids)]), key=lambda row: ids.index(row["id"])
            )
            finding["samples"] = [{**row, "jpeg": thumbnail and thumbnail(row)} for row in rows]
        if len(own):
            kinds.append(
                {"title": kind.title, "states": summary.counts(own["state"]), "shown": shown}
            )
    return kinds


def _plotted(runs: list[Run], images: bool) -> list[dict[str, Any]]:
    return [
        {
            **run.record,
            "tables": [scores.of_one(run.record), *scores.details(run.record)],
            "plots": {
                plot.stem: base64.b64encode(plot.read_bytes()).decode()
                for plot in (run.plots(images) if number < RUNS_PLOTTED else ())
            },
        }
        for number, run in enumerate(runs[::-1])
    ]


def render(
    snapshot: Snapshot,
    withheld_ids: list[str],
    split: Split | None,
    runs: list[Run],
    about: dict[str, str],
    thumbnail: Thumbnail | None,
) -> tuple[str, list[str]]:
    """The page, and the ids of the samples that it shows or names."""
    samples, whole = snapshot.samples, summary.summarise(snapshot)
    kept = samples[samples["status"] == "kept"]
    rows, sides = (split.rows, list(split.recipe.shares)) if split else (kept.assign(split=""), [])
    findings, audit = _findings(snapshot, withheld_ids, thumbnail), split and split.audit()
    listed = [run.record for run in runs]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("curate.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"n": "{:,}".format, "percent": "{:.1%}".format}
    leaks = audit["leaks"][:LEAKS_SHOWN] if audit else []
    html = environment.get_template("report.html").render(
        about=about,
        date=now()[:10],
        whole=whole,
        funnel=_funnel(whole),
        charts=_charts(kept),
        split=split,
        sides=make.sizes(rows, sides),
        balance=balance.achieved(rows, sides or [""], balance.few_valued(rows)),
        audit=audit,
        leaks=leaks,
        findings=findings,
        overview=list(scores.overview(listed)),
        remarks=scores.remarks(listed),
        runs=_plotted(runs, bool(thumbnail)),
        runs_plotted=RUNS_PLOTTED,
    )
    shown = [
        row["id"] for kind in findings for finding in kind["shown"] for row in finding["samples"]
    ]
    return html, [*shown, *(sample for leak in leaks for sample in leak["samples"])]
