"""split and audit."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from curate.cli import options as o
from curate.cli.options import argument, flag, option
from curate.cli.output import (
    Result,
    by_side,
    export_of,
    not_run,
    say,
    shown_as_json,
    side_name,
    some,
    table,
    tally,
    then,
)
from curate.results import Exported, Side, SplitMade
from curate.words import counted

_EXIT = {"pass": 0, "leak": 1, "incomplete": 3}
Protocol = Annotated[
    str | None, option("P", "subject-disjoint (the default), closed-set, session or age-gap.")
]


def show_sides(sides: Mapping[str, Side]) -> None:
    table(
        ["", "images", "subjects", "share"],
        [
            [
                side_name(side),
                size["images"],
                size["subjects"],
                f"{size['share']:.1%}",
            ]
            for side, size in sides.items()
        ],
    )


def baseline_of(name: str, result: SplitMade | Exported) -> str | None:
    """The command that suits this split, if one does."""
    named = "" if name == "default" else f" --split {name}"
    if "disjoint" not in result["guarantee"]:
        return f"eval identify{named}"
    scored = [side for key, side in result["sides"].items() if key != "train"]
    return f"eval verify{named}" if all(side["subjects"] > 1 for side in scored) else None


def show_still_open(result: SplitMade | Exported) -> None:
    if questions := result["to_review"]:
        say(
            f"Still to review: {counted(questions, 'question')}. Open findings: {tally(result['open_findings'])}."
        )


def _balance(column: str, reached: Result, sides: list[str]) -> None:
    say("")
    table(
        [column, "all", *sides],
        [
            [value, *(f"{shares[side]:.1%}" for side in ("all", *sides))]
            for value, shares in reached["shares"].items()
        ],
    )
    say(f"Worst error: {100 * reached['worst_error']:.1f} points.")
    for value, rare in reached["too_rare"].items():
        say(
            f"The {column} {value} has only {counted(rare['subjects'], 'subject')}, and is absent "
            f"from {', '.join(rare['absent_from'])}."
        )


def split(
    name: Annotated[str, argument("[NAME]", "What to call the split.")] = "default",
    ratios: Annotated[str | None, option("R", "Such as 80/10/10 (the default) or 0.8,0.2.")] = None,
    balance: Annotated[
        list[str] | None,
        option("COL,COL", "Labels to balance, or none. Default: those with few values."),
    ] = None,
    protocol: Protocol = None,
    folds: Annotated[
        int | None, option("K", "Make K folds in place of train, val and test.")
    ] = None,
    where: o.Where = None,
    names: Annotated[
        Path | None, option("FILE", "Only the subjects listed, one on a line.")
    ] = None,
    min_photos: Annotated[int | None, option("N", "Only subjects with at least N photos.")] = None,
    max_photos: Annotated[int | None, option("N", "At most N photos of each subject.")] = None,
    subjects: Annotated[
        int | None, option("N", "Exactly N subjects, as many of each value of --balance.")
    ] = None,
    to_plan: Annotated[
        bool, flag("--to-plan", "Take exactly what `curate plan` asks for.")
    ] = False,
    test_session: Annotated[
        str | None, option("S", "The session to test on. Default: the last.")
    ] = None,
    min_gap: Annotated[
        int | None, option("YEARS", "For age-gap: the least from train to test. Default: 10.")
    ] = None,
    seed: o.Seed = None,
    fresh: Annotated[bool, flag("--fresh", "Start over, which moves people.")] = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Make a split with no person on two sides.

    Run again, it keeps its recipe, places only new samples and moves nobody without need.
    """
    result = o.dataset(manifests).split(
        name,
        ratios=ratios,
        balance=balance or None,
        names=names,
        fresh=fresh,
        folds=folds,
        where=where,
        min_photos=min_photos,
        max_photos=max_photos,
        subjects=subjects,
        to_plan=to_plan,
        test_session=test_session,
        min_gap=min_gap,
        seed=seed,
        **o.given(protocol=protocol),
    )
    if shown_as_json(json, result):
        return
    say(f"The split {name} is {result['guarantee']}. Newly placed: {result['placed']:,}.\n")
    show_sides(result["sides"])
    if result["plan"]:
        say(f"It meets the plan of {result['plan']}.")
    if result["ratio_error"] > 0.03:
        say(
            f"The ratios are missed by {100 * result['ratio_error']:.0f} points, "
            + (
                "since the gap takes photos from train."
                if "within the gap" in result["left_out"]
                else "since whole people or photographs go to a side."
            )
        )
    for column, reached in result["balance"].items():
        _balance(column, reached, list(result["sides"]))
    group = result["largest_group"]
    who = ", ".join(group["subjects"][:5])
    if len(group["subjects"]) > 5:
        who += " and others"
    say(
        f"\nLargest group, a subject with any tied to it: {who}, {counted(group['images'], 'image')}."
    )
    for reason, number in result["left_out"].items():
        say(f"Left out ({reason}): {counted(number, 'sample')}.")
    if people := result["people_left_out"]:
        say(f"People who could not be taken: {len(people):,}")
        some(
            [
                f"{own['subject']}, with {counted(own['photos'], 'photo')}: {own['reason']}"
                for own in people
            ],
            20,
        )
    if result["moved"]:
        say("Moved, to close a leak:")
        some(["{subject}: {images} from {from} to {to}".format(**move) for move in result["moved"]])
    not_run(result["not_run"])
    show_still_open(result)
    baseline = baseline_of(name, result)
    if not baseline:
        say(
            "One person alone on a side measures little. --protocol closed-set puts each on every side."
        )
    then(export_of(name), manifests, f"or `curate {baseline}`" if baseline else "")


