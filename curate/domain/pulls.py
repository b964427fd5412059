"""Joining another copy's decisions and refusals to ours. The order of pulls makes no difference."""

from dataclasses import replace

import pandas as pd

from curate.domain import ancestry, consent, consent_policy, refusals, tables
from curate.domain import schema as s
from curate.domain.decisions import Pull, append, held, last_step
from curate.domain.enums import Action
from curate.domain.ledger import Ledger
from curate.domain.namesakes import is_code
from curate.domain.pulled_samples import (
    PULLED_SOURCE,
    exclude_pulled,
    is_referenced,
    select_pulled_files,
)
from curate.domain.resolve import resolve
from curate.domain.tables import among, mapped
from curate.words import counted

Copy = tuple[Ledger, pd.DataFrame]  # With its samples.


def new_steps(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """The rows of their log that ours lacks. Pulls, and undoing them, are each copy's own affair."""
    pulls = theirs.loc[theirs["action"] == Action.PULL, "step_id"]
    theirs = held(theirs)
    private = (theirs["action"] == Action.PULL) | among(theirs["undone_step_id"], pulls)
    return theirs[~private & ~among(theirs["step_id"], held(ours)["step_id"])]


def _log_with(log: pd.DataFrame, rows: pd.DataFrame, who: str) -> pd.DataFrame:
    """The pull is the last row. Steps that an undone pull had brought are now this one's."""
    numbers, steps = pd.factorize(rows["step_id"])
    rows = rows.assign(step=numbers + last_step(log) + 1)
    log = pd.concat([log[~among(log["step_id"], rows["step_id"])], rows], ignore_index=True)
    log = append(log, [[Pull(new=counted(len(steps), "step"))]], who)
    pulled = among(log["step_id"], rows["step_id"])
    undone = mapped(log["undone_step_id"], log["step"].astype("str").set_axis(log["step_id"]))
    log = log.assign(
        pull_id=log["pull_id"].mask(pulled, log["step_id"].iloc[-1]), new=undone.fillna(log["new"])
    )
    return log.sort_values(["clock", "step_id"], kind="stable", ignore_index=True)


def _list_indirect_refusals(ours: Copy, theirs: Copy, can_compare_faces: bool) -> pd.DataFrame:
    """Return refusals for the local samples and subjects that their ids do not reach.

    Those are further samples with a refused file's bytes, and namesakes of a refusing subject whom only
    they have. A code such as `s1` names nobody, so it counts only if the faces cannot be compared.
    In that case the samples that their findings withhold are refused too.
    """
    (_, samples), (their_ledger, their_samples) = ours, theirs
    cover = refusals.covering(*theirs).merge(
        their_samples[["id", "sha256", "subject", "subject_id"]]
    )
    foreign = samples[~among(samples["id"], their_samples["id"])].dropna(subset="sha256")
    columns = ["refusal_id", "time", "value"]
    files = cover[[*columns, "sha256"]].merge(
        foreign[["id", "sha256"]].rename(columns={"id": "sample_id"})
    )
    people = cover[cover["own"] & cover["of_person"]].dropna(subset="subject")
    shared = their_samples.loc[
        among(their_samples["id"], exclude_pulled(samples)["id"]), "subject_id"
    ]
    people = people[~among(people["subject_id"], shared)]
    rows = [files.drop(columns="sha256").assign(carried=True)]
    if can_compare_faces:
        people = people[~people["subject"].map(is_code).astype(bool)]
    elif len(people):
        rows.append(_list_withheld_samples(their_ledger, their_samples, people))
    rows.append(
        people[columns].assign(name=people["subject"], row=people["subject"], carried=False)
    )
    return pd.concat(rows).assign(stated=False)


def _list_withheld_samples(
    ledger: Ledger, samples: pd.DataFrame, cover: pd.DataFrame
) -> pd.DataFrame:
    """Return a refusal for each sample that only the findings of `ledger` withhold."""
    is_withheld = consent_policy.is_withheld(samples, resolve(ledger)[1])
    sample_ids = samples.loc[is_withheld & ~consent.refused(samples), "id"]
    return pd.DataFrame({"sample_id": sample_ids}).assign(
        refusal_id=pd.array([s.opaque_id("r", "withheld", id) for id in sample_ids], dtype="str"),
        time=cover["time"].max(),
        value="may show somebody who refused in another copy",
        carried=False,
    )


def _unknown(rows: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    def keys(own: pd.DataFrame) -> pd.Series:
        about = own["name"].fillna(own["sample_id"].fillna("") + own["subject_id"].fillna(""))
        return own["refusal_id"] + about

    rows = tables.conform(rows.assign(origin=rows["origin"].fillna("")), s.REFUSALS)
    return rows[~among(keys(rows), keys(known)) & ~keys(rows).duplicated()]


def joined(ours: Copy, theirs: Copy, who: str, can_compare_faces: bool) -> Ledger:
    """Our ledger with what theirs adds. Its log ends with a new pull, if they add anything.

    `theirs` must be in our ids. `can_compare_faces` says whether both use the same recognizer.
    """
    ledger, other = ours[0], theirs[0]
    if len(pulled_files := select_pulled_files(ledger, *theirs)):
        files = pd.concat([ledger.files, pulled_files]).sort_values("id", ignore_index=True)
        ledger = replace(ledger, files=tables.conform(files, s.FILES))
    rows = new_steps(ledger.decisions, other.decisions)
    # A row that matched nobody has been corrected in the sheet that it was pulled from.
    known, ended = ledger.refusals, refusals.unmatched(other.refusals).query("not stated")
    corrected = among(known["origin"], ledger.decisions["step_id"]) & among(
        known["refusal_id"], ended["refusal_id"]
    )
    ledger = replace(ledger, refusals=known.assign(stated=known["stated"] & ~corrected))
    indirect = _list_indirect_refusals(ours, theirs, can_compare_faces)
    stated = pd.concat([other.refusals, indirect], ignore_index=True)
    stated = _unknown(stated, ledger.refusals)
    links = pd.concat([ledger.ancestry, ancestry.links(other)]).drop_duplicates(ignore_index=True)
    if rows.empty and stated.empty:
        return replace(ledger, ancestry=links)

    log = _log_with(ledger.decisions, rows, who)
    pull, last = log["step_id"].iloc[-1], ancestry.own_steps(other.decisions).tail(1)

    def with_refusals(known: pd.DataFrame, added: pd.DataFrame) -> Ledger:
        origins = added["origin"].where(added["origin"] == refusals.FORGET, pull)
        return replace(
            ledger,
            decisions=log,
            ancestry=pd.concat([links, pd.DataFrame({"step_id": pull, "after": last})]),
            refusals=pd.concat([known, added.assign(origin=origins)], ignore_index=True),
        )

    after = with_refusals(ledger.refusals, stated)
    if not any(len(refusals.covering(*copy)) for copy in (ours, theirs)):
        return after
    # One copy may have moved a photo away from somebody who refused in the other.
    now = after, resolve(after)[0]
    carried = pd.concat([refusals.carried(copy, now) for copy in (ours, theirs)], ignore_index=True)
    return with_refusals(after.refusals, _unknown(carried, after.refusals))


def revert_pull(ledger: Ledger, pull_id: str, undo_log: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the `refusals` and `files` tables without what only the pull `pull_id` needed.

    Args:
        ledger: The ledger before the undo.
        pull_id: The step id of the pull.
        undo_log: The decision log with the undo appended.
    """
    after = replace(ledger, decisions=undo_log, refusals=_refusals_before(ledger.refusals, pull_id))
    is_unused = (ledger.files["source"] == PULLED_SOURCE) & ~is_referenced(ledger.files, after)
    return {"refusals": after.refusals, "files": ledger.files[~is_unused]}


def _refusals_before(known: pd.DataFrame, pull_id: str) -> pd.DataFrame:
    """Without those that came with this pull, wherever they were carried since."""
    brought = known["origin"] == pull_id
    rest = known.loc[~brought & ~known["carried"], "refusal_id"]
    gone = known.loc[brought & ~known["carried"] & ~among(known["refusal_id"], rest), "refusal_id"]
    return known[~brought & ~among(known["refusal_id"], gone)]
