"""Translation of another copy's ids into this copy's, by the content of the photos.

Sample and subject ids derive from source names and paths. Two copies that ingested separately can
therefore give one id to different people, or different ids to the same person. Samples are matched
by file or pixel hash, and subjects by the samples that they share. An unmatched id that is in use
here gets an alias, so that no decision reaches the wrong person.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from curate.domain import kinds, refusals, tables
from curate.domain import schema as s
from curate.domain.decisions import row_key
from curate.domain.ledger import Ledger
from curate.domain.tables import among, follow, mapped, records

_ID_PATTERN = re.compile(r"\b[ip][0-9a-f]{15}\b")
_ID_COLUMNS = (
    *("id", "sample_id", "other_sample_id"),
    *("subject_id", "other_subject_id", "first_subject_id", "merged_into"),
)
_FILE_COLUMNS = ["id", "sha256", "pixel_hash", "subject_id", "error"]


@dataclass(frozen=True)
class IdMapping:
    """Local ids by remote id, for the samples and subjects whose ids differ."""

    local_ids: dict[str, str]
    shared_sample_count: int


def _pair_by_hash(local: pd.DataFrame, remote: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return one-to-one pairs (`id_local`, `id_remote`) of files with the same value in `column`."""
    sides = [files.dropna(subset=column).sort_values("id") for files in (local, remote)]
    sides = [files.assign(occurrence=files.groupby(column).cumcount()) for files in sides]
    return sides[0].merge(sides[1], on=[column, "occurrence"], suffixes=("_local", "_remote"))


def _match_samples(local: pd.DataFrame, remote: pd.DataFrame) -> pd.Series:
    """Return the local id of each remote sample that has the same content, indexed by remote id."""
    both = local.merge(remote, on="id", suffixes=("_local", "_remote"))
    is_same = (
        (both["sha256_local"] == both["sha256_remote"])
        | (both["pixel_hash_local"] == both["pixel_hash_remote"])
        # A file that could not be opened has only its path to go by.
        | both[["sha256_local", "sha256_remote"]].isna().any(axis=1)
    )
    matches = both.loc[is_same, "id"].set_axis(both.loc[is_same, "id"])
    for column in ("sha256", "pixel_hash"):
        pairs = _pair_by_hash(
            local[~among(local["id"], matches)], remote[~among(remote["id"], matches.index)], column
        )
        matches = pd.concat([matches, pairs["id_local"].set_axis(pairs["id_remote"])])
    return matches


def _match_subjects(
    local: pd.DataFrame, remote: pd.DataFrame, sample_matches: pd.Series
) -> pd.Series:
    """Return the local id of each remote subject that is the same person, indexed by remote id.

    Two subjects with one id are the same if they share a readable sample under one id. Otherwise they
    must share over half of the smaller subject's samples, so that one misfiled photo joins nobody.
    """
    local_sample_ids = mapped(remote["id"], sample_matches)
    is_readable = remote["error"].isna()
    is_evidence = is_readable | ~among(remote["subject_id"], remote.loc[is_readable, "subject_id"])
    shared = pd.DataFrame(
        {
            "remote": remote["subject_id"],
            "local": mapped(local_sample_ids, local["subject_id"].set_axis(local["id"])),
            "has_same_id": local_sample_ids == remote["id"],
        }
    )[is_evidence].dropna()
    unchanged = shared.loc[shared["has_same_id"] & (shared["remote"] == shared["local"]), "local"]
    unchanged = unchanged.drop_duplicates()
    shared = shared[~among(shared["remote"], unchanged) & ~among(shared["local"], unchanged)]
    votes = shared.groupby(["remote", "local"]).size().reset_index(name="count")
    sizes = [
        votes[side].map(files["subject_id"].value_counts()).astype(float)
        for side, files in (("remote", remote), ("local", local))
    ]
    votes = votes[(2 * votes["count"] > sizes[0]) | (2 * votes["count"] > sizes[1])]
    votes = votes.sort_values("count", ascending=False, kind="stable")
    votes = votes.drop_duplicates("remote").drop_duplicates("local")
    return pd.concat([unchanged.set_axis(unchanged), votes["local"].set_axis(votes["remote"])])


def _create_aliases(
    remote_ids: pd.Series, hashes: pd.Series, used_ids: pd.Series
) -> dict[str, str]:
    """Return a new id for each of `remote_ids` that is among `used_ids`, from its least file hash."""
    colliding = pd.DataFrame({"id": remote_ids, "sha256": hashes})[among(remote_ids, used_ids)]
    return {
        remote_id: s.opaque_id(remote_id[0], remote_id, sha256)
        for remote_id, sha256 in colliding.groupby("id")["sha256"].min().items()
    }


