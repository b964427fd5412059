"""What each decision says about one thing, in words that are equal where two decisions agree."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from curate.domain import consent
from curate.domain.enums import Action, Scope, Status
from curate.domain.findings import groups_in
from curate.domain.ledger import Ledger
from curate.domain.people import subject_names
from curate.domain.row import Row
from curate.domain.tables import among, follow, mapped, records

_KEEP, _DROP, _LEAVE = "keep it", "drop it", "leave it as it was"
_APART = "keep it as a photograph of its own"
_SAMPLE_KINDS = ("wrong_subject", "unusable_face", "low_quality", "refused_face")


class Thing(NamedTuple):
    key: str  # Of a photograph, a person, a file or a pair of subjects.
    field: str  # A label, or: status, subject, face, copy, name or merge.


class Claim(NamedTuple):
    thing: Thing
    says: str | None  # None for a row that only goes with the step's others.
    row: Row
    sample_id: str | None
    implied: bool = False  # It follows from the decision, which set something else.
    wider: bool = False  # The row is about more than this, so it is not taken back for this alone.


class _Reader:
    def __init__(self, ledger: Ledger, samples: pd.DataFrame, log: pd.DataFrame) -> None:
        self.merges, self.names = ledger.merges, subject_names(samples).to_dict()
        in_findings = (
            log["finding"].dropna().str.findall(r'"(i[0-9a-f]{15})').explode().astype("str")
        )
        named = pd.concat([log["sample_id"], log["other_sample_id"], in_findings])
        samples = samples[among(samples.index, named)]
        self.photographs = samples["photograph_id"].to_dict()
        self.subjects = samples["subject_id"].dropna().to_dict()
        self.paths = samples["path"].to_dict()

    def of_photo(self, sample: str, field: str) -> Thing:
        """Each of a photograph's subjects keeps or drops their own copy."""
        filing = self.subjects.get(sample, "") if field == "status" else ""
        return Thing(self.photographs[sample] + filing, field)

    def of_person(self, subject: str, field: str) -> Thing:
        return Thing(self.merges.get(subject, subject), field)

    def under(self, subject: str | None, name: str | None) -> str:
        now = self.names.get(self.merges.get(subject or "", subject))
        return f"file it under {now or name or subject or 'nobody'}"

    def stays(
        self, row: Row, sample: str, under: str | None, wider: bool = False
    ) -> Iterator[Claim]:
        yield Claim(self.of_photo(sample, "status"), _KEEP, row, sample, True, wider)
        if under:
            yield Claim(self.of_photo(sample, "subject"), under, row, sample, True, wider)

    def status(self, row: Row, before: Row) -> Iterator[Claim]:
        sample, says = row["sample_id"], _KEEP if row["new"] == Status.KEPT else _DROP
        if row["scope"] == Scope.PERSON:
            says = says.replace(" it", " the person")
            yield Claim(self.of_person(row["subject_id"], "status"), says, row, None)
        elif row["new"] == Status.DUPLICATE:
            says = f"keep {self.paths.get(row['other_sample_id'], 'a copy')} in its place"
            yield Claim(Thing(sample, "copy"), says, row, sample)
        elif row["scope"] == Scope.FILE and says == _KEEP:  # It follows the copy that it replaces.
            yield Claim(Thing(before["sample_id"], "copy"), None, row, before["sample_id"])
        elif row["scope"] == Scope.FILE or row["other_sample_id"]:
            yield Claim(Thing(sample, "copy"), _APART if says == _KEEP else says, row, sample)
        else:
            yield Claim(self.of_photo(sample, "status"), says, row, sample)

    def verdict(self, row: Row) -> Iterator[Claim]:
        finding, rejected = json.loads(row["finding"]), row["action"] == Action.REJECT
        kind, sample, subject = finding["kind"], finding["sample_id"], finding["subject_id"]
        if kind == "same_person":
            pair = Thing(" ".join(sorted([subject, finding["other_subject_id"]])), "merge")
            yield Claim(pair, "they are two people" if rejected else None, row, None)
        elif kind in ("label_conflict", "bad_name"):
            field = finding["field"]
            thing = self.of_photo(sample, field) if sample else self.of_person(subject, field)
            yield Claim(thing, _LEAVE if rejected else None, row, sample, True)
        elif kind == "duplicate":
            yield Claim(Thing(sample, "copy"), _APART if rejected else None, row, sample, True)
        elif kind == "one_photo_two_subjects":
            for own in {sample, finding["other_sample_id"]} & self.photographs.keys():
                yield from self.stays(row, own, None, wider=True)
        elif kind in ("mixed_folder", "unconfirmed") and rejected:
            for own in set().union(*groups_in(finding)) & self.photographs.keys():
                yield from self.stays(row, own, self.under(subject, None), wider=True)
        elif kind in _SAMPLE_KINDS and rejected:
            under = self.under(subject, None) if kind == "wrong_subject" else None
            yield from self.stays(row, sample, under)
        elif kind in _SAMPLE_KINDS:
            for field in ("status", "subject"):
                yield Claim(self.of_photo(sample, field), None, row, sample)

    def claims(self, row: Row, before: Row) -> Iterator[Claim]:
        action, field, new, sample = row["action"], row["field"], row["new"], row["sample_id"]
        if action in (Action.ACCEPT, Action.REJECT):
            yield from self.verdict(row)
        elif action == Action.CONFIRM:
            yield from self.stays(row, sample, self.under(row["subject_id"], new))
        elif action == Action.MERGE:
            goes, stays = row["subject_id"], row["other_subject_id"]
            yield Claim(Thing(goes, "name"), f"they are {new or stays}", row, None)
            pair = Thing(" ".join(sorted([goes, stays])), "merge")
            yield Claim(pair, f"they are one person, called {new or stays}", row, None)
        elif action != Action.SET or consent.is_about_consent(field):
            return  # A refusal wins, so nothing is asked.
        elif field == "status":
            yield from self.status(row, before)
        elif field == "subject":
            says = self.under(row["other_subject_id"], new)
            yield Claim(self.of_photo(sample, field), says, row, sample)
            yield from self.stays(row, sample, None)
        elif field == "face":
            turn = json.loads(row["face"]).get("rotation")
            says = f"take the face at {new}" + (f", turned by {turn}°" if turn else "")
            yield Claim(self.of_photo(sample, field), says, row, sample)
        else:
            thing = (
                self.of_photo(sample, field) if sample else self.of_person(row["subject_id"], field)
            )
            yield Claim(thing, f"set it to {new}" if new else "clear it", row, sample)


