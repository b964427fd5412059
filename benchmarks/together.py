"""The parts of the speed table about plans, colleagues and links."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import curate, row
from curate import Dataset
from curate.dataset.panel import Panel
from curate.domain.decisions import SetLabel
from curate.domain.enums import Scope
from curate.storage.manifests import Manifests
from tests.helpers import invented
from tests.weights import DATA


def _label_a_tenth(path: Path, seed: int) -> None:
    """In steps of ten photos. Two seeds share a tenth of their photos."""
    rng, manifests = np.random.default_rng(seed), Manifests(path)
    ids = manifests.read("samples")["id"].sample(frac=0.1, random_state=seed).to_numpy()
    manifests.decide_steps(
        [
            SetLabel(
                scope=Scope.PHOTOGRAPH,
                sample_id=one,
                field="pose",
                old=None,
                new=str(rng.integers(3)),
            )
            for one in own
        ]
        for own in np.array_split(ids, len(ids) // 10)
    )


def _answer_in_the_panel(path: Path) -> float:
    panel, start = Panel(Manifests(path), None), time.perf_counter()
    screen = panel.screens({"through": "questions"}, None, 0, [])["screens"][0]
    panel.save([{"type": "choice", "key": screen["key"], "choice": screen["options"][0]}])
    return time.perf_counter() - start


def _timed(work: Path, count: int) -> dict[str, float]:
    rng, ours, theirs = np.random.default_rng(0), work / "ours", work / "theirs"
    people = np.sort(rng.integers(count // 20, size=count))
    rows = {"subject": people.astype(str), "country": (people % 10).astype(str)}
    invented(
        ours, pd.DataFrame(rows).assign(age=rng.integers(20, 60, count), quality=rng.random(count))
    )
    shutil.copytree(ours, theirs)
    for seed, path in enumerate((ours, theirs)):
        os.environ["CURATE_USER"] = path.name
        _label_a_tenth(path, seed)
    commands = {
        "`people --csv`": ["people", "--csv", work / "people.csv"],
        "`label import` of that": ["label", "import", work / "people.csv"],
        "`plan`": ["plan", "--each", f"country={count // 400}", "--photos", 10],
        "`split --to-plan`, of half the people": ["split", "--to-plan"],
        "`pull`": ["pull", theirs],
        "`agreement`": ["agreement", "pose"],
        "`label set`, after the pull": ["label", "set", "gender", "f", "--subject", 7],
    }
    seconds = {name: curate(ours, *words).seconds for name, words in commands.items()}
    seconds["The review's screens of conflicts, and saving one"] = _answer_in_the_panel(ours)
    every = ["label", "accept", "--kind", "decision_conflict", "--value", "theirs"]
    return {**seconds, "`label accept` of every conflict": curate(ours, *every).seconds}


def colleagues(work: Path) -> None:
    small, large = (_timed(work / str(count), count) for count in (13_000, 130_000))
    for name, seconds in large.items():
        row(f"{name}, 130,000 samples", f"{seconds:.1f} s", f"13,000: {small[name]:.1f} s", "")


def links(work: Path) -> None:
    files = sorted((DATA / "lfw").glob("*/*"))
    pd.DataFrame({"file": [f.name for f in files], "source_url": map(str, files)}).to_csv(
        work / "urls.csv", index=False
    )
    Dataset(work / "m").ingest(DATA / "lfw", labels=work / "urls.csv")
    curate(work / "m", "split")
    curate(work / "m", "export", work / "fetched", "--size", 200)
    for name, words in (
        ("`export --format links`", ["export", work / "links", "--format", "links"]),
        ("`rebuild`, from the same files", ["rebuild", work / "links", DATA / "lfw", work / "a"]),
        ("`rebuild`, all re-encoded", ["rebuild", work / "links", work / "fetched", work / "b"]),
    ):
        row(f"{name}, LFW", f"{curate(work / 'm', *words).seconds:.1f} s", "", "")
