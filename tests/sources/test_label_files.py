"""Sidecars, metadata tables and Parquet rows give the same labels in every container."""

import json
import os
import tarfile

import pandas as pd
import pyarrow as pa
import pytest

from curate import CurateError
from curate.domain import consent
from curate.naming import own_labels
from tests import archives
from tests.archives import (
    CONTAINERS,
    contents,
    encode_parquet,
    list_labels,
    list_source,
    photos,
    tree,
    write_container,
)
from tests.helpers import write
from tests.project import photo, with_truth

IMAGE = b"\xff\xd8\xff"
TABLE_NAMES = ["metadata.csv", "metadata.jsonl", "metadata.parquet"]
TAKEOUT = {"title": "1.jpg", "url": "private", "photoTakenTime": {}, "people": [{"name": "Bo"}]}
LABELME = {"shapes": [{"label": "face"}], "imagePath": "1.jpg", "imageData": "A" * 5_000_000}
IMG2DATASET = {"caption": "a face", "url": "http://127.0.0.1/1", "key": "001", "exif": "{}"}
each_container = pytest.mark.parametrize("kind", CONTAINERS)


def encode_table(name, rows):
    if name.endswith(".csv"):
        return pd.DataFrame(rows).to_csv(index=False)
    if name.endswith(".jsonl"):
        return "\n".join(map(json.dumps, rows))
    return encode_parquet(pd.DataFrame(rows))


def list_exported_people(dataset, directory):
    dataset.export(directory / "out", whole=True)
    return sorted(set(with_truth(pd.read_parquet(directory / "out/index.parquet"))["person"]))


@each_container
def test_refusals_in_sidecars_and_tables_exclude_their_subjects(fresh, tmp_path, kind):
    files = tree(photos((1, 2, 3, 4), (1,))) | {
        "1/1.json": '{"consent": "no"}',
        "2/1.consent.txt": "no",
        "metadata.csv": "file_name,consent\n3/1.jpg,no\n4/1.jpg,yes\n",
    }
    result = fresh.ingest(write_container(kind, tmp_path, files))
    assert (result["scheme"], result["held_out"]) == ("folders", {"refused consent": 3})
    assert list_exported_people(fresh, tmp_path) == [4]


@each_container
def test_each_sidecar_name_labels_its_image(tmp_path, kind):
    files = dict.fromkeys(["a.jpg", "b.jpg", "c.left.jpg", "d/é.JPG", "e.jpg"], IMAGE) | {
        "a.json": '{"age": 3, "box": [1, 2], "meta": [null, {"consent": "no", "x": 1}]}',
        "b.jpg.json": '[{"consent": false}]',
        "c.cls": "7\n",
        "d/e\u0301.CONSENT": "\ufeffyes",
        "__MACOSX/._e.json": "\0",
        "unrelated.json": "{",
    }
    assert list_labels(write_container(kind, tmp_path, files)) == {
        "a.jpg": {"age": 3, "meta 1 consent": "no"},
        "b.jpg": {"0 consent": False},
        "c.left.jpg": {"cls": "7"},
        "d/é.JPG": {"consent": "yes"},
        "e.jpg": {},
    }


@each_container
@pytest.mark.parametrize("name", TABLE_NAMES)
def test_table_paths_are_relative_to_the_table(tmp_path, kind, name):
    rows = [{"file_name": "./a/1.jpg", "subject": "007"}, {"file_name": "b\\1.jpg", "subject": "x"}]
    files = dict.fromkeys(["a/1.jpg", "train/a/1.jpg", "train/b/1.jpg"], IMAGE)
    root = write_container(kind, tmp_path, files | {f"train/{name}": encode_table(name, rows)})
    assert list(list_labels(root).values()) == [{}, {"subject": "007"}, {"subject": "x"}]
    assert not +list_source(root).passed_over


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_table_row_with_two_files_shares_only_consent(tmp_path, name):
    row = {"left_file_name": "1.jpg", "right_file_name": "2.jpg"}
    row |= {"left_age": "30", "label": "same", "consent": "no"}
    write(tmp_path, {"1.jpg": IMAGE, "2.jpg": IMAGE, name: encode_table(name, [row])})
    expected = [{"age": "30", "consent": "no"}, {"consent": "no"}]
    assert list(list_labels(tmp_path).values()) == expected


@pytest.mark.parametrize("name", TABLE_NAMES[1:])
def test_table_lists_and_nested_file_names_are_matched(tmp_path, name):
    row = {"file_names": ["1.jpg", "2.jpg"], "more": [{"file_name": "3.jpg"}], "consent": "no"}
    write(tmp_path, {f"{n}.jpg": IMAGE for n in (1, 2, 3)} | {name: encode_table(name, [row])})
    assert list(list_labels(tmp_path).values()) == [{"consent": "no"}] * 3


