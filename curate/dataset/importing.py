"""`label import`: each cell of a sheet that differs from the dataset becomes a decision."""

import dataclasses
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from curate.dataset.deciding import commit
from curate.dataset.old_values import STAMP, OldValues
from curate.domain import consent, people, refusals, roster
from curate.domain import schema as s
from curate.domain.decisions import Decision
from curate.domain.edits import Editor, editable
from curate.domain.enums import Status
from curate.domain.pulled_samples import exclude_pulled
from curate.domain.row import Row
from curate.domain.tables import among, column, follow, mapped, records
from curate.errors import CurateError
from curate.ingest import statements
from curate.naming import join
from curate.naming.sheets import FILE, ROW, TARGET, read_sheet
from curate.results import Decided
from curate.storage.manifests import Manifests

_NOT_EDITABLE = [f"sheet_{name}" for name in s.RESERVED - {"status"}]


def _matched(path: Path, sheet: pd.DataFrame, editor: Editor) -> pd.DataFrame:
    samples = editor.samples
    if "sheet_id" in sheet and sheet["sheet_id"].isin(samples["id"]).any():  # Our own rows.
        ids = sheet["sheet_id"]
        return sheet.assign(**{FILE: ids, TARGET: ids.where(among(ids, samples["id"]))})
    if FILE not in sheet and STAMP in sheet:  # Our list of people.
        ids = follow(column(sheet, "sheet_subject_id"), editor.ledger.merges)
        sheet = sheet.drop(columns=list(roster.COUNTED), errors="ignore")
        if among(ids, samples["subject_id"]).any():
            return sheet.assign(**{TARGET: ids.where(among(ids, samples["subject_id"]))})
    if FILE in sheet:
        here = editable(samples[samples["status"] != Status.MISSING])
        paths = here["source"] + "/" + here["path"]
        matches = join.by_file(str(path), sheet, here.assign(path=paths, first_path=paths))
    else:
        names, files = exclude_pulled(people.all_names(editor.ledger)), editor.ledger.files
        theirs = files.loc[files["is_reference"].fillna(False), "source"].unique()
        matches = join.by_subject(str(path), sheet, names[~names["source"].isin(theirs)])
    return sheet.assign(
        **{TARGET: follow(pd.Series(matches, sheet.index, dtype="str"), editor.ledger.merges)}
    )


def _for_people(editor: Editor, rows: pd.DataFrame, field: str, value: str) -> list[Decision]:
    ids = list(rows["subject_id"].unique())
    if field == "subject":
        return editor.set_subject(rows, value, ids)
    if field != "status":
        return editor.set_people_label(ids, field, value)
    if value == Status.DROPPED:
        return editor.drop_people(ids, None)
    return editor.keep_people(ids) if value == Status.KEPT else editor.change(rows, field, value)


@dataclass
class _Import:
    decisions: list[Decision] = dataclasses.field(default_factory=list)
    changes: list[Row] = dataclasses.field(default_factory=list)
    outdated: list[Row] = dataclasses.field(default_factory=list)
    still_refused: int = 0  # Samples for which the sheet gives consent over a refusal.


def _cells(rows: pd.DataFrame, key: str, field: str, values: pd.Series) -> list[Row]:
    about = rows["path"] if key == "id" else rows["subject"].fillna(rows["subject_id"])
    cells = pd.DataFrame(
        {"about": about, "field": field, "old": column(rows, field), "new": values[rows.index]}
    )
    return records(cells[~rows[key].duplicated()])


def _read(path: Path, sheet: pd.DataFrame, editor: Editor, old: OldValues | None) -> _Import:
    merged = sheet[TARGET].duplicated(keep=False)
    if is_list := FILE not in sheet and STAMP in sheet:
        sheet = pd.concat([sheet[~merged], old.blanked(sheet[merged])]) if old else sheet
    given = join.labels_of(str(path), sheet.drop(columns=_NOT_EDITABLE, errors="ignore"))
    if is_list:
        given["subject"] = sheet.groupby(TARGET)["subject"].first()
    key, samples = "id" if FILE in sheet else "subject_id", editable(editor.samples)
    samples = samples[among(samples[key], given.index)]
    refused, found = consent.refused(samples), _Import()
    decisions = found.decisions
    for name in given.columns.drop(ROW):
        field, values = (
            "status" if name == "sheet_status" else name,
            mapped(samples[key], given[name]),
        )
        differs = values.notna() & (values != column(samples, field))
        if old and differs.any() and not consent.is_about_consent(field):
            is_old = differs & old.among(samples, samples[key], field, values)
            found.outdated += _cells(samples[is_old], key, field, values)
            differs &= ~is_old
        if old and field == "status":  # No edit gives a sample any other.
            differs &= values.isin([Status.KEPT, Status.DROPPED]) | ~values.isin(list(Status))
        if field == "consent":
            # A sheet may be older than the refusal, so it lifts none.
            yielding = differs & refused & ~consent.is_refusal(values)
            differs, found.still_refused = differs & ~yielding, int(yielding.sum())
        found.changes += _cells(samples[differs], key, field, values)
        for value, rows in samples[differs].groupby(values[differs]):
            try:
                if (
                    key == "subject_id"
                    and field == "subject"
                    and (samples["subject"] == value).any()
                ):
                    raise CurateError(f"{value} is somebody else's name. Use `curate label merge`.")
                if key == "subject_id":
                    decisions += _for_people(editor, rows, field, value)
                elif field == "subject":
                    # Two people who swap names are not one.
                    swapped = (samples.loc[differs, "subject"] == value).any()
                    decisions += editor.set_subject(rows, value, may_merge=not swapped)
                else:
                    decisions += editor.change(rows, field, value)
            except CurateError as error:
                raise CurateError(
                    f"{path}, row {given.at[rows[key].iloc[0], ROW]}: {error}"
                ) from None
    if key == "id":
        newly = sheet[~(consent.refused(sheet) & among(sheet[TARGET], samples.loc[refused, "id"]))]
        here = editor.samples[editor.samples["status"] != Status.MISSING]
        for person, value in statements.people_refusing(newly, here).items():
            decisions += editor.set_people_label([person], "consent", value)
    return replace(found, decisions=list(dict.fromkeys(decisions)))


def import_sheet(
    manifests: Manifests, path: Path, encoding: str | None, all_cells: bool, dry_run: bool
) -> Decided:
    """A sheet that names people decides for their later photos too. A `status` column drops and keeps."""
    sheet = read_sheet(path, encoding)
    with manifests.writing():
        editor = manifests.editor()
        sheet = _matched(path, sheet, editor)
        is_ours = STAMP in sheet or {"sheet_id", "sheet_subject_id"} <= set(sheet.columns)
        old = OldValues(editor, sheet) if is_ours and not all_cells else None
        found = _read(path, sheet, editor, old)
        origin, known = s.opaque_id("import-", path.resolve()), editor.ledger.refusals
        recorded = refusals.recorded(
            known, statements.unmatched(origin, path.name, sheet), [origin]
        )
        changed = {} if recorded.equals(known) else {"refusals": recorded}
        result = commit(manifests, []) if dry_run else commit(manifests, found.decisions, **changed)
    return {
        **result,
        "dry_run": dry_run,
        "changes": found.changes,
        "outdated": found.outdated,
        "unmatched": join.unmatched(sheet),
        "still_refused": found.still_refused,
    }
