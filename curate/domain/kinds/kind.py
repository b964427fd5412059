"""What every kind of finding must say about itself."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import pandas as pd

from curate.domain import consent
from curate.domain.decisions import Decision
from curate.domain.edits import Editor, verdict
from curate.domain.enums import Action, Outcome, Status
from curate.domain.ledger import Ledger
from curate.domain.people import subject_names
from curate.domain.row import Row
from curate.domain.tables import among, blank, follow, mapped

Evidence = list[tuple[str, Sequence[str | None]]]  # Captions, each with its sample ids.
Typical = Mapping[str | None, list[str]]  # By subject id, a few of their best samples.
TYPICAL = 3  # Samples that stand for a subject.


@dataclass(frozen=True)
class Situation:
    """The dataset as decisions have left it, for telling which findings still hold."""

    ledger: Ledger
    samples: pd.DataFrame  # Indexed by id.

    def of(self, ids: pd.Series, column: str) -> pd.Series:
        """A text column of these samples."""
        return mapped(ids, self.samples[column])

    def is_kept(self, ids: pd.Series) -> pd.Series:
        return self.of(ids, "status") == Status.KEPT

    @functools.cached_property
    def people(self) -> pd.Series:
        """The subjects that matter: those with a kept sample, and those who refused consent."""
        matters = (self.samples["status"] == Status.KEPT) | consent.refused(self.samples)
        return self.samples.loc[matters, "subject_id"]

    @functools.cached_property
    def names(self) -> pd.Series:
        return subject_names(self.samples)

    def is_unconfirmed(self, ids: pd.Series) -> pd.Series:
        """Whether each sample is kept, and nobody has said that it shows its subject."""
        confirmed = self.samples.index[self.samples["subject_confirmed"]]
        return self.is_kept(ids) & ~among(ids, confirmed)

    def is_decided(self, findings: pd.DataFrame) -> pd.Series:
        """Whether a person has set each finding's `field`, on its photograph or its subject."""
        sets = self.ledger.log[self.ledger.log["action"] == Action.SET]
        people = follow(sets["subject_id"], self.ledger.merges).where(sets["sample_id"].isna())
        decided = self.of(sets["sample_id"], "photograph_id").fillna(people) + sets["field"]
        on_photograph, on_person = (
            among(self.of(findings["sample_id"], key) + findings["field"], decided)
            for key in ("photograph_id", "subject_id")
        )
        return pd.Series(on_photograph | on_person, findings.index)


@dataclass(frozen=True)
class Causes:
    """The open findings, looked up as the causes of others. Each method gives their ids, or nulls."""

    findings: pd.DataFrame

    def _of(self, *kinds: str) -> pd.DataFrame:
        return self.findings[self.findings["kind"].isin(kinds)]

    def mixed_folder(self, subject_ids: pd.Series) -> pd.Series:
        return mapped(subject_ids, self._of("mixed_folder").set_index("subject_id")["id"])

    def same_person(self, findings: pd.DataFrame) -> pd.Series:
        def pairs(rows: pd.DataFrame) -> pd.Series:
            first, second = either_way(rows["subject_id"], rows["other_subject_id"])
            return first + second

        linked = self._of("same_person")
        return mapped(pairs(findings), linked["id"].set_axis(pairs(linked)))

    def shared_person(self, subject_ids: pd.Series) -> pd.Series:
        return mapped(subject_ids, self._of("shared_person").set_index("subject_id")["id"])

    def doubted_face(self, sample_ids: pd.Series) -> pd.Series:
        doubts = self._of("unusable_face", "wrong_subject")
        return mapped(sample_ids, doubts.set_index("sample_id")["id"])


@dataclass(frozen=True)
class Consequence:
    effect: str  # Completes the sentence "Accept ...".
    prompt: str | None = None  # Asks for a value, where one may replace the suggestion.
    asks_for_person: bool = False
    rejection: str = "Leave it as it is"  # What rejecting means.


