"""Baselines in a real browser: FiftyOne's Model Evaluation panel, and our own page."""

import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from curate.review.run_names import key_of
from tests.browser import app, pick, press, start_job

expect.set_options(timeout=60_000)

THEIRS = {
    "Support": "scored",
    "Accuracy": "accuracy",
    "Precision": "precision",
    "Recall": "recall",
    "F1-Score": "f1",
    "Rank-5": "rank5",
    "Balanced accuracy": "balanced_accuracy",
    "ROC area": "roc_auc",
    "PR area": "pr_auc",
    "EER": "eer",
    "FMR": "fmr",
    "FNMR": "fnmr",
    "TAR@1e-1": "tar_at_far_1e-1",
    "TAR@1e-2": "tar_at_far_1e-2",
}
OURS = {title.lower(): key for title, key in THEIRS.items()} | {
    "rank-1": "accuracy",
    "f1": "f1",
    "majority": "majority",
    "balanced": "balanced_accuracy",
}


def stored(dataset, name):
    return json.loads((dataset.path / "runs" / name / "run.json").read_bytes())


def rows(table):
    return dict(row.split("\t")[:2] for row in table.locator("tr:has(td)").all_inner_texts())


def check_theirs(page, run):
    table = page.locator("table", has_text=key_of(run["name"])).first
    right = round(run["scored"] * run["accuracy"])
    expect(table.get_by_role("row", name=f"Support {run['scored']}", exact=True)).to_be_visible()
    expect(table.locator("tr", has_text="Incorrect")).to_have_text(
        f"Incorrect{run['scored'] - right}"
    )
    cells = [row.locator("th, td").all_inner_texts() for row in table.locator("tbody tr").all()]
    shown = {title.strip(): float(value) for title, value in cells}
    del shown["Average Confidence"]
    expected = {title: run[key] for title, key in THEIRS.items() if key in run}
    expected |= {"Correct": right, "Incorrect": run["scored"] - right}
    assert shown == pytest.approx(expected, abs=0.00051), str(shown)


def check_ours(page, run):
    page.get_by_role("option").filter(has=page.get_by_text(run["name"], exact=True)).click()
    expect(page.locator(".run h1")).to_have_text(run["name"])
    errors = round(run["scored"] * (1 - run["accuracy"]))
    expect(page.locator(".mistakes h3")).to_contain_text(f"{errors} mistake")
    expect(page.locator(".mistake")).to_have_count(min(errors, 24))
    shown = rows(page.locator(".run .tables table").first)
    assert len(shown) >= 5
    for title, text in shown.items():
        value, *bounds = (float(number) / 100 for number in re.findall(r"[\d.]+", text))
        assert value == pytest.approx(run[OURS[title.lower()]], abs=0.000051)
        assert bounds == pytest.approx(run["intervals"].get(OURS[title.lower()], []), abs=0.001)


def open_theirs(page, name):
    page.get_by_test_id("ArrowBackIcon").click()
    page.get_by_text(key_of(name), exact=True).last.click()


@pytest.mark.long
def test_every_figure_is_the_runs_own_also_after_a_rerun(ds, tmp_path):
    people = sorted(ds.samples["subject"].dropna().unique())
    hats = {"subject": people, "hat": [["no", "no", "yes"][n % 3] for n in range(len(people))]}
    pd.DataFrame(hats).to_csv(tmp_path / "hats.csv", index=False)
    ds.import_labels(tmp_path / "hats.csv")
    ds.split("folds", folds=3)
    weak = {"features": "pixels", "reduce": "pca:3"}
    ds.evaluate("identify", name="Seed_2", **weak)
    ds.evaluate("attribute", "hat", split="folds", name="seed_1", **weak)
    ds.evaluate("verify", split="folds", name="baseline", **weak)
    with app(ds, "--run", "baseline") as page:
        check_theirs(page, stored(ds, "baseline"))
        page.get_by_test_id("EditNoteIcon").click()
        page.get_by_role("dialog").get_by_role("textbox").fill("Looked at")
        page.get_by_role("button", name="Save").click()

        ds.drop(subjects="s1")
        expect(page.get_by_text("STALE, since a sample")).to_be_visible()
        ds.evaluate("verify", split="folds", name="baseline", features="hog")
        check_theirs(page, stored(ds, "baseline"))
        expect(page.get_by_text("Looked at").first).to_be_visible()
        ds.evaluate("identify", name="Seed_2", features="pixels", reduce="pca:2")
        ds.evaluate("attribute", "hat", split="folds", name="seed_1", features="hog")
        for name in ("seed_1", "Seed_2"):
            open_theirs(page, name)
            check_theirs(page, stored(ds, name))
        page.get_by_text("Confusion Matri").first.click()
        page.locator(".js-plotly-plot .nsewdrag").last.click(position={"x": 4, "y": 4})
        expect(page.locator("[data-cy=entry-counts]").first).to_have_text(
            re.compile(r"^\d samples?")
        )

        page.get_by_text("curate", exact=True).last.click()
        for name in ("seed_1", "Seed_2", "baseline"):
            check_ours(page, stored(ds, name))
        pair = page.locator(".mistake").first
        expect(pair.locator("img")).to_have_count(2)
        expect(pair).to_contain_text(re.compile(r"false (non-)?match: [\d.]+, threshold [\d.]+"))

        assert "Cannot use the ratios" in start_job(page, "s", name="mine", ratios="--fresh")
        assert "Done" in start_job(page, "r", task="verify", split="folds", name="deep")
        check_ours(page, stored(ds, "deep"))
        press(page, "c")
        pick(page, "baseline")
        difference = ds.compare("deep", "baseline")["difference"]
        expect(page.locator(".compared")).to_contain_text(f"{100 * difference:+.2f}")
        assert "Done" in start_job(page, "e", folder=str(tmp_path / "my $export"), split="folds")
    assert (tmp_path / "my $export/index.parquet").exists()
