"""Decisions, from what a person names."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from curate.domain import consent, edits, lookup, pulls
from curate.domain.decisions import Decision, Undo, append, in_force
from curate.domain.enums import Action
from curate.domain.people import subject_names
from curate.domain.tables import among, mapped, records
from curate.domain.where import select
from curate.errors import CurateError, either, option
from curate.results import Decided
from curate.storage import facts
from curate.storage.manifests import Manifests, who


@dataclass(frozen=True)
class Choice:
    """Samples by id or path, and whole subjects; `where` narrows them, or chooses among all.
    An empty list chooses nothing."""

    samples: Sequence[str] | None = None
    subjects: Sequence[str] | None = None
    where: str | None = None

    @property
    def names_any(self) -> bool:
        return self.samples is not None or self.subjects is not None

    def people(self, samples: pd.DataFrame) -> list[str]:
        """The ids of the subjects that are chosen as people, with their later photos."""
        named = [lookup.subject(samples, name) for name in self.subjects or []]
        return list(dict.fromkeys(named)) if self.where is None else []

    def rows(self, samples: pd.DataFrame) -> pd.DataFrame:
        if not self.names_any and self.where is None:
            raise CurateError(
                f"Say which samples: give their paths or ids, {either('--subject', '`subjects`')} or {option('where')}."
            )
        if self.names_any:
            named = lookup.samples_called(samples, self.samples or [])["id"]
            people = [lookup.subject(samples, name) for name in self.subjects or []]
            samples = samples[samples["id"].isin(named) | samples["subject_id"].isin(people)]
        return select(samples if self.names_any else edits.editable(samples), self.where)

    def split(self, samples: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
        """The people, and the rows that are not theirs."""
        people, rows = self.people(samples), self.rows(samples)
        return people, rows[~rows["subject_id"].isin(people)]


def commit(manifests: Manifests, decisions: list[Decision], **changed: pd.DataFrame) -> Decided:
    rows = manifests.decide(decisions, **changed)
    return {
        "step": int(rows["step"].iloc[0]) if len(rows) else None,
        "decisions": records(rows),
    }


def still_refused(manifests: Manifests, ids: pd.Series) -> int:
    samples = manifests.read("samples")
    return int((consent.refused(samples) & samples["id"].isin(ids)).sum())


def set_value(manifests: Manifests, field: str, value: object, choice: Choice) -> Decided:
    with manifests.writing():
        editor = manifests.editor()
        samples, (field, text) = editor.samples, edits.validated(field, value)
        chosen, (people, rows) = choice.rows(samples), choice.split(samples)
        if field == "subject":
            is_new = text is not None and lookup.subjects_called(samples, text).empty
            decisions = editor.set_subject(chosen, value, people)
            return {**commit(manifests, decisions), "new_subject": text if is_new else None}
        decisions = editor.set_people_label(people, field, value) + editor.set_label(
            rows, field, value
        )
        if choice.names_any:  # `where` alone may take in somebody who refused without meaning to.
            named_ids = [lookup.subject(samples, name) for name in choice.subjects or []]
            decisions += editor.lift_subject_refusals(people, field, value)
            if choice.where is None or named_ids:
                decisions += editor.lift_sample_refusals(rows, field, value, named_ids)
        result = commit(manifests, decisions)
        result["new_label"] = None if field in samples or field == "consent" else field
        if edits.is_consent(field, text):
            result["still_refused"] = still_refused(manifests, chosen["id"])
        return result


def drop(manifests: Manifests, choice: Choice, reason: str | None) -> Decided:
    with manifests.writing():
        editor = manifests.editor()
        people, rows = choice.split(editor.samples)
        return commit(manifests, editor.drop_people(people, reason) + editor.drop(rows, reason))


def keep(manifests: Manifests, choice: Choice) -> Decided:
    with manifests.writing():
        editor = manifests.editor()
        people, rows = choice.split(editor.samples)
        return commit(manifests, editor.keep_people(people) + editor.keep(rows))


def merge(manifests: Manifests, subjects: Sequence[str], into: str) -> Decided:
    with manifests.writing():
        editor = manifests.editor()
        *ids, target = (lookup.subject(editor.samples, name) for name in (*subjects, into))
        return commit(manifests, [d for one in ids for d in editor.merge(one, target)])


def confirm(manifests: Manifests, samples: Sequence[str]) -> Decided:
    with manifests.writing():
        editor = manifests.editor()
        return commit(manifests, editor.confirm(lookup.samples_called(editor.samples, samples)))


def history(manifests: Manifests) -> pd.DataFrame:
    """The log, with what each row is `about` and whether it was `undone`."""
    with manifests.reading():
        log, samples = manifests.read("decisions"), manifests.read("samples")
    merged = log[log["action"] == Action.MERGE].set_index("subject_id")["old"]
    names = pd.concat([subject_names(samples), merged])
    about = log["sample_id"].map(samples.set_index("id")["path"]).astype("str")
    return log.assign(
        about=about.fillna(mapped(log["subject_id"], names)),
        undone=~log.index.isin(in_force(log).index) & (log["action"] != Action.UNDO),
    )


def undo(manifests: Manifests, step: int | None) -> Decided:
    with manifests.writing():
        log = history(manifests)
        final = log.loc[log["action"].isin([Action.UNDO, Action.FORGET]), "step"]
        standing = log[~log["undone"] & ~log["step"].isin(final)]
        if standing.empty:
            raise CurateError("There is no decision to undo.")
        undone = standing[standing["step"] == (standing["step"].max() if step is None else step)]
        if undone.empty:
            raise CurateError(f"Step {step} is not a decision that stands. See `curate log`.")
        back = Undo(undone_step_id=undone["step_id"].iloc[0], new=str(undone["step"].iloc[0]))
        if undone["action"].iloc[0] != Action.PULL:
            return {**commit(manifests, [back]), "undone": records(undone)}
        ledger, was = manifests.ledger(), manifests.read("samples")
        undo_log = append(ledger.decisions, [[back]], who())
        changed = pulls.revert_pull(ledger, back.undone_step_id, undo_log)
        result = commit(manifests, [back], **changed)
        hashes = ledger.files["sha256"].dropna()
        unused_hashes = hashes[~among(hashes, changed["files"]["sha256"])]
        manifests.commit(facts.erased(manifests, unused_hashes, hashes[:0]))
        was = was.loc[consent.refused(was), "id"]
        brought = standing[standing["pull_id"] == back.undone_step_id]
        return {
            **result,
            "undone": records(pd.concat([undone, brought])),
            "no_longer_refused": len(was) - still_refused(manifests, was),
        }
