"""Prints the tables of presets in docs/baselines.md: python -m benchmarks.presets"""

import random
import tempfile
from pathlib import Path

import pandas as pd

from curate import Dataset
from curate.report.scores import percent
from tests.weights import DATA, weights


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def on_fgnet(dataset):
    print("| Dense head | Rank-1 | Naive |\n|---|--:|--:|")
    for run in dataset.preset("fage")["runs"]:
        naive = percent(run["naive"], "accuracy")
        row(run["recipe"]["classifier"], percent(run, "accuracy", True), naive)
    print("\n| Split | Years from train | Photos | People | Rank-1 |\n|---|---|--:|--:|--:|")
    for name, recipe in (("closed-set", {"folds": 3}), ("age-gap", {})):
        dataset.split(name, protocol=name, **recipe)
        run = dataset.evaluate("identify", split=name)
        for gap, own in {"any": run, **run["groups"]["age_gap"]["groups"]}.items():
            row(name, gap, own["scored"], own["subjects"], percent(own, "accuracy", True))


def on_orl(dataset):
    """Each person's label is a coin."""
    heads = [f"s{number}" for number in random.Random(0).sample(range(1, 41), 20)]
    dataset.set("coin", "tails", where="status = kept")
    dataset.set("coin", "heads", subjects=heads)
    dataset.split()
    print("\n| Preset | Task | Split | Runs | Honest | Naive |\n|---|---|---|--:|--:|--:|")
    for name in ("fage", "vpi-new", "jfad", "morph-feret"):
        runs = pd.json_normalize(dataset.preset(name, columns="coin")["runs"])
        for key, own in runs.groupby([runs["column"].fillna("identity"), "split"], sort=False):
            scores = (own[score] for score in ("accuracy", "naive.accuracy"))
            row(name, *key, len(own), *(f"{s.min():.0%} to {s.max():.0%}" for s in scores))


if __name__ == "__main__":
    for source, measure in (("fgnet", on_fgnet), ("orl", on_orl)):
        with tempfile.TemporaryDirectory() as folder:
            dataset = Dataset(Path(folder, "manifests"))
            dataset.ingest(DATA / source, models=weights())
            measure(dataset)
