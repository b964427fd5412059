"""From the outcomes on a contact sheet to decisions. Only what was shown is settled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.enums import UNSETTLED, Outcome, Status
from curate.domain.kinds import KINDS
from curate.domain.row import Row
from curate.domain.tables import mapped, records
from curate.errors import CurateError
from curate.screens import names
from curate.screens.catalogue import Changed, mark
from curate.screens.sheet import doubts_of


def as_shown(editor: Editor, tiles: Sequence[Row]) -> pd.DataFrame:
    """The rows of these tiles, in their order."""
    rows = editor.existing(tile["id"] for tile in tiles)
    if len(rows) < len(tiles):
        raise Changed("A photo")
    for tile, row in zip(tiles, records(rows), strict=True):
        if tile["mark"] != mark(row):
            raise Changed(row["path"])
    return rows


def _verdicts(
    editor: Editor, shown: Sequence[str], outcomes: Mapping[str, Outcome]
) -> tuple[list[Decision], dict[str, str]]:
    """And the kind of each photo's weightiest finding."""
    findings = editor.findings[editor.findings["id"].isin(shown)]
    if not findings["state"].isin(UNSETTLED).all():
        raise Changed("A finding on this screen")
    decisions: list[Decision] = []
    kinds: dict[str, str] = {}
    for finding, doubts in doubts_of(findings, editor):
        ids = [doubt.sample_id for doubt in doubts]
        kinds = dict.fromkeys(ids, str(finding["kind"])) | kinds
        if all(sample in outcomes for sample in ids):
            said = {outcomes[sample] for sample in ids}
            decisions += KINDS[finding["kind"]].answered(finding, said, editor)
    return decisions, kinds


def _moves(editor: Editor, rows: pd.DataFrame, tiles: Sequence[Row]) -> list[Decision]:
    going = defaultdict(list)
    for tile in tiles:
        if tile["outcome"] == Outcome.MOVE:
            going[tile["to"].get("id"), tile["to"]["name"]].append(tile["id"])
    decisions = []
    for (subject_id, name), ids in going.items():
        own = rows[rows["id"].isin(ids)]
        name, subject_id = names.picked(editor, own, subject_id, name)
        decisions += editor.move(own[own["subject_id"] != subject_id], name, subject_id)
        decisions += editor.keep(own[own["status"] == Status.DROPPED])
    return decisions


def decisions(editor: Editor, tiles: Sequence[Row], findings: Sequence[str]) -> list[Decision]:
    """Each tile has its `id`, `mark` and `outcome`; for a move, `to`; and whether it is an `anchor`."""
    outcomes = {tile["id"]: Outcome(tile["outcome"]) for tile in tiles}
    if Outcome.ASK in outcomes.values():
        raise CurateError("Say first which group shows the person.")
    rows = as_shown(editor, tiles)
    made, kinds = _verdicts(editor, findings, outcomes)
    said = rows["id"].map(outcomes)

    dropped = rows[(said == Outcome.DROP) & (rows["status"] != Status.DROPPED)]
    for kind, own in dropped.groupby(mapped(dropped["id"], kinds).fillna("")):
        made += KINDS[kind].drop(own, editor) if kind else editor.drop(own)
    back = rows[said.isin([Outcome.STAY, Outcome.THEM]) & (rows["status"] != Status.KEPT)]
    made += editor.keep(back) if len(back) else []
    made += _moves(editor, rows, tiles)

    # A folder is judged against what is confirmed, so its undoubted photos must be among that.
    them = said == Outcome.THEM
    anchors = rows["id"].isin([tile["id"] for tile in tiles if tile.get("anchor")])
    anchors &= (said == Outcome.STAY) & rows["subject_id"].isin(rows.loc[them, "subject_id"])
    made += editor.confirm(rows[them | anchors])

    for copy in records(rows[said == Outcome.COPY]):
        made += editor.leave_out_as_copy(copy["id"], copy["duplicate_of"])
    for copy in records(rows[said == Outcome.SWAP]):
        made += editor.prefer(copy)
    return made
