"""A step of the log in a few words, for Undo and Redo."""

from collections import Counter

from curate.domain.edits import Editor
from curate.domain.enums import Action, Status
from curate.domain.row import Row
from curate.domain.tables import records
from curate.words import counted

_STATUS = {
    Status.DROPPED: "drop {photos}",
    Status.KEPT: "keep {photos}",
    Status.DUPLICATE: "leave out {copies}",
}
_MOST_PARTS = 4


def _part(editor: Editor, row: Row) -> tuple[str, str]:
    """Our words, with a gap for the count; and what follows them, which may be the user's."""
    action, field, new = row["action"], row["field"], row["new"]
    if action == Action.MERGE:
        old = row["old"] or "an unnamed person"
        return "", f"{old} becomes {new or editor.name_of(row['other_subject_id'])}"
    if action == Action.CONFIRM:
        return "confirm {photos}", ""
    if action == Action.OVERRULE:
        return "overrule the other decision", ""
    if action == Action.OPINION:
        return "", f"say that the {field} is {new}" if new else f"give no {field}"
    if action == Action.LIFT:
        return "lift a refusal of consent", ""
    if action != Action.SET:
        return f"{action} {{findings}}", ""
    if field == "status":
        return _STATUS[new], ""
    if field == "subject":
        return "move {photos} to ", new or editor.name_of(row["other_subject_id"])
    if field == "face":
        return "choose the face in {photos}", ""
    change = f"set {field} to {new}" if new else f"clear {field}"
    return ("on {photos}, ", change) if row["sample_id"] else ("", change)


def _counted(count: int) -> dict[str, str]:
    words = {"photos": "photo", "copies": "copy", "findings": "finding"}
    return {many: counted(count, one, many) for many, one in words.items()}


def described(editor: Editor, step_id: str | None) -> str | None:
    log = editor.ledger.decisions
    rows = log[log["step_id"] == step_id]
    if rows.empty:
        return None
    changes = rows[rows["finding_id"].isna()]
    changes = changes.sort_values("field", key=lambda field: field == "face", kind="stable")
    parts = Counter(_part(editor, row) for row in records(changes if len(changes) else rows))
    said = [ours.format(**_counted(count)) + theirs for (ours, theirs), count in parts.items()]
    text = "; ".join(said[:_MOST_PARTS]) + ("; and more" if len(said) > _MOST_PARTS else "")
    if (rows["action"] == Action.MERGE).any():
        return text
    people = rows["subject_id"].dropna().tolist()
    people = people or editor.existing(rows["sample_id"].dropna())["subject_id"].dropna().tolist()
    if not people:
        return text
    person = Counter(people).most_common(1)[0][0]
    return f"{editor.name_of(editor.ledger.merges.get(person, person))}: {text}"
