"""Facts + decisions = the dataset. Everything here is a pure function."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curate.domain import consent, kinds, labelling, people, photographs, refusals, statuses
from curate.domain import schema as s
from curate.domain.decisions import cells, last_about, setting
from curate.domain.enums import Action, FindingState
from curate.domain.kinds.kind import Causes, Situation
from curate.domain.labels import age_groups
from curate.domain.ledger import Ledger
from curate.domain.tables import among, blank, follow, mapped

_SUBJECTS = ("subject_id", "other_subject_id")


def resolve(ledger: Ledger) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples and the findings."""
    samples = resolve_files(ledger)
    return published(samples), resolve_findings(ledger, samples)


def resolve_change(
    before: Ledger, samples_before: pd.DataFrame, after: Ledger
) -> tuple[Ledger, pd.DataFrame, pd.DataFrame]:
    """Return the ledger, samples and findings after a change, which never releases a refused sample.

    The ledger is `after` itself, unless refusals had to be carried to samples that left their subject.
    """
    samples, findings = resolve(after)
    if consent.refused(samples_before).any():
        carried = refusals.carried((before, samples_before), (after, samples))
        if len(carried):
            after = replace(after, refusals=pd.concat([after.refusals, carried], ignore_index=True))
            samples, findings = resolve(after)
    return after, samples, findings


def resolve_files(ledger: Ledger) -> pd.DataFrame:
    """The files as decisions leave them, indexed by id, with the columns of files and of samples."""
    samples = ledger.files.set_index("id")
    samples["photograph_id"] = photographs.identify(ledger, samples)
    samples = _with_faces(ledger, people.assign(ledger, samples))
    samples["subject_confirmed"] = _confirmed(ledger, samples)
    samples = samples.assign(**labelling.labels(ledger, samples))
    samples["age_group"] = samples["age_group"].fillna(age_groups(samples["age"]))
    stated = consent.stated(samples)
    if stated.notna().any():
        samples["consent"] = stated
    given = refusals.consent_column(ledger, samples.reset_index())
    if "consent" in samples or given.notna().any():
        samples["consent"] = given.array
    return statuses.assign(ledger, samples)


def published(samples: pd.DataFrame) -> pd.DataFrame:
    """The columns of `samples.parquet`, in its order of rows."""
    private = set(s.FILES.names) - set(s.SAMPLES.names)
    samples = samples[[c for c in samples if c not in private and c[0] != "_"]].reset_index()
    keys = pa.Table.from_pandas(samples[["source", "path", "id"]], preserve_index=False)
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
    return samples.take(order.to_numpy()).reset_index(drop=True)


def _with_faces(ledger: Ledger, samples: pd.DataFrame) -> pd.DataFrame:
    """A chosen face holds for every file with those pixels that is filed under the same subject."""
    rows = setting(ledger.log, "face")
    if rows.empty:
        return samples.assign(_face_decided=False)
    pixels = samples["pixel_hash"].fillna(samples["sha256"]) + samples["_filed"].fillna("")
    last = last_about(pixels, mapped(rows["sample_id"], pixels))
    faces = cells(rows, "face", last, samples.index).dropna()
    chosen = pd.DataFrame(list(map(json.loads, faces)), faces.index, [*s.FACE, *s.TURN])
    for name in s.TURN:
        stated = chosen[name].dropna()
        samples.loc[stated.index, name] = stated.astype(samples[name].dtype)
    for name in s.FACE:
        samples.loc[faces.index, name] = chosen[name].astype(samples[name].dtype)
    return samples.assign(_face_decided=last >= 0)


def _confirmed(ledger: Ledger, samples: pd.DataFrame) -> NDArray[np.bool_]:
    """A confirmation holds for every copy, for as long as it is filed under that person."""
    rows = ledger.log[ledger.log["action"] == Action.CONFIRM]
    if rows.empty:
        return np.zeros(len(samples), bool)
    said = mapped(rows["sample_id"], samples["photograph_id"])
    said += follow(rows["subject_id"], ledger.merges)
    return among(samples["photograph_id"] + samples["subject_id"], said)


