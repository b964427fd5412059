"""people and plan."""

from pathlib import Path
from typing import Annotated

from curate.cli import options as o
from curate.cli.options import flag, option
from curate.cli.output import Result, say, shown_as_json, table, then
from curate.results import Progress
from curate.words import counted


def _people(number: int) -> str:
    return counted(number, "person", "people")


def _ages(row: Result) -> str:
    ends = dict.fromkeys(str(row[end]) for end in ("youngest", "oldest") if row[end] is not None)
    return " to ".join(ends)


def people(
    where: Annotated[str | None, option("EXPR", "Only those who have such a sample.")] = None,
    csv: Annotated[Path | None, option("FILE", "Write them all to this new CSV file.")] = None,
    limit: o.Limit = 30,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """List each person with their kept photos, ages, labels and open findings."""
    from curate.dataset import records

    found = o.dataset(manifests).people(where, out=csv)
    if shown_as_json(json, json and {"people": records(found)}):
        return
    if csv:
        say(f"Wrote {_people(len(found))} to {csv}.")
        then("label import FILE", manifests, "after you have edited its labels")
        return
    labels = list(found.columns[5:])
    table(
        ["person", "photos", "ages", *labels],
        [
            [row["subject"] or row["subject_id"], row["photos"], _ages(row), *map(row.get, labels)]
            for row in records(found.head(limit) if limit else found)
        ],
    )
    more = f" These are the first {limit}; --limit 0 prints all." if 0 < limit < len(found) else ""
    say(f"{_people(len(found))}.{more}")
    then("review" if found["open"].notna().any() else "split", manifests)


def show_briefly(plan: Progress) -> None:
    say(f"Plan: {plan['goal']}. It is {'met' if plan['met'] else 'not met yet'}.")
    if lacking := [
        f"{name} {own['missing']:,}" for name, own in plan["groups"].items() if own["missing"]
    ]:
        say(f"  People missing: {', '.join(lacking[:12])}{' and more' * (len(lacking) > 12)}.")
    if short := [row["subject"] or row["subject_id"] for row in plan["short"]]:
        more = f" and {len(short) - 5:,} more" if len(short) > 5 else ""
        say(f"  Short of photos or years: {', '.join(short[:5])}{more}.")
    if plan["without_label"]:
        say(f"  Without a {plan['label']}: {_people(plan['without_label'])}.")


def _lacks(row: Result) -> str:
    photos, years = row["photos_missing"], row["years_missing"]
    parts = [
        photos and counted(photos, "photo"),
        years and f"{counted(years, 'year')} of age range",
    ]
    return " and ".join(filter(None, parts))


def plan(
    each: Annotated[
        str | None, option("LABEL=N", "N people for each value, as country=50.")
    ] = None,
    people: Annotated[int | None, option("N", "N people in all, in place of --each.")] = None,
    values: Annotated[
        list[str] | None, option("A,B", "The values to collect. Default: those that there are.")
    ] = None,
    photos: Annotated[int | None, option("N", "Photos of each person.")] = None,
    age_span: Annotated[
        int | None, option("YEARS", "The least from a person's youngest photo to their oldest.")
    ] = None,
    clear: Annotated[bool, flag("--clear", "Remove the plan.")] = False,
    limit: o.Limit = 30,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Store a goal for the dataset, or show what it still lacks."""
    result = o.dataset(manifests).plan(
        each=each, people=people, values=values or (), photos=photos, age_span=age_span, clear=clear
    )
    if shown_as_json(json, result or {}):
        return
    if result is None:
        say("There is no plan now.")
        then("status", manifests)
        return
    say(f"The plan is {result['goal']}. It is {'met' if result['met'] else 'not met yet'}.\n")
    group, short = result["label"] or "", result["short"]
    table(
        [group, "people", "ready", "missing"],
        [[name, *own.values()] for name, own in result["groups"].items()],
    )
    if short:
        say("")
        grouped = [group] if group else []
        table(
            ["person", *grouped, "photos", "ages", "lacks"],
            [
                [
                    row["subject"] or row["subject_id"],
                    *(row["group"] for _ in grouped),
                    row["photos"],
                    _ages(row),
                    _lacks(row),
                ]
                for row in short[: limit or None]
            ],
        )
        if 0 < limit < len(short):
            say(f"These are the first {limit} of {len(short):,}; --limit 0 prints all.")
    for number, why in ((result["without_label"], "no"), (result["in_no_group"], "another")):
        if number:
            say(f"Not counted, with {why} {group}: {_people(number)}.")
    then("split --to-plan" if result["met"] else "ingest DIR", manifests)