@dataclass(frozen=True)
class Doubt:
    """How a finding shows one photo on a contact sheet."""

    sample_id: str
    heading: str
    outcomes: tuple[Outcome, ...]  # The proposed one first. A click goes on to the next.
    move_to: str | None = None  # A subject id.
    beside: str | None = None  # The id of a sample to compare it with.


class Kind(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    can_recur: ClassVar[bool] = True  # Whether an accepted finding opens again if it is true again.
    comes_first: ClassVar[bool] = False  # Whether settling it may answer many others.
    # Whether it is settled among many: always, only where its kind is asked for, or never.
    in_bulk: ClassVar[Literal["always", "by_kind", "never"]] = "always"
    on_sheet: ClassVar[bool] = False  # Whether it gives `doubts`. Otherwise it has its own screen.
    by_recogniser: ClassVar[bool] = False  # Whether it is the recogniser's opinion of who is who.
    evidence_crop: ClassVar[str] = "face"  # How its own screen shows the finding's sample.
    why_dropped: ClassVar[str | None] = None
    misfiles: ClassVar[bool] = False  # Whether a photo that it drops may come under another name.

    def key(self, findings: pd.DataFrame) -> list[pd.Series]:
        """What makes two findings the same question. Never the score or the suggestion, so that a
        rejection outlives both."""
        return [findings["sample_id"].fillna(findings["subject_id"]), findings["field"]]

    def derive(self, now: Situation) -> pd.DataFrame:
        """The findings that follow from the samples alone, and so are made anew at each decision."""
        return pd.DataFrame()

    def stays_open(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        """Which of the findings that a check made have not been answered by decisions since."""
        return now.is_kept(findings["sample_id"])

    def cause(self, findings: pd.DataFrame, causes: Causes) -> pd.Series:
        """For each open finding, the id of another that explains it. It is then folded into that."""
        return blank(findings.index)

    def question(self, findings: pd.DataFrame, now: Situation) -> pd.Series:
        """What each open finding is reviewed as a part of; null if nobody need look at it.
        All that is open about one person's photos is one question."""
        subjects = findings["subject_id"].fillna(now.of(findings["sample_id"], "subject_id"))
        return subjects.fillna(self.name)

    def needs_value(self, finding: Row) -> bool:
        """Whether there is nothing to accept until a person supplies it."""
        return False

    def choices(self, finding: Row, editor: Editor) -> list[tuple[str, str]]:
        """Where it is a choice among a few answers: the words and the `value` of each."""
        return []

    @abstractmethod
    def accept(self, finding: Row, editor: Editor, value: str | None) -> list[Decision]:
        """What accepting does. `value` replaces the suggestion."""

    def reject(self, finding: Row, editor: Editor) -> list[Decision]:
        """What rejecting does, beyond closing it."""
        return []

    @abstractmethod
    def consequence(self, finding: Row) -> Consequence:
        """The same in words, for the terminal, the App and the report."""

    def evidence(self, finding: Row, typical: Typical) -> Evidence:
        """The samples that a person needs side by side to judge it."""
        return [("in question", [finding["sample_id"]])]

    def doubts(self, finding: Row, editor: Editor) -> list[Doubt]:
        return []

    def answered(self, finding: Row, outcomes: set[Outcome], editor: Editor) -> list[Decision]:
        """How it is closed, once each of its doubts has an outcome."""
        leaving = {Outcome.DROP, Outcome.MOVE} if self.misfiles else {Outcome.DROP}
        return [verdict(finding, bool(outcomes & leaving))]

    def drop(self, rows: pd.DataFrame, editor: Editor) -> list[Decision]:
        return editor.drop(rows, self.why_dropped, self.misfiles)


def either_way(first: pd.Series, second: pd.Series) -> list[pd.Series]:
    """The key of a question about a pair."""
    in_order = first < second
    return [first.where(in_order, second), second.where(in_order, first)]


def name_in(finding: Row, side: str) -> str | None:
    """How to call a finding's `subject` or `other_subject`."""
    name: str | None = finding[side] or finding[f"{side}_id"]
    return name
