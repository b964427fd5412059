"""Prints the table in docs/speed.md. Run as: python -m benchmarks.speed [PART ...]"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import interfaces, reviewing, scale, synthetic, together
from benchmarks.populations import long_tailed, small_study
from benchmarks.timing import against, curate, python, row
from curate import Dataset
from curate.domain import schema as s
from curate.vision.crops import ARCFACE
from tests.helpers import invented
from tests.weights import DATA


def _ingest(title, folder, work):
    """The speed of shared cores drifts, so curate and the pool take turns, and each one's median counts."""

    def rival(name):
        return python("-m", "benchmarks.rivals", name, folder, work / f"{name}.json").seconds

    turns = []
    for _ in range(3):
        shutil.rmtree(work / "m", ignore_errors=True)
        turns.append((curate(work / "m", "ingest", folder).seconds, rival("tuned")))
    ours, tuned = np.median(turns, axis=0)
    against(f"`ingest`, {title}", ours, "stock", rival("stock"))
    against(f"`ingest`, {title}", ours, "tuned", tuned)


def _export(title, folder, work):
    curate(work / "m", "split")
    rows = (
        Dataset(work / "m")
        .samples.merge(pd.read_parquet(work / "m/splits/default.parquet"))
        .dropna(subset="box_w")
    )
    points = (
        rows[s.LANDMARKS].to_numpy().reshape(-1, 5, 2)
        * rows[["width", "height"]].to_numpy(float)[:, None]
    )
    faces = list(zip(f"{folder}/" + rows["path"], points.tolist(), strict=True))
    (work / "faces.json").write_text(json.dumps({"faces": faces, "template": ARCFACE.tolist()}))
    plain = python("-m", "benchmarks.rivals", "crops", work / "faces.json", work / "plain").seconds
    against(
        f"`export --crop aligned`, {title}",
        curate(work / "m", "export", work / "out", "--crop", "aligned").seconds,
        "OpenCV loop",
        plain,
    )


def lfw(work):
    _ingest("LFW", DATA / "lfw", work)
    _export("LFW", DATA / "lfw", work)
    vectors = {
        stem: np.array(vector or [0] * 512)
        for stem, *_, vector in json.loads((work / "stock.json").read_text())
    }
    pairs = [line.split() for line in (DATA / "lfw-pairs.txt").read_text().splitlines()[1:]]
    scores = [
        vectors[f"{p[0]}_{int(p[1]):04}"] @ vectors[f"{p[2 * (len(p) == 4)]}_{int(p[-1]):04}"]
        for p in pairs
    ]
    pd.DataFrame({"score": scores}).to_csv(work / "stock.csv")
    ours, theirs = (
        Dataset(work / "m").evaluate("verify", pairs=DATA / "lfw-pairs.txt", predictions=given)[
            "accuracy"
        ]
        for given in (None, work / "stock.csv")
    )
    row(
        "Accuracy on LFW's pairs",
        f"{ours:.2%}",
        f"stock: {theirs:.2%}",
        f"{100 * (ours - theirs):+.2f} points",
    )
    for words in (["eval", "verify"], ["eval", "identify"], ["report"]):
        row(f"`{' '.join(words)}`, LFW", f"{curate(work / 'm', *words).seconds:.2f} s", "", "")
    row(
        "`ingest --dry-run`, LFW",
        f"{curate(work / 'm', 'ingest', DATA / 'lfw', '--dry-run').seconds:.2f} s",
        "",
        "",
    )
    row("`--help`", f"{python('-m', 'curate', '--help', repeats=3).seconds:.2f} s", "", "")


def large(work):
    synthetic.large_photos(work / "raw", 400)
    _ingest("400 synthetic 13-megapixel photos", work / "raw", work)


def scrape(work):
    _ingest("the scrape", DATA / "scrape", work)


def crops(work):
    synthetic.large_photos(work / "raw", 150)
    curate(work / "m", "ingest", work / "raw")
    _export("150 synthetic 13-megapixel photos", work / "raw", work)


