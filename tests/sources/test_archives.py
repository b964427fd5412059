"""Packed sources, read in place."""

import json
import os
import pickle
import random

import numpy as np
import pandas as pd
import pytest

from curate import CurateError, Dataset
from curate.sources import limits
from curate.sources.files import container_at
from curate.vision import crops, measure, pictures
from curate.vision.decode import decode
from tests import archives
from tests.archives import contents, photos, tree
from tests.helpers import by_path, write
from tests.project import PEOPLE, photo, shots_of, with_truth

PACK = {
    "a.zip": lambda path, found: archives.zipped(path, tree(found)),
    "a.tar": lambda path, found: archives.tar(path, tree(found)),
    "a.tar.gz": lambda path, found: archives.tar(path, tree(found), "w:gz"),
    "a-000000.tar": archives.shard,
    "a.rec": archives.records,
    "bare.rec": lambda path, found: archives.records(path, found, index=False),
    "a.parquet": archives.parquet,
}


@pytest.mark.parametrize("name", PACK)
def test_each_kind_gives_its_people_and_is_exported_and_verified_in_place(fresh, tmp_path, name):
    file = PACK[name](tmp_path / name, photos())
    assert fresh.ingest(file)["files"] == 9
    samples = with_truth(fresh.samples)
    assert samples["subject"].tolist() == samples["person"].astype(str).tolist()
    assert fresh.export(tmp_path / "out", whole=True)["sides"]["train"]["images"] == 9
    assert fresh.verify()["ok"]
    PACK[name](file, dict(reversed(photos().items())))
    assert not fresh.verify()["ok"]


def test_decisions_hold_when_an_archive_is_written_again(fresh, tmp_path):
    fresh.ingest(file := archives.records(tmp_path / "train.rec", photos()))
    fresh.set("consent", "no", subjects="2")
    again = {(9 - who, shot): data for (who, shot), data in photos((3, 2)).items()}
    assert fresh.ingest(archives.records(file, again))["measured"] == 0
    fresh.export(tmp_path / "out", whole=True)
    assert set(with_truth(pd.read_parquet(tmp_path / "out/index.parquet"))["person"]) == {3}


def test_shards_are_one_source_with_their_labels_and_refusals(fresh, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    archives.shard(raw / "train-000000.tar", photos((1, 2), (1, 2)), sex="F", width=3)
    archives.shard(raw / "train-000001.tar", photos((2,), (3,)))
    archives.shard(raw / "test-000000.tar", photos((3,)), consent=False)
    archives.pairs(raw / "lfw.bin", photos((4,)))
    write(raw, {"broken-000009.tar": "no tar"})
    result = fresh.ingest(raw)
    assert (result["subjects"], result["held_out"]) == (3, {"refused consent": 3})
    assert result["statuses"]["unreadable"] == 1
    row = by_path(fresh).loc["train/train-000000/12.jpg"]
    assert row[["subject", "gender", "age", "width"]].tolist() == ["1", "female", 22, 138]
    assert fresh.ingest(raw / "lfw.bin", reference=True)["files"] == 3
    with pytest.raises(CurateError, match="lies inside"):
        fresh.ingest(raw / "train-000000.tar")


def test_a_backup_beside_loose_photos_is_not_read_and_two_recs_number_their_own_people(tmp_path):
    archives.records(tmp_path / "a.rec", photos((1,)))
    archives.records(tmp_path / "b.rec", {(1, 1): photo(2, 1)})
    assert Dataset(tmp_path / "m").ingest(tmp_path, dry_run=True)["subjects"] == 2
    assert len(contents(write(tmp_path, {"preview.jpg": photo(5, 1)}))) == 5
    assert contents(write(tmp_path, {"x.jpg": photo(5, 2)})) == [photo(5, 1), photo(5, 2)]


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.rec", "bare.rec"])
@pytest.mark.parametrize("where", ["header", "image"])
def test_damage_costs_one_row(tmp_path, name, where):
    file = PACK[name](tmp_path / name, found := photos())
    data, lost = bytearray(file.read_bytes()), found.pop((2, 2))
    start = data.index(b"2/2.jpg") - (30 if ".zip" in name else 0) if ".rec" not in name else 0
    start = start or data.index(lost) - 40
    start += 1000 if where == "image" else 0
    data[start : start + 8] = b"\x99" * 8
    file.write_bytes(data)
    read = contents(file)
    assert len(read) == 9 and set(found.values()) < set(read) and lost not in read


@pytest.mark.parametrize("name", [*PACK, "a.bin"])
def test_any_damage_gives_rows_or_a_clear_error(tmp_path, name):
    rng = random.Random(0)
    small = {key: data[:200] for key, data in photos().items()}
    whole = PACK.get(name, archives.pairs)(tmp_path / name, small).read_bytes()
    for number in range(60):
        data = bytearray(whole[: rng.randrange(len(whole))] if number % 4 == 0 else whole)
        for _ in range(rng.randint(1, 12) if data else 0):
            data[rng.randrange(len(data))] = rng.randrange(256)
        (file := tmp_path / f"{number}{name}").write_bytes(data)
        try:
            assert len(contents(file)) <= 40
        except CurateError as error:
            assert file.name in str(error)


def test_a_damaged_label_file_keeps_its_image_out(tmp_path):
    files = {"a.jpg": b"a", "a.json": b'{"consent": "n', "b.jpg": b"b"}
    assert contents(archives.tar(tmp_path / "a.tar", files)) == [None, b"b"]


def test_a_refusal_counts_wherever_a_shard_has_it_also_if_it_comes_later(fresh, tmp_path):
    files = {}
    for who, own in enumerate([{"meta": {"consent": "no"}}, {"consent": ["yes", "no"]}, {}, {}], 1):
        files |= {
            f"{who}.jpg": photo(who, 1),
            f"{who}.json": json.dumps({"cls": who, **own}).encode(),
        }
    fresh.ingest(file := archives.tar(tmp_path / "a.tar", {**files, "3.consent.txt": b"no"}))
    os.utime(file)
    assert fresh.export(tmp_path / "out", whole=True)["sides"]["train"]["images"] == 1
    archives.tar(file, {**files, "3.consent.txt": b"no", "4.consent.txt": b"no"})
    with pytest.raises(CurateError, match="Ingest it again"):
        fresh.export(tmp_path / "out", whole=True)


def test_an_index_that_describes_other_records_is_refused(project):
    project.ds.export(out := project.root / "out", format="insightface")
    archives.records(out / "train.rec", photos())
    with pytest.raises(CurateError, match="not the one"):
        contents(out)


def test_a_members_name_steers_no_path(fresh, tmp_path):
    names = ["../../up/1.jpg", "/root/2.jpg", "C:\\x\\3.jpg", "__MACOSX/a/._4.jpg"]
    (tmp_path / "in").mkdir()
    files = dict(zip(names, photos().values(), strict=False))
    fresh.ingest(archives.zipped(tmp_path / "in/a.zip", files))
    assert set(fresh.samples["path"]) == {"up/1.jpg", "root/2.jpg", "C:/x/3.jpg"}
    assert sorted(os.listdir(tmp_path)) == ["in", "new"]


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "EXPANSION_SLACK_BYTES", 0)
    with pytest.raises(CurateError, match="over the limit"):
        contents(PACK[name](tmp_path / name, {(1, 1): bytes(5_000_000)}))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("convert", [bytes, lambda data: np.frombuffer(data, np.uint8).copy()])
