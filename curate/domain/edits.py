"""What a person wants changed, validated and written as decisions."""

import functools
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pandas as pd

from curate.domain import consent, consent_policy, lookup, refusals
from curate.domain import schema as s
from curate.domain.conflicts import Conflict
from curate.domain.conflicts import find as find_conflicts
from curate.domain.decisions import (
    ChooseFace,
    Confirm,
    Decision,
    Lift,
    Merge,
    Move,
    SetLabel,
    SetStatus,
    Verdict,
    last_step,
    setting,
)
from curate.domain.enums import UNSETTLED, Action, FindingState, Scope, Status
from curate.domain.labels import OLDEST, column_name, spell
from curate.domain.ledger import Ledger
from curate.domain.people import readable_names, subject_names
from curate.domain.row import Row
from curate.domain.tables import among, column, positions, records
from curate.errors import CurateError
from curate.words import counted

MOST_CHARACTERS = 2000


def validated(field: str, value: object) -> tuple[str, str | None]:
    """A label's column and value as they are stored."""
    name = column_name(field)
    if not name or name in s.RESERVED:
        raise CurateError(
            f"{field!r} cannot be set as a label. Use subject, {', '.join(s.LABELS)} or a new name."
        )
    text = spell(name, value)
    if name == "age" and text is not None and not 0 <= int(text) <= OLDEST:
        raise CurateError(f"The age {text} is impossible. Give 0 to {OLDEST}.")
    if len(text or "") > MOST_CHARACTERS:
        raise CurateError(f"The {name} is longer than {MOST_CHARACTERS:,} characters. Shorten it.")
    return name, text


def require_editable(rows: pd.DataFrame) -> None:
    if len(theirs := rows[rows["status"] == Status.REFERENCE]):
        raise lookup.in_a_reference(theirs["path"].iloc[0], theirs["source"].iloc[0])


def editable(samples: pd.DataFrame) -> pd.DataFrame:
    theirs = samples["status"] == Status.REFERENCE
    return samples[~theirs] if theirs.any() else samples


def require_references_untouched(added: pd.DataFrame, samples: pd.DataFrame) -> None:
    """`added` are new rows of the log. A verdict is about a finding, and may name anybody."""
    if (samples["status"] == Status.REFERENCE).any():
        added = added[~added["action"].isin([Action.ACCEPT, Action.REJECT, Action.OVERRULE])]
        people = pd.concat([added["subject_id"], added["other_subject_id"]])
        people = people[~among(people, editable(samples)["subject_id"])]
        require_editable(
            samples[among(samples["id"], added["sample_id"]) | among(samples["subject_id"], people)]
        )


def verdict(finding: Row, accepted: bool) -> Verdict:
    return Verdict(
        action=Action.ACCEPT if accepted else Action.REJECT,
        finding_id=finding["id"],
        finding=json.dumps({name: finding[name] for name in s.DETECTED.names}),
        sample_id=finding["sample_id"],
        subject_id=finding["subject_id"],
        old=finding["state"],
        new=FindingState.ACCEPTED if accepted else FindingState.REJECTED,
    )


def _consent_in(field: str, value: str | None) -> pd.Series:
    return consent.stated(pd.DataFrame({field: [value]}, dtype="str"))


def is_refusal(field: str, value: str | None) -> bool:
    return consent.is_about_consent(field) and bool(
        consent.is_refusal(_consent_in(field, value)).all()
    )


def is_consent(field: str, value: str | None) -> bool:
    """Whether the value speaks of consent, and is no refusal. Clearing `consent` itself counts."""
    if not consent.is_about_consent(field) or is_refusal(field, value):
        return False
    return field == "consent" or bool(_consent_in(field, value).notna().all())


