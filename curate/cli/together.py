"""pull and agreement: working with colleagues."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from curate.cli import options as o
from curate.cli.options import argument, flag
from curate.cli.output import say, shown_as_json, table, then
from curate.cli.publish import show_what_goes, show_what_is_left
from curate.results import Pulled
from curate.words import counted


def _show_pulled(result: Pulled, manifests: Path | None) -> None:
    steps = ", ".join(f"{counted(n, 'step')} by {who}" for who, n in result["steps"].items())
    if result["dry_run"]:
        say(f"This would pull {steps or 'no decision'}. Nothing was changed.")
    elif result["step"] is None:
        say("That copy has no decision that this one lacks.")
    else:
        say(f"Step {result['step']}: pulled {steps or 'refusals of consent'}.")
    if refused := result["refused"]:
        say(f"Newly covered by a refusal of consent: {counted(refused, 'sample')}.")
    if freed := result["no_longer_refused"]:
        say(f"Refusals of consent were lifted there for {counted(freed, 'sample')}.")
    for source, files in result["waiting"].items():
        say(
            f"Decisions about {counted(files, 'file')} that you lack wait until you ingest them. They "
            f"are in the source {source} there."
        )
    if result["conflicts"]:
        say(f"Decided differently in two copies: {counted(result['conflicts'], 'thing')}.")
    if result["dry_run"]:
        say("\nNext: the same command without --dry-run")
    elif result["conflicts"]:
        then("findings --kind decision_conflict", manifests, "or `curate review`")
    else:
        then("status", manifests)


def pull(
    other: Annotated[Path, argument("OTHER_MANIFESTS", "A copy of this dataset. It is only read.")],
    yes: Annotated[
        bool, flag("--yes", "Erase whoever was forgotten there, without asking.")
    ] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Only say what would come.")] = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Bring in a colleague's decisions, with their authors.

    Where you both decided one thing differently, a finding asks. One `curate undo` takes it back.
    """
    dataset = o.dataset(manifests)
    asks = not (yes or dry_run or json) and sys.stdin.isatty()
    if asks and (plan := dataset.pull(other, dry_run=True)["erasure"]):
        say("Somebody was forgotten in that copy.")
        show_what_goes(plan, "them")
        if not (yes := typer.confirm("Erase them here too, and pull?")):
            say("Nothing was erased or pulled.")
            return
    result = dataset.pull(other, erase=yes, dry_run=dry_run)
    if shown_as_json(json, result):
        return
    if erasure := result["erasure"]:
        if not asks:
            show_what_goes(erasure, "somebody who was forgotten there")
        if erasure["erased"]:
            show_what_is_left(erasure)
    _show_pulled(result, manifests)


def agreement(
    label: Annotated[str, argument("LABEL", "One that several people have given.")],
    limit: o.Limit = 30,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Measure how well people agree on a label, and list where they differ."""
    result = o.dataset(manifests).agreement(label)
    if shown_as_json(json, result):
        return
    say(result["summary"])
    if rows := result["disagreements"]:
        raters = list(result["raters"])
        say("")
        table(
            [result["unit"], *raters, "in the dataset"],
            [
                [row["about"], *map(row["values"].get, raters), row["now"]]
                for row in rows[: limit or None]
            ],
        )
        if 0 < limit < len(rows):
            say(f"These are the first {limit} of {len(rows):,}; --limit 0 prints all.")
        then(
            f"label set {result['label']} VALUE ...",
            manifests,
            "where the dataset's value is wrong",
        )
    else:
        then("status", manifests)