def _alone(log: pd.DataFrame, ledger: Ledger, samples: pd.DataFrame) -> pd.Series:
    """Whether each row sets a label of a photo on which no other row bears. Most of a long log does."""
    photos, people = (
        mapped(log["sample_id"], samples[key]) for key in ("photograph_id", "subject_id")
    )
    of_people = (follow(log["subject_id"], ledger.merges) + log["field"])[photos.isna()]
    is_label = (log["action"] == Action.SET) & ~log["field"].isin(["status", "subject", "face"])
    others = among(people + log["field"], of_people) | among(photos, photos[log["finding"].notna()])
    return is_label & photos.notna() & ~(photos + log["field"]).duplicated(keep=False) & ~others


def by_thing(ledger: Ledger, samples: pd.DataFrame) -> dict[Thing, list[Claim]]:
    """The claims of the decisions that stand. `samples` is indexed by id."""
    log = ledger.log
    erasures = log.loc[log["action"] == Action.FORGET, "step_id"]
    known = log["sample_id"].isna() | among(log["sample_id"], samples.index)
    log = log[known & ~among(log["step_id"], erasures)]
    rows = records(log := log[~_alone(log, ledger, samples)])
    reader, found = _Reader(ledger, samples, log), dict[Thing, list[Claim]]()
    for before, row in zip([*rows[:1], *rows], rows, strict=False):
        for claim in reader.claims(row, before):
            found.setdefault(claim.thing, []).append(claim)
    # What was decided about a person reaches each of their photos.
    for thing, claims in found.items():
        own = next((c.sample_id for c in claims if c.sample_id and c.says and not c.implied), None)
        if subject := reader.subjects.get(own):
            claims += [
                claim._replace(says=_DROP if thing.field == "status" else claim.says, wider=True)
                for claim in found.get(Thing(subject, thing.field), [])
                if claim.row["action"] == Action.SET and claim.says != "keep the person"
            ]
    return found
