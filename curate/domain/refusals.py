"""Refusals of consent. Each is recorded once seen, and stands until a decision lifts it by its id.

So no order of sheets, ingests and merges can turn a no into a yes.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from curate.domain import consent, tables
from curate.domain import schema as s
from curate.domain.decisions import now
from curate.domain.enums import Action
from curate.domain.ledger import Ledger
from curate.domain.tables import among, follow, mapped, records

FORGET = "forget"  # The `origin` of refusals that guard somebody who was forgotten.
MAY_BE_FORGOTTEN = "may show somebody who was forgotten"
_STATEMENT = ["origin", "value", "subject_id", "sample_id", "name"]
_COVER = ["id", "refusal_id", "time", "value", "of_person", "own"]


@dataclass(frozen=True)
class Statement:
    """A refusal as a sheet or a name gives it now."""

    origin: str
    value: str
    subject_id: str | None = None
    sample_id: str | None = None
    name: str | None = None
    row: str | None = None


def create_guard(sample_id: str) -> Statement:
    """Return the refusal of a sample that may show somebody who was forgotten."""
    return Statement(FORGET, MAY_BE_FORGOTTEN, sample_id=sample_id)


def _keys(rows: pd.DataFrame) -> pd.Series:
    # One that gave only a name is the same statement after its person has been found.
    rows = rows.assign(subject_id=rows["subject_id"].where(rows["name"].isna()))
    keys = rows["origin"]
    for name in _STATEMENT[1:]:
        keys = keys + "\0" + rows[name].fillna("")
    return keys


def recorded(
    known: pd.DataFrame, statements: Iterable[Statement], origins: Iterable[str] = ()
) -> pd.DataFrame:
    """The refusals with these statements, which are all that the `origins` now make.

    One that was stated without a break is not new, so it stays lifted if it was.
    """
    given = pd.DataFrame(map(vars, statements), columns=[*_STATEMENT, "row"], dtype="str")
    given = given[~_keys(given).duplicated()]
    old, new = _keys(known), _keys(given)
    still = known["stated"] & (among(old, new) | ~known["origin"].isin(list(origins)))
    known = known.assign(
        stated=still, row=mapped(old, given["row"].set_axis(new)).fillna(known["row"])
    )
    given = given[~among(new, old[still])]
    times_before = old.value_counts()
    ids = [s.opaque_id("r", key, times_before.get(key, 0)) for key in _keys(given)]
    added = given.assign(refusal_id=ids, time=now(), stated=True, carried=False)
    return tables.conform(pd.concat([known, added], ignore_index=True), s.REFUSALS)


def unmatched(refusals: pd.DataFrame) -> pd.DataFrame:
    return refusals[refusals["subject_id"].isna() & refusals["sample_id"].isna()]


def list_decided_refusals(log: pd.DataFrame) -> pd.DataFrame:
    """The refusals among these decisions."""
    values = consent.stated_by(log[log["action"] == Action.SET])
    rows = log.loc[values.index[consent.is_refusal(values)]]
    targets = zip(rows["step_id"], rows["sample_id"].fillna(rows["subject_id"]), strict=True)
    return rows[["time", "subject_id", "sample_id"]].assign(
        refusal_id=pd.array([s.opaque_id("r", *target) for target in targets], dtype="str"),
        value=values[rows.index],
        carried=False,
    )


def _all(ledger: Ledger) -> pd.DataFrame:
    """Those from sheets and from decisions, lifted or not. An undone one goes wherever it was carried."""
    if not any(map(consent.is_about_consent, ledger.decisions["field"].dropna().unique())):
        return ledger.refusals
    decided = list_decided_refusals(ledger.decisions)
    undone = decided["refusal_id"][~decided.index.isin(ledger.log.index)]
    found = pd.concat([ledger.refusals, decided], ignore_index=True)
    return found[~among(found["refusal_id"], undone)]


def _reach(ledger: Ledger, samples: pd.DataFrame) -> pd.DataFrame:
    """Each pair of a sample and a refusal that reaches it, lifted or not."""
    refusals = _all(ledger)
    if refusals.empty:
        return pd.DataFrame(columns=_COVER, dtype="str").astype({"of_person": bool, "own": bool})
    refusals = refusals.assign(
        subject_id=follow(refusals["subject_id"], ledger.merges),
        of_person=refusals["subject_id"].notna(),
        own=refusals["subject_id"].notna() | ~refusals["carried"].astype(bool),
    )
    people = refusals.dropna(subset="subject_id")
    theirs = samples.loc[among(samples["subject_id"], people["subject_id"]), ["id", "subject_id"]]
    photos = refusals[among(refusals["sample_id"], samples["id"])]
    direct = pd.concat([theirs.merge(people), photos.assign(id=photos["sample_id"])])[_COVER]
    found = [direct]
    # A group photo shows the person, whichever of its faces another subject was given.
    for shared in ("photograph_id", "sha256"):
        keys = mapped(direct["id"], samples[shared].set_axis(samples["id"]))
        copies = samples.loc[among(samples[shared], keys), ["id", shared]]
        reaching = direct.assign(**{shared: keys}, own=False).drop(columns="id")
        found.append(copies.merge(reaching.drop_duplicates([shared, "refusal_id"]))[_COVER])
    return pd.concat(found).drop_duplicates(["id", "refusal_id"], ignore_index=True)


def _standing(ledger: Ledger, samples: pd.DataFrame, reach: pd.DataFrame) -> pd.DataFrame:
    lifts = ledger.log[ledger.log["action"] == Action.LIFT]
    if lifts.empty:
        return reach
    photographs = samples["photograph_id"].set_axis(samples["id"])
    ended = among(reach["refusal_id"], lifts.loc[lifts["sample_id"].isna(), "refusal_id"])
    exempt = among(
        reach["refusal_id"] + mapped(reach["id"], photographs),
        lifts["refusal_id"] + mapped(lifts["sample_id"], photographs),
    )
    return reach[~ended & ~exempt]


def covering(ledger: Ledger, samples: pd.DataFrame) -> pd.DataFrame:
    """Each pair of a sample's `id` and a refusal that holds for it. The refusal is its `own` unless
    it came with a copy or from another person, and is `of_person` or else of a photograph."""
    return _standing(ledger, samples, _reach(ledger, samples))


def guarded(ledger: Ledger, samples: pd.DataFrame) -> pd.Series:
    """The ids of the samples that may show somebody forgotten. No embedding of them is stored."""
    if not (ledger.refusals["origin"] == FORGET).any():
        return samples["id"][:0]
    cover = covering(ledger, samples)
    return cover.loc[cover["value"] == MAY_BE_FORGOTTEN, "id"]


def consent_column(ledger: Ledger, samples: pd.DataFrame) -> pd.Series:
    """The samples' `consent` label, overruled by the refusals that stand."""
    labels, reach = tables.column(samples, "consent"), _reach(ledger, samples)
    if reach.empty:
        return labels
    standing = _standing(ledger, samples, reach).sort_values("time", ascending=False, kind="stable")
    lifted = among(samples["id"], reach["id"]) & consent.is_refusal(labels)
    values = mapped(samples["id"], standing["value"].set_axis(standing["id"]))
    return values.fillna(labels.mask(lifted))


