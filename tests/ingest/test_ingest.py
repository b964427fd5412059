import os
import shutil
import signal
import subprocess
import sys
import threading
import unicodedata

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

from curate import CurateError, Dataset
from curate.analysis import search, tiled
from curate.errors import Unreadable
from curate.export.augment import variant
from curate.ingest.workers import Workers
from curate.sources.files import SourceFile
from curate.sources.folder import Folder
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests
from curate.vision import packs
from curate.vision.orl import orl
from tests import archives
from tests.helpers import (
    CURATE,
    by_path,
    cli,
    encoded,
    eventually,
    finding,
    people,
    portrait,
    write,
)


def stored(root):
    return [(root / name).read_bytes() for name in ("samples.parquet", "findings.parquet")]


@pytest.mark.pool
@pytest.mark.long
def test_the_result_is_the_same_whatever_the_workers_order_or_place(demo, fresh, tmp_path):
    for file in sorted((demo / "raw").rglob("*.*"), reverse=True):
        write(tmp_path / "far/raw", {file.relative_to(demo / "raw"): file.read_bytes()})
    fresh.ingest(tmp_path / "far/raw", workers=1)
    fresh.split(ratios="60/20/20")
    assert stored(fresh.path) == stored(demo / "manifests")
    assert (fresh.path / "splits/default.parquet").read_bytes() == (
        demo / "manifests/splits/default.parquet"
    ).read_bytes()


@pytest.mark.long
def test_adding_photos_later_gives_what_one_ingest_gives(demo, fresh, tmp_path):
    raw = shutil.copytree(
        demo / "raw", tmp_path / "raw", ignore=shutil.ignore_patterns("s41", "1*")
    )
    first = fresh.ingest(raw)
    shutil.copytree(demo / "raw", raw, dirs_exist_ok=True)
    assert fresh.ingest(raw)["new"] == 128 - first["files"]
    assert stored(fresh.path) == stored(demo / "manifests")
    assert fresh.ingest(raw)["measured"] == 0


def test_a_renamed_file_keeps_its_id_and_decisions_and_changed_bytes_do_not(ds, raw):
    ds.set("age", 40, ["s2/1.png", "s3/1.png"])
    before = by_path(ds)
    (raw / "s2/1.png").rename(raw / "s2/renamed.png")
    orl(3, 2).save(raw / "s3/1.png")
    result = ds.ingest(raw)
    assert (result["renamed"], result["new"], result["measured"]) == (1, 1, 1)
    assert by_path(ds).loc["s2/renamed.png", ["id", "age"]].tolist() == [
        before.at["s2/1.png", "id"],
        40,
    ]
    assert sorted(by_path(ds).loc["s3/1.png", "status"]) == ["kept", "missing"]


def test_an_unmounted_source_loses_no_label_decision_or_place(ds, raw):
    ds.set("gender", "m", subjects="s1")
    ds.accept(kind="same_person")
    ds.split()
    before, places = ds.samples, (ds.path / "splits/default.parquet").read_bytes()
    raw.rename(raw.with_name("away"))
    for mount_point in (False, True):
        if mount_point:
            raw.mkdir()
        assert "nothing was changed" in cli("ingest", raw, "--manifests", ds.path, code=2).stderr
        assert not ds.verify()["ok"]
        pd.testing.assert_frame_equal(ds.samples, before)
    write(raw, {"s1/3.png": orl(1, 3)})
    assert ds.ingest(raw)["statuses"]["missing"] == len(before) - 1
    shutil.rmtree(raw)
    assert ds.samples["gender"].equals(before["gender"])
    raw.with_name("away").rename(raw)
    ds.ingest(raw)
    ds.split()
    pd.testing.assert_frame_equal(ds.samples, before)
    assert (ds.path / "splits/default.parquet").read_bytes() == places


def test_a_known_name_with_other_photos_needs_its_own_source(ds, tmp_path):
    other = write(
        tmp_path / "other/raw", {**people([30]), **{f"s1/{n}.png": orl(2, n) for n in (2, 4)}}
    )
    with pytest.raises(CurateError, match="`source`"):
        ds.ingest(other)
    ds.ingest(other, source="more")
    assert ds.samples.query("subject == 's1'")["subject_id"].nunique() == 2
    assert {"s1", "s2"} in [
        set(pair) for pair in ds.findings("same_person")[["subject", "other_subject"]].to_numpy()
    ]


