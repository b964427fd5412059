import importlib.util

import onnx
import pandas as pd
import pytest
from PIL import Image

from curate import CurateError
from curate.baselines import fitting, metrics
from curate.baselines.groups import compare
from curate.sources.samples import Sources
from curate.storage.manifests import Manifests
from tests.helpers import placed, write
from tests.weights import FILES, weights

TORCH = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="Needs the `train` extra.")


def test_identify_makes_itself_a_closed_set_and_says_so(labelled):
    run = labelled.evaluate("identify")
    assert run["accuracy"] == run["rank1"] == run["cmc"][0] > 0.95 and run["rank5"] == run["cmc"][4]
    assert "closed-set" in run["notes"][0] and set(run["groups"]) == {"session", "age_gap"}
    assert run["kept_out_by_findings"] == 1


def test_the_careless_protocol_learns_a_coin_and_the_honest_one_does_not(labelled):
    labelled.split("folds", folds=5)
    before = labelled.samples
    run = labelled.evaluate(
        "attribute", "gender", split="folds", classifier="knn", compare_naive=True
    )
    assert (
        run["naive"]["accuracy"] > 0.95
        and run["accuracy"] < 0.75
        and len(run["fold_accuracy"]) == 5
    )
    pd.testing.assert_frame_equal(labelled.samples, before)
    assert {file.suffix for file in labelled.path.glob("runs/*/*")} == {".json", ".parquet", ".png"}


@pytest.mark.parametrize(
    ("task", "options"),
    [("attribute", {"column": "gender", "classifier": "svm", "augment": 1}), ("verify", {})],
)
def test_nothing_is_fitted_on_test(labelled, monkeypatch, task, options):
    """With test's photos swapped for others, every fitted thing must stay as it was."""
    fitted, fit, threshold, picture = [], fitting.fit, metrics.best_threshold, Sources.picture
    monkeypatch.setattr(
        fitting, "fit", lambda *given: (fitted.append(given[1].tobytes()), fit(*given))[1]
    )
    monkeypatch.setattr(
        metrics, "best_threshold", lambda *given: (fitted.append(threshold(*given)), fitted[-1])[1]
    )
    first = labelled.evaluate(task, features="hog", reduce="pca", **options)
    honest, test = fitted.copy(), set(placed(labelled).query("split == 'test'")["id"])
    other = labelled.samples.set_index("path", drop=False).loc["s1/3.png"].to_dict() | {
        "disk_path": None
    }
    monkeypatch.setattr(
        Sources, "picture", lambda self, row: picture(self, other if row["id"] in test else row)
    )
    for cached in labelled.path.glob("cache/features/*"):
        cached.unlink()
    second = labelled.evaluate(task, features="hog", reduce="pca", **options)
    assert honest and fitted == honest * 2 and second["roc_auc"] != first["roc_auc"]


@pytest.mark.parametrize(
    ("options", "plot"),
    [
        ({"features": "pixels", "reduce": "pca:0.97"}, "faces"),
        ({"features": "pixels", "reduce": "lda", "crop": "face"}, "faces"),
        ({"features": "pixels", "reduce": "lpp", "crop": "centre"}, "faces"),
        ({"features": "gabor", "classifier": "knn:k=3"}, "k"),
        ({"features": "hog", "classifier": "svm", "crop": "eyes"}, "cmc"),
        ({"features": "sift", "classifier": "svm:kernel=linear"}, "cmc"),
        ({"crop": "face", "augment": 1}, "cmc"),
        *(
            ({"reduce": "pca:20", "classifier": name}, "confusion")
            for name in ("forest", "bayes", "tan", "mlp", "boost:max_iter=20")
        ),
        pytest.param({"classifier": "dense:layers=3,dropout=0.5,rate=0.001"}, "loss", marks=TORCH),
        pytest.param({"classifier": "cnn", "size": 32}, "loss", marks=TORCH),
        pytest.param({"classifier": "hybrid", "size": 32}, "loss", marks=TORCH),
    ],
    ids=str,
)
def test_each_piece_identifies_far_above_chance(ds, options, plot):
    run = ds.evaluate("identify", **options)
    assert run["accuracy"] > 0.5 and (ds.path / "runs" / run["name"] / f"{plot}.png").exists()


def test_inner_layers_of_an_onnx_model_merge_and_are_cached(ds, monkeypatch):
    file = weights() / FILES[1]
    nodes = onnx.load(file).graph.node
    options = {
        "features": f"onnx:{file}",
        "layers": f"{nodes[-2].output[0]},{nodes[-1].output[0]}",
        "merge": "max",
        "size": 112,
    }
    assert ds.evaluate("identify", **options)["accuracy"] > 0.9
    with pytest.raises(CurateError, match="one width"):
        ds.evaluate(
            "identify", **{**options, "layers": f"{nodes[0].output[0]},{nodes[-1].output[0]}"}
        )
    monkeypatch.delattr(Sources, "picture")
    assert ds.evaluate("identify", **options, classifier="svm")["accuracy"] > 0.9


