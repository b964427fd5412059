"""ingest, remove and status."""

import shlex
from pathlib import Path
from typing import Annotated

from curate.cli import options as o
from curate.cli.options import argument, flag, option
from curate.cli.output import (
    Result,
    by_side,
    export_of,
    not_run,
    say,
    shown_as_json,
    some,
    table,
    tally,
    then,
)
from curate.cli.plan import show_briefly
from curate.errors import CurateError
from curate.results import Ingested, Overview, Preview
from curate.words import counted

MANY_MISSED = 0.2


def _leftovers(result: Result) -> None:
    if unread := result["unread_ages"]:
        say(f"The dates of {counted(len(unread), 'file')} give no age. Write them as 1985-03-21.")
        some(unread, 5)
    if passed := ", ".join(
        f"{what} ({number:,})" for what, number in result["passed_over"].items()
    ):
        say(f"Passed over: {passed}.")
    for sheet, rows in result["unmatched"].items():
        if rows:
            say(f"{counted(len(rows), 'row')} of {sheet} matched no file or subject:")
            some(rows)


def _preview(result: Preview) -> None:
    say(
        f"The scheme {result['scheme']} reads {counted(result['files'], 'file')} "
        f"as {counted(result['subjects'], 'subject')}. Some of them:\n"
    )
    if examples := result["examples"]:
        table(list(examples[0]), [list(row.values()) for row in examples])
    read = ", ".join(f"{name} {number:,}" for name, number in result["labels"].items())
    say(f"\nFiles with each label: {read}.")
    if result["bad_names"]:
        say(f"\nNames that do not fit, and give no labels: {len(result['bad_names']):,}")
        some(result["bad_names"])
    _leftovers(result)


def _batch(result: Ingested) -> None:
    if 0 < result["new"] < result["samples"]:
        say(
            f"New people: {result['new_people']:,}. New photos: {result['new_photos']:,}. "
            f"Copies of photos that were here: {result['known_photos']:,}."
        )
    if joined := result["joined"]:
        say("These joined the person with their name and face. `curate undo STEP` parts them.")
        some(["{subject}, of {source}: step {step}".format(**row) for row in joined])


def show_counts(result: Overview) -> None:
    people = counted(result["subjects"], "subject")
    if provisional := result["provisional_subjects"]:
        people += f", {provisional:,} of them provisional clusters of faces"
    say(
        f"{counted(result['samples'], 'sample')}: {tally(result['statuses'])}. {people}.",
        f"Open findings: {tally(result['open_findings']) or 'none'}.",
    )
    if result["open_findings"]:
        say(f"To review: {counted(result['to_review'], 'question')}.")
    if result["unreadable"]:
        say("Unreadable:")
        some(["{path}: {reason}".format(**row) for row in result["unreadable"]], 5)
    for reason, number in result["held_out"].items():
        say(f"Left out of splits for {reason}: {counted(number, 'sample')}.")
    if refusals := result["consent_read_as_refusal"]:
        say(f"Consent values read as a refusal: {', '.join(map(repr, refusals[:10]))}.")
    not_run(result["not_run"])
    if result["plan"]:
        show_briefly(result["plan"])


def _next(result: Overview, manifests: Path | None) -> None:
    if result["splits"]:
        then(
            export_of(*result["splits"]),
            manifests,
            "after new photos or merges, `curate split` first",
        )
    elif result["to_review"]:
        then("review", manifests, "or `curate findings` to list them, or `curate split`")
    else:
        then("split", manifests)


