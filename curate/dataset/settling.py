"""Choosing findings, and accepting or rejecting them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from curate.dataset.deciding import Choice, commit
from curate.domain import consent_policy, edits, kinds
from curate.domain.decisions import Decision
from curate.domain.enums import UNSETTLED, FindingState
from curate.domain.findings import about, members
from curate.domain.tables import among, mapped, records
from curate.errors import CurateError, either, option, unknown
from curate.results import Settled
from curate.storage.manifests import Manifests


def _with_id(findings: pd.DataFrame, wanted: str) -> pd.Index:
    found = findings.loc[findings["id"].str.startswith(wanted), "state"]
    if len(found) > 1:
        raise CurateError(f"{wanted!r} starts the ids of {len(found)} findings. Give more of it.")
    if found.empty or not wanted:
        raise CurateError(
            f"There is no finding {wanted!r}, or a decision has answered it. See `curate findings`."
        )
    if found.iloc[0] not in UNSETTLED:
        raise CurateError(
            f"The finding {wanted} is {found.iloc[0]} already. `curate undo` reopens it."
        )
    return found.index


@dataclass(frozen=True)
class Filter:
    """Each part that is given narrows the findings. An empty list chooses nothing."""

    ids: Sequence[str] | None = None
    kind: str | None = None
    min_score: float | None = None
    subjects: Sequence[str] | None = None
    where: str | None = None
    state: str = FindingState.OPEN

    def chosen(self, findings: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
        if self.state not in (*FindingState, "all"):
            raise unknown("state", self.state, (*FindingState, "all"))
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise CurateError(f"{option('min_score')} is {self.min_score}. Give 0 to 1.")
        chosen = findings["score"] >= (self.min_score or 0)
        if self.ids is not None:
            whole = among(findings["id"], pd.Index(self.ids, dtype="str")) & findings["state"].isin(
                UNSETTLED
            )
            rest = set(self.ids) - set(findings.loc[whole, "id"])
            chosen &= whole | findings.index.isin(
                [_with_id(findings, one)[0] for one in sorted(rest)]
            )
        elif self.state != "all":
            chosen &= findings["state"] == self.state
        if self.kind is not None:
            chosen &= findings["kind"] == kinds.named(self.kind).name
        if self.subjects is not None or self.where is not None:
            chosen &= about(findings, Choice(None, self.subjects, self.where).rows(samples))
        return findings[chosen]


def with_paths(findings: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    paths = samples.set_index("id")["path"]
    grouped = paths[among(paths.index, members(findings))].to_dict()
    return findings.assign(
        group_paths=findings["groups"]
        .map(
            lambda text: [[grouped[i] for i in own if i in grouped] for own in json.loads(text)],
            "ignore",
        )
        .astype(object),
        path=mapped(findings["sample_id"], paths),
        other_path=mapped(findings["other_sample_id"], paths),
    )


def settle(
    manifests: Manifests, accept: bool, asked: Filter, value: str | None, dry_run: bool
) -> Settled:
    if asked == Filter():
        subject = either("--subject", "`subjects`")
        raise CurateError(
            f"Say which findings: give their ids, {option('kind')}, {subject}, {option('where')} or "
            f"{option('min_score')}. See `curate findings`."
        )
    is_single = asked.ids is not None and len(asked.ids) == 1
    with manifests.writing():
        editor = manifests.editor()
        found = with_paths(asked.chosen(editor.findings, editor.samples), editor.samples)
        decisions: list[Decision] = []
        settled, waiting, passed_over = [], [], []
        protective = consent_policy.select_protective_findings(editor.samples, editor.findings)
        # Rejecting one of these releases a photo that may show a refusing subject.
        protective_ids = set() if accept else set(protective["id"])
        for finding in records(found):
            kind = kinds.named(finding["kind"])
            is_named = asked.kind is not None or asked.ids is not None
            if not is_single and (
                kind.in_bulk == "never"
                or (kind.in_bulk == "by_kind" and not is_named)
                or finding["id"] in protective_ids
            ):
                passed_over.append(finding["id"])
            elif accept and value is None and kind.needs_value(finding):
                if is_single:
                    raise CurateError(
                        f"Finding {finding['id']} suggests no value. Give one with {option('value')}."
                    )
                waiting.append(finding["id"])
            else:
                settled.append(finding)
                decisions.append(edits.verdict(finding, accept))
                decisions += (
                    kind.accept(finding, editor, value) if accept else kind.reject(finding, editor)
                )
        return {
            **commit(manifests, [] if dry_run else decisions),
            "findings": settled,
            "dry_run": dry_run,
            "need_a_value": waiting,
            "not_in_bulk": passed_over,
        }