def _by_cause(found: pd.DataFrame, now: Situation) -> pd.DataFrame:
    """With consequences folded, and in the order of review: causes first, and last what can wait."""
    is_open = found[found["state"] == FindingState.OPEN]
    causes, questions = Causes(is_open), blank(found.index)
    cause_ids = blank(found.index)
    for name, own in is_open.groupby("kind"):
        cause_ids[own.index] = kinds.named(name).cause(own, causes)
        questions[own.index] = kinds.named(name).question(own, now)
    found = found.assign(
        state=found["state"].mask(cause_ids.notna(), FindingState.FOLDED.value),
        cause_id=cause_ids,
        question=questions.mask(cause_ids.notna()),
    )
    first = found["kind"].isin([kind.name for kind in kinds.KINDS.values() if kind.comes_first])
    order = found.assign(first=first, waits=found["question"].notna())
    order = order.sort_values(
        ["waits", "first", "score", "id"], ascending=[False, False, False, True]
    )
    return found.loc[order.index].reset_index(drop=True)


def _identities(findings: pd.DataFrame, now: Situation) -> pd.Series:
    """What each finding asks, in terms of today's photographs and people."""
    photograph = now.samples["photograph_id"]
    return kinds.keys(
        findings.assign(
            **{c: mapped(findings[c], photograph) for c in ("sample_id", "other_sample_id")},
            **{c: follow(findings[c], now.ledger.merges) for c in _SUBJECTS},
        )
    )


def _namesakes_apart(found: pd.DataFrame, now: Situation) -> pd.DataFrame:
    """Two subjects of one name are called as the commands take them: SOURCE/NAME or COUNTRY/NAME."""
    sides = {"subject": "sample_id", "other_subject": "other_sample_id"}
    for qualifier in ("source", "country"):
        pairs = found[
            (found["kind"] == "same_person") & (found["subject"] == found["other_subject"])
        ]
        own = {
            name: now.of(pairs[sample], qualifier) + "/" + pairs[name]
            for name, sample in sides.items()
        }
        differing = pd.DataFrame(own).dropna().query("subject != other_subject")
        found.loc[differing.index, list(sides)] = differing
    return found


def resolve_findings(ledger: Ledger, samples: pd.DataFrame) -> pd.DataFrame:
    """Those that are settled, and those that are true now. An undo brings an answered one back."""
    now, settled = Situation(ledger, samples), ledger.settled
    detected = ledger.detected.assign(
        **{name: follow(ledger.detected[name], ledger.merges) for name in _SUBJECTS}
    )
    parts = [detected[:0]]
    for name, own in detected.groupby("kind"):
        parts.append(own[kinds.named(name).stays_open(own, now)])
    for kind in kinds.KINDS.values():
        if len(derived := kind.derive(now)):
            parts.append(kinds.with_ids(derived.assign(kind=kind.name)))
    found = pd.concat(parts, ignore_index=True).drop_duplicates("id")
    found = found.assign(state=FindingState.OPEN.value)
    if len(settled):
        rejected = settled[settled["state"] == FindingState.REJECTED]
        final = settled["kind"].isin([k.name for k in kinds.KINDS.values() if not k.can_recur])
        found = found[~among(found["id"], pd.concat([rejected["id"], settled["id"][final]]))]
        # A rejection holds for a better copy of its photograph, and after a merge of its subject.
        alike = found["kind"].isin(rejected["kind"].unique())
        asked_before = among(_identities(found[alike], now), _identities(rejected, now))
        found = found.drop(found.index[alike][asked_before])
        found = pd.concat([found, settled[~among(settled["id"], found["id"])]], ignore_index=True)

    merged = ledger.log[ledger.log["action"] == Action.MERGE].set_index("subject_id")["old"]
    names = pd.concat([people.subject_names(samples), merged])
    found = found.assign(
        subject=mapped(found["subject_id"], names),
        other_subject=mapped(found["other_subject_id"], names),
    )
    return _by_cause(_namesakes_apart(found.reset_index(drop=True), now), now)
