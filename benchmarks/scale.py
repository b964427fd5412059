"""The parts of the speed table that need more faces than there are photos."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import synthetic
from benchmarks.timing import against, curate, python, row
from curate import Dataset
from curate.domain import schema
from tests.helpers import invented


def _ingested(work, count, **how):
    synthetic.measured(work / "m", count, work / "raw", **how)
    return curate(work / "m", "ingest", work / "raw")


def commands(work):
    costs, pandas = {}, python("-c", "import pandas", repeats=5).seconds
    for count in (13_000, 130_000):
        own = work / str(count)
        costs[count] = {
            "ingest, all but measuring": _ingested(own, count),
            "ingest again": curate(own / "m", "ingest", own / "raw"),
        }
        for words in (
            "status",
            "findings",
            "split --fresh",
            "label set age 30 --subject p7",
            "undo",
        ):
            costs[count][words.split()[0]] = curate(own / "m", *words.split(), repeats=3)
        curate(own / "m", "label", "merge", "p20", "p21")
        costs[count]["status, after a merge"] = curate(own / "m", "status")
        curate(own / "m", "undo")
        curate(own / "m", "status")
        for words in (
            ["audit"],
            ["export", own / "out"],
            ["eval", "verify"],
            ["report"],
            ["release", "v1"],
            ["verify"],
            ["forget", "p9", "--yes"],
        ):
            costs[count][words[0]] = curate(own / "m", *words)
    for name in ("status", "findings", "split", "label", "undo"):
        seconds = costs[13_000][name].seconds
        row(
            f"`{name}`, 13,000 samples",
            f"{seconds:.2f} s",
            f"`import pandas`: {pandas:.2f} s",
            f"{seconds / pandas:.1f}x the time",
        )
    for (name, small), big in zip(costs[13_000].items(), costs[130_000].values(), strict=True):
        row(
            f"`{name}`, 130,000 samples",
            f"{big.seconds:.1f} s, {big.gigabytes:.1f} GB",
            f"13,000: {small.seconds:.1f} s",
            f"{big.seconds / small.seconds:.1f}x the time",
        )


def extremes(work):
    def copies(own, count):
        for number in range(count):
            synthetic.put(
                own / f"raw/a/{number}.jpg",
                synthetic.lfw_files()[0].read_bytes() + str(number).encode(),
            )
        return curate(own / "m", "ingest", own / "raw", "--scheme", "folders")

    def one_subject(own, count):
        return _ingested(own, count, one_subject=True)

    for title, run in (
        ("byte-distinct copies of one photo", copies),
        ("photos of one subject, all but measuring", one_subject),
    ):
        small, big = (run(work / f"{run.__name__}{count}", count).seconds for count in (500, 5000))
        row(
            f"`ingest`, 5,000 {title}",
            f"{big:.1f} s",
            f"500: {small:.1f} s",
            f"{big / small:.1f}x the time",
        )


def _timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def review(work):
    import fiftyone as fo

    from curate.review import mongodb
    from curate.storage.manifests import Manifests

    with mongodb.own(Manifests(work / "server")) as fo.config.database_uri:
        fo.list_datasets()
        for count in (10_000, 100_000):
            _ingested(work / str(count), count)
            dataset = Dataset(work / f"{count}/m")
            ours = _timed(dataset.to_fiftyone)
            dataset.close()
            reopening, view = _timed(dataset.to_fiftyone), dataset.to_fiftyone()
            dataset.close()
            samples = [sample.copy() for sample in view]
            against(
                f"Loading {count:,} samples into FiftyOne",
                ours,
                "`add_samples`",
                _timed(lambda samples=samples: fo.Dataset().add_samples(samples, progress=False)),
            )
            row("Opening them again", f"{reopening:.2f} s", "", "")


def _check_all(work):
    from curate import checks
    from curate.analysis.analyse import analyse
    from curate.domain import kinds, tables
    from curate.domain.ledger import Ledger
    from curate.domain.resolve import resolve
    from curate.domain.state import Source, State
    from curate.ingest.measured import with_facts
    from curate.ingest.measurer import Measurer
    from curate.ingest.workers import InProcess
    from curate.storage import codec
    from curate.storage.facts import Facts
    from curate.storage.manifests import Manifests

    facts = Facts(Manifests(work / "m"), (work / "key").read_text())
    files = with_facts(tables.to_frame(codec.load(work / "files.parquet")[0]), facts)
    ledger = replace(Ledger.empty(), files=files)
    analysis = analyse(
        ledger, facts, Measurer(facts, State({"raw": Source(str(work))}), InProcess(None))
    )
    found = kinds.to_table(checks.run(analysis))
    ledger = replace(ledger, files=analysis.files, detected=found)
    del analysis
    resolve(ledger)[1].to_parquet(work / "found.parquet")


def decisions(work, count=1_000_000):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.random(count).round(4) for name in schema.FACE[1:]})
    rows["subject"] = np.sort(rng.integers(count // 50, size=count)).astype(str)
    rows["sha256"] = [rng.bytes(32).hex() for _ in range(count)]
    invented(work, rows)
    for words in ("status", "label set age 30 --subject 7", "undo"):
        cost = curate(work, *words.split())
        row(f"`{words.split()[0]}`, {count:,} samples", f"{cost.seconds:.1f} s", "", "")


def _checked(work, count, photos_each):
    from curate.storage import codec

    rows, facts = synthetic.measured(work / "m", count, photos_each=photos_each)
    # Every 100th photo is there twice, and every 1,000th is filed under a stranger.
    names = rows["subject"][::1000].to_numpy()
    rows.loc[::1000, "subject"] = names[::-1]
    rows = pd.concat([rows, rows[50::100]], ignore_index=True)
    ids = "i" + (rows["sha256"] + rows.index.astype(str)).str[-15:]
    files = rows.assign(
        id=ids,
        source="raw",
        path=ids,
        first_path=ids,
        present=True,
        whole_frame=False,
        subject_id=rows["subject"],
    )
    (work / "files.parquet").write_bytes(codec.encode_frame(files, schema.FILES))
    (work / "key").write_text(facts.folder.removeprefix("facts/"))
    cost, found = python("-m", "benchmarks.scale", work), pd.read_parquet(work / "found.parquet")
    wrong = found.loc[found["kind"] == "wrong_subject", "sample_id"]
    planted = ids[:count:1000][names != names[::-1]]
    row(
        f"All checks on {count:,} synthetic faces of {rows['subject'].nunique():,} people",
        f"{cost.seconds:.0f} s, {cost.gigabytes:.1f} GB",
        f"{planted.isin(wrong).sum():,} of {len(planted):,} strangers, {(~wrong.isin(planted)).sum():,} others",
        f"{(found['kind'] == 'duplicate').sum():,} of {count // 100:,} copies",
    )


def million(work, counts=(13_000, 200_000, 2_000_000), photos_each=50):
    for count in counts:
        _checked(work / str(count), count, photos_each)


if __name__ == "__main__":
    _check_all(Path(sys.argv[1]))
