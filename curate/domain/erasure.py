"""The rules of an erasure: whose rows are deleted, and which other samples are refused."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import pandas as pd

from curate.domain import people, refusals
from curate.domain.consent_policy import REFUSED_FACE
from curate.domain.decisions import Forget, append
from curate.domain.edits import Editor, editable
from curate.domain.enums import Action, FindingState, Status
from curate.domain.findings import members
from curate.domain.kinds.shared_person import MATCH
from curate.domain.ledger import Ledger
from curate.domain.refusals import Statement
from curate.domain.tables import among, mapped

GONE = "(forgotten)"
_ID_COLUMNS = ["id", "other_id", "sample_id", "other_sample_id", "other_subject_id", "truth"]


@dataclass(frozen=True)
class Person:
    samples: pd.DataFrame
    subject_ids: frozenset[str]  # With those merged into theirs.
    names: frozenset[str]  # With those that they had before.
    former_only: frozenset[str]  # Those of the names that somebody else has now.

    @property
    def ids(self) -> list[str]:
        return [*self.samples["id"], *self.subject_ids]

    def unnamed(self, text: pd.Series) -> pd.Series:
        if not self.names:
            return text
        names = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        return text.str.replace(re.compile(rf"(?<!\w)(?:{names})(?!\w)"), GONE, regex=True)


def person(editor: Editor, subject_id: str) -> Person:
    samples, names = editor.samples, people.all_names(editor.ledger)
    ids = {subject_id, *(old for old, new in editor.ledger.merges.items() if new == subject_id)}
    theirs = samples["subject_id"] == subject_id
    copies = samples["duplicate_of"].isin(samples.loc[theirs, "id"])
    own = frozenset(names.loc[names["person"] == subject_id, "subject"])
    others = names.loc[(names["person"] != subject_id) & (names["age"] < 2), "subject"]
    return Person(samples[theirs | copies], frozenset(ids), own, own & frozenset(others))


def _unsuggested(log: pd.DataFrame, gone: Person) -> pd.Series:
    """`finding`, where the rejection of somebody else's `wrong_subject` no longer says whom it suggested."""
    findings, ids = log["finding"].copy(), set(gone.ids)
    for row, text in findings[log["action"] == Action.REJECT].items():
        shown = json.loads(text)
        if (
            shown["kind"] == "wrong_subject"
            and {shown["other_subject_id"], shown["other_sample_id"]} & ids
        ):
            findings[row] = json.dumps(
                shown | {"other_subject_id": None, "other_sample_id": None, "reason": GONE}
            )
    return findings


def without(frame: pd.DataFrame, gone: Person, by_subject: bool = True) -> pd.DataFrame:
    """The rows that are not about the person, with no mention of them in free text."""
    is_log = "finding" in frame
    if is_log:
        # Somebody else's photo that was once filed under the person keeps its drop.
        filing = frame["sample_id"].notna() & (frame["field"] == "status")
        filing &= frame["subject_id"].isin(gone.ids)
        frame = frame.assign(
            finding=_unsuggested(frame, gone),
            subject_id=frame["subject_id"].mask(filing, GONE),
        )
    columns = [name for name in _ID_COLUMNS if name in frame]
    if by_subject and "subject_id" in frame:
        columns.append("subject_id")
    about = frame[columns].isin(gone.ids).any(axis=1)
    for name in {"finding", "groups"} & set(frame.columns):
        mentioned = frame[name].str.findall(r"[ip][0-9a-f]{15}").explode().isin(gone.ids)
        about |= mentioned.groupby(level=0).any()
    frame = frame[~about].copy()
    if is_log:
        # Faces and label values are other people's decisions, and must stay as they are.
        moved = (frame["field"] == "subject") | (frame["action"] == Action.MERGE)
        frame["old"] = frame["old"].mask(moved & frame["old"].isin(gone.names), GONE)
    if "reason" in frame:
        frame["reason"] = gone.unnamed(frame["reason"])
    for name in {"prediction", "duplicate_of", "first_subject_id", "merged_into"} & set(
        frame.columns
    ):
        frame[name] = frame[name].mask(frame[name].isin(gone.ids))
    for name in {"photograph_id", "photo_group"} & set(frame.columns):
        # These ids are made from one member's, which may be the person's.
        theirs = ("i" + frame[name].str[1:]).isin(gone.ids)
        least = frame["id"][theirs].groupby(frame[name][theirs]).transform("min")
        frame[name] = frame[name].mask(theirs, frame[name].str[:1] + least.astype("str").str[1:])
    return frame


def refusals_without(known: pd.DataFrame, gone: Person) -> pd.DataFrame:
    known = without(known, gone)
    named = known["name"].map(people.loose, "ignore").isin(map(people.loose, gone.names))
    named |= gone.unnamed(known["row"]) != known["row"]
    return known[~(named & known["row"].notna() & known["subject_id"].isna())]


def recipe_without(recipe: dict[str, object], gone: Person) -> dict[str, object]:
    # A name that has passed to somebody else selects them now.
    gone = replace(gone, names=gone.names - gone.former_only)
    recipe = dict(recipe)
    if isinstance(names := recipe.get("names"), list):
        recipe["names"] = [name for name in names if name not in {*gone.names, *gone.subject_ids}]
    if isinstance(where := recipe.get("where"), str):
        # A subject called 25 is not the 25 of `age >= 25`.
        recipe["where"] = re.sub(
            r"""\b(subject|path)\b((?:'[^']*'|"[^"]*"|.)*?)(?=\s(?:and|or)\s|$)""",
            lambda test: (
                test[1] + gone.unnamed(pd.Series([test[2]])).iloc[0].replace(GONE, "forgotten")
            ),
            where,
            flags=re.I,
        )
    return recipe


