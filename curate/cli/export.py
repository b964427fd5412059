"""export and rebuild."""

from pathlib import Path
from typing import Annotated

import typer

from curate.cli import options as o
from curate.cli.options import argument, flag, option
from curate.cli.output import say, shown_as_json, some, table, then
from curate.cli.split import baseline_of, show_sides, show_still_open
from curate.words import counted


def export(
    out: Annotated[Path, argument("OUT", "A new folder, or an earlier export to replace.")],
    split: o.SplitName = "default",
    whole: Annotated[
        bool, flag("--whole", "Write all that is usable as train, with no split.")
    ] = False,
    format: Annotated[
        str, option("F", "folders, webdataset, insightface, lfw, fiftyone, csv or links.")
    ] = "folders",
    crop: o.Crop = None,
    size: o.Size = None,
    augment: Annotated[int, option("N", "Add N variants of each image in train.")] = 0,
    anonymise: Annotated[
        bool, flag("--anonymise", "Drop names, paths and sheet columns, and use secret ids.")
    ] = False,
    keep: Annotated[
        list[str] | None, option("COL,COL", "Labels to keep under --anonymise or --format links.")
    ] = None,
    release: o.Release = None,
    allow_leaks: Annotated[
        bool, flag("--allow-leaks", "Export a release despite a leak, and state it in the card.")
    ] = False,
    seed: o.Seed = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Write a split for training code, with its dataset card."""
    result = o.dataset(manifests).export(
        out,
        split=split,
        whole=whole,
        release=release,
        augment=augment,
        anonymise=anonymise,
        allow_leaks=allow_leaks,
        **o.given(format=format, crop=crop, size=size, keep=keep, seed=seed),
    )
    if shown_as_json(json, result):
        return
    say(f"Wrote {result['out']} as {format}, crop {result['crop']}. It is {result['guarantee']}.\n")
    some(result["leaks"])
    show_sides(result["sides"])
    if result["augmented"]:
        say(f"Train also has {counted(result['augmented'], 'augmented variant')}.")
    if lacking := result["without_that_crop"]:
        say(
            f"Left out, since their {result['crop']} could not be found: {counted(lacking, 'sample')}."
        )
    if unlinked := result["without_a_link"]:
        say(f"Nobody can fetch {counted(unlinked, 'sample')}, since they have no source_url.")
    if frames := result["whole_frames"]:
        say(f"The whole frame stands in for a face in {counted(frames, 'sample')}.")
    show_still_open(result)
    if unstated := result["unstated"]:
        say(f"\nIts card does not state: {', '.join(unstated)}. `curate about` takes them.")
    if not whole and (baseline := baseline_of(split, result)):
        then(baseline, manifests, "or `curate report`")
    else:
        then("report", manifests)


def rebuild(
    links: Annotated[Path, argument("TABLE", "The index.parquet of an export of links.")],
    fetched: Annotated[
        Path, argument("DIR", "The files that you fetched, in a folder or in shards.")
    ],
    out: Annotated[Path, argument("OUT", "A new folder, or an earlier export to replace.")],
    format: Annotated[str, option("F", "folders, webdataset, fiftyone or csv.")] = "folders",
    crop: o.Crop = None,
    size: o.Size = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Make a published dataset's splits from files that you fetched.

    Exits 1 if any is missing or replaced. The others are written all the same.
    """
    result = o.dataset(manifests).rebuild(
        links, fetched, out, **o.given(format=format, crop=crop, size=size)
    )
    if not shown_as_json(json, result):
        say(f"Wrote {result['out']}.\n")
        sides = result["sides"]
        table(
            ["", *next(iter(sides.values()))],
            [[side, *own.values()] for side, own in sides.items()],
        )
        if result["replaced"]:
            say("Replaced by something else:")
            some(
                [
                    f"{row['source_url'] or row['id']}, as {row['file']}"
                    for row in result["replaced"]
                ]
            )
        if result["missing"]:
            say("Missing:")
            some([row["source_url"] or row["id"] for row in result["missing"]])
        if lacking := result["without_that_crop"]:
            say(f"Left out, since their {crop} could not be found: {counted(lacking, 'sample')}.")
        then("audit OUT", manifests, "to look for leaks yourself")
    raise typer.Exit(1 if result["missing"] or result["replaced"] else 0)