def audit(
    folder: Annotated[
        Path | None,
        argument("[DIR]", "Anyone's folder or archive of train, val and test. Default: our split."),
    ] = None,
    split: o.SplitName = "default",
    release: o.Release = None,
    protocol: Protocol = None,
    scheme: o.Scheme = None,
    pattern: o.Pattern = None,
    labels: o.Labels = None,
    encoding: o.Encoding = None,
    models: o.Models = None,
    workers: o.Workers = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Look for leaks in a split, ours or anyone's.

    Exits 1 on a leak, and 3 if a check could not run.
    """
    dataset = o.dataset(manifests)
    if folder:
        how = o.given(
            protocol=protocol,
            scheme=scheme,
            pattern=pattern,
            labels=labels or None,
            encoding=encoding,
        )
        result = dataset.audit_folder(folder, models=models, workers=workers, **how)
    else:
        result = dataset.audit(split, release=release)
    if not shown_as_json(json, result):
        say(f"Audited as {result['protocol']}: {by_side(result['images'])}.")
        if skipped := tally(result.get("skipped", {})):
            say(f"Skipped: {skipped}.")
        if absent := result["not_on_every_side"]:
            say(
                f"{counted(absent, 'subject is', 'subjects are')} not on every side, as this protocol would have them."
            )
        if namesakes := result.get("namesakes"):
            say(f"\nNames that two sides give to clearly different people: {len(namesakes):,}")
            some(namesakes)
        for kind in dict.fromkeys(leak["kind"] for leak in result["leaks"]):
            evidence = [leak["evidence"] for leak in result["leaks"] if leak["kind"] == kind]
            say(f"\n{kind}: {len(evidence):,}")
            some(evidence)
        not_run(result["not_run"])
        if result["leaks"]:
            say(
                f"\nLEAK: {counted(result['test_images_affected'], 'test image')} affected, "
                f"{result['test_share_affected']:.1%} of the test set."
            )
            then(
                "ingest DIR" if folder else f"split {split}",
                manifests,
                "then make a new release" if release else "towards a split that does not leak",
            )
        elif result["not_run"]:
            percent = math.floor(1000 * result["checked_share"]) / 10
            say(
                f"INCOMPLETE: no leak found, but not every check ran. Checked by face: {percent:g}%."
            )
            then(
                "status",
                manifests,
                "ingest an intact copy of the reference"
                if set(result["not_run"]) == {"shared_person"}
                else "only a pack with a recogniser, on visible faces, can check by face",
            )
        else:
            say("PASS: no leak found.")
            then("ingest DIR" if folder else export_of(split), manifests)
    raise typer.Exit(_EXIT[result["verdict"]])