def _is_same_file(files: pd.DataFrame, their_files: pd.DataFrame) -> pd.Series:
    is_same = among(files["sha256"], their_files["sha256"])
    return pd.Series(is_same | among(files["pixel_hash"], their_files["pixel_hash"]), files.index)


def _is_named_by_findings(samples: pd.DataFrame, findings: pd.DataFrame) -> pd.Series:
    """Return whether `findings`, which involve the person, say that a sample's face is theirs."""

    def select_ids(kind: str, *columns: str, only_accepted: bool = False) -> pd.Series:
        rows = findings[findings["kind"] == kind]
        rows = rows[rows["state"] == FindingState.ACCEPTED] if only_accepted else rows
        return pd.concat([rows[name] for name in columns])

    pair = ("sample_id", "other_sample_id")
    # Where a photo under two names was given to its owner, the copy that was kept is not theirs.
    has_owner = among(
        samples["id"], select_ids("one_photo_two_subjects", *pair, only_accepted=True)
    )
    is_shared = among(samples["id"], select_ids("one_photo_two_subjects", *pair))
    return (
        (is_shared & ~(has_owner & (samples["status"] == Status.KEPT)))
        | among(samples["id"], select_ids("wrong_subject", "sample_id"))
        | among(samples["subject_id"], select_ids("same_person", "subject_id", "other_subject_id"))
    )


def _is_their_reference_sample(
    samples: pd.DataFrame, findings: pd.DataFrame, subject_ids: Collection[str]
) -> pd.Series:
    findings = findings[findings["subject_id"].isin(subject_ids)]
    matches = findings[(findings["kind"] == "shared_person") & (findings["score"] >= MATCH)]
    copies = findings[(findings["kind"] == "shared_photo") & (findings["field"] == "copy")]
    sample_ids = pd.concat(
        [matches["other_sample_id"], members(matches), copies["other_sample_id"]]
    )
    is_theirs = among(samples["id"], sample_ids)
    return pd.Series(
        is_theirs | among(samples["subject_id"], matches["other_subject_id"]), samples.index
    )


def find_suspect_samples(editor: Editor, gone: Person, detected: pd.DataFrame) -> pd.DataFrame:
    """Return the samples of other subjects, and of references, that may show the person.

    Args:
        editor: The dataset before the erasure.
        gone: The person to erase.
        detected: The findings of an analysis of all samples, with the person as the watchlist.

    Returns:
        Rows of `editor.samples`, whatever their status. The added column `is_bystander` is true where
        the person is only a secondary face, so that the sample says nothing about its own subject.
    """
    samples, ledger = editor.samples, editor.ledger
    states = mapped(detected["id"], ledger.settled.set_index("id")["state"])
    findings = detected.assign(state=states)[states != FindingState.REJECTED]
    screening = findings[findings["kind"] == REFUSED_FACE]
    findings = findings[
        findings[["subject_id", "other_subject_id"]].isin(gone.subject_ids).any(axis=1)
    ]

    files = samples[["id", "sha256", "face_id"]].assign(
        pixel_hash=mapped(samples["id"], ledger.files.set_index("id")["pixel_hash"])
    )
    is_other = ~samples["id"].isin(gone.ids)
    is_reference = among(
        samples["id"], ledger.files.loc[ledger.files["is_reference"].fillna(False), "id"]
    )
    is_same_file = _is_same_file(files, files[~is_other])
    is_other_face = ~among(files["face_id"], files.loc[~is_other, "face_id"])

    def include_duplicates(is_selected: pd.Series) -> pd.Series:
        photograph_ids = samples.loc[is_selected & is_other, "photograph_id"]
        return is_other & among(samples["photograph_id"], photograph_ids)

    is_primary = include_duplicates(
        _is_named_by_findings(samples, findings)
        | _is_their_reference_sample(samples, findings, gone.subject_ids)
        | (is_same_file & is_reference)
    )
    is_secondary = include_duplicates(
        (is_same_file & is_other_face) | among(samples["id"], screening["sample_id"])
    )
    return samples.assign(is_bystander=~is_primary)[is_primary | is_secondary]


def erase_from_ledger(editor: Editor, gone: Person, suspects: pd.DataFrame, author: str) -> Ledger:
    """Return the ledger without the person, and with `suspects` dropped and refused.

    Args:
        editor: The dataset before the erasure.
        gone: The person to erase.
        suspects: The result of `find_suspect_samples`.
        author: The user name for the log.
    """
    ledger = editor.ledger
    files = without(ledger.files, gone, by_subject=False)
    # Photos in the person's folder that turned out to be somebody else's.
    was_theirs = files["subject_id"].isin(gone.subject_ids)
    files.loc[was_theirs, ["subject", "subject_id", "subject_key", "family_key"]] = None
    was_theirs |= ledger.files["first_subject_id"].isin(gone.subject_ids)
    files["first_path"] = files["first_path"].mask(was_theirs, files["path"])
    # Their findings go with the person, and nothing else would keep the suspects out. The drop is
    # part of a step that cannot be undone, and the refusal reaches releases too.
    drops = editor.drop(editable(suspects), refusals.MAY_BE_FORGOTTEN)
    guards = [refusals.create_guard(sample_id) for sample_id in suspects["id"]] + [
        Statement(refusals.FORGET, refusals.MAY_BE_FORGOTTEN, subject_id=subject_id)
        for subject_id in editor.whole_people(suspects[~suspects["is_bystander"]])
    ]
    return replace(
        ledger,
        files=files,
        refusals=refusals.recorded(refusals_without(ledger.refusals, gone), guards),
        decisions=without(append(ledger.decisions, [[Forget(), *drops]], author), gone),
        detected=without(ledger.detected, gone),
        names=without(ledger.names, gone),
        person_labels=without(ledger.person_labels, gone),
    )
