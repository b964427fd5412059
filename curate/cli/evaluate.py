"""eval: the baselines."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from curate.choices import EVAL_OPTIONS
from curate.cli import options as o
from curate.cli.options import argument, flag, option
from curate.cli.output import Result, say, shown_as_json, table, then
from curate.errors import unknown

app = o.group("Run baselines. Each run is stored, and shown in FiftyOne.")

_STYLES = {"text": "simple", "markdown": "pipe", "latex": "latex_booktabs"}
_HELP = {
    "pairs": (Path, option("FILE", "Score these pairs, in LFW's format.")),
    "all_pairs": (bool, flag("--all-pairs", "Score every pair in test.")),
    "columns": (list[str], option("COL,COL", "The labels to learn. Default: the paper's.")),
    "features": (
        str,
        option(
            "F", "arcface, pixels, hog, gabor, sift, geodesic, onnx:FILE or a Hugging Face name."
        ),
    ),
    "layers": (str, option("A,B", "Inner layers of a network. Default: its output.")),
    "merge": (str, option("M", "Of several layers: min, max, mean or concat (the default).")),
    "preprocess": (
        str,
        option("P", "For an ONNX model: arcface (the default), imagenet, caffe or unit."),
    ),
    "reduce": (str, option("R", "pca:0.97 (kept variance), lda or lpp.")),
    "classifier": (
        str,
        option(
            "C", "knn, svm, forest, boost, bayes, tan, mlp, dense, cnn or hybrid; as in knn:k=3."
        ),
    ),
    "augment": (int, option("N", "Also fit on N variants of each image in train.")),
    "predictions": (Path, option("FILE", "Score another model's output.")),
    "by": (list[str], option("COL,COL", "Also give results for each group of these labels.")),
    "compare_naive": (
        bool,
        flag(
            "--compare-naive/--no-compare-naive",
            "Also run the careless protocol, to measure its leak.",
        ),
    ),
    "split": (str, option("NAME", "The split to use. Default: default.")),
    "name": (str, option("NAME", "What to call the run.")),
}
Style = Annotated[str, option("F", "The table's form: text, markdown or latex.")]
_OPTIONS: dict[str, Any] = {
    **{name: Annotated[kind | None, told] for name, (kind, told) in _HELP.items()},
    **{"crop": o.Crop, "size": o.Size, "release": o.Release, "seed": o.Seed},
    **{"format": Style, "manifests": o.ManifestsDir, "json": o.Json},
    "review": Annotated[bool, flag("--review", "Then open the run in FiftyOne.")],
}
_DEFAULTS = {"format": "text", "review": False, "manifests": None, "json": False}


def _baseline(command: Callable[..., None]) -> None:
    """Registers a command, with the options of the baseline of its name in place of `**options`."""
    *arguments, _ = signature(command).parameters.values()
    options = [
        Parameter(
            name, Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=_OPTIONS[name]
        )
        for name in (*EVAL_OPTIONS[command.__name__], *_DEFAULTS)
    ]
    command.__signature__ = Signature([*arguments, *options])  # type: ignore[attr-defined]
    app.command()(command)


def _style(format: str) -> str:
    if format not in _STYLES:
        raise unknown("format", format, _STYLES)
    return _STYLES[format]


def _show_preset(result: Result, style: str) -> None:
    from curate.dataset import grids, scores

    say(*result["about"], "")
    for title, (header, rows) in grids(result["runs"]):
        say(f"% {title}" if style == _STYLES["latex"] else f"{title}\n")
        table(header, rows, style)
        say("")
    say(*scores.remarks(result["runs"]), "`curate eval list` has each run's name and other scores.")


def _show(runs: Sequence[Result], style: str, named: bool) -> None:
    from curate.dataset import scores

    for header, rows in scores.overview(runs, named):
        table(header, rows, style)
        say("")
    for header, rows in scores.details(runs[0]) if len(runs) == 1 else ():
        table(header, rows, style)
        say("")
    say(*scores.remarks(runs))


def _run(method: str, *words: str | None, **options: Any) -> None:
    manifests, json, style, review = map(options.pop, ("manifests", "json", "format", "review"))
    style, dataset = _style(style), o.dataset(manifests)
    result = getattr(dataset, method)(*words, **o.given(**options))
    runs = result.get("runs", [result])
    if not shown_as_json(json, result):
        if "about" in result:
            _show_preset(result, style)
        else:
            _show(runs, style, named="name" in o.given(**options))
        say(f"Recipes, predictions and plots are in {dataset.path / 'runs'}.")
        if not review:
            then(f"review --run {runs[0]['name']}", manifests)
    if review:
        dataset.review(run=runs[0]["name"])


@_baseline
def identify(**options: Any) -> None:
    """Closed-set identification: who is this?"""
    _run("evaluate", "identify", **options)


@_baseline
def verify(**options: Any) -> None:
    """Verification: are these two photos one person?"""
    _run("evaluate", "verify", **options)


@_baseline
def attribute(
    column: Annotated[str, argument("COL", "A label that you supplied.")], **options: Any
) -> None:
    """Learn a supplied label, and score it on unseen people."""
    _run("evaluate", "attribute", column, **options)


@_baseline
def preset(
    name: Annotated[
        str, argument("NAME", "fage, vpi-new, jfad, morph-feret, mesh or a .toml file.")
    ],
    **options: Any,
) -> None:
    """Run a paper's methods, honestly and carelessly, side by side."""
    _run("preset", name, **options)


@app.command("list")
def list_(format: Style = "text", manifests: o.ManifestsDir = None, json: o.Json = False) -> None:
    """Show the stored runs."""
    style, runs = _style(format), o.dataset(manifests).runs()
    if not shown_as_json(json, {"runs": runs}):
        _show([{**run, "notes": []} for run in runs], style, named=True)
        then("review" if runs else "eval verify", manifests, "" if runs else "there is no run yet")


@app.command()
def compare(
    first: Annotated[str, argument("A", "A run's name.")],
    second: Annotated[str, argument("B", "Another run of the same task.")],
    by: Annotated[
        list[str] | None,
        option("COL,COL", "Also compare in each group. Default: the runs' groups."),
    ] = None,
    format: Style = "text",
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Give A's accuracy less B's, with its interval, on what both scored."""
    from curate.dataset import scores

    style, result = _style(format), o.dataset(manifests).compare(first, second, by=by or ())
    if not shown_as_json(json, result):
        table(*scores.differences(result), style)
        say("", *scores.verdict(result))


@app.command()
def remove(
    names: Annotated[list[str], argument("NAME...", "As `curate eval list` shows them.")],
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Delete stored runs."""
    result = o.dataset(manifests).remove_runs(names)
    if not shown_as_json(json, result):
        say(f"Removed {', '.join(result['removed'])}.")