def test_pairs_are_read_from_any_pickle_of_bytes_or_arrays(tmp_path, protocol, convert):
    file = archives.pairs(tmp_path / "a.bin", photos(), protocol, convert)
    assert sorted(contents(file)) == sorted(photos().values())


def test_a_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.bin").write_bytes(pickle.dumps(([Trap(), b""], [True])))
    with pytest.raises(CurateError, match=r"asks to run posix\.mkdir"):
        contents(tmp_path / "a.bin")
    assert not (tmp_path / "ran").exists()


def test_the_pairs_of_a_bin_are_scored(ds, tmp_path):
    file = archives.pairs(tmp_path / "pairs.bin", photos((4, 5, 6), (1, 2, 3, 4)))
    with pytest.raises(CurateError, match="reference=True"):
        ds.evaluate("verify", pairs=file)
    ds.ingest(file, reference=True)
    run = ds.evaluate("verify", pairs=file)
    assert run["pairs"] == {"same": 18, "different": 48} and run["accuracy"] > 0.95
    assert run["subjects"] == 3


FORMATS = ["insightface", "webdataset", "csv", "folders", "lfw", "fiftyone"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_is_ingested_again_with_its_labels(project, fresh, format):
    project.ds.set("subject", "Zoë / 007", subjects="s1")
    project.ds.set("country", "Chad", subjects="s2")
    project.ds.set("age", 30, "s3/1.jpg")
    project.ds.export(out := project.root / "out", format=format)
    fresh.ingest(out)
    ours, again = (
        own.samples[["subject", "country", "age"]].astype(str).value_counts(dropna=False).to_dict()
        for own in (project.ds, fresh)
    )
    assert str(sorted(map(str, again.items()))) == str(sorted(map(str, ours.items())))


def test_aligned_crops_skip_the_detector_and_keep_their_bytes(project, fresh, monkeypatch):
    project.add({f"s{n}/{k}.jpg": photo(n, k) for n in PEOPLE[:7] for k in shots_of(n)})
    made = {}
    for row in with_truth(project.ds.samples).to_dict("records"):
        crop = pictures.cropped(photo(row["person"], row["shot"]), row, "aligned", 112)[0]
        made[row["person"], row["shot"]] = pictures.encode(crop)
    made[1, 99] = pictures.encode(decode(made[1, 1]).pixels[:, ::-1].copy(), quality=70)
    monkeypatch.delattr(measure.Reading, "find_faces")
    result = fresh.ingest(archives.records(project.root / "train.rec", made))
    assert result["subjects"] == 7 and "wrong_subject" not in result["open_findings"]
    assert result["statuses"]["duplicate"] == 1
    assert crops.is_the_frame(fresh.samples.iloc[0])
    fresh.export(out := project.root / "clean", whole=True, format="insightface")
    assert set(contents(out)) <= set(made.values())


def test_records_that_mxnet_wrote(data):
    listing = container_at(data / "packed").listing(data / "none")
    assert len(listing.images) == 1209 and len({own.own_labels for own in listing.images}) == 6
    assert all(image.startswith(b"\xff\xd8") for image in contents(data / "packed"))
