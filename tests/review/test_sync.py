import os
import shutil
import subprocess
import sys

import numpy as np
import pymongo
import pytest
from PIL import Image

from curate import CurateError, Dataset
from curate.review import mongodb
from curate.review.run_names import key_of, view_title
from curate.storage.manifests import Manifests
from tests.browser import reviewing
from tests.dataset.test_publishing import everything
from tests.helpers import by_path, cli, encoded, eventually, placed, portrait, write
from tests.vision.test_files import oriented


@pytest.fixture(scope="module")
def fo(tmp_path_factory):
    """FiftyOne, on a server that stands for the user's own."""
    import fiftyone

    with mongodb.own(Manifests(tmp_path_factory.mktemp("users"))) as uri:
        fiftyone.config.database_uri = uri
        yield fiftyone
        fiftyone.core.odm.database._disconnect()


@pytest.fixture
def view(fo, ds):
    yield ds.to_fiftyone()
    ds.close()


def sample(view, path):
    found = view.match({"path": path}).first()
    found.reload()
    return found


def test_our_documents_are_what_fiftyone_would_have_stored(fo, view, ds):
    assert (
        len(view) == len(ds.samples)
        and view.count_values("split")["test"] == (placed(ds)["split"] == "test").sum()
    )
    theirs = fo.Dataset()
    theirs.add_samples(view, validate=True)
    for field in (
        "filepath",
        "subject",
        "quality",
        "findings",
        "face.detections.bounding_box",
        "metadata.width",
    ):
        assert theirs.values(field) == view.values(field)


def test_saved_views_put_what_belongs_together_side_by_side(view):
    assert view.load_saved_view("To review: duplicates").values("path")[:2] == [
        "s1/1 (copy).png",
        "s1/1.png",
    ]
    suspects = view.load_saved_view("To review: wrong subject")
    assert (
        suspects.values("subject") == ["s4"] * 3 + ["s5"] * 3 and suspects.first().role == "suspect"
    )
    assert {"By subject", "Split: test", "Unreadable"} <= set(view.list_saved_views())
    eventually(lambda: view.reload() or view.has_brain_run("faces"))


def test_every_kind_of_edit_becomes_a_decision(view, ds):
    edits = {
        "s2/1.png": ("gender", "M"),
        "s2/3.png": ("subject", "s3"),
        "s2/5.png": ("tags", ["odd", "drop"]),
        "s2/6.png": ("age", 300),
    }
    for path, (field, value) in edits.items():
        (edited := sample(view, path))[field] = value
        edited.save()
    (boxed := sample(view, "s3/1.png")).face.detections[0].bounding_box = [0.1, 0.2, 0.8, 0.7]
    boxed.save()
    view.delete_samples(sample(view, "s3/3.png"))
    now = by_path(ds)
    assert [
        now.at["s2/1.png", "gender"],
        now.at["s2/3.png", "subject"],
        now.at["s2/5.png", "tags"],
    ] == ["male", "s3", "odd"]
    assert (
        now.loc[["s2/5.png", "s3/3.png"], "status"].tolist() == ["dropped"] * 2
        and now.at["s3/1.png", "box_h"] == 0.7
    )
    refused = sample(view, "s2/6.png")
    assert refused.age is None and "impossible" in refused.notice and now["age"].isna().all()


def test_a_terminal_decision_shows_up_and_is_not_overwritten(view, ds):
    stale = sample(view, "s2/1.png")
    cli("label", "set", "age", "44", "s2/1.png", "--manifests", ds.path)
    stale.country = "Chad"
    stale.save()
    eventually(lambda: view.match({"path": "s2/1.png"}).values("age") == [44])
    assert by_path(ds).loc["s2/1.png", ["age", "country"]].tolist() == [44, "Chad"]


def test_an_edit_that_bears_no_date_is_saved_once_it_stands_in_the_way(view, ds):
    view._sample_collection.update_one({"path": "s2/1.png"}, {"$set": {"country": "Chad"}})
    ds.set("age", 44, "s2/1.png")
    eventually(lambda: view.match({"path": "s2/1.png"}).values("age") == [44])
    assert by_path(ds).at["s2/1.png", "country"] == "Chad"


def test_fiftyones_own_scores_equal_ours_and_follow_the_runs(fo, ds):
    run = ds.evaluate("identify", features="pixels", reduce="pca:4", name="weak")
    pairs = ds.evaluate("verify", features="pixels", name="weak-truth")
    view = ds.to_fiftyone()
    for own in (run, pairs):
        theirs = view.load_evaluation_results(key_of(own["name"])).metrics()
        ours = [own[k] for k in ("scored", "accuracy", "precision", "recall", "f1")]
        assert own["accuracy"] < 1 and ours == pytest.approx(
            [theirs[k] for k in ("support", "accuracy", "precision", "recall", "fscore")]
        )
    wrong = view.load_saved_view("Mistakes: weak")
    assert len(wrong) == round(run["scored"] * (1 - run["accuracy"]))
    assert wrong.distinct("split") == ["test"] and wrong.first().role.startswith("taken for s")
    ds.close()
    ds.drop(subjects="s1")
    ds.remove_runs("weak-truth")
    view = ds.to_fiftyone()
    assert view.list_evaluations() == ["eval_weak"]
    assert not [name for name in view.get_field_schema() if "truth_" in name]
    assert view.load_evaluation_results("eval_weak").custom_metrics["stale"]["value"]
    ds.close()