def test_groups_get_intervals_a_mark_and_the_detectors_misses(labelled):
    labelled.split("folds", folds=2)
    groups = labelled.evaluate("verify", split="folds", by="gender,session", all_pairs=True)[
        "groups"
    ]
    for row in groups["session"]["groups"].values():
        assert row["too_small"] == (row["subjects"] < 10)
    male = groups["gender"]["groups"]["male"]
    assert (
        male["intervals"]["fnmr"][0] <= male["fnmr"] <= male["intervals"]["fnmr"][1]
        and "fmr" in male
    )
    assert male["detector_miss_rate"] == 0
    assert sum(row["kept_out_by_findings"] for row in groups["gender"]["groups"].values()) == 1


def test_the_worst_gap_is_between_the_groups_that_are_large_enough(ds):
    def outcomes(people, right):
        guesses = ["a"] * right + ["b"] * (people - right)
        return pd.DataFrame({"subject_id": range(people), "truth": "a", "prediction": guesses})

    found = {
        "x": outcomes(10, 9),
        "y": outcomes(20, 10),
        "z": outcomes(10, 7),
        "few": outcomes(9, 0),
    }
    snapshot = Manifests(ds.path).snapshot()
    gap = compare(found, metrics.classification, 0, snapshot, "other")["worst_gap"]["accuracy"]
    assert gap == {"gap": pytest.approx(0.4), "lowest": "y", "highest": "x"}


def test_an_outside_models_output_is_scored_only_when_whole(labelled, tmp_path):
    test = placed(labelled).query("split == 'test'").dropna(subset="gender")
    said = pd.DataFrame({"file": test["path"], "prediction": "M"})
    said.to_csv(tmp_path / "p.csv", index=False, sep=";")
    run = labelled.evaluate("attribute", "gender", predictions=tmp_path / "p.csv")
    assert (
        run["accuracy"] == pytest.approx((test["gender"] == "male").mean())
        and run["balanced_accuracy"] == 0.5
    )
    said[1:].to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(CurateError, match="no prediction for 1 test"):
        labelled.evaluate("attribute", "gender", predictions=tmp_path / "p.csv")


def test_listed_pairs_are_all_scored_even_those_that_findings_hold_out(ds, tmp_path):
    lines = [
        "2\t2",
        "s4\t1\t7",
        "s1\t1\t2",
        "s1\t1\ts2\t1",
        "s3\t1\ts5\t1",
        "s2\t1\t2",
        "s3\t1\t2",
        "s7\t1\ts5\t2",
        "s2\t2\ts4\t2",
    ]
    run = ds.evaluate(
        "verify", pairs=write(tmp_path, {"pairs.txt": "\n".join(lines)}) / "pairs.txt"
    )
    scored = pd.read_parquet(ds.path / "runs" / run["name"] / "predictions.parquet")
    assert (
        run["scored"] == 8
        and scored.at[0, "other_id"] == ds.findings("wrong_subject")["sample_id"].iloc[0]
    )
    scores = write(tmp_path, {"s.csv": "score\n" + "0.9\n0.9\n0.1\n0.1\n" * 2}) / "s.csv"
    assert ds.evaluate("verify", pairs=tmp_path / "pairs.txt", predictions=scores)["accuracy"] == 1


def test_folds_work_with_ages_and_photos_with_none_are_named(labelled):
    labelled.set("age", None, subjects="s2")
    labelled.split("folds", protocol="closed-set", folds=2)
    run = labelled.evaluate("identify", split="folds")
    gaps = run["groups"]["age_gap"]["groups"]
    assert sum(row["scored"] for row in gaps.values()) == run["scored"]
    assert gaps["no age"]["subjects"] == 1
    assert (labelled.path / "runs" / run["name"] / "age_gap.png").exists()


def test_a_picture_with_no_face_is_not_the_detectors_miss(labelled, raw):
    labelled.ingest(write(raw, {"s2/cat.png": Image.radial_gradient("L")}))
    faceless = labelled.samples.query("status == 'no_face'")["id"]
    labelled.set("gender", "male", faceless)

    def males():
        labelled.split("folds", folds=2)
        run = labelled.evaluate("attribute", "gender", split="folds", features="hog", by="gender")
        return run["groups"]["gender"]["groups"]["male"]

    assert (before := males())["detector_miss_rate"] == 0 and before["no_face"] == len(faceless) > 0
    labelled.keep(faceless)
    assert males()["detector_miss_rate"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "lbp"}, "Choose from"),
        ({"features": "onnx:gone.onnx"}, "not a usable ONNX"),
        ({"classifier": "knn:depth=3"}, "no setting 'depth'"),
        ({"classifier": "knn:k=9999"}, "cannot be fitted"),
        ({"reduce": "pca:1.5"}, "share of the variance"),
        ({"by": "gender"}, "No sample has a gender"),
        ({"name": "../x"}, "cannot be a file name"),
        ({"all_pairs": True}, "no option"),
    ],
)
def test_bad_options_are_refused(ds, options, message):
    with pytest.raises(CurateError, match=message):
        ds.evaluate("identify", **options)
