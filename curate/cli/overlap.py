"""overlap."""

from pathlib import Path
from typing import Annotated

import typer

from curate.cli import options as o
from curate.cli.options import argument, option
from curate.cli.output import Result, not_run, say, shown_as_json, some, table, then
from curate.words import counted

_EXIT = {"pass": 0, "overlap": 1, "incomplete": 3}
_LISTS = {
    "people": "Shared people",
    "near_misses": "Near misses",
    "photographs": "Shared photographs",
    "misfiled": "Photos of a benchmark's person under another name",
}


def _line(pair: Result, of_people: bool) -> str:
    ours = pair["subject" if of_people else "path"]
    theirs = (of_people and pair["other_subject"]) or pair["other_path"]
    return f"{ours} and {theirs} of {pair['benchmark']} ({pair['score']:.2f})"


def _show(result: Result) -> None:
    say(
        f"Compared {counted(result['images'], 'image')} of {counted(result['subjects'], 'subject')}."
    )
    if result["not_compared"]:
        say(f"Unreadable, or with no face: {counted(result['not_compared'], 'file')}.")
    for key, title in _LISTS.items():
        if result[key]:
            say(f"\n{title}: {len(result[key]):,}")
            some([_line(pair, key in ("people", "near_misses")) for pair in result[key]])
    say("")
    table(
        ["benchmark", "images", "affected", "share", "subjects", "affected", "not compared"],
        [
            [
                *(name, own["images"], own["images_affected"], f"{own['share_affected']:.1%}"),
                *(own["subjects"], own["subjects_affected"], own["not_compared"]),
            ]
            for name, own in result["benchmarks"].items()
        ],
    )
    not_run(result["not_run"])
    verdicts = {
        "overlap": "OVERLAP: the training set has people or photographs of a benchmark.",
        "incomplete": "INCOMPLETE: no overlap found, but not everybody could be compared.",
        "pass": "PASS: no overlap found.",
    }
    say("", verdicts[result["verdict"]])


def overlap(
    train: Annotated[Path, argument("TRAIN", "A training set: a folder or an archive.")],
    benchmarks: Annotated[list[Path], argument("BENCH...", "The sets to compare it with.")],
    page: Annotated[Path | None, option("FILE", "Write the faces side by side, as HTML.")] = None,
    scheme: o.Scheme = None,
    pattern: o.Pattern = None,
    labels: o.Labels = None,
    encoding: o.Encoding = None,
    models: o.Models = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Find the people and photographs that a training set shares with benchmarks.

    It needs no ingest, and stores nothing. Exits 1 on overlap, and 3 if faces could not be compared.
    """
    result = o.dataset(manifests).overlap(
        train,
        benchmarks,
        **o.given(
            page=page, scheme=scheme, pattern=pattern, labels=labels or None, encoding=encoding
        ),
        **o.given(models=models, workers=workers, scheduler=scheduler),
    )
    if not shown_as_json(json, result):
        _show(result)
        if page:
            say(f"The faces are side by side in {page}.")
        then("ingest TRAIN", manifests, "then `curate ingest BENCH --reference`, to leave them out")
    raise typer.Exit(_EXIT[result["verdict"]])
