"""A contact sheet: a person's photos in groups, each photo with what is proposed for it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from curate.domain.edits import Editor
from curate.domain.enums import Outcome, Status
from curate.domain.findings import members
from curate.domain.kinds import KINDS
from curate.domain.kinds.kind import TYPICAL, Doubt
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.errors import CurateError
from curate.screens.catalogue import Catalogue, size, spread

AT_FIRST = 16  # Of a person's undoubted photos, where there are doubts to look at.
MOST_TILES = 2000
_RESTORABLE = (Status.DROPPED, Status.NO_FACE)
_IN, _LEFT_OUT = (Outcome.STAY, Outcome.DROP), (Outcome.OUT, Outcome.STAY)


def doubts_of(findings: pd.DataFrame, editor: Editor) -> list[tuple[Row, list[Doubt]]]:
    """In the order of the kinds, so that a photo's first doubt is its weightiest."""
    order = list(KINDS)
    rows = sorted(records(findings), key=lambda finding: order.index(finding["kind"]))
    return [(finding, KINDS[finding["kind"]].doubts(finding, editor)) for finding in rows]


def _one_for_each_photo(
    doubted: Iterable[tuple[Row, list[Doubt]]],
) -> tuple[dict[str, Doubt], dict[str, list[str]]]:
    """And the reasons. A photo that would be dropped is moved if another doubt knows whose it is."""
    first: dict[str, Doubt] = {}
    reasons: dict[str, list[str]] = defaultdict(list)
    for finding, doubts in doubted:
        for doubt in doubts:
            own = first.setdefault(doubt.sample_id, doubt)
            reasons[doubt.sample_id] += [] if finding["groups"] else [finding["reason"]]
            if doubt.move_to and not own.move_to:
                outcomes = (Outcome.MOVE if o == Outcome.DROP else o for o in own.outcomes)
                first[doubt.sample_id] = replace(own, outcomes=(*outcomes,), move_to=doubt.move_to)
    return first, reasons


def _plain(catalogue: Catalogue, row: Row, caption: str | None = None) -> Row:
    outcomes = _IN if row["status"] == Status.KEPT else _LEFT_OUT
    about = ". ".join(filter(None, (row["path"], row["reason"])))
    tile = catalogue.tile(row, caption=caption)
    return {**tile, "outcomes": outcomes, "about": about, "confirmed": row["subject_confirmed"]}


def _doubted(catalogue: Catalogue, subject_id: str, row: Row, doubt: Doubt) -> Row:
    editor = catalogue.editor
    elsewhere = row["subject_id"] and row["subject_id"] != subject_id
    tile = catalogue.tile(row, caption=editor.name_of(row["subject_id"]) if elsewhere else None)
    if doubt.beside:
        kept = catalogue.row(doubt.beside)
        tile = catalogue.tile(row, "whole", size(row))
        tile["beside"] = catalogue.tile(kept, "whole", f"kept, {size(kept)}")
    if doubt.move_to:
        tile["to"] = {"id": doubt.move_to, "name": editor.name_of(doubt.move_to)}
    return {**tile, "outcomes": doubt.outcomes, "doubted": True}


def _compared(catalogue: Catalogue, tiles: list[Row], others: set[str]) -> list[Row]:
    """Faces of whoever else a group's photos may show."""
    others |= {tile["to"]["id"] for tile in tiles if "to" in tile}
    if len(others) != 1:
        return []
    (other,) = others
    rows = catalogue.editor.photos_of([other])
    rows = rows[(rows["status"] == Status.KEPT) & ~rows["id"].isin([t["id"] for t in tiles])]
    name = catalogue.editor.name_of(other)
    return [catalogue.tile(row, caption=name) for row in records(rows.nlargest(TYPICAL, "quality"))]


