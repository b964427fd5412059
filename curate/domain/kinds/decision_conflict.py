"""One thing that was decided differently in two copies of the dataset."""

import pandas as pd

from curate.domain import conflicts
from curate.domain.conflicts import Conflict
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.findings import Finding, as_frame
from curate.domain.kinds.kind import Consequence, Evidence, Kind, Situation, Typical
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.errors import CurateError, option

NAME = "decision_conflict"
_OF_A_PHOTO = ("status", "subject", "face", "copy")


def _choices(conflict: Conflict) -> list[str]:
    return [
        f"{' and '.join(dict.fromkeys(own.who for own in positions))}: {says}"
        for says, positions in conflict.choices().items()
    ]


def _sample(conflict: Conflict) -> str | None:
    return next(filter(None, (own.claim.sample_id for own in conflict.positions)), None)


def _mark(conflict: Conflict) -> str:
    """The steps, and the people whom they name, by which `forget` finds a verdict on them."""
    rows = [own.claim.row for own in conflict.positions]
    people = {row[name] for row in rows for name in ("subject_id", "other_subject_id") if row[name]}
    return " ".join([*(row["step_id"] for row in rows), *sorted(people)])


def _finding(conflict: Conflict, photos: dict[str, Row], now: Situation) -> Finding:
    sample, (key, field) = _sample(conflict), conflict.thing
    if sample:
        people, about = [photos[sample]["subject_id"]], photos[sample]["path"]
    else:
        people = list(dict.fromkeys(now.ledger.merges.get(one, one) for one in key.split()))
        rows = [row for own in conflict.positions for row in own.rows]
        called = {row["subject_id"]: row["old"] for row in rows if row["action"] == "merge"}
        names = [called.get(one) or now.names.get(one, one) for one in key.split()]
        is_shared = len(set(names)) < len(names)
        about = f"the two people called {names[0]}" if is_shared else " and ".join(names)
    what = about if field in (*_OF_A_PHOTO, "name", "merge") else f"the {field} of {about}"
    choices = " ".join(f"({n}) {text}." for n, text in enumerate(_choices(conflict), 1))
    return Finding(
        NAME,
        1,
        f"Two copies decided differently about {what}. {choices}",
        sample,
        subject_id=people[0],
        other_subject_id=people[1] if len(people) > 1 else None,
        field=field,
        value=_mark(conflict),
        holds_out=sample is not None and field in ("status", "subject"),
    )


def _behind(finding: Row, editor: Editor) -> Conflict:
    for conflict in editor.conflicts.get(finding["value"].split()[0], []):
        sample, subject = _sample(conflict), conflict.thing.key.split()[0]
        if (
            (conflict.thing.field, sample) == (finding["field"], finding["sample_id"])
            and (sample or editor.ledger.merges.get(subject, subject) == finding["subject_id"])
            and _mark(conflict) == finding["value"]
        ):
            return conflict
    raise CurateError(f"A decision has answered the finding {finding['id']}.")


class DecisionConflict(Kind):
    """`field` is what they differ on, and `value` tells this conflict from a later one about it."""

    name, title = NAME, "Decisions that conflict"
    comes_first = True

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        return [*super().key(findings), findings["value"]]

    def derive(self, now: Situation) -> pd.DataFrame:
        if not (found := conflicts.find(now.ledger, now.samples)):
            return pd.DataFrame()
        ids = pd.Series(list(map(_sample, found)), dtype="str")
        rows = now.samples.loc[among(now.samples.index, ids), ["subject_id", "path"]]
        photos = {row["id"]: row for row in records(rows.reset_index())}
        return as_frame(_finding(own, photos, now) for own in found)

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        return findings["id"]

    def needs_value(self, finding: Row) -> bool:
        return True

    def choices(self, finding: Row, editor: Editor) -> list[tuple[str, str]]:
        return [(text, str(n)) for n, text in enumerate(_choices(_behind(finding, editor)), 1)]

    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        conflict = _behind(finding, editor)
        choices = conflict.choices()
        numbered = [says for n, says in enumerate(choices, 1) if value == str(n)]
        fitting = numbered or [
            says for says, positions in choices.items() if value in [own.who for own in positions]
        ]
        if len(fitting) != 1:
            raise CurateError(
                f"{finding['reason']} {option('value')} is {value!r}. Give the number of one, or "
                "the name of its author."
            )
        return conflict.settle(fitting[0])

    def consequence(self, finding: Row) -> Consequence:
        return Consequence(
            "takes the one whose number or author you give.", rejection="Leave it as it is now"
        )

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        people = [finding["subject_id"], finding["other_subject_id"]]
        return [
            ("in question", [finding["sample_id"]]),
            ("subject", typical.get(people[0], [])),
            ("other subject", typical.get(people[1], []) if people[1] else []),
        ]