@pytest.mark.parametrize(
    "files",
    [
        {"1.json": '{"consent": "no"}', "1.consent": "yes"},
        {"1.json": '{"consent": "yes"}', "1.consent": "no"},
        {"1.json": '{"consent": "no", "consent": "yes"}'},
        {"1.json": '{"Consent": "no", "consent": "yes"}'},
        {"1.json": '{"consent": "no"}', "1.jpg.json": '{"consent": null}'},
        {"metadata.csv": "file_name,consent\n1.jpg,no\n1.jpg,yes\n"},
        {"metadata.csv": "file_name,consent,consent\n1.jpg,no,yes\n"},
        {"metadata.csv": "file_name,consent\n1.jpg,no\n", "1.consent": "yes"},
    ],
)
def test_refusal_wins_over_conflicting_consent(tmp_path, files):
    (entry,) = list_source(write(tmp_path, {"1.jpg": IMAGE, **files})).images
    table = own_labels.table(pd.Series([entry.own_labels], dtype="str"))
    assert consent.is_refusal(consent.stated(table)).tolist() == [True]


@each_container
@pytest.mark.parametrize("data", [b'{"consent": "n', b"", b"\xff\0\xfe"])
def test_damaged_sidecar_makes_its_image_unreadable(tmp_path, kind, data):
    files = {"a.jpg": b"a", "a.json": data, "b.jpg": b"b"}
    assert contents(write_container(kind, tmp_path, files)) == [None, b"b"]


def test_sidecar_that_is_a_pipe_or_a_dangling_link_counts_as_damaged(tmp_path):
    write(tmp_path, {"a.jpg": b"a", "b.jpg": b"b"})
    os.mkfifo(tmp_path / "a.json")
    (tmp_path / "b.json").symlink_to("absent")
    assert contents(tmp_path) == [None, None]


def test_hard_linked_sidecar_in_a_tar_is_read(tmp_path):
    raw = write(tmp_path / "raw", {"a.jpg": b"a", "b.jpg": b"b", "a.consent": "no"})
    os.link(raw / "a.consent", raw / "b.consent")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(raw, ".")
    assert list(list_labels(tmp_path / "a.tar").values()) == [{"consent": "no"}] * 2


@each_container
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("metadata.csv", b'file_name,consent\n1.jpg,"n'),
        ("metadata.csv", b"file_name,consent\n1.jpg,yes,no"),
        ("metadata.csv", b"file_name,consent\n\xff.jpg,no"),
        ("metadata.csv", "file_name,consent\n1.jpg,no".encode("utf-16")),
        ("metadata.csv", b""),
        ("metadata.jsonl", b'{"file_name": "1.jpg", "consent": "n'),
        ("metadata.parquet", b"PAR1"),
    ],
)
def test_damaged_table_is_an_error(tmp_path, kind, name, data):
    with pytest.raises(CurateError, match=f"Cannot read {name} in .* may hold a refusal"):
        list_source(write_container(kind, tmp_path, {"1.jpg": IMAGE, name: data}))


def test_another_tools_table_and_schema_are_skipped(tmp_path):
    files = {"metadata.csv": b"id;caf\xe9\n1;2", "info.json": '{"consent": {"dtype": "string"}}'}
    listing = list_source(write(tmp_path, {"1.jpg": IMAGE, **files}))
    assert (listing.passed_over["other files"], listing.unmatched_refusals) == (2, [])


@each_container
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"metadata.csv": "file_name,consent\nx.jpg,yes\n2/I.jpg,no"}, "row 3, .* for '2/I.jpg'"),
        ({"metadata.csv": "subject,consent\n2,no"}, "metadata.csv, row 2, refuses consent"),
        ({"2/I.json": '{"withdrawn": true}'}, "2/I.json refuses consent"),
        ({"2/I.consent": b"\xff"}, "2/I.consent refuses consent"),
    ],
)
def test_refusal_that_matches_no_image_stops_ingest(fresh, tmp_path, kind, files, message):
    root = write_container(kind, tmp_path, {"1/1.jpg": IMAGE, "2/1.jpg": IMAGE, **files})
    for dry_run in (True, False):
        with pytest.raises(CurateError, match=message):
            fresh.ingest(root, dry_run=dry_run)


