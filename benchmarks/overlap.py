"""How many shared people `overlap` finds: python -m benchmarks.overlap"""

import random
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.synthetic import put
from curate import Dataset
from tests.weights import DATA, weights

BENCHMARKS = ("with names", "one photo of each", "no names")


def by_person(name):
    """LFW without the people whom its known errors touch."""
    doubted = (DATA / "lfw-known-errors.csv").read_text()
    files = pd.Series(sorted(file for file in (DATA / name).rglob("*") if file.is_file()))
    who = files.map(lambda file: file.parent.name if name == "lfw" else file.name[:3])
    return {
        person: list(own)
        for person, own in files.groupby(who)
        if name != "lfw" or person not in doubted
    }


def lay_out(work, people, rng):
    """Of those with several photos, two in three are on both sides, with different photos."""
    shared = set()
    for person, files in people.items():
        files = rng.sample(files, len(files))
        is_shared = len(files) > 1 and rng.random() < 2 / 3
        cut = len(files) // 2 if is_shared else rng.choice([0, len(files)])
        shared |= {person} if is_shared else set()
        for number, file in enumerate(files):
            paths = [f"with names/{person}/{number}", f"no names/{person}-{number}"]
            paths += [f"one photo of each/{person}/{number}"] * (number == 0)
            for path in paths if number < cut else [f"train/{person}/{number}"]:
                put(work / f"{path}.jpg", file.read_bytes())
    return shared


def measure(name, seeds):
    people, rows = by_person(name), []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            shared, work = lay_out(Path(folder), people, random.Random(seed)), Path(folder)
            found = Dataset(work / "m").overlap(
                work / "train",
                [work / own for own in BENCHMARKS],
                scheme="folders",
                models=weights(),
            )
        for own in BENCHMARKS:
            matches, near = (
                [
                    (
                        pair["subject"],
                        pair["other_subject"] or pair["other_path"].rpartition("-")[0],
                    )
                    for pair in found[key]
                    if pair["benchmark"] == own
                ]
                for key in ("people", "near_misses")
            )
            right = [{a for a, b in pairs if a == b} for pairs in (matches, matches + near)]
            wrong = [sum(a != b for a, b in pairs) for pairs in (matches, near)]
            rows.append([own, len(shared), *map(len, right), len(matches), *wrong])
    for own, table in pd.DataFrame(rows).groupby(0, sort=False):
        shared, matched, listed, links, false, false_near = table.iloc[:, 1:].sum()
        shares = f"{matched / shared:.1%} | {listed / shared:.1%}"
        print(
            f"| {name}, {own} | {shared} | {shares} | {false} of {links} | {false_near} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| Benchmark | Shared | Found | With near misses | False links | False near misses |")
    print("|---|--:|--:|--:|--:|--:|")
    measure("lfw", 2)
    measure("fgnet", 3)