def packed(work):
    """Both get LFW as aligned crops, as insightface ships it."""
    curate(work / "lfw", "ingest", DATA / "lfw")
    curate(work / "lfw", "export", work / "bench", "--whole", "--format", "insightface")
    bench, small = work / "bench/train.rec", DATA / "packed/train.rec"
    large = synthetic.many_records(work / "large.rec", small, 10)
    for title, train in (("1,209", small), ("12,090", large)):
        against(
            f"`overlap` of {title} aligned crops with LFW's",
            curate(work / "m", "overlap", train, bench, code=1).seconds,
            "script",
            python("-m", "benchmarks.rivals", "records", train, bench).seconds,
        )
    for title, rec in (("Glint360K's", small), ("LFW's", bench)):
        against(
            f"`ingest` of {title} aligned crops",
            curate(work / title, "ingest", rec).seconds,
            "embedding alone",
            python("-m", "benchmarks.rivals", "records", rec).seconds,
        )


def again(work):
    synthetic.many_photos(work / "raw", 13_000)
    first = curate(work / "m", "ingest", work / "raw").seconds
    same = curate(work / "m", "ingest", work / "raw").seconds
    for file in sorted((DATA / "mfr2").glob("*/*"))[:10]:
        synthetic.put(work / "raw" / file.parent.name / file.name, file.read_bytes())
    for title, seconds in (
        ("nothing changed", same),
        ("ten new files", curate(work / "m", "ingest", work / "raw").seconds),
    ):
        row(
            f"`ingest` again, 13,000 synthetic files, {title}",
            f"{seconds:.2f} s",
            f"first run: {first:.0f} s",
            f"{seconds / first:.1%} of it",
        )


def splits(work):
    from sklearn.model_selection import StratifiedGroupKFold

    def worst(rows, test, columns):
        return max(
            (
                rows.loc[test, c]
                .value_counts(normalize=True)
                .sub(rows[c].value_counts(normalize=True), fill_value=0)
            )
            .abs()
            .max()
            for c in columns
        )

    def theirs(rows, seed):
        strata = pd.factorize(rows.iloc[:, 1] + rows.iloc[:, 2])[0]
        folds = StratifiedGroupKFold(10, shuffle=True, random_state=seed).split(
            rows, strata, pd.factorize(rows["subject"])[0]
        )
        return max(worst(rows, next(folds)[1], rows.columns[1:]) for _ in range(2))

    def ours(dataset, seed):
        return max(
            own["worst_error"] for own in dataset.split(seed=seed, fresh=True)["balance"].values()
        )

    for title, rows, seeds in (
        ("150 subjects x 14", small_study(0), 30),
        ("5,749 long-tailed subjects", long_tailed(5749, 0), 5),
    ):
        dataset = invented(work / title, rows)
        errors = [
            max(split(given, seed) for seed in range(seeds))
            for split, given in ((ours, dataset), (theirs, rows))
        ]
        row(
            f"Worst label error over {seeds} seeds, {title}",
            f"{100 * errors[0]:.2f} points",
            f"StratifiedGroupKFold: {100 * errors[1]:.2f}",
            "",
        )
    rows, seconds, errors = long_tailed(100_000, 0, least=9), [], []
    for split, given in ((ours, invented(work / "big", rows)), (theirs, rows)):
        start = time.perf_counter()
        errors.append(split(given, 0))
        seconds.append(time.perf_counter() - start)
    against(
        f"`Dataset.split`, 100,000 subjects, {len(rows):,} rows",
        seconds[0],
        "StratifiedGroupKFold",
        seconds[1],
    )
    row(
        "Its worst label error",
        f"{100 * errors[0]:.3f} points",
        f"StratifiedGroupKFold: {100 * errors[1]:.3f}",
        "",
    )


PARTS = {
    part.__name__: part
    for part in (
        lfw,
        large,
        scrape,
        crops,
        packed,
        again,
        splits,
        scale.commands,
        scale.extremes,
        scale.review,
        interfaces.interfaces,
        reviewing.keys,
        reviewing.screens,
        together.colleagues,
        together.links,
        scale.decisions,
        scale.million,
    )
}

if __name__ == "__main__":
    print("| Work | curate | Against | Ratio |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
