"""about, report, release, diff, verify and forget."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from curate.cli import options as o
from curate.cli.options import argument, flag, option
from curate.cli.output import Result, export_of, say, shown_as_json, some, tally, then
from curate.errors import CurateError
from curate.results import Erasure
from curate.words import counted

_TO_DELETE = {
    "source_files": "Source files",
    "sheets": "Sheets, in which their rows are",
    "exports": "Earlier exports and reports",
}
_TO_CHECK = {
    "others_in_their_folder": "Filed under their name, but now somebody else's, so kept",
    "others_with_the_same_file": "The same file under another subject, so kept",
    "may_be_them": "These may show them too, under other names. They will be dropped for good and lose "
    "their embeddings; to erase them, move them to the person first",
    "in_references": "These files of references seem to show them, and will lose their embeddings",
}


def about(
    title: Annotated[str | None, option("TEXT", "The dataset's name.")] = None,
    description: Annotated[str | None, option("TEXT", "What it holds.")] = None,
    creator: Annotated[str | None, option("TEXT", "Who made it.")] = None,
    provenance: Annotated[str | None, option("TEXT", "Where the photos came from.")] = None,
    licence: Annotated[str | None, option("TEXT", "Its licence.")] = None,
    intended_use: Annotated[str | None, option("TEXT", "What it is for, and not for.")] = None,
    citation: Annotated[str | None, option("TEXT", "How to cite it.")] = None,
    url: Annotated[str | None, option("TEXT", "Its home page.")] = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """State what only you know, for the dataset card."""
    result = o.dataset(manifests).about(
        title=title,
        description=description,
        creator=creator,
        provenance=provenance,
        licence=licence,
        intended_use=intended_use,
        citation=citation,
        url=url,
    )
    if not shown_as_json(json, result):
        say(*[f"{name}: {text}" for name, text in result.items()] or ["Nothing is stated yet."])
        then("export OUT" if result else "about --help", manifests)


def report(
    out: Annotated[
        Path | None, argument("[FILE]", "Default: report.html in the manifests.")
    ] = None,
    split: Annotated[str | None, option("NAME", "The split to show.")] = None,
    no_images: Annotated[bool, flag("--no-images", "Show no face, for sharing.")] = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Write one HTML page about the dataset."""
    result = o.dataset(manifests).report(out, split=split, images=not no_images)
    if not shown_as_json(json, result):
        say(f"Wrote {result['out']} ({result['bytes'] / 1000:,.0f} kB). Open it in a browser.")
        then("release NAME", manifests)


def release(
    name: Annotated[str, argument("NAME", "Such as v1.")],
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Freeze samples, decisions and splits under a fingerprint."""
    result = o.dataset(manifests).release(name)
    if not shown_as_json(json, result):
        say(
            f"Released {name}: {counted(result['kept'], 'kept sample')}, fingerprint {result['fingerprint']}."
        )
        say(*(f"The split {split} is {told}." for split, told in result["splits"].items()))
        say(
            *(
                f"The split {split} meets the plan of {told}."
                for split, told in result["plans"].items()
            )
        )
        if unsettled := tally(result["open_findings"]):
            say(f"Findings still open in it: {unsettled}.")
        splits = result["splits"]
        then(f"{export_of(*splits)} --release {name}" if splits else "split", manifests)


def diff(
    a: Annotated[str, argument("A", "A release.")],
    b: Annotated[str, argument("[B]", "A later release, or current.")] = "current",
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Show what was added, dropped, relabelled or moved."""
    result: Result = o.dataset(manifests).diff(a, b)
    if shown_as_json(json, result):
        return
    lines = {
        "added": "{path}",
        "dropped": "{path}: {reason}",
        "relabelled": "{path}: {field} from {old} to {new}",
        "moved": "{path}: from {old} to {new} in the split {split}",
    }
    for change, rows in result.items():
        say(f"{change.capitalize()}: {len(rows):,}")
        some([lines[change].format(**{k: v or "(none)" for k, v in row.items()}) for row in rows])
    then("release NAME", manifests)


def verify(
    root: Annotated[
        list[str] | None, option("NAME=DIR", "Where a source lies now. May repeat.")
    ] = None,
    release: o.Release = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Check the files' hashes and the manifests. Exits 1 on a fault."""
    if stray := [given for given in root or () if "=" not in given]:
        raise CurateError(f"--root is {stray[0]!r}. Write it as SOURCE=DIR.")
    roots: dict[str, str] = dict(given.split("=", 1) for given in root or ())
    result = o.dataset(manifests).verify(roots, release=release)
    if not shown_as_json(json, result):
        for name, record in result.get("releases", {}).items():
            changes = len(record["amendments"])
            amended = f", after {counted(changes, 'amendment')}" if changes else ""
            say(f"Release {name}: fingerprint {record['fingerprint']}{amended}.")
        say(
            f"{counted(result['files_checked'], 'file')} checked, {counted(len(result['faults']), 'fault')}."
        )
        some(result["faults"], 30)
        then(
            "export OUT" if result["ok"] else "ingest DIR",
            manifests,
            "" if result["ok"] else "if the files are meant to differ",
        )
    raise typer.Exit(0 if result["ok"] else 1)


def _listed(plan: Result, titles: dict[str, str]) -> None:
    for key, title in titles.items():
        if plan[key]:
            say(f"{title}:")
            some(plan[key], len(plan[key]))


def show_what_goes(plan: Erasure, otherwise: str) -> None:
    say(
        f"This erases {' / '.join(plan['names']) or otherwise}: {counted(plan['samples'], 'sample')}, with "
        "their labels, embeddings, findings, decisions, predictions and thumbnails, and the report. "
        "It cannot be undone."
    )
    if plan["releases_amended"]:
        say(f"These releases get a new fingerprint: {', '.join(plan['releases_amended'])}.")
    _listed(plan, _TO_CHECK)


def show_what_is_left(result: Erasure) -> None:
    say("\nErased. curate deletes none of your files, so these are left for you to delete.")
    unreached = {"fiftyone_datasets_not_reached": "FiftyOne datasets in another database"}
    _listed(result, {**_TO_DELETE, **unreached})


def forget(
    subject: Annotated[str, argument("SUBJECT", "A name or a subject id.")],
    yes: Annotated[bool, flag("--yes", "Do not ask.")] = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Erase a person from everything that curate wrote."""
    dataset = o.dataset(manifests)
    plan = dataset.forget(subject, confirm=yes)
    if not json:
        show_what_goes(plan, subject)
    if not yes and (json or not sys.stdin.isatty()):
        shown_as_json(json, plan)
        raise CurateError("Nothing was erased. Add --yes to go ahead.")
    if not yes and not typer.confirm("Erase?"):
        say("Nothing was erased.")
        return
    result = plan if yes else dataset.forget(subject, confirm=True)
    if not shown_as_json(json, result):
        show_what_is_left(result)
        then("verify", manifests)


COMMANDS = (about, report, release, diff, verify, forget)