def test_every_image_gets_a_row_and_litter_is_counted(fresh, tmp_path):
    raw = write(
        tmp_path / "raw",
        {
            unicodedata.normalize("NFD", "José/1.JPG"): encoded(portrait(1, 1)),
            "José/2.jpg": encoded(portrait(1, 3), "WEBP"),
            "ليلى/noextension": encoded(portrait(10), "GIF"),
            "ليلى/empty.jpg": b"",
            "ليلى/wall.png": Image.new("RGB", (99, 99), "red"),
            "ليلى/sky.png": Image.new("RGB", (99, 99), "blue"),
            "stray.png": portrait(5),
            **dict.fromkeys(
                [".DS_Store", "ليلى/._a.jpg", "Thumbs.db", "__MACOSX/a.jpg", "notes.txt"], b"x"
            ),
        },
    )
    (raw / "loop").symlink_to(raw)
    (raw / "ليلى/nowhere.jpg").symlink_to(raw / "gone")
    inside = Dataset(raw / "manifests")
    result = inside.ingest(raw)
    assert by_path(inside)["status"].to_dict() == {
        **dict.fromkeys(["José/1.JPG", "José/2.jpg", "ليلى/noextension", "stray.png"], "kept"),
        **dict.fromkeys(["ليلى/empty.jpg", "ليلى/nowhere.jpg"], "unreadable"),
        **dict.fromkeys(["ليلى/wall.png", "ليلى/sky.png"], "no_face"),
    }
    assert (
        result["passed_over"]["system files and folders"] == 4
        and result["passed_over"]["other files"] == 1
    )
    assert finding(inside, "bad_name")["path"] == "stray.png" and pd.isna(
        by_path(inside).at["stray.png", "subject"]
    )
    inside.split(ratios="50/50")
    inside.export(raw / "out")
    assert inside.ingest(raw)["new"] == 0


def test_namesakes_in_two_countries_are_two_people(fresh, tmp_path):
    raw = write(
        tmp_path / "raw",
        {
            "archive/FAGE_v2/Ghana/Ama/age9.png": orl(1, 1),
            "archive/FAGE_v2/Kenya/Ama/1.png": orl(2, 1),
        },
    )
    assert fresh.ingest(raw, dry_run=True)["subjects"] == 2 and not fresh.path.exists()
    assert fresh.ingest(raw)["scheme"] == "fage-v2"
    assert fresh.samples[["subject", "region"]].to_numpy().tolist() == [
        ["Ama", "West"],
        ["Ama", "East"],
    ]
    assert (
        fresh.samples["subject_id"].nunique() == 2 and fresh.samples.at[0, "age_group"] == "child"
    )


def veiled(who, shot):
    pixels = np.full((360, 300, 3), 200, np.uint8)
    pixels[20:, 10:240] = 12
    pixels[125:155, 50:195] = np.asarray(portrait(who, shot))[125:155, 50:195]
    return Image.fromarray(pixels)


@pytest.mark.long
def test_veiled_frames_are_kept_and_are_neither_copies_nor_one_person(fresh, tmp_path):
    files = {
        f"S1-P{who}-F-30-{shot}-N.jpg": veiled(who, 2 * shot - 1)
        for who in range(10, 18)
        for shot in (1, 2, 3)
    }
    result = fresh.ingest(write(tmp_path / "raw", files))
    assert (
        result["scheme"] == "vpi-new"
        and result["statuses"]["kept"] == 24
        and result["subjects"] == 8
    )
    assert not {
        "duplicate",
        "same_person",
        "wrong_subject",
        "one_photo_two_subjects",
        "low_quality",
    } & set(result["open_findings"])
    assert fresh.split(ratios="50/50")["guarantee"] == "disjoint by label only"
    run = fresh.evaluate("identify", by="gender")
    assert "no detected face, so the features are HOG" in " ".join(run["notes"])
    missed = run["groups"]["gender"]["groups"]["female"]["detector_miss_rate"]
    assert missed == (fresh.samples["face_count"] == 0).mean() > 0.3


@pytest.mark.long
def test_jfads_augmented_copy_is_told_by_content_and_its_families_stay_together(fresh, tmp_path):
    files = {}
    for name, who in (("Omar", 1), ("Lina", 10), ("Sami", 4)):
        for photo, shot in enumerate((1, 4, 7, 10)):
            pixels = np.asarray(portrait(who, shot))
            for n in range(8):
                files[f"{name}/{8 * photo + n + 1}.jpg"] = Image.fromarray(
                    variant(pixels, None, who, shot, n)[0] if n else pixels
                )
    result = fresh.ingest(write(tmp_path / "raw", files))
    assert result["scheme"] == "jfad-augmented" and result["statuses"]["duplicate"] == 0
    assert fresh.samples.groupby("photo_group").size().mod(8).eq(0).all()


def test_without_a_pack_ingest_goes_on_and_a_later_pack_fills_in(demo, fresh, monkeypatch):
    with monkeypatch.context() as offline:
        offline.delenv("CURATE_MODELS")
        result = fresh.ingest(demo / "raw")
        with pytest.raises(CurateError, match="buffalo_l is not available"):
            fresh.ingest(demo / "raw", models="buffalo_l")
    assert result["models"] == "basic" and set(result["not_run"]) == {
        "same_person",
        "wrong_subject",
    }
    assert (
        fresh.split()["guarantee"] == "disjoint by label only"
        and fresh.audit()["verdict"] == "incomplete"
    )
    fresh.reject(finding(fresh, "duplicate", "s1/1 (copy).png")["id"])
    assert not fresh.ingest(demo / "raw")["not_run"]
    assert (
        len(fresh.findings("same_person")) == 1
        and by_path(fresh).at["s1/1 (copy).png", "status"] == "kept"
    )


