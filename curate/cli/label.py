"""review, and the same decisions from the terminal: label, log and undo."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from curate.cli import options as o
from curate.cli.options import argument, flag, option
from curate.cli.output import Result, say, shown_as_json, some, table, then
from curate.errors import CurateError
from curate.results import Decided
from curate.words import counted

app = o.group("Make decisions from the terminal. `curate undo` takes any of them back.")

Samples = Annotated[list[str] | None, argument("[SAMPLE]...", "Paths under the source, or ids.")]
Subjects = Annotated[list[str] | None, option("NAME", "Every sample of this subject. May repeat.")]


def _explain(rows: Sequence[Result]) -> None:
    """Where a decision reaches further than the samples named, or less far."""
    for row in [row for row in rows if row["action"] == "merge"][:10]:
        old, new = row["old"] or row["subject_id"], row["new"] or row["other_subject_id"]
        moved = f"All photos of {old}, later ones too, are now {new}'s."
        say(f"The two people called {new} are now one." if old == new else moved)
    for name in list(dict.fromkeys(row["new"] for row in rows if row["action"] == "confirm"))[:10]:
        say(f"The other photos of {name or 'that subject'} are now judged against those confirmed.")
    if lifted := sum(row["action"] == "lift" for row in rows):
        say(f"Lifted {counted(lifted, 'refusal')} of consent.")
    if lesser := sum(row["scope"] == "file" and row["new"] == "dropped" for row in rows):
        say(f"Lesser copies dropped: {lesser:,}. The kept copies of those photographs stay.")


def show_decided(result: Decided, manifests: Path | None, json: bool) -> None:
    if shown_as_json(json, result):
        return
    if result.get("dry_run"):
        say("This was a dry run, so nothing was changed.")
    elif result["step"] is None:
        say("Nothing matched or differed, so nothing was changed.")
    else:
        rows = result["decisions"]
        settled = [row for row in rows if row["finding_id"]]
        what = f"{settled[0]['new']} {counted(len(settled), 'finding')}, " if settled else ""
        say(f"Step {result['step']}: {what}{counted(len(rows) - len(settled), 'change')}.")
        _explain(rows)
    for thing, name in (("subject", result.get("new_subject")), ("label", result.get("new_label"))):
        if result["step"] and name:
            say(f"The {thing} {name} is new. If that is a typo, undo it.")
    if refused := result.get("still_refused"):
        say(
            f"A refusal of consent still covers {counted(refused, 'sample')} of these. To lift it, name the "
            "person: curate label set consent yes --subject NAME"
        )
    if unmatched := result.get("unmatched"):
        say(f"{counted(len(unmatched), 'row')} matched no file or subject:")
        some(unmatched)
    if result.get("dry_run"):
        say("\nNext: the same command without --dry-run")
    else:
        then("status", manifests, "or `curate undo`" if result["step"] else "")


@app.command("set")
def set_(
    field: Annotated[str, argument("FIELD", "subject, age, gender or any other label.")],
    value: Annotated[str, argument("VALUE", "The new value. '' clears it.")],
    samples: Samples = None,
    subject: Subjects = None,
    where: o.Where = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Set a label, or the subject."""
    result = o.dataset(manifests).set(
        field, value, samples or None, subjects=subject or None, where=where
    )
    show_decided(result, manifests, json)


