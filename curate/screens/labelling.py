"""Giving one label to each person or each photo in turn."""

from collections.abc import Sequence

import pandas as pd

from curate.domain import edits
from curate.domain.decisions import Decision, Opinion
from curate.domain.edits import Editor
from curate.domain.enums import Scope, Status
from curate.domain.labels import in_natural_order
from curate.domain.people import loose
from curate.domain.row import Row
from curate.domain.tables import column, records
from curate.errors import CurateError
from curate.screens.catalogue import Catalogue, Changed, spread, told

KEYS = 9
_OF_A_PERSON = 12  # Photos.
_MOST_COMPLETIONS = 2000


def checked(label: str, value: str | None = None) -> Row:
    """The two as they would be stored."""
    name, spelt = edits.validated(label, value)
    if name == "subject":
        raise CurateError("A subject is no label. Move the photo, or name the person.")
    return {"label": name, "value": spelt}


def as_in_use(catalogue: Catalogue, label: str, typed: str, unsaved: Sequence[str]) -> str | None:
    """A typed value, in the spelling that others have already."""
    value = checked(label, typed)["value"]
    used = {loose(own): own for own in (*unsaved, *column(catalogue.kept, label).dropna().unique())}
    return None if value is None else str(used.get(loose(value), value))


def values(catalogue: Catalogue, label: str) -> Row:
    """Those in use, and the commonest that get a key. Where values are numbers, digits must type."""
    used = column(catalogue.kept, label).value_counts().index.to_series()
    numbers = label == "age" or bool(used.str.match(r"\d").any())
    keyed = used.head(0 if numbers else KEYS).sort_values(key=in_natural_order)
    return {
        "keyed": keyed.tolist(),
        "used": used.head(_MOST_COMPLETIONS).tolist(),
        "numbers": numbers,
    }


def _kept(editor: Editor, whole: bool, ids: list[str]) -> pd.DataFrame:
    rows = editor.photos_of(ids) if whole else editor.existing(ids)
    return rows[rows["status"] == Status.KEPT] if whole else rows


def screen(catalogue: Catalogue, label: str, whole: bool, about: str) -> Row:
    """Of a `whole` person, or of one photo."""
    editor = catalogue.editor
    rows = _kept(editor, whole, [about])
    if rows.empty:
        raise Changed("What was to be labelled")
    shown = records(spread(rows, _OF_A_PERSON))
    tiles = [catalogue.tile(row, caption=row.get(label) and str(row[label])) for row in shown]
    if not whole:
        tiles = [catalogue.tile(shown[0], "portrait", shown[0]["path"])]
        tiles[0]["beside"] = catalogue.tile(shown[0], "frame")
    return {
        "type": "label",
        "key": about,
        "about": [about],
        "people": [shown[0]["subject_id"]],
        "title": editor.name_of(shown[0]["subject_id"]),
        "labels": catalogue.summary(rows),
        "groups": [{"tiles": tiles, "of": len(rows)}],
        "now": told(rows, label),
    }


def decisions(editor: Editor, answer: Row, blind: bool = False) -> list[Decision]:
    """It has the `label`, the `value`, the `ids`, whether those are of `whole` people, and what
    the label was as they were `shown`."""
    label, value = checked(answer["label"], answer["value"]).values()
    whole, ids = answer["whole"], answer["ids"]
    rows = _kept(editor, whole, ids)
    if rows.empty or told(rows, label) != answer["shown"]:
        raise Changed(f"The {label}")
    if blind and whole:
        return [Opinion(scope=Scope.PERSON, subject_id=one, field=label, new=value) for one in ids]
    if blind:
        return [
            Opinion(scope=Scope.PHOTOGRAPH, sample_id=one, field=label, new=value) for one in ids
        ]
    if whole:
        lifted = editor.lift_subject_refusals(ids, label, value)
        return editor.set_people_label(ids, label, value) + lifted
    lifted = editor.lift_sample_refusals(rows, label, value)
    editor.require_no_refusal_overwritten(rows, label, value, lifted)
    return editor.set_label(rows, label, value) + lifted


def now(catalogue: Catalogue, whole: bool, ids: list[str]) -> list[list[str]]:
    """Every label, with what it is for these people or photos."""
    rows = _kept(catalogue.editor, whole, ids)
    return [[label, told(rows, label)] for label in catalogue.labels]