def match_ids(local: Ledger, remote: Ledger) -> IdMapping:
    """Return the mapping from the ids in `remote` to those in `local`."""
    local_files, remote_files = local.files[_FILE_COLUMNS], remote.files[_FILE_COLUMNS]
    samples = _match_samples(local_files, remote_files)
    subjects = _match_subjects(local_files, remote_files, samples)
    new_files = remote_files[~among(remote_files["id"], samples.index)]
    new_subject_files = remote_files[~among(remote_files["subject_id"], subjects.index)]
    matches = pd.concat([samples, subjects])
    aliases = {
        **_create_aliases(new_files["id"], new_files["sha256"], local_files["id"]),
        **_create_aliases(
            new_subject_files["subject_id"], new_subject_files["sha256"], local_files["subject_id"]
        ),
    }
    return IdMapping({**aliases, **matches[matches != matches.index].to_dict()}, len(samples))


def _translate_columns(table: pd.DataFrame, local_ids: Mapping[str, str]) -> pd.DataFrame:
    return table.assign(
        **{name: follow(table[name], local_ids) for name in _ID_COLUMNS if name in table}
    )


def _translate_verdicts(log: pd.DataFrame, local_ids: Mapping[str, str]) -> pd.DataFrame:
    """Return `log` with the findings in its verdicts translated, and given the ids that follow."""
    texts = log["finding"].dropna()
    translated = texts.str.replace(_ID_PATTERN, lambda id: local_ids.get(id[0], id[0]), regex=True)
    translated = translated[translated != texts]
    if translated.empty:
        return log
    findings = kinds.with_ids(tables.from_rows(map(json.loads, translated), s.DETECTED))
    log = log.copy()
    log.loc[translated.index, "finding_id"] = findings["id"].array
    log.loc[translated.index, "finding"] = [json.dumps(finding) for finding in records(findings)]
    return log


def _translate_stated_refusal_ids(
    stored: pd.DataFrame, local_ids: Mapping[str, str]
) -> dict[str, str]:
    """Return new ids for the stated refusals whose sample or subject is translated.

    XOR with a digest of both targets makes the result independent of the route between copies, and a
    refusal that is pulled back gets its original id.
    """
    stated = stored[~stored["carried"] & stored["name"].isna()]
    targets = stated["sample_id"].fillna(stated["subject_id"])
    refusal_ids = {}
    for refusal_id, target in zip(stated["refusal_id"], targets, strict=True):
        if target in local_ids:
            old_digest, new_digest = (
                int(s.opaque_id("", id), 16) for id in (target, local_ids[target])
            )
            refusal_ids[refusal_id] = f"r{int(refusal_id[1:], 16) ^ old_digest ^ new_digest:015x}"
    return refusal_ids


def translate_ledger(remote: Ledger, local_ids: Mapping[str, str]) -> Ledger:
    """Return `remote` with the ids in `local_ids` replaced, and all ids that derive from them."""
    if not local_ids:
        return remote
    old_log = remote.decisions
    log = _translate_verdicts(_translate_columns(old_log, local_ids), local_ids)
    decided_ids = (refusals.list_decided_refusals(rows)["refusal_id"] for rows in (old_log, log))
    refusal_ids = dict(zip(*decided_ids, strict=True))
    refusal_ids |= _translate_stated_refusal_ids(remote.refusals, local_ids)
    is_overruled = among(old_log["step_id"], log["overruled"].str.replace(r"/.*", "", regex=True))
    row_keys = (map(row_key, records(rows[is_overruled])) for rows in (old_log, log))
    stored_refusals = _translate_columns(remote.refusals, local_ids)
    return replace(
        remote,
        files=_translate_columns(remote.files, local_ids),
        detected=_translate_columns(remote.detected, local_ids),
        names=_translate_columns(remote.names, local_ids),
        person_labels=_translate_columns(remote.person_labels, local_ids),
        refusals=stored_refusals.assign(
            refusal_id=follow(stored_refusals["refusal_id"], refusal_ids)
        ),
        decisions=log.assign(
            refusal_id=follow(log["refusal_id"], refusal_ids),
            overruled=follow(log["overruled"], dict(zip(*row_keys, strict=True))),
        ),
    )