@app.command()
def drop(
    samples: Samples = None,
    subject: Subjects = None,
    where: o.Where = None,
    reason: Annotated[str | None, option("TEXT", "Why. The dataset card counts reasons.")] = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Leave photographs out, with their copies; or people, with their later photos."""
    result = o.dataset(manifests).drop(
        samples or None, subjects=subject or None, where=where, reason=reason
    )
    show_decided(result, manifests, json)


@app.command()
def keep(
    samples: Samples = None,
    subject: Subjects = None,
    where: o.Where = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Keep samples that were dropped, taken for copies, or show no face."""
    result = o.dataset(manifests).keep(samples or None, subjects=subject or None, where=where)
    show_decided(result, manifests, json)


@app.command()
def merge(
    subjects: Annotated[
        list[str], argument("SUBJECT... INTO", "Names or ids. The last one stays.")
    ],
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Make subjects one person."""
    if len(subjects) < 2:
        raise CurateError("Name two subjects or more: curate label merge SUBJECT INTO")
    show_decided(o.dataset(manifests).merge(subjects[:-1], subjects[-1]), manifests, json)


@app.command()
def face(
    sample: Annotated[str, argument("SAMPLE", "A path under the source, or an id.")],
    which: Annotated[
        str, argument("FACE", "Its number from the left, a box X,Y,W,H in fractions, or none.")
    ],
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Say which face in a photo is the subject's."""
    try:
        box = [float(part) for part in which.split(",")] if "," in which else None
        chosen = None if which == "none" else box or int(which)
    except ValueError:
        raise CurateError(f"The face {which!r} is not a number, X,Y,W,H or none.") from None
    show_decided(o.dataset(manifests).choose_face(sample, chosen), manifests, json)


@app.command()
def turn(
    sample: Annotated[str, argument("SAMPLE", "A path under the source, or an id.")],
    degrees: Annotated[int, argument("DEGREES", "90, 180 or 270, clockwise.")],
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Turn a photo that is not upright, and find its face again. The file is not changed."""
    show_decided(o.dataset(manifests).turn(sample, degrees), manifests, json)


@app.command()
def confirm(
    samples: Annotated[list[str], argument("SAMPLE...", "Paths under the source, or ids.")],
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Say that photos show their subject.

    The rest of the folder is then judged against them, so confirm one photo of each look.
    """
    show_decided(o.dataset(manifests).confirm(samples), manifests, json)


@app.command("import")
def import_(
    sheet: Annotated[Path, argument("SHEET", "With a file, id or subject column, and labels.")],
    encoding: o.Encoding = None,
    all_cells: Annotated[
        bool, flag("--all-cells", "In a table of curate's, apply the cells with old values too.")
    ] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Only list the cells that would change.")] = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Make a decision of each cell that differs from the dataset.

    To take in a colleague's work on a copy of the dataset, use `curate pull`.
    """
    result = o.dataset(manifests).import_labels(
        sheet, encoding=encoding, all_cells=all_cells, dry_run=dry_run
    )
    if not json:
        if dry_run and not result["changes"]:
            say("No cell would change.")
        _cells("To change" if dry_run else "Changed", result["changes"])
        _cells("Passed over as old values, which --all-cells would bring back", result["outdated"])
    show_decided(result, manifests, json)


def _cells(title: str, cells: Sequence[Result]) -> None:
    if cells:
        say(f"{title}: {counted(len(cells), 'cell')}")
        some(
            [f"{c['about']}: {c['field']} from {c['old'] or '(none)'} to {c['new']}" for c in cells]
        )


def _steps(rows: Sequence[Result]) -> None:
    columns = ["step", "time", "who", "action", "about", "field", "old", "new"]
    cells = []
    for row in rows:
        action = f"{row['action']} (undone)" if row["undone"] else row["action"]
        shown = {**row, "time": row["time"][:19], "action": action}
        cells.append([shown[name] for name in columns])
    table(columns, cells)


def log(limit: o.Limit = 30, manifests: o.ManifestsDir = None, json: o.Json = False) -> None:
    """Show who decided what, and when."""
    from curate.dataset import records

    rows = o.dataset(manifests).log()
    if json:
        shown_as_json(json, {"decisions": records(rows)})
    elif rows.empty:
        say("Nothing has been decided yet.")
        then("review", manifests)
    else:
        _steps(records(rows.tail(limit) if limit else rows))
        if 0 < limit < len(rows):
            say(f"These are the last {limit} of {len(rows):,}; --limit 0 prints all.")
        then("undo [STEP]", manifests)


def undo(
    step: Annotated[int | None, argument("[STEP]", "From `curate log`. Default: the last.")] = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Take a decision back."""
    result = o.dataset(manifests).undo(step)
    if not shown_as_json(json, result):
        say(
            f"Took back step {result['undone'][0]['step']} ({counted(len(result['undone']), 'row')}):"
        )
        _steps(result["undone"][:10])
        if freed := result.get("no_longer_refused"):
            say(
                f"Its refusals of consent, for {counted(freed, 'sample')}, went too. Pull again before you publish."
            )
        then("log", manifests)


def review(
    port: o.Port = None,
    no_browser: o.NoBrowser = False,
    run: Annotated[str | None, option("NAME", "Open on this evaluation run.")] = None,
    where: o.Where = None,
    blind: Annotated[
        str | None,
        option("LABEL", "Ask for a second opinion on this label, with its values hidden."),
    ] = None,
    manifests: o.ManifestsDir = None,
) -> None:
    """Open the FiftyOne App on the findings."""
    o.dataset(manifests).review(port, browser=not no_browser, run=run, where=where, blind=blind)
    say("The review has ended, and every edit is saved.")
    then(f"agreement {shlex.quote(blind)}" if blind else "split", manifests)