def carried(
    before: tuple[Ledger, pd.DataFrame], after: tuple[Ledger, pd.DataFrame]
) -> pd.DataFrame:
    """Rows that keep refused what a change would set free: a photo that left its person, say.
    Each side is a ledger with its samples."""
    (old_ledger, old), (ledger, new) = before, after
    was = covering(old_ledger, old)
    was = was[among(was["id"], new["id"]) & among(was["refusal_id"], _all(ledger)["refusal_id"])]
    reach = _reach(ledger, new)
    lost = was[~among(was["id"] + was["refusal_id"], reach["id"] + reach["refusal_id"])]
    # An undo takes away the cover that its step gave, but not a refusal that was made since.
    undone = old_ledger.log.loc[~among(old_ledger.log["step_id"], ledger.log["step_id"]), "time"]
    if len(undone):
        lost = lost[lost["time"] > undone.min()]
    rows = [{**row, "sample_id": row["id"]} for row in records(lost)]
    lost = lost.assign(subject_id=mapped(lost["id"], new["subject_id"].set_axis(new["id"])))
    for (subject, refusal), own in lost[lost["of_person"]].groupby(["subject_id", "refusal_id"]):
        # Most of a person's photos, and nobody else's, under a new id: that is the person.
        whole = len(own) == (new["subject_id"] == subject).sum()
        if whole and (len(undone) or 2 * len(own) > (was["refusal_id"] == refusal).sum()):
            rows.append({**records(own)[0], "subject_id": subject})
    kept = ("refusal_id", "time", "value", "sample_id", "subject_id")
    usual = {"origin": "carried", "stated": False, "carried": True}
    return tables.from_rows(
        ({**usual, **{k: row.get(k) for k in kept}} for row in rows), s.REFUSALS
    )
