"""findings, and accepting or rejecting them."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from curate.cli import options as o
from curate.cli.label import app, show_decided
from curate.cli.options import argument, flag, option
from curate.cli.output import Result, not_run, say, shown_as_json, some, table, tally, then
from curate.results import Settled
from curate.words import counted

Ids = Annotated[
    list[str] | None,
    argument("[ID]...", "Ids from `curate findings`, or their starts. Or give options."),
]
Subjects = Annotated[
    list[str] | None, option("NAME", "Only findings about this subject. May repeat.")
]
DryRun = Annotated[bool, flag("--dry-run", "Only list the findings that would be settled.")]
_PATHS_SHOWN = 8
_OF_A_PERSON = ("same_person", "mixed_folder", "unconfirmed")


def _show(finding: Result) -> None:
    from curate.dataset import KINDS

    about = finding["subject"] if finding["kind"] in _OF_A_PERSON else finding["path"]
    end = {
        "open": f"Accept {KINDS[finding['kind']].consequence(dict(finding)).effect}",
        "folded": f"It follows from the finding {finding['cause_id']}.",
    }.get(finding["state"], f"It was {finding['state']}.")
    say(
        f"{finding['id']}  {finding['score']:.2f}  {finding['kind']}  {about or finding['subject'] or ''}",
        f"    {finding['reason']} {end}",
    )
    for number, paths in enumerate(groups := finding["group_paths"] or [], 1):
        more = f" and {len(paths) - _PATHS_SHOWN:,} more" if len(paths) > _PATHS_SHOWN else ""
        title = f"Group {number}" if len(groups) > 1 else "Photos"
        say(f"    {title}: {', '.join(paths[:_PATHS_SHOWN])}{more}")


def findings(
    kind: o.Kind = None,
    subject: Subjects = None,
    where: o.Where = None,
    state: Annotated[str, option("S", "open, folded, accepted, rejected or all.")] = "open",
    min_score: o.MinScore = None,
    limit: o.Limit = 30,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """List what the checks found: by person, and then one by one with causes first."""
    from curate.dataset import by_person, records, to_review

    dataset = o.dataset(manifests)
    found = dataset.findings(
        kind, min_score=min_score, subjects=subject, where=where, **o.given(state=state)
    )
    skipped, people, questions = (
        dataset.not_run,
        by_person(found, dataset.samples),
        to_review(found),
    )
    if json:
        shown_as_json(
            json,
            {
                "findings": records(found),
                "people": people,
                "to_review": questions,
                "not_run": skipped,
            },
        )
        return
    if people:
        say(f"{counted(questions, 'question')} to review.\n")
        table(
            ["person", "open"],
            [
                [own["subject"] or own["subject_id"], tally(own["open"])]
                for own in people[: limit or None]
            ],
        )
        say(f"and {len(people) - limit:,} more\n" if 0 < limit < len(people) else "")
    listed = found if kind or state != "open" else found[found["question"].notna()]
    for finding in records(listed.head(limit) if limit else listed):
        _show(finding)
    more = f" These are the first {limit}; --limit 0 prints all." if 0 < limit < len(listed) else ""
    say(f"{counted(len(listed), 'finding')}.{more}")
    if rest := tally(found.drop(listed.index)["kind"].value_counts().to_dict()):
        say(f"These need no review, and --kind lists them: {rest}.")
    not_run(skipped)
    if len(listed):
        then("label accept ID", manifests, "or `label reject ID`, or `curate review`")
    else:
        then("split", manifests)


def _settled(result: Settled, is_named: bool, manifests: Path | None, json: bool) -> None:
    if shown_as_json(json, result):
        return
    if result["dry_run"]:
        harmless = Counter[str]()
        for finding in result["findings"]:
            if is_named or finding["question"] or finding["state"] != "open":
                _show(finding)
            else:
                harmless[finding["kind"]] += 1
        if harmless:
            say(f"Also these, which need no review, and which --kind lists: {tally(harmless)}.")
        say(
            f"This would settle {counted(len(result['findings']), 'finding')}. Nothing was changed."
        )
    if result["need_a_value"]:
        say("These suggest nothing, and stay open. Accept each with --value:")
        some(result["need_a_value"])
    if result["not_in_bulk"]:
        more = "" if is_named else " Unusable faces can also be settled by --kind unusable_face."
        say(f"These each need a look, and stay open. Give one id at a time.{more}")
        some(result["not_in_bulk"])
    if result["dry_run"] and result["findings"]:
        say("\nNext: the same command without --dry-run")
    elif result["dry_run"]:
        then("findings", manifests)
    else:
        show_decided(result, manifests, json)


@app.command()
def accept(
    ids: Ids = None,
    kind: o.Kind = None,
    subject: Subjects = None,
    where: o.Where = None,
    min_score: o.MinScore = None,
    value: Annotated[
        str | None, option("V", "A subject, owner or label other than the suggested; or a group.")
    ] = None,
    dry_run: DryRun = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Do what findings suggest."""
    result = o.dataset(manifests).accept(
        ids or None,
        kind=kind,
        min_score=min_score,
        subjects=subject,
        where=where,
        value=value,
        dry_run=dry_run,
    )
    _settled(result, bool(ids or kind), manifests, json)


@app.command()
def reject(
    ids: Ids = None,
    kind: o.Kind = None,
    subject: Subjects = None,
    where: o.Where = None,
    min_score: o.MinScore = None,
    dry_run: DryRun = False,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Close findings as wrong, for good."""
    result = o.dataset(manifests).reject(
        ids or None, kind=kind, min_score=min_score, subjects=subject, where=where, dry_run=dry_run
    )
    _settled(result, bool(ids or kind), manifests, json)