@dataclass(frozen=True)
class Editor:
    """Makes decisions about the dataset as it stands. Nothing is stored here.
    Wherever a method takes `rows`, they are some of `samples`."""

    ledger: Ledger
    samples: pd.DataFrame
    findings: pd.DataFrame

    @functools.cached_property
    def _ids(self) -> pd.Index:
        return pd.Index(self.samples["id"])

    def rows(self, *ids: str) -> pd.DataFrame:
        return self.samples.iloc[[self._ids.get_loc(sample) for sample in ids]]

    def existing(self, ids: Iterable[str]) -> pd.DataFrame:
        """The rows of those of these ids that there are."""
        at = positions(pd.Series(list(ids), dtype="str"), self.samples["id"])
        return self.samples.iloc[at[at >= 0]]

    @functools.cached_property
    def names(self) -> pd.Series:
        """What to call each subject, by id."""
        return readable_names(self.ledger, self.samples)

    @functools.cached_property
    def conflicts(self) -> dict[str, list[Conflict]]:
        """By the id of their first step."""
        found: dict[str, list[Conflict]] = {}
        for own in find_conflicts(self.ledger, self.samples.set_index("id")):
            found.setdefault(own.positions[0].step_id, []).append(own)
        return found

    def name_of(self, subject_id: str | None) -> str:
        return str(self.names.get(subject_id, "nobody"))

    def photos_of(self, subject_ids: Iterable[str]) -> pd.DataFrame:
        return self.samples[self.samples["subject_id"].isin(list(subject_ids))]

    def still_under(self, subject_id: str, ids: Iterable[str]) -> pd.DataFrame:
        """Those of these samples that are kept, and are this subject's."""
        rows = self.photos_of([subject_id])
        return rows[rows["id"].isin(list(ids)) & (rows["status"] == Status.KEPT)]

    def _members(self, person: str) -> list[str]:
        """The subjects that make up a person. A decision is logged for each, so that it outlasts
        the undoing of a merge or a new name."""
        merged = [old for old, new in self.ledger.merges.items() if new == person]
        if not merged:
            return [person]
        moved_to = setting(self.ledger.log, "subject")["other_subject_id"]
        has_photos = person in {*moved_to} or (self.ledger.files["subject_id"] == person).any()
        return [person, *merged] if has_photos else merged

    def whole_people(self, rows: pd.DataFrame) -> list[str]:
        """The subjects all of whose photographs are among the rows."""
        theirs = self.photos_of(rows["subject_id"].dropna().unique())
        others = theirs[~among(theirs["photograph_id"], rows["photograph_id"])]
        others = others[~others["status"].isin([Status.MISSING, Status.UNREADABLE])]
        return sorted(set(theirs["subject_id"]) - set(others["subject_id"]))

    def change(self, rows: pd.DataFrame, field: str, value: object) -> list[Decision]:
        """A new value in any column that people may edit."""
        require_editable(rows)
        if field == "subject":
            return self.set_subject(rows, value)
        if field != "status":
            return self.set_label(rows, field, value)
        if value not in (Status.KEPT, Status.DROPPED):
            raise CurateError(f"A status can be set to kept or dropped, not to {value!r}.")
        return self.keep(rows) if value == Status.KEPT else self.drop(rows)

    def set_label(self, rows: pd.DataFrame, field: str, value: object) -> list[Decision]:
        """For these photographs. A refusal on all of somebody's photos is theirs as a person."""
        field, new = validated(field, value)
        olds = pd.DataFrame({"id": rows["id"], "old": column(rows, field)})
        decisions: list[Decision] = [
            SetLabel(
                scope=Scope.PHOTOGRAPH, sample_id=row["id"], field=field, old=row["old"], new=new
            )
            for row in records(olds)
        ]
        if is_refusal(field, new):
            decisions += self.set_people_label(self.whole_people(rows), field, new)
        return decisions

    def set_people_label(self, subject_ids: list[str], field: str, value: object) -> list[Decision]:
        """For whole people, and so for their later photos too."""
        field, new = validated(field, value)
        theirs = self.photos_of(subject_ids)
        olds = column(theirs, field).dropna().groupby(theirs["subject_id"]).unique()
        return [
            SetLabel(
                scope=Scope.PERSON,
                subject_id=member,
                field=field,
                old=", ".join(olds.get(person, [])) or None,
                new=new,
            )
            for person in subject_ids
            for member in self._members(person)
        ]

    def _get_coverage(self, rows: pd.DataFrame, field: str, value: object) -> pd.DataFrame | None:
        """Return the active refusals on `rows`, or None if `value` does not give consent."""
        if rows.empty or not consent.is_about_consent(field):
            return None
        if not is_consent(*validated(field, value)):
            return None
        return refusals.covering(self.ledger, self.samples).merge(rows[["id", "subject_id"]])

    def lift_subject_refusals(
        self, subject_ids: list[str], field: str, value: object
    ) -> list[Decision]:
        """Return the decisions that end these subjects' refusals, if `value` gives consent.

        A refusal that reached their samples from another subject stays active.
        """
        coverage = self._get_coverage(self.photos_of(subject_ids), field, value)
        if coverage is None:
            return []
        return [
            Lift(refusal_id=row["refusal_id"], old=row["value"], subject_id=row["subject_id"])
            for row in records(coverage[coverage["own"]].drop_duplicates("refusal_id"))
        ]

    def lift_sample_refusals(
        self, rows: pd.DataFrame, field: str, value: object, named_subject_ids: Collection[str] = ()
    ) -> list[Decision]:
        """Return the decisions that exempt `rows` from the refusals that the policy lets them lift."""
        coverage = self._get_coverage(rows, field, value)
        if coverage is None:
            return []
        liftable = consent_policy.select_liftable_refusals(coverage, rows, named_subject_ids)
        return [
            Lift(refusal_id=row["refusal_id"], old=row["value"], sample_id=row["id"])
            for row in records(liftable)
        ]

    def require_no_refusal_overwritten(
        self, rows: pd.DataFrame, field: str, value: object, lifts: Collection[Decision] = ()
    ) -> None:
        """Raise a `CurateError` if `value` gives consent for `rows`, and `lifts` leave one refused."""
        coverage = self._get_coverage(rows, field, value)
        if coverage is None or len(coverage) == len(lifts):
            return
        name = self.name_of(coverage["subject_id"].iloc[0])
        raise CurateError(
            f"A refusal of consent covers {counted(coverage['id'].nunique(), 'selected sample')}, "
            f"including one of {name}. Deselect them, or lift the refusal by setting consent on "
            "that person."
        )

    @functools.cached_property
    def _in_play(self) -> pd.DataFrame:
        """The samples that stand for a photograph of which there are several files."""
        copied = self.samples["photograph_id"].duplicated(keep=False)
        rows = self.samples[copied & self.samples["status"].isin([Status.KEPT, Status.NO_FACE])]
        return rows[["id", "photograph_id", "subject_id"]]

    def drop(
        self, rows: pd.DataFrame, reason: str | None = None, misfiled: bool = False
    ) -> list[Decision]:
        """A drop holds for every copy, present or later. But it never takes a kept copy that was
        not chosen: a lesser copy goes alone, and another subject keeps theirs. A photo that is
        dropped as `misfiled` may still arrive under its right name."""
        staying = self._in_play[~among(self._in_play["id"], rows["id"])]
        rows = rows.assign(
            _lesser=among(rows["duplicate_of"], staying["id"])
            | among(
                rows["photograph_id"] + rows["subject_id"].fillna(""),
                staying["photograph_id"] + staying["subject_id"].fillna(""),
            ),
            _shared=among(rows["photograph_id"], staying["photograph_id"]) | misfiled,
        )
        return [
            SetStatus(
                scope=Scope.FILE
                if row["_lesser"] or (row["_shared"] and not row["subject_id"])
                else Scope.PHOTOGRAPH,
                sample_id=row["id"],
                subject_id=row["subject_id"] if row["_shared"] else None,
                old=row["status"],
                new=Status.DROPPED,
                reason=reason,
            )
            for row in records(rows[["id", "subject_id", "status", "_lesser", "_shared"]])
        ]

    def keep(self, rows: pd.DataFrame) -> list[Decision]:
        """A copy of a dropped photograph becomes the kept one. A copy of a kept one stays beside it."""
        found = self.findings[self.findings["state"].isin(UNSETTLED)]
        answered = found[
            found["kind"].isin(["duplicate", "low_quality", "unusable_face"])
            & found["sample_id"].isin(rows["id"])
        ]
        return [
            *(verdict(finding, accepted=False) for finding in records(answered)),
            *(
                SetStatus(
                    scope=Scope.PHOTOGRAPH,
                    sample_id=row["id"],
                    subject_id=row["subject_id"],
                    old=row["status"],
                    new=Status.KEPT,
                    other_sample_id=row["duplicate_of"],
                )
                for row in records(rows[["id", "subject_id", "status", "duplicate_of"]])
            ),
        ]

    def drop_people(self, subject_ids: list[str], reason: str | None) -> list[Decision]:
        """With their later photos."""
        return [
            SetStatus(
                scope=Scope.PERSON, subject_id=member, old=None, new=Status.DROPPED, reason=reason
            )
            for person in subject_ids
            for member in self._members(person)
        ]

    def keep_people(self, subject_ids: list[str]) -> list[Decision]:
        """Somebody who was dropped comes back as they were. Of anybody else, every sample is kept."""
        rulings = setting(self.ledger.log, "status")
        last = rulings[rulings["scope"] == Scope.PERSON].drop_duplicates("subject_id", keep="last")
        dropped = last.loc[last["new"] == Status.DROPPED, "subject_id"]
        decisions: list[Decision] = []
        for person in subject_ids:
            members = [one for one in dropped if self.ledger.merges.get(one, one) == person]
            decisions += [
                SetStatus(scope=Scope.PERSON, subject_id=one, old=Status.DROPPED, new=Status.KEPT)
                for one in members
            ] or self.keep(self.photos_of([person]))
        return decisions

    def leave_out_as_copy(self, sample_id: str, kept_id: str) -> list[Decision]:
        return [
            SetStatus(
                scope=Scope.FILE,
                sample_id=sample_id,
                old=self.samples["status"].iloc[self._ids.get_loc(sample_id)],
                new=Status.DUPLICATE,
                other_sample_id=kept_id,
            )
        ]

    def prefer(self, copy: Row) -> list[Decision]:
        """Keep this copy in place of the one that is kept."""
        if copy["duplicate_of"] is None:
            raise CurateError(f"{copy['path']} is not a copy that was left out.")
        kept = SetStatus(
            scope=Scope.FILE, sample_id=copy["id"], old=copy["status"], new=Status.KEPT
        )
        return [*self.leave_out_as_copy(copy["duplicate_of"], copy["id"]), kept]

    def move(self, rows: pd.DataFrame, name: str | None, subject_id: str | None) -> list[Decision]:
        return [
            Move(sample_id=row["id"], old=row["subject"], new=name, other_subject_id=subject_id)
            for row in records(rows[["id", "subject"]])
        ]

    def new_subject_id(self, rows: pd.DataFrame, name: str) -> str:
        """Never one that an undone step used."""
        first = rows[["id", "subject_id"]].iloc[0]
        return s.opaque_id("p", "named", name, *first, last_step(self.ledger.decisions))

    def _subject_called(self, rows: pd.DataFrame, name: str) -> tuple[str | None, str]:
        """The name and id of the subject for these rows. A name that nobody has makes a new one."""
        found = lookup.subjects_called(self.samples, name)
        for qualifier in ("source", "country"):  # Of namesakes, the one filed beside these samples.
            beside = found[found[qualifier].isin(rows[qualifier].dropna())]
            found = beside if len(beside) else found
        if found.empty:
            return name, self.new_subject_id(rows, name)
        return records(found)[0]["subject"], lookup.subject(found, name)

    def set_subject(
        self,
        rows: pd.DataFrame,
        value: object,
        people: Collection[str] = (),
        may_merge: bool = True,
    ) -> list[Decision]:
        """Where all of somebody's photos get the name, the person gets it, with all that was
        decided about them. A lone photo that goes to somebody known may just be misfiled, unless
        its subject is among the `people` that were named."""
        name = validated("subject", value)[1]
        if name is None or rows.empty:
            return self.move(rows, None, None)
        name, into = self._subject_called(rows, name)
        photographs = rows.groupby("subject_id")["photograph_id"].nunique()
        is_new = self.photos_of([into]).empty
        renamed = [
            person
            for person in self.whole_people(rows)
            if may_merge
            and person != into
            and (person in people or is_new or photographs[person] > 1)
        ]
        settled = rows["subject_id"].isin(
            [*renamed, *(person for person in people if person == into)]
        )
        # A cluster's id may not outlast new models, so its samples are named one by one too.
        singly = rows[~settled | rows["provisional"].fillna(False)]
        merged = [d for person in renamed for d in self.merge(person, into, name)]
        return merged + self.move(singly, name, into)

    def merge(self, subject_id: str, into: str, name: str | None = None) -> list[Decision]:
        """`name` is for a subject that has no samples yet."""
        if subject_id == into:
            raise CurateError("Those are one subject already. Name two different subjects.")
        names = subject_names(self.photos_of([subject_id, into]))
        old, new = names.get(subject_id), names.get(into, name)
        if new is None and old is not None:  # The one with a name stays.
            return self.merge(into, subject_id)
        return [Merge(subject_id=subject_id, other_subject_id=into, old=old, new=new)]

    def confirm(self, rows: pd.DataFrame) -> list[Decision]:
        """Of several faces in a photo, it is the boxed one that is confirmed."""
        decisions: list[Decision] = []
        for row in records(rows[~rows["subject_confirmed"].fillna(False)]):
            if row["subject_id"] is None or row["box_w"] is None:
                lacking = "subject" if row["subject_id"] is None else "face"
                raise CurateError(
                    f"{row['path']} has no {lacking}, so there is nothing to confirm."
                )
            decisions.append(
                Confirm(sample_id=row["id"], subject_id=row["subject_id"], new=row["subject"])
            )
            if row["face_count"] > 1:
                decisions += self.choose_face(row, row)
        return decisions

    def choose_face(self, row: Row, face: Row) -> list[Decision]:
        """A face that was found after turning the photo brings its own rotation and size."""
        frame = {name: face.get(name, row[name]) for name in s.TURN}
        columns = json.dumps({**{name: face.get(name) for name in s.FACE}, **frame})
        return [
            ChooseFace(sample_id=row["id"], old=row["face_id"], new=face["face_id"], face=columns)
        ]
