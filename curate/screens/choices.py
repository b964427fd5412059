"""Screens that are settled by one choice: a merge, a value, or any finding that has no sheet."""

from curate.domain import edits
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import UNSETTLED, Status
from curate.domain.kinds import KINDS
from curate.domain.row import Row
from curate.domain.tables import column, records
from curate.review import queue
from curate.screens.catalogue import Catalogue, Changed, spread

_A_SIDE = 12  # Photos of each person, or with each value.


def _open(editor: Editor, finding_id: str) -> Row:
    found = editor.findings[editor.findings["id"] == finding_id]
    if found.empty or found["state"].iloc[0] not in UNSETTLED:
        raise Changed("This finding")
    return records(found)[0]


def of_two_people(catalogue: Catalogue, first: str, second: str) -> Row:
    editor, groups, options = catalogue.editor, [], []
    for subject in (first, second):
        rows = editor.photos_of([subject])
        if rows.empty:
            raise Changed("One of these people")
        kept = rows[rows["status"] == Status.KEPT]
        tiles = [
            catalogue.tile(row) for row in records(spread(kept if len(kept) else rows, _A_SIDE))
        ]
        person = catalogue.heading(subject, rows)
        groups.append({"heading": person["name"], "person": person, "tiles": tiles})
        options.append({"text": f"One person, called {person['name']}", "value": subject})
    return {
        "type": "choice",
        "key": f"merge:{first}:{second}",
        "about": [first, second],
        "people": [first, second],
        "title": "Are these one person?",
        "side_by_side": True,
        "groups": groups,
        "options": options,
        "rejection": "Two people",
        "proposed": 1,
    }


def _by_value(catalogue: Catalogue, subject_id: str, field: str) -> list[Row]:
    rows = catalogue.editor.photos_of([subject_id])
    rows = rows[rows["status"].isin([Status.KEPT, Status.DUPLICATE, Status.NO_FACE])]
    return [
        {
            "heading": f"{field}: {value}",
            "tiles": [catalogue.tile(row, caption=value) for row in records(spread(own, _A_SIDE))],
            "of": len(own),
            "values": [value],
        }
        for value, own in rows.groupby(column(rows, field))
    ]


def _evidence(catalogue: Catalogue, finding: Row) -> list[Row]:
    editor, field = catalogue.editor, finding["field"]
    if finding["sample_id"] is None and field in catalogue.labels:
        return _by_value(catalogue, finding["subject_id"], field)
    wanted = editor.findings[editor.findings["id"] == finding["id"]]
    roles = queue.evidence(editor.samples, editor.findings, wanted)[finding["id"]]
    groups: dict[str, Row] = {}
    for row in records(editor.existing(roles)):
        role, value = roles[row["id"]], row[field] if field in catalogue.labels else None
        group = groups.setdefault(role, {"heading": role.capitalize(), "tiles": [], "values": []})
        caption = row["path"] if value is None else f"{field}: {value}"
        crop = KINDS[finding["kind"]].evidence_crop if row["id"] == finding["sample_id"] else "face"
        group["tiles"].append(catalogue.tile(row, crop, caption))
        if value is not None and row["id"] == finding["other_sample_id"]:
            group["values"].append(str(value))
    return list(groups.values())


def of_finding(catalogue: Catalogue, finding_id: str) -> Row:
    finding = _open(catalogue.editor, finding_id)
    kind, people = KINDS[finding["kind"]], [finding["subject_id"], finding["other_subject_id"]]
    own = {"key": f"finding:{finding_id}", "ask": finding["reason"]}
    if kind.name == "same_person":
        return {**of_two_people(catalogue, *people), **own}
    groups, consequence = _evidence(catalogue, finding), kind.consequence(finding)
    proposes = not kind.needs_value(finding)
    values = [value for group in groups for value in group["values"] if value != finding["value"]]
    is_value = finding["value"] and finding["field"] in catalogue.labels
    accept = f"Set it to {finding['value']}" if is_value else f"Accept {consequence.effect}"
    options: list[Row] = [{"text": accept}] if proposes else []
    choices = kind.choices(finding, catalogue.editor) or [(f"Set it to {v}", v) for v in values[:8]]
    options += [{"text": text, "value": value} for text, value in choices]
    return {
        **own,
        "type": "choice",
        "about": [*filter(None, people), finding_id],
        "people": [*filter(None, people)],
        "title": kind.title,
        "groups": groups,
        "options": options,
        "rejection": consequence.rejection,
        "proposed": 0 if proposes else None,
        "entry": consequence.prompt
        and {
            "prompt": consequence.prompt,
            "person": consequence.asks_for_person,
            "numbers": finding["field"] == "age",
        },
    }


def decisions(editor: Editor, key: str, choice: Row) -> list[Decision]:
    """`choice` is one of the options, `reject`, a typed `value`, or a person that was picked as `to`."""
    what, *ids = key.split(":")
    if what == "merge":
        if any(editor.photos_of([subject]).empty for subject in ids):
            raise Changed("One of these people")
        if choice.get("reject"):
            return []
        ids.remove(choice["value"])
        return editor.merge(ids[0], choice["value"])
    finding, value = _open(editor, ids[0]), choice.get("value")
    kind = KINDS[finding["kind"]]
    if choice.get("reject"):
        return [edits.verdict(finding, False), *kind.reject(finding, editor)]
    if person := choice.get("to"):
        value = person["id"]
    return [edits.verdict(finding, True), *kind.accept(finding, editor, value)]