@pytest.mark.pool
@pytest.mark.long
def test_batched_embedding_gives_the_same_findings(demo, fresh, monkeypatch):
    monkeypatch.setenv("CURATE_BATCH", "16")
    fresh.ingest(demo / "raw")
    assert set(fresh.findings()["id"]) == set(Dataset(demo / "manifests").findings()["id"])


@pytest.mark.pool
def test_a_worker_that_dies_costs_only_its_file(demo, tmp_path):
    """Whoever opens the pipe is killed, as by the system when it runs out of memory."""
    os.mkfifo(poison := tmp_path / "poison.jpg")

    def kill_readers():
        for _ in range(2):
            with poison.open("wb"):
                worker = max(psutil.Process().children(), key=lambda child: child.pid)
                worker.kill()
                eventually(lambda worker=worker: not worker.is_running())

    threading.Thread(target=kill_readers, daemon=True).start()
    files = [
        SourceFile(Folder(file.parent), file.name)
        for file in (*sorted(demo.glob("raw/s12/*")), poison, *sorted(demo.glob("raw/s13/*")))
    ]
    with Workers(packs.BASIC, 1) as workers:
        results = dict(workers.map("measure", files))
    assert set(results) == set(files)
    assert [str(file) for file, result in results.items() if isinstance(result, Unreadable)] == [
        str(poison)
    ]


@pytest.mark.long
def test_ctrl_c_keeps_what_was_measured(demo, tmp_path):
    raw = write(tmp_path / "raw", people(range(10, 40), range(1, 11)))
    process = subprocess.Popen(
        [*CURATE, "ingest", raw, "--workers", "1", "--manifests", tmp_path / "m"],
        stderr=subprocess.PIPE,
        text=True,
        # A job in the background inherits SIGINT as ignored, and a terminal's would not.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually(lambda: list(tmp_path.glob("m/facts/*/images/*")))
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    assert process.returncode == 130 and "Interrupted" in said and "Traceback" not in said
    result = Dataset(tmp_path / "m").ingest(raw)
    assert result["files"] == 300 > result["measured"]


def test_fiftyone_still_loads_in_a_program_that_used_a_cluster():
    pytest.importorskip("distributed")
    # FiftyOne's `eta` reads its own metadata in a way that Dask's imports can break.
    subprocess.run([sys.executable, "-c", "import dask, eta"], check=True)


@pytest.mark.pool
def test_a_cluster_measures_shards_and_runs_the_search(fresh, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (raw := tmp_path / "raw").mkdir()
    archives.shard(raw / "a-000.tar", archives.photos((1, 2)))
    renamed = {(9, shot): data for (_, shot), data in archives.photos([1], (4, 5, 6)).items()}
    archives.shard(raw / "a-001.tar", renamed)
    monkeypatch.setattr(tiled, "TILE", 4)
    how = {"n_workers": 2, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", threads_per_worker=1, **how) as cluster:
        fresh.ingest(raw, scheduler=cluster.scheduler_address)
        assert "exact" in cluster.scheduler.task_prefixes
    assert fresh.findings("same_person")[["subject", "other_subject"]].values.tolist() in (
        [["9", "1"]],
        [["1", "9"]],
    )
    facts = Facts(manifests := Manifests(fresh.path), manifests.state().models["key"])
    stored = facts.search_result("graph")
    alone = search.nearest_others(facts.vectors(stored["key"].to_pandas()))
    assert np.array(stored["similarities"].to_pylist()) == pytest.approx(
        alone.similarities, abs=2e-4
    )


@pytest.mark.pool
@pytest.mark.long
def test_a_cluster_gives_the_pools_manifests_even_when_a_worker_is_killed(demo, fresh):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        victim, killed = cluster.workers[0].pid, threading.Event()

        def kill():
            eventually(
                lambda: all(
                    worker.processing for worker in list(cluster.scheduler.workers.values())
                )
            )
            os.kill(victim, signal.SIGKILL)
            killed.set()

        threading.Thread(target=kill, daemon=True).start()
        fresh.ingest(demo / "raw", scheduler=cluster.scheduler_address)
    assert killed.is_set() and stored(fresh.path) == stored(demo / "manifests")


def test_copies_that_were_compared_once_are_not_compared_again(fresh, tmp_path):
    copies = {f"a/{quality}.jpg": encoded(portrait(), quality=quality) for quality in range(60, 90)}
    raw = write(tmp_path / "raw", {**copies, "b/1.png": portrait(2)})
    assert fresh.ingest(raw)["statuses"]["duplicate"] == 29
    ours = tuple(fresh.samples.loc[fresh.samples["subject"] == "a", "sha256"])

    def compared():
        pairs = pd.read_parquet(next(fresh.path.glob("facts/*/comparisons")))
        return (pairs["a"].str.startswith(ours) & pairs["b"].str.startswith(ours)).sum()

    before = compared()
    assert fresh.ingest(write(raw, people(range(3, 13))))["new"] == 30
    assert compared() == before >= 29
