import csv
import io
import json
import pickle
import struct

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from curate import CurateError
from curate.export import insightface
from tests.helpers import encoded, people, placed, portrait, write


def contents(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


def sizes(dataset):
    return placed(dataset)["split"].value_counts().to_dict()


def test_hugging_face_loads_the_folders(ds, tmp_path):
    import datasets

    ds.set("subject", "007", subjects="s1")
    ds.split()
    ds.export(tmp_path / "out")
    loaded = datasets.load_dataset(
        "imagefolder", data_dir=tmp_path / "out", cache_dir=tmp_path / "hf"
    )
    assert {name.replace("validation", "val"): len(rows) for name, rows in loaded.items()} == sizes(
        ds
    )
    subjects = [set(rows["subject"]) for rows in loaded.values()]
    assert "007" in set.union(*subjects) and sum(map(len, subjects)) == len(set.union(*subjects))
    assert loaded["test"][0]["image"].size == (92, 112)


def test_webdataset_loads_the_shards(ds, tmp_path):
    import webdataset

    ds.export(tmp_path / "out", format="webdataset", crop="face", size=64, augment=1)
    rows = list(
        webdataset.WebDataset(str(tmp_path / "out/train-000000.tar"), shardshuffle=False).decode(
            "pil"
        )
    )
    assert len(rows) == 2 * sizes(ds)["train"] and {row["jpg"].size for row in rows} == {(64, 64)}
    assert all(row["cls"] == row["json"]["label"] for row in rows)


def record_at(data, at):
    """RecordIO as dmlc-core reads it. MXNet, its usual reader, no longer installs."""
    pieces = []
    while True:
        magic, word = struct.unpack_from("<4sI", data, at)
        assert magic == insightface.MAGIC
        flag, length = divmod(word, 1 << 29)
        pieces.append(data[at + 8 : at + 8 + length])
        at += 8 + length + -length % 4
        if flag in (0, 3):
            return magic.join(pieces)


def test_any_payload_survives_recordio():
    rng = np.random.default_rng(0)
    for _ in range(300):
        payload = b"".join(
            [insightface.MAGIC, b"a", b"bcd", b"efgh"][n] for n in rng.integers(4, size=8)
        )
        assert record_at(insightface.framed(payload), 0) == payload


def test_insightfaces_records_and_pairs(ds, tmp_path):
    ds.export(out := tmp_path / "out", format="insightface")
    data, index = (out / "train.rec").read_bytes(), dict(np.loadtxt(out / "train.idx", int))
    end = int(struct.unpack_from("<IfQQ2f", record_at(data, index[0]))[4])
    records = [record_at(data, index[key]) for key in range(1, end)]
    labels = [struct.unpack_from("<If", record)[1] for record in records]
    assert len(records) == sizes(ds)["train"] and set(labels) == set(
        range(int((out / "property").read_text().split(",")[0]))
    )
    assert Image.open(io.BytesIO(records[0][24:])).size == (112, 112)
    images, same = pickle.loads((out / "test.bin").read_bytes())
    assert len(images) == 2 * len(same) == 4 * sum(same) and all(images)


def test_lfw_pairs_have_disjoint_folds_and_score_when_ingested_again(ds, fresh, tmp_path):
    ds.split("folds", folds=4)
    ds.export(tmp_path / "out", split="folds", format="lfw")
    header, *lines = [
        line.split("\t") for line in (tmp_path / "out/folds/pairs.txt").read_text().splitlines()
    ]
    step = 2 * int(header[1])
    folds = [
        {word for line in lines[at : at + step] for word in line if not word.isdigit()}
        for at in range(0, len(lines), step)
    ]
    assert len(folds) == 4 and sum(map(len, folds)) == len(set.union(*folds))
    assert fresh.ingest(tmp_path / "out/folds")["scheme"] == "packed"
    assert fresh.evaluate("verify", pairs=tmp_path / "out/folds/pairs.txt")["accuracy"] > 0.97


@pytest.mark.parametrize("format", ["folders", "webdataset"])
def test_mlcroissant_iterates_the_records(ds, tmp_path, format):
    import mlcroissant

    ds.about(title="Demo", licence="CC-BY-4.0")
    ds.set("age", 30, subjects="s1")
    ds.export(tmp_path / "out", format=format)
    dataset = mlcroissant.Dataset(tmp_path / "out/croissant.json")
    rows = list(dataset.records("samples"))
    assert len(rows) == len(placed(ds)) and 30 in [
        row["samples/age"] for row in rows if pd.notna(row["samples/age"])
    ]
    if format == "folders":
        assert next(iter(dataset.records("png")))["png/image"].size == (92, 112)


def test_the_card_states_what_it_was_told_and_invents_nothing(ds, tmp_path):
    ds.about(licence="CC-BY-4.0")
    ds.set("age", 12, subjects="s1")
    ds.drop("s2/1.png", reason="<b>blurred</b>")
    ds.export(tmp_path / "out")
    card = (tmp_path / "out/README.md").read_text()
    for text in (
        "| Licence | CC-BY-4.0 |",
        "| Provenance | Not stated",
        "images of 1 person",
        r"\<b\>blurred",
        "non-commercial",
    ):
        assert text in card


@pytest.mark.parametrize(
    ("crop", "shape"),
    [
        ("face", (96, 96)),
        ("aligned", (96, 96)),
        ("centre", (96, 96)),
        ("eyes", (96, 48)),
        ("none", (79, 96)),
    ],
)
def test_crops(ds, tmp_path, crop, shape):
    ds.export(tmp_path / "out", crop=crop, size=96)
    assert Image.open(next(tmp_path.glob("out/test/*/*.png"))).size == shape


def test_variants_are_seeded_only_in_train_and_name_their_parent(ds, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        ds.export(tmp_path / name, augment=3, seed=seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    index = pd.read_parquet(tmp_path / "a/index.parquet").set_index("id")
    variants = index.dropna(subset="parent_id")
    assert len(variants) == 3 * sizes(ds)["train"] and set(
        index.loc[variants["parent_id"], "split"]
    ) == set(variants["split"]) == {"train"}
    assert {"glasses", "mask", "veil", "shear", "flip"} <= set(
        variants["augmentation"].str.split("+").explode()
    )


def test_images_are_upright_without_exif_and_not_encoded_again(fresh, tmp_path):
    exif, turned = Image.Exif(), Image.Exif()
    exif[0x010F], exif[0x8825], turned[0x0112] = "SecretCam", {1: "N"}, 6
    files = {
        "s1/a.jpg": encoded(portrait(1), exif=exif, comment=b"SecretNote", progressive=True)
        + b"SecretVideo",
        "s2/a.jpg": encoded(portrait(2).rotate(90, expand=True), exif=turned),
    }
    fresh.ingest(write(tmp_path / "raw", {**people([3]), **files}))
    fresh.split()
    fresh.export(tmp_path / "out")
    written = {
        path: tmp_path / "out" / name
        for path, name in pd.read_parquet(tmp_path / "out/index.parquet")[
            ["path", "file_name"]
        ].to_numpy()
    }
    for path in files:
        assert (
            Image.open(written[path]).size == (300, 360) and not Image.open(written[path]).getexif()
        )
        assert b"Secret" not in written[path].read_bytes()
    assert np.array_equal(Image.open(written["s1/a.jpg"]), Image.open(tmp_path / "raw/s1/a.jpg"))


def test_an_anonymised_export_has_no_name_path_hash_or_guessable_id(ds, tmp_path):
    ds.set("subject", "Zelda Quux", subjects="s1")
    ds.set("email", "zelda@example.org", subjects="s2")
    ds.split()
    ds.export(tmp_path / "out", anonymise=True, format="csv")
    files = contents(tmp_path / "out")
    text = "".join(
        [
            *files,
            *(
                data.decode()
                for name, data in files.items()
                if name.endswith((".csv", ".md", ".json"))
            ),
        ]
    )
    text += pd.read_parquet(tmp_path / "out/index.parquet").to_csv()
    secrets = [
        "Zelda",
        "zelda",
        "s2/",
        *ds.samples["id"],
        *ds.samples["subject_id"],
        *ds.samples["sha256"],
    ]
    assert not [secret for secret in secrets if secret in text]


def test_a_label_is_never_a_path_or_a_formula(ds, tmp_path):
    ds.set("subject", "../../evil", subjects="s1")
    ds.set("note", "=HYPERLINK(1)", subjects="s2")
    ds.split()
    ds.export(tmp_path / "deep/out", format="csv")
    assert not list(tmp_path.rglob("evil"))
    cells = {
        cell
        for file in tmp_path.glob("deep/out/*.csv")
        for row in csv.reader(file.open())
        for cell in row
    }
    assert {"../../evil", "'=HYPERLINK(1)"} <= cells and not [
        cell for cell in cells if cell.startswith("=")
    ]


def test_an_export_replaces_only_its_own_and_only_when_whole(ds, raw, tmp_path):
    with pytest.raises(CurateError, match="not an export"):
        ds.export(write(tmp_path / "mine", {"thesis.txt": "years"}))
    ds.export(out := tmp_path / "out", format="csv")
    ds.export(out)
    before = contents(out)
    assert "train.csv" not in before and set(json.loads(before[".curate-export"])) == set(
        before
    ) - {".curate-export"}
    (raw / "s2/1.png").write_bytes(b"other")
    with pytest.raises(CurateError, match="has changed"):
        ds.export(out, crop="face")
    assert contents(out) == before and not list(tmp_path.glob(".out*"))
    with pytest.raises(CurateError, match=r"notes\.txt"):
        ds.export(write(out, {"train/notes.txt": "mine"}))


def test_anonymised_variants_do_not_follow_from_a_guessed_path(ds, tmp_path):
    recipes = []
    for anonymise in (False, True):
        ds.export(tmp_path / "out", augment=4, anonymise=anonymise, size=16)
        recipes.append(
            set(
                pd.read_parquet(tmp_path / "out/index.parquet")
                .groupby("parent_id")["augmentation"]
                .agg(tuple)
            )
        )
    assert not recipes[0] & recipes[1]


def test_a_small_side_has_ten_folds_with_both_kinds_of_pair(ds, tmp_path):
    ds.export(tmp_path / "out", format="lfw")
    header, *lines = (tmp_path / "out/test/pairs.txt").read_text().splitlines()
    same = np.array([line.count("\t") == 2 for line in lines])
    assert header == f"10\t{len(lines) // 20}" and len(set(lines)) == len(lines)
    assert [tenth.mean() for tenth in np.split(same, 10)] == [0.5] * 10


def test_class_index_is_what_image_folder_gives(ds, tmp_path):
    ds.export(tmp_path / "out")
    for side, rows in pd.read_parquet(tmp_path / "out/index.parquet").groupby("split"):
        classes = sorted(path.name for path in (tmp_path / "out" / side).iterdir() if path.is_dir())
        assert [classes[number] for number in rows["class_index"]] == list(rows["subject_id"])
