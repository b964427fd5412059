"""Picking a person by name. A new one is never made by a slip of spelling."""

import pandas as pd

from curate.domain.edits import Editor, validated
from curate.domain.people import loose
from curate.errors import CurateError
from curate.screens.catalogue import Changed


def holders(editor: Editor, name: str) -> list[str]:
    """The ids of the subjects who have this name, however it is spelt."""
    wanted = loose(name)
    return [subject for subject, own in editor.names.to_dict().items() if loose(own) == wanted]


def new_name(editor: Editor, text: str, bearer: str | None = None) -> str:
    """`bearer` is to get the name, and may have it already in another spelling."""
    name = validated("subject", text)[1]
    if name is None:
        raise CurateError("A name cannot be empty.")
    if taken := [subject for subject in holders(editor, name) if subject != bearer]:
        raise CurateError(
            f"There is a {editor.name_of(taken[0])} already. Pick them from the list."
        )
    return name


def picked(
    editor: Editor, rows: pd.DataFrame, subject_id: str | None, name: str
) -> tuple[str | None, str]:
    """The stored name and the id of the person that these rows go to. Without an id, a new one."""
    if subject_id is None:
        name = new_name(editor, name)
        return name, editor.new_subject_id(rows, name)
    theirs = editor.photos_of([editor.ledger.merges.get(subject_id, subject_id)])
    if theirs.empty:
        raise Changed(name)
    stored = theirs["subject"].iloc[0]
    return None if pd.isna(stored) else stored, theirs["subject_id"].iloc[0]
