from types import SimpleNamespace

import openpyxl
import pandas as pd
import pytest

from curate import CurateError
from curate.domain.resolve import resolve_files
from curate.domain.schema import label_columns
from curate.domain.state import Sheet, Source
from curate.domain.tables import records
from curate.ingest.survey import by_path
from curate.naming import sheets
from curate.sources.container import Entry, Listing
from tests.helpers import write

PATHS = ["007/a.jpg", "NA/b.jpg", "José/c.jpg"]
CLEAN = """file,age,gender,country,note
007/a.jpg,34,male,NA,x
NA/b.jpg,8,female,Côte d'Ivoire,
José/c.jpg,,female,Kenya,z
"""


def labelled(path, paths=PATHS, scheme="folders"):
    source = Source("", asked={"built_in": scheme}, sheets=[Sheet("s", "sheet")])
    found = by_path(
        "raw",
        source,
        Listing([Entry(path, 0, 0) for path in paths]),
        {"s": sheets.read_sheet(path)},
    )
    samples = resolve_files(found.ledger).loc[paths]
    labels = samples[["subject", *label_columns(list(samples))]].astype("str")
    return SimpleNamespace(
        labels=labels, findings=found.findings, unmatched=found.unmatched(source)["sheet"]
    )


def of_text(tmp_path, content, *more):
    return labelled(write(tmp_path, {"s.csv": content}) / "s.csv", *more)


def test_a_clean_sheet(tmp_path):
    rows = records(of_text(tmp_path, CLEAN).labels[["subject", "age", "country", "note"]])
    assert [list(row.values()) for row in rows] == [
        ["007", "34", "NA", "x"],
        ["NA", "8", "Côte d'Ivoire", None],
        ["José", None, "Kenya", "z"],
    ]


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header": CLEAN.replace("file,age,gender", " File Name , AGE,Sex"),
    "title": "Our labels, 2026,,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("x\n", "x\n,,,,\n\n") + "\n\n",
    "backslashes": CLEAN.replace("/", "\\"),
    "absolute paths": CLEAN.replace("\n007", "\nC:\\photos\\007"),
    "bare names": CLEAN.replace("007/", "").replace("NA/", "").replace("José/", ""),
    "spellings": CLEAN.replace("34,male", "34.0,M").replace("female", "Female"),
    "scientific": CLEAN.replace("34,male", "3.4E+01,ｍａｌｅ."),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_sheet_as_people_save_it_equals_the_clean_one(tmp_path, how):
    pd.testing.assert_frame_equal(
        of_text(tmp_path, SAVED[how]).labels, of_text(tmp_path, CLEAN).labels
    )


def test_xlsx_and_parquet_equal_the_csv(tmp_path):
    clean = of_text(tmp_path, CLEAN).labels
    frame = pd.read_csv(tmp_path / "s.csv", keep_default_na=False, na_values=[""])
    frame.to_parquet(tmp_path / "s.parquet")
    book = openpyxl.Workbook()
    for row in [["Labels"], [], list(frame), *(list(row.values()) for row in records(frame))]:
        book.active.append(row)
    book.save(tmp_path / "s.xlsx")
    for name in ("s.parquet", "s.xlsx"):
        pd.testing.assert_frame_equal(labelled(tmp_path / name).labels, clean)


def test_a_subject_whose_zeros_a_spreadsheet_ate_still_joins(tmp_path):
    result = of_text(tmp_path, "subject,gender\n7,m\nNA,f\nNobody,f\n")
    assert result.labels["gender"].tolist()[:2] == ["male", "female"]
    assert result.unmatched == ["row 4: Nobody"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,age\na.jpg,old\n", "row 2: The age 'old'"),
        ("file,age\na.jpg,3\na.jpg,4\n", "rows 2 and 3"),
        ("file,age\na.jpg,3,4\n", "row 2 has 3 cells"),
        ('file,age\n"a.jpg,3\nb.jpg,4\n', "quote"),
        ("file,age,Age\na.jpg,3,4\n", "two columns"),
        ("colour,age\nred,3\n", "neither a `file` nor a `subject`"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_names_its_row_and_cause(tmp_path, text, message):
    with pytest.raises(CurateError, match=message):
        of_text(tmp_path, text)


def test_a_bare_name_that_fits_two_files_is_refused(tmp_path):
    with pytest.raises(CurateError, match=r"row 2.*fits 2 files"):
        of_text(tmp_path, "file,age\n1.jpg,3\n", ["a/1.jpg", "b/1.jpg"])


def test_morphs_sheet_wins_over_the_name_and_says_so(tmp_path):
    text = "id_num,picture_num,dob,doa,race,gender,facial_hair,age,age_diff,glasses,photo\n"
    text += "9055,1,1/2/1950,3/4/2005,B,M,NULL,55,0,NULL,Album2/009055_1M54.JPG\n"
    result = of_text(tmp_path, text, ["009055_1M54.JPG"], "morph")
    assert result.labels[["subject", "age", "ethnicity"]].iloc[0].tolist() == ["009055", "55", "B"]
    assert [(f.kind, f.field) for f in result.findings] == [("label_conflict", "age")]


def test_celebas_list_and_fairfaces_bands(tmp_path):
    celeba = of_text(
        tmp_path, "000001.jpg 2880\n000002.jpg 2937\n", ["000001.jpg", "000002.jpg"], "flat"
    )
    assert celeba.labels["subject"].tolist() == ["2880", "2937"]
    text = "file,age,gender,race\ntrain/1.jpg,3-9,Male,East Asian\nval/1.jpg,more than 70,Female,Indian\n"
    fair = of_text(tmp_path, text, ["train/1.jpg", "val/1.jpg"], "flat").labels
    assert fair["age_group"].tolist() == ["3-9", "more than 70"] and fair["age"].isna().all()


def test_ferets_ground_truth(tmp_path):
    write(tmp_path, {"00001/00001.txt": "id=cfrS00001\ngender=Male\nyob=1943\nrace=White\n"})
    row = labelled(tmp_path, ["00001/00001_930831_fa.ppm.bz2"], "feret").labels.iloc[0]
    assert row[["gender", "yob", "ethnicity"]].tolist() == ["male", "1943", "White"]


def test_a_sheet_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sheets.MOST_BYTES + 1)
    with pytest.raises(CurateError, match="over the limit"):
        sheets.read_sheet(tmp_path / "huge.csv")