def test_no_two_names_of_runs_share_a_key_or_a_view(fo):
    from fiftyone.core.utils import to_slug

    names = [
        "Baseline",
        "baseline",
        "seed-1",
        "seed_1",
        "seed.1",
        "seed--1",
        "a",
        "a-truth",
        "é",
        "ü",
    ]
    fields = [key_of(name) + side for name in names for side in ("", "_truth", "_prediction")]
    assert len(set(fields)) == len(fields) and all(name.isidentifier() for name in fields)
    assert len({to_slug(view_title(name)) for name in names}) == len(names)


def test_every_format_gets_an_upright_copy_and_large_photos_a_thumbnail(fo, fresh, tmp_path):
    files = {
        "a/1.webp": oriented(portrait(1), 6, "WEBP"),
        "b/1": encoded(portrait(2), "TIFF"),
        "c/1.jpg": portrait(3).rotate(90, expand=True),
        "d/1.jpg": portrait(4).resize((3000, 3600)),
    }
    fresh.ingest(write(tmp_path / "raw", files))
    for who, shown in enumerate(fresh.to_fiftyone().sort_by("path"), 1):
        assert (
            max(Image.open(shown.thumbnail).size) <= 480
            and Image.open(shown.filepath).format == "JPEG"
        )
        assert (
            np.abs(
                np.asarray(Image.open(shown.filepath).resize((300, 360)), float)
                - np.asarray(portrait(who))
            ).mean()
            < 5
        )
    fresh.close()


def test_a_foreign_dataset_is_never_touched_and_forget_deletes_ours(fo, ds):
    name = ds.to_fiftyone().name
    ds.forget("s1", confirm=True)
    assert not fo.dataset_exists(name)
    foreign = fo.Dataset(name)
    with pytest.raises(CurateError, match="did not make"):
        ds.to_fiftyone()
    ds.forget("s2", confirm=True)
    assert fo.dataset_exists(foreign.name)


def test_the_fiftyone_export_loads(fo, ds, tmp_path):
    ds.export(tmp_path / "out", format="fiftyone")
    loaded = fo.Dataset.from_dir(str(tmp_path / "out"), fo.types.FiftyOneDataset)
    assert loaded.count_sample_tags() == placed(ds)["split"].value_counts().to_dict()
    assert os.path.exists(loaded.first().filepath) and loaded.count("face.detections") == len(
        loaded
    )


def test_a_users_database_uri_is_honoured(fo, ds, monkeypatch):
    monkeypatch.setenv("FIFTYONE_DATABASE_URI", fo.config.database_uri)
    before = set(fo.list_datasets())
    with reviewing(ds):
        assert (
            len(set(fo.list_datasets()) - before) == 1 and not (ds.path / "cache/database").exists()
        )


@pytest.mark.long
def test_edits_that_reached_only_the_database_survive_kill_9(ds, demo, tmp_path):
    other = Dataset(shutil.copytree(demo / "manifests", tmp_path / "other"))
    with reviewing(ds) as review, reviewing(other):
        family = review.children(recursive=True)
        addresses = [
            link.laddr
            for process in (review, *family)
            for link in process.net_connections()
            if link.status == "LISTEN"
        ]
        assert [address.ip for address in addresses] == ["127.0.0.1"] * 2
        eventually(lambda: not Manifests(ds.path).syncing.is_held())
        review.suspend()
        db = pymongo.MongoClient(*addresses[1], journal=True)["fiftyone"]
        db[db.datasets.find_one()["sample_collection_name"]].update_one(
            {"path": "s2/1.png"}, {"$set": {"age": 51}}
        )
        for process in (review, *family):
            process.kill()
        review.wait()
    assert "Saved the edits to 1 samples" in cli("status", "--manifests", ds.path).stderr
    assert by_path(ds).at["s2/1.png", "age"] == 51 and other.log().empty
    with reviewing(ds) as review:
        assert "Loaded 1 new" in review.said()
    with reviewing(ds) as review:
        assert "Loaded 0 new" in review.said()
    subject = by_path(ds).at["s3/1.png", "subject_id"]
    ds.forget("s3", confirm=True)
    assert subject not in everything(ds.path) and not (ds.path / "cache/database").exists()
    assert by_path(ds).at["s2/1.png", "age"] == 51


def test_telemetry_is_off():
    script = "import curate, os, fiftyone; assert fiftyone.config.do_not_track"
    script += " and os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    clean = {
        name: value
        for name, value in os.environ.items()
        if name not in ("FIFTYONE_DO_NOT_TRACK", "ORT_DISABLE_TELEMETRY")
    }
    assert subprocess.run([sys.executable, "-c", script], env=clean).returncode == 0


def test_a_bulk_edit_of_the_grid_lifts_no_refusal(ds, fo):
    ds.set("consent", "no", subjects="s3")
    with ds:
        view = ds.to_fiftyone()
        view.set_values("consent", ["yes"] * len(view))
        consent_by_subject = ds.samples.groupby("subject")["consent"].unique().map(list)
        assert (consent_by_subject["s3"], consent_by_subject["s1"]) == (["no"], ["yes"])
        assert "A refusal of consent covers" in sample(view, "s3/1.png")["notice"]
