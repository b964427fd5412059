"""Prints the figures in docs/scans.md, from synthetic heads and one real scan under random motions."""

import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.heads import Heads, moved
from curate import Dataset
from curate.meshes import scan
from curate.sources.samples import Sources
from curate.storage.manifests import Manifests
from curate.vision import models, packs
from tests.weights import DATA, weights

PEOPLE = range(1000, 1040)  # None of them was looked at while the search was built.


def main(work):
    heads, rng, truth = Heads(DATA), np.random.default_rng(7), {}
    for person in PEOPLE:
        for name, smile in (("neutral", rng.uniform(0, 0.1)), ("smile", rng.uniform(0.5, 1))):
            vertices = moved(heads.vertices(person, [smile, smile, *rng.uniform(0, 0.2, 2)]), rng)
            heads.save(vertices, work / f"raw/{person}/{name}.ply")
            truth[f"{person}/{name}.ply"] = heads.landmarks(vertices)
    bust = trimesh.load_mesh(DATA / "meshes/demosthenes.obj")
    (work / "raw/bust").mkdir()
    for number, suffix in enumerate(["obj", "ply", "stl", "glb", "off"] * 4):
        trimesh.Trimesh(moved(bust.vertices, rng), rng.permutation(bust.faces)).export(
            work / f"raw/bust/copy{number}.{suffix}"
        )
    dataset = Dataset(work / "m")
    dataset.ingest(work / "raw", pattern="{subject}/{expression}.ply", models=weights())
    rows, stored = (
        dataset.samples.set_index("path"),
        Sources(Manifests(dataset.path), Manifests(dataset.path).state()).scans(),
    )
    real = rows["subject"] == "bust"
    print(
        "Face found:",
        rows["face_count"]
        .groupby(real.map({True: "bust", False: "heads"}))
        .agg(["sum", "size"])
        .to_dict("index"),
    )
    print(
        "Duplicates:",
        (rows["status"] == "duplicate")
        .groupby(real.map({True: "bust", False: "heads"}))
        .sum()
        .to_dict(),
    )
    errors = np.array(
        [
            np.linalg.norm(np.reshape(found, (5, 3)) - own, axis=1)
            / np.linalg.norm(own[0] - own[1])
            for path, own in truth.items()
            if (found := stored[rows.at[path, "sha256"]]["landmarks"])
        ]
    )
    print(
        f"Landmark error: mean {errors.mean():.1%}, worst head {errors.mean(axis=1).max():.1%}, "
        f"single points within 8%: {(errors <= 0.08).mean():.0%}"
    )
    loaded, start = models.load(packs.named(str(weights()))), time.perf_counter()
    for path in list(truth)[:5]:
        scan.measure(work / "raw" / path, loaded)
    print(f"Seconds a scan: {(time.perf_counter() - start) / 5:.2f}")
    dataset.drop(subjects="bust")
    for run in dataset.preset("mesh")["runs"]:
        print(f"{run['method']}: {run['accuracy']:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