def _doubted_groups(
    catalogue: Catalogue, subject_id: str, doubted: list[tuple[Row, list[Doubt]]]
) -> list[Row]:
    doubts, reasons = _one_for_each_photo(doubted)
    tiles: dict[str, list[Row]] = {doubt.heading: [] for doubt in doubts.values()}
    others: dict[str, set[str]] = defaultdict(set)
    for row in records(catalogue.editor.existing(doubts).sort_values("age", kind="stable")):
        doubt = doubts[row["id"]]
        tile = _doubted(catalogue, subject_id, row, doubt)
        tiles[doubt.heading].append(
            {**tile, "about": f"{row['path']}. {' '.join(reasons[row['id']])}"}
        )
        others[doubt.heading] |= {row["subject_id"]} - {subject_id, None}
    return [
        {"heading": heading, "tiles": own, "compare": _compared(catalogue, own, others[heading])}
        for heading, own in tiles.items()
    ]


def _never_doubted(editor: Editor, rows: pd.DataFrame) -> set[str]:
    settled = editor.ledger.settled
    sure = rows["box_w"].notna() & ~among(
        rows["id"], pd.concat([settled["sample_id"], members(settled)])
    )
    return set(rows.loc[sure, "id"])


def of_person(catalogue: Catalogue, subject_id: str, whole: bool = False) -> Row:
    """Unless it is `whole`, it has only some of the undoubted photos and none that are left out."""
    editor, key = catalogue.editor, f"person:{subject_id}"
    findings = catalogue.unsettled[catalogue.unsettled["screen"] == key]
    groups = _doubted_groups(catalogue, subject_id, doubts_of(findings, editor))
    doubted = [tile for group in groups for tile in group["tiles"]]
    is_mixed = any(Outcome.ASK in tile["outcomes"] for tile in doubted)

    rows = editor.photos_of([subject_id])
    rest = rows[~rows["id"].isin([tile["id"] for tile in doubted])]
    kept = rest[rest["status"] == Status.KEPT]
    left_out = rest[rest["status"].isin(_RESTORABLE)]
    shown = spread(kept, MOST_TILES if whole else AT_FIRST if doubted else 6 * AT_FIRST)
    anchors = set() if is_mixed else _never_doubted(editor, shown)
    own = {
        "heading": "Not judged until you choose" if is_mixed else editor.name_of(subject_id),
        "tiles": [{**_plain(catalogue, r), "anchor": r["id"] in anchors} for r in records(shown)],
        "of": len(kept),
    }
    groups.insert(len(groups) if is_mixed else 0, own)
    if whole:
        tiles = [_plain(catalogue, row) for row in records(spread(left_out, MOST_TILES))]
        groups.append({"heading": "Left out", "tiles": tiles, "of": len(left_out)})
    return {
        "type": "sheet",
        "key": key,
        "about": sorted({subject_id, *findings["other_subject_id"].dropna()}),
        "people": [subject_id],
        "person": catalogue.heading(subject_id, rows) if len(rows) else None,
        "title": editor.name_of(subject_id) if len(rows) else "Photos of nobody known",
        "ask": f"Which group shows {editor.name_of(subject_id)}? Press its number."
        if is_mixed
        else None,
        "groups": [group for group in groups if group["tiles"]],
        "findings": findings["id"].tolist(),
        "hidden": 0 if whole else len(kept) - len(shown) + len(left_out),
    }


def of_selection(catalogue: Catalogue, ids: Sequence[str]) -> Row:
    """Photos that were chosen in the grid or on the map. A lesser copy stands for its photograph."""
    if len(ids) > MOST_TILES:
        raise CurateError(f"That is {len(ids):,} photos. Choose up to {MOST_TILES:,}.")
    editor = catalogue.editor
    chosen = editor.existing(ids)
    rows = editor.existing(chosen["duplicate_of"].fillna(chosen["id"]).unique())
    people = rows["subject_id"].dropna().unique().tolist()
    groups = [
        {
            "heading": heading,
            "tiles": [
                _plain(catalogue, row, editor.name_of(row["subject_id"]))
                for row in records(rows[rows["status"].isin(statuses)])
            ],
        }
        for heading, statuses in (("Kept", [Status.KEPT]), ("Left out", _RESTORABLE))
    ]
    return {
        "type": "sheet",
        "key": "selection",
        "about": people,
        "people": people,
        "title": "Your selection",
        "groups": [group for group in groups if group["tiles"]],
        "findings": [],
    }
