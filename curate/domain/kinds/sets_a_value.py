"""What the kinds that ask for a label's value have in common."""

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.kinds.kind import Consequence, Kind
from curate.domain.row import Row


class SetsAValue(Kind):
    def needs_value(self, finding: Row) -> bool:
        return finding["value"] is None

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        field, value = finding["field"], finding["value"] if value is None else value
        if finding["sample_id"] is None:
            return editor.set_people_label([finding["subject_id"]], field, value)
        return editor.change(editor.rows(finding["sample_id"]), field, value)

    def consequence(self, finding: Row) -> Consequence:
        field, value = finding["field"], finding["value"]
        if value is None:
            return Consequence(f"sets the {field} that you give.", field.capitalize())
        effect = f"sets the {field} to {value}." if value else f"clears the {field}."
        return Consequence(effect, "Or set it to")
