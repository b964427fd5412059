"""Person 3 refuses. No ordinary route may export her, or keep anybody else out."""

import shutil

import openpyxl
import pandas as pd
import pytest

from curate import CurateError
from curate.domain import consent
from curate.screens.catalogue import told
from tests.helpers import cli, write
from tests.project import photo
from tests.screens.test_panel import panel_of

OTHERS = {1, 2, 4, 5, 6}
HER_FILES = "".join(f"s3/{shot}.jpg,no\n" for shot in (1, 2, 3, 4))
REFUSALS = {
    "a sheet of people": lambda p: p.ingest(labels=p.sheet("subject,consent\ns3,no\ns4,yes\n")),
    "a sheet of files": lambda p: p.ingest(labels=p.sheet("file,consent\n" + HER_FILES)),
    "an import": lambda p: p.ds.import_labels(p.sheet("subject,consent\ns3,no\n")),
    "an import of files": lambda p: p.ds.import_labels(p.sheet("file,consent\n" + HER_FILES)),
    "a decision": lambda p: p.ds.set("consent", "withdrawn", subjects="s3"),
}


@pytest.mark.parametrize("refuse", REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_outlasts_other_sheets_and_every_change_of_her_folder(project, refuse):
    refuse(project)
    project.ingest(labels=project.sheet("subject,age\ns3,30\n", "ages.csv"))
    project.ingest(labels=project.sheet("subject,consent\ns3,yes\n", "later.csv"))
    project.ds.import_labels(project.root / "later.csv")
    assert project.exported() == OTHERS
    project.swap("s3", "s4")
    project.add({"s4/5.jpg": photo(3, 5)})
    assert project.exported() == OTHERS
    project.move("s4", "Zelda")
    project.add({"Z2/1.jpg": photo(3, 6), "Z2/2.jpg": photo(3, 7)})
    assert project.exported() == OTHERS
    project.empty_into("Zelda", "Z2")
    project.add({"Z2/3.jpg": photo(3, 8)})
    assert project.exported() == OTHERS
    assert consent.refused(project.samples()).sum() == 8 and project.ds.verify()["ok"]


def test_she_is_recognised_after_her_files_were_deleted(project):
    project.ds.set("consent", "no", subjects="s3")
    shutil.rmtree(project.raw / "s3")
    project.ingest()
    project.add({"new/1.jpg": photo(3, 5), "new/2.jpg": photo(3, 6), "s1/9.jpg": photo(3, 7)})
    assert project.exported() == OTHERS


def test_sheets_add_up_and_go_only_on_request_and_their_refusals_stay(project):
    project.ingest(labels=project.sheet("subject,consent,site\ns3,no,A\ns1,yes,B\n", "consent.csv"))
    project.ingest(labels=project.sheet("subject,age\ns1,30\n", "ages.csv"))
    assert project.samples().loc["s1/1.jpg", ["site", "age"]].tolist() == ["B", 30]
    cli("remove", "--sheet", "consent.csv", "--manifests", project.ds.path)
    assert "site" not in project.samples() and project.samples().at["s1/1.jpg", "age"] == 30
    assert project.exported() == OTHERS


@pytest.mark.parametrize("name", ["s3", "Z2", "Zelda", "old name"])
def test_a_sheet_finds_her_by_any_name_that_she_has_or_had(project, name):
    project.move("s3", "old name")
    project.ingest()
    project.move("old name", "s3")
    project.add({"Z2/1.jpg": photo(3, 5), "Z2/2.jpg": photo(3, 6), "s1/9.jpg": photo(3, 7)})
    project.ds.merge("Z2", "s3")
    project.ds.set("subject", "s3", "s1/9.jpg")
    project.ds.set("subject", "Zelda", subjects="s3")
    project.ingest(labels=project.sheet(f"subject,consent,site\n{name},no,A\n"))
    assert project.exported() == OTHERS
    assert project.by_person("site") == {n: {"A" if n == 3 else ""} for n in range(1, 7)}


def test_an_edited_sheet_counts_with_no_ingest_and_a_copy_of_the_project_reads_its_own(
    project, tmp_path
):
    project.ingest(labels=project.sheet("subject,consent\ns3,yes\n"))
    project.ds.release("v1")
    copy = project.copy(tmp_path / "copy")
    copy.sheet("subject,consent\ns3,no\n")
    assert copy.exported("v1") == OTHERS and project.exported() == {*OTHERS, 3}
    copy.sheet("subject,consent\ns3,yes\n")
    assert copy.exported() == OTHERS
    project.sheet("subject,consent\ns3,no,too many\n")
    with pytest.raises(CurateError, match="row 2"):
        project.ds.export(tmp_path / "out")


@pytest.mark.parametrize(
    "cell",
    [
        *("opted out (written)", "consent: false", "awaiting consent", "N (verbal)"),
        *(
            "2024-03-01 opted out",
            "yes?",
            "yes, but not online",
            "n/a",
            "x",
            "disagree",
            "NoConsent",
        ),
        *("not given", "consent withdrawn", "0", "False", "لا", "didn't agree", "10"),
    ],
)
def test_any_cell_that_is_not_plainly_a_yes_is_a_refusal(cell):
    assert consent.is_refusal(pd.Series([cell])).all()


def test_a_plain_yes_unknown_or_date_is_none():
    cells = ["Yes", "TRUE", "1.0", "informed_consent", "Consent given", "signed", "unknown", None]
    cells += ["2026-01-05", "5/1/2026", "5 Jan 2026", "2026-01-05 10:30:00"]
    assert not consent.is_refusal(pd.Series(cells)).any()


@pytest.mark.parametrize(
    ("header", "no", "yes"),
    [
        ("Consent given", "no", "yes"),
        ("consent_status", "refused", "given"),
        ("Informed Consent", "N", "Y"),
        ("Consent withdrawn?", "yes", "no"),
        ("opted out", "2026-01-05", ""),
        ("Consent notes", "withdrew by phone", "form 12 is in the cupboard"),
    ],
)
def test_any_header_that_speaks_of_consent_is_read(project, header, no, yes):
    project.ingest(labels=project.sheet(f"subject,{header}\ns3,{no}\ns4,{yes}\n"))
    project.ds.set(header, no, subjects="s5")
    assert project.exported() == {1, 2, 4, 6}


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_merged_cells_fill_their_range_in_every_column(project):
    rows = [["Our study"], ["file", "consent", "site"]]
    rows += [
        [f"s{n}/{k}.jpg", *([said, site] if k == 1 else [])]
        for n, said, site in ((3, "no", "A"), (4, "yes", "B"))
        for k in (1, 2, 3, 4)
    ]
    merged = ["A1:C1", "B3:B6", "C3:C6", "B7:B10", "C7:C10"]
    project.ingest(labels=workbook(project.root / "l.xlsx", rows, merged))
    assert [project.by_person("site")[n] for n in (3, 4)] == [{"A"}, {"B"}]
    assert project.by_person("consent")[4] == {"yes"} and project.exported() == OTHERS


def test_a_merged_no_that_was_saved_as_csv_still_covers_her(project):
    project.ingest(
        labels=project.sheet("file,consent\ns3/1.jpg,no\ns3/2.jpg,\ns3/3.jpg,\ns3/4.jpg,\n")
    )
    assert project.exported() == OTHERS


def test_a_refusal_of_one_photo_is_only_of_that_photograph(project):
    project.ingest(labels=project.sheet("file,consent\ns3/1.jpg,no\ns3/2.jpg,yes\ns3/3.jpg,yes\n"))
    project.add({"s3/large.jpg": photo(3, 1, large=True)})
    assert set(project.export().query("person == 3")["shot"]) == {2, 3, 4}


def test_an_error_cell_is_ambiguous(project):
    for sheet in (
        workbook(project.root / "l.xlsx", [["subject", "consent"], ["s3", "#N/A"]]),
        project.sheet("subject,consent\ns3,#N/A\n"),
    ):
        with pytest.raises(CurateError, match="row 2: the consent is #N/A"):
            project.ingest(labels=sheet)


@pytest.mark.parametrize("settle", ["correct", "accept", "reject"])
def test_a_refusal_that_matches_nobody_stops_everything_until_it_is_settled(project, settle):
    ds = project.ds
    ds.release("v1")
    project.ingest(labels=project.sheet("subject,consent\ns33,no\nabsent,yes\n"))
    for use in (
        ds.split,
        lambda: project.export("v1"),
        lambda: ds.export(project.root / "out"),
        lambda: ds.release("v2"),
        lambda: ds.evaluate("identify"),
    ):
        with pytest.raises(CurateError, match=r"labels.csv, row 2 \(s33\).*matches nobody"):
            use()
    if settle == "correct":
        project.sheet("subject,consent\ns3,no\n")
    elif settle == "accept":
        ds.accept(kind="unmatched_refusal", value="s3")
    else:
        ds.reject(kind="unmatched_refusal")
    project.add({"s33/1.jpg": photo(7, 1), "s33/2.jpg": photo(7, 2)})
    assert project.exported() == ({*OTHERS, 3} if settle == "reject" else OTHERS)


def test_an_imported_refusal_waits_for_its_person(project):
    project.ds.import_labels(project.sheet("subject,consent\nZelda,no\n"))
    with pytest.raises(CurateError, match="matches nobody"):
        project.ds.split()
    project.ds.ingest(
        write(project.root / "batch", {"Zelda/1.jpg": photo(7, 1), "Y/1.jpg": photo(8, 1)})
    )
    assert project.exported() == {*OTHERS, 3, 8}


@pytest.mark.parametrize("refuse", REFUSALS.values(), ids=REFUSALS)
def test_only_a_decision_that_names_her_lifts_a_refusal(project, refuse):
    refuse(project)
    assert project.ds.set("consent", "yes", where="status = kept")["still_refused"] == 4
    assert project.ds.set("consent", "yes", subjects="s3")["still_refused"] == 0
    project.add({"s3/5.jpg": photo(3, 5)})
    assert len(project.export().query("person == 3")) == 5
    project.ds.undo()
    assert project.exported() == OTHERS


def test_a_refusal_that_comes_after_a_yes_stands(project):
    project.ingest(labels=project.sheet("subject,consent\ns3,no\n"))
    project.ds.set("consent", "yes", subjects="s3")
    for said, exported in (("yes", {*OTHERS, 3}), ("no", OTHERS)):
        project.sheet(f"subject,consent\ns3,{said}\n")
        assert project.exported() == exported


def test_undoing_a_new_name_keeps_the_refusal_and_undoing_a_wrong_merge_frees_the_other(project):
    renamed = project.ds.set("subject", "Zelda", subjects="s3")["step"]
    project.ingest(labels=project.sheet("subject,consent\nZelda,no\n"))
    project.ds.undo(renamed)
    project.add({"s3/5.jpg": photo(3, 5)})
    project.ds.merge("s4", "s3")
    project.ds.undo()
    assert project.exported() == OTHERS


def test_somebody_elses_yes_does_not_lift_the_refusal_on_a_photo_that_came_from_her(project):
    project.ds.set("consent", "no", subjects="s3")
    project.move("s3/1.jpg", "s4/9.jpg")
    project.ingest()
    project.ds.reject(kind="wrong_subject")
    project.ds.set("consent", "yes", subjects="s4")
    assert project.exported() == OTHERS


def test_a_release_does_not_export_her_photo_that_was_dropped_under_another_name(project):
    project.add({"s1/9.jpg": photo(3, 5)})
    project.ds.drop(subjects="s3")
    project.ds.split()
    project.ds.release("v1")
    assert 3 in project.exported("v1")
    project.ds.drop("s1/9.jpg")
    project.ds.set("consent", "no", subjects="s3")
    assert project.exported("v1") == OTHERS


def test_without_a_recogniser_her_name_in_another_source_is_held_out(project):
    project.ingest(models="basic")
    project.ds.set("consent", "no", subjects="s3")
    batch = write(project.root / "batch", {"s3/1.jpg": photo(3, 5), "Y/1.jpg": photo(8, 1)})
    project.ds.ingest(batch, models="basic")
    assert project.exported() == {*OTHERS, 8}


@pytest.mark.parametrize("selection", ["all", "her photos", "one photo"])
def test_selecting_her_photos_does_not_lift_her_refusal(project, selection):
    project.ds.set("consent", "no", subjects="s3")
    samples = project.ds.samples
    hers = samples[samples["subject"] == "s3"]
    rows = {"all": samples, "her photos": hers, "one photo": hers[:1]}[selection]
    answer = {"type": "label", "label": "consent", "value": "yes", "whole": False}
    answer |= {"ids": list(rows["id"]), "shown": told(rows, "consent")}
    assert "including one of s3" in panel_of(project.ds).save([answer])["refusal"]
    assert project.ds.set("consent", "yes", rows)["still_refused"] == min(4, len(rows))
    assert project.exported() == OTHERS


def test_naming_her_lifts_the_refusal_in_the_panel_or_for_some_of_her_photos(project):
    project.ds.set("consent", "no", subjects="s3")
    project.ds.set("consent", "yes", subjects="s3", where="path = s3/1.jpg")
    assert set(project.export().query("person == 3")["shot"]) == {1}
    hers = project.samples().query("person == 3")
    answer = {"type": "label", "label": "consent", "value": "yes", "whole": True}
    answer |= {"ids": [hers["subject_id"].iloc[0]], "shown": told(hers, "consent")}
    assert panel_of(project.ds).save([answer])["refusal"] is None
    assert len(project.export().query("person == 3")) == 4


def test_the_refusal_of_one_photo_is_lifted_by_naming_it_alone(project):
    project.ds.set("consent", "no", "s3/1.jpg")
    assert project.ds.set("consent", "yes", project.ds.samples)["still_refused"] == 1
    assert project.ds.set("consent", "yes", "s3/1.jpg")["still_refused"] == 0


def test_she_is_recognized_after_her_deleted_files_were_in_a_reference(project):
    project.ds.set("consent", "no", subjects="s3")
    shutil.move(project.raw / "s3", write(project.root / "bench", {"X/1.jpg": photo(8, 1)}))
    project.ingest()
    project.ds.ingest(project.root / "bench", reference=True)
    project.ds.remove_source("bench")
    project.add({"new/1.jpg": photo(3, 5), "new/2.jpg": photo(3, 6)})
    assert project.exported() == OTHERS
