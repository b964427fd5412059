"""Folders with planted errors, ingested without measuring the same photo twice."""

import shutil
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from benchmarks.edits import EDITS, edited
from curate import Dataset
from tests.weights import DATA, projected, weights


def subjects(name, half=None):
    """Each subject's files. Everything was tuned and fitted on half 0, so figures come from half 1."""
    found = defaultdict(list)
    for file in sorted((DATA / name).glob("*" if name == "fgnet" else "*/*")):
        if file.is_file():
            found[file.name[:3] if name == "fgnet" else file.parent.name].append(file)
    return dict(list(found.items())[slice(None) if half is None else slice(half, None, 2)])


def as_filed(people):
    return {f"{name}/{file.name}": file for name, files in people.items() for file in files}


def made_up_scrape(lfw, rng):
    """Forty people. Every folder has strangers and copies, and five people have two folders."""
    names = sorted(lfw, key=lambda name: -len(lfw[name]))[:40]
    crowd = rng.sample([own[0] for own in lfw.values() if len(own) == 1], 80)
    people = {name: lfw[name] + crowd[2 * n : 2 * n + 2] for n, name in enumerate(names)}
    for number, name in enumerate(names[:5]):
        people[name], people[f"x{number}"] = people[name][4:], people[name][:5]
    files = as_filed(people)
    for path in rng.sample(sorted(files), 60):
        files[f"{path}.copy.jpg"] = edited(files[path], [rng.choice(list(EDITS))], rng)
    return files


class Bench:
    def __init__(self, work, other_model=False):
        self.work = Path(work)
        self.work.mkdir(exist_ok=True)
        self.models = str(projected(self.work / "models") if other_model else weights())

    @contextmanager
    def ingested(self, files, models=None, scheme="folders"):
        """`files` has a source file or the bytes for each path. Yields the dataset and its folder."""
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            raw, manifests, known = (
                Path(folder, "raw"),
                Path(folder, "manifests"),
                self.work / "facts",
            )
            for name, content in files.items():
                (raw / name).parent.mkdir(parents=True, exist_ok=True)
                (raw / name).write_bytes(
                    content if isinstance(content, bytes) else content.read_bytes()
                )
            if known.exists():
                shutil.copytree(known, manifests / "facts")
            dataset = Dataset(manifests)
            dataset.ingest(raw, models=models or self.models, scheme=scheme)
            yield dataset, raw

    def learn(self, files, models=None):
        """Keep what was measured of these files for every later ingest."""
        with self.ingested(files, models) as (dataset, _):
            ignored = shutil.ignore_patterns(
                "*graph.parquet",
                "links.parquet",
                "files.parquet",
                "detected.parquet",
                "comparisons",
            )
            shutil.copytree(
                dataset.path / "facts", self.work / "facts", ignore=ignored, dirs_exist_ok=True
            )