def ingest(
    folder: Annotated[
        Path, argument("DIR", "A folder of photos or scans, or an archive. It is only read.")
    ],
    scheme: o.Scheme = None,
    pattern: o.Pattern = None,
    labels: o.Labels = None,
    encoding: o.Encoding = None,
    source: Annotated[
        str | None, option("NAME", "What to call the folder. Default: its name.")
    ] = None,
    whole_frame: Annotated[
        bool | None,
        flag(
            "--whole-frame/--no-whole-frame",
            "Keep photos with no detected face, such as veiled ones.",
        ),
    ] = None,
    reference: Annotated[
        bool | None,
        flag(
            "--reference/--no-reference",
            "Only compare with it, and leave whoever matches it out of splits and exports.",
        ),
    ] = None,
    models: o.Models = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    dry_run: Annotated[bool, flag("--dry-run", "Only show how the names would be read.")] = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Read names, find faces and run every check.

    A second run does only what is new. The naming options are remembered, and sheets add up.
    """
    dataset = o.dataset(manifests)
    naming = o.given(
        scheme=scheme,
        pattern=pattern,
        labels=labels,
        encoding=encoding,
        source=source,
        whole_frame=whole_frame,
        reference=reference,
    )
    if dry_run:
        preview = dataset.ingest(folder, dry_run=True, **naming)
        if not shown_as_json(json, preview):
            _preview(preview)
            say("\nNext: the same command without --dry-run")
        return
    result = dataset.ingest(
        folder, models=models, workers=workers, scheduler=scheduler, dry_run=False, **naming
    )
    if shown_as_json(json, result):
        return
    changes = tally(
        {"new": result["new"], "renamed": result["renamed"], "measured": result["measured"]}
    )
    say(
        f"{result['source']}: {counted(result['files'], 'file')} ({changes or 'nothing new'}), read "
        f"with the {'given' if result['scheme_given'] else 'recognised'} scheme {result['scheme']}.",
        f"Models: {result['models']}"
        + (f", on {result['provider']}." if result["provider"] else "."),
    )
    _batch(result)
    _leftovers(result)
    if result["closed_folders"]:
        say("These folders could not be listed:")
        some(result["closed_folders"])
    show_counts(result)
    if result["statuses"]["no_face"] > MANY_MISSED * result["samples"]:
        say(
            "Many photos show no detectable face. If the people are veiled, keep them with: "
            f"curate ingest {shlex.quote(str(folder))} --whole-frame"
        )
    _next(result, manifests)


def remove(
    source: Annotated[str | None, option("NAME", "A source, as `curate status` calls it.")] = None,
    sheet: Annotated[Path | None, option("SHEET", "A sheet that was given with --labels.")] = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Take a source or a sheet out of the dataset.

    No file is deleted, and refusals of consent stay in force.
    """
    dataset = o.dataset(manifests)
    result: Result
    if sheet is not None and source is None:
        result = dataset.remove_sheet(sheet)
        said = f"The labels of {result['sheet']} are no longer used."
    elif source is not None and sheet is None:
        result = dataset.remove_source(source)
        said = f"Removed the source {source}, with {counted(result['removed'], 'sample')}."
        if kept := result["kept_as_missing"]:
            said += f" {kept:,} more stay as missing, since decisions or releases are about them."
    else:
        raise CurateError("Give either --source NAME or --sheet SHEET. `curate status` lists both.")
    if not shown_as_json(json, result):
        say(said, "Refusals of consent stay in force.")
        then("status", manifests)


def status(manifests: o.ManifestsDir = None, json: o.Json = False) -> None:
    """Show counts, balance, open findings and checks not run."""
    result = o.dataset(manifests).status()
    if shown_as_json(json, result):
        return
    for name, source in result["sources"].items():
        how = "removed" if source["removed"] else f"scheme {source['scheme']}"
        say(
            f"{'Reference' if source['reference'] else 'Source'} {name}: {counted(source['files'], 'file')}, {how}."
        )
        say(*(f"  with the sheet {sheet}" for sheet in source["sheets"]))
    say(f"Models: {result['models']}.")
    show_counts(result)
    if photos := result["photos_per_subject"]:
        say("Photos a subject: {min:g} to {max:g}, median {median:g}.".format(**photos))
    minors = result["minors"]
    young = f"{counted(minors['images'], 'image')} of {counted(minors['subjects'], 'subject')}"
    say(
        f"Minors, under 18: {young if minors['images'] else 'none known'}. "
        f"Images with no age: {minors['age_unknown']:,}."
    )
    for name, classes in result["labels"].items():
        say(f"{name}: {', '.join(f'{value} {number:,}' for value, number in classes.items())}.")
    for name, sides in result["splits"].items():
        say(f"Split {name}: {by_side(sides)}.")
    if result["releases"]:
        say(f"Releases: {', '.join(result['releases'])}.")
    _next(result, manifests)
