"""Stored runs: when they go stale, how they compare, and what they admit."""

import pandas as pd
import pytest

from curate import CurateError
from curate.baselines import verify
from curate.report import scores
from tests.helpers import cli

WEAK = {"features": "pixels", "reduce": "pca:2"}


def stale(dataset):
    return {run["name"] for run in dataset.runs() if run["stale"]}


def test_a_run_goes_stale_with_what_it_rests_on_and_nothing_else(labelled):
    labelled.split("folds", folds=2)
    labelled.evaluate("verify", name="plain")
    labelled.evaluate("verify", name="grouped", by="gender")
    labelled.evaluate("verify", name="folded", split="folds")
    labelled.set("country", "Ghana", where="status = kept")
    labelled.split("folds")
    assert not stale(labelled)
    labelled.set("gender", "other", where="status = kept")
    assert stale(labelled) == {"grouped"}
    labelled.undo()
    labelled.split("folds", folds=2, seed=5, fresh=True)
    assert stale(labelled) == {"folded"}
    labelled.drop(where="status = kept")
    assert stale(labelled) == {"plain", "grouped", "folded"}


def test_runs_are_listed_by_name_and_removed_together_or_not_at_all(ds):
    names = ["Baseline", "base_line", *(f"seed-{n}" for n in range(7))]
    for name in names:
        ds.evaluate("verify", name=name)
    page = ds.path.parent / "report.html"
    ds.report(page)
    for shown in (cli("eval", "list", "--manifests", ds.path).stdout, page.read_text()):
        assert all(name in shown for name in names)
    with pytest.raises(CurateError, match="nobody"):
        ds.remove_runs(["Baseline", "nobody"])
    assert len(ds.runs()) == 9
    ds.remove_runs(names[1:])
    assert [folder.name for folder in ds.path.glob("runs/*")] == ["Baseline"]


def test_a_comparison_is_paired_overall_and_by_group(labelled):
    labelled.split("folds", protocol="closed-set", folds=2)
    strong = labelled.evaluate("identify", split="folds", name="strong", by="gender")
    weak = labelled.evaluate("identify", split="folds", name="weak", by="gender", **WEAK)
    found = labelled.compare("strong", "weak")
    assert found["difference"] == pytest.approx(strong["accuracy"] - weak["accuracy"])
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    for value, own in found["groups"]["gender"].items():
        assert own["second"] == pytest.approx(weak["groups"]["gender"]["groups"][value]["accuracy"])
    low, high = labelled.compare("weak", "weak")["interval"]
    assert -0.2 < low < 0 < high < 0.2
    labelled.evaluate("verify", name="pairs")
    with pytest.raises(CurateError, match="two runs of one task"):
        labelled.compare("strong", "pairs")


def test_a_pair_is_compared_whichever_way_round_each_run_has_it(ds):
    drawn = ds.evaluate("verify", name="drawn")
    ds.evaluate("verify", name="every", all_pairs=True)
    assert ds.compare("every", "drawn")["scored"] == drawn["scored"]


def test_runs_that_store_only_their_hardest_pairs_compare_as_whole_ones(ds, monkeypatch):
    ds.split(ratios="50/50", fresh=True)
    first = ds.evaluate("verify", name="a", all_pairs=True)
    monkeypatch.setattr(verify, "_MOST_STORED", 400)
    second = ds.evaluate("verify", name="b", all_pairs=True, features="hog")
    assert len(pd.read_parquet(ds.path / "runs/b/predictions.parquet")) < second["scored"]
    found = ds.compare("a", "b")
    assert found["scored"] == first["scored"]
    assert found["difference"] == pytest.approx(first["accuracy"] - second["accuracy"])


def test_a_model_that_cleaned_the_dataset_says_so_in_the_table_and_the_card(ds, tmp_path):
    ds.drop("s2/1.png")
    assert scores.cleaned(ds.evaluate("identify")) is None
    ds.accept(kind="wrong_subject")
    ds.split()
    run = ds.evaluate("identify")
    assert run["cleaned_by_this_model"] == {"dropped": 0, "moved": 1}
    header, [row] = next(scores.overview([run]))
    assert row[header.index("cleaned by it")] == 1
    assert scores.cleaned(ds.evaluate("identify", features="hog")) is None
    ds.export(tmp_path / "out")
    assert (
        "0 files were dropped, copies included, and 1 moved"
        in (tmp_path / "out/README.md").read_text()
    )