@pytest.mark.parametrize("kind", ["directory", "zip"])
def test_unmatched_refusal_becomes_a_finding_through_a_sheet(fresh, tmp_path, kind):
    table = "file_name,consent\n1/1.jpg,yes\ngone.jpg,no\n"
    root = write_container(kind, tmp_path, tree(photos((1, 2), (1,))) | {"metadata.csv": table})
    sheet_directory = root if kind == "directory" else write(tmp_path, {"metadata.csv": table})
    fresh.ingest(root, labels=sheet_directory / "metadata.csv")
    (finding_id,) = fresh.findings("unmatched_refusal")["id"]
    fresh.reject(finding_id)
    assert list_exported_people(fresh, tmp_path) == [1, 2]


@each_container
@pytest.mark.parametrize(
    ("record", "expected_labels"),
    [
        (TAKEOUT, set()),
        (LABELME, set()),
        (IMG2DATASET, {"caption", "url", "key"}),
        ({"label": "happy", "name": "1.jpg"}, {"name"}),
    ],
)
def test_unrelated_json_keeps_the_subjects(fresh, tmp_path, kind, record, expected_labels):
    files = {f"{name}/{n}.jpg": IMAGE for name in ("ann", "bo") for n in (1, 2)}
    files |= {name.replace("jpg", "json"): json.dumps(record) for name in files}
    root = write_container(kind, tmp_path, files)
    preview = fresh.ingest(root, dry_run=True)
    assert [row["subject"] for row in preview["examples"]] == ["ann", "ann", "bo", "bo"]
    assert set(preview["labels"]) - {"subject", "age"} == expected_labels
    assert contents(root) == [IMAGE] * 4


def test_numbered_takeout_zips_keep_their_tree(tmp_path):
    files = {"ann/1.jpg": IMAGE, "ann/1.jpg.json": json.dumps(IMG2DATASET)}
    archives.zipped(tmp_path / "takeout-001.zip", files)
    assert list_source(tmp_path).paths == ["ann/1.jpg"]


@each_container
@pytest.mark.parametrize(("directory", "key"), [("{n}/", "person"), ("", "label")])
def test_table_names_the_subjects(fresh, tmp_path, kind, directory, key):
    rows = [{"file_name": f"{directory}{n}.jpg".format(n=n), key: "ab"[n // 2]} for n in range(4)]
    files = {row["file_name"]: IMAGE for row in rows}
    files["metadata.csv"] = encode_table("metadata.csv", rows)
    preview = fresh.ingest(write_container(kind, tmp_path, files), dry_run=True)
    assert [row["subject"] for row in preview["examples"]] == ["a", "a", "b", "b"]


def test_refusal_added_to_an_export_counts(project, fresh, tmp_path):
    project.ds.export(out := project.root / "out", format="folders")
    next(out.rglob("*.jpg")).with_suffix(".consent").write_text("no")
    assert fresh.ingest(out)["held_out"] == {"refused consent": 1}


def test_parquet_refusal_covers_every_image_of_its_row(fresh, tmp_path):
    columns = {f"image{shot}": [photo(1, shot), photo(2, shot)] for shot in (1, 2)}
    columns |= {"subject1": ["a", "b"], "subject2": ["a", "b"], "age_2": [30, 40]}
    columns |= {"label": [1, 1], "split": ["train", "train"], "consent_1": ["no", "yes"]}
    write(tmp_path, {"a.parquet": encode_parquet(columns)})
    labels = list_labels(tmp_path / "a.parquet")
    shared = {"subject": "a", "split": "train", "consent_1": "no"}
    assert (labels["image1-0.jpg"], labels["image2-0.jpg"]) == (shared, {"age": 30, **shared})
    fresh.ingest(tmp_path / "a.parquet")
    assert list_exported_people(fresh, tmp_path) == [2]


def test_parquet_row_group_without_images_keeps_its_refusal(tmp_path):
    columns = {"image": [IMAGE, None], "consent": ["unknown", "no"]}
    write(tmp_path, {"a.parquet": encode_parquet(columns, row_group_size=1)})
    assert list_labels(tmp_path / "a.parquet")["1.jpg"] == {"consent": "no"}


def test_parquet_consent_in_bytes_and_maps_is_read(tmp_path):
    meta = pa.array([[("consent", "no"), ("x", "y")]], pa.map_(pa.string(), pa.string()))
    write(
        tmp_path, {"a.parquet": encode_parquet({"image": [IMAGE], "consent": [b"no"], "m": meta})}
    )
    assert list_labels(tmp_path / "a.parquet") == {"0.jpg": {"consent": "no", "m 0 consent": "no"}}


def test_any_key_and_text_can_be_ingested_and_exported(fresh, tmp_path):
    files = tree(photos((1, 2), (1,))) | {"1/1.json": '{"self": "x", "note": "a\\ud800"}'}
    fresh.ingest(write(tmp_path / "raw", files))
    assert fresh.samples["note"].dropna().tolist() == ["a?"]
    assert list_exported_people(fresh, tmp_path) == [1, 2]
