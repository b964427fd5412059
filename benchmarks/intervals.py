"""How often the 95% intervals hold the truth: python -m benchmarks.intervals [REPEATS]"""

import itertools
import multiprocessing
import sys

import pandas as pd

from tests import worlds

PEOPLE, CLUMPING = (4, 12, 40, 200), (0.05, 0.6)
# Each world's photos for a person, or pairs of each kind; and its levels, from hard to no errors.
WORLDS = {
    worlds.identify: (5, (0.3, 0.03, 0.001)),
    worlds.attribute: (5, (0.5, 1.9, 3.1)),
    worlds.verify: (600, (0.8, 1.9, 3.1)),
    worlds.compare: (5, (0.3, 0.03, 0.001)),
}


def main(repeats=400):
    print("| Task | Lowest coverage | Where | Mean coverage |\n|---|--:|---|--:|")
    for world, (size, levels) in WORLDS.items():
        cases = list(itertools.product(PEOPLE, levels, CLUMPING))
        jobs = [
            (world, people, size, level, clumping, int(repeats), seed)
            for seed, (people, level, clumping) in enumerate(cases, 100)
        ]
        with multiprocessing.Pool() as pool:
            found = pool.starmap(worlds.coverage, jobs, 1)
        held = pd.concat(dict(zip(cases, found, strict=True)))["held"]
        people, _, _, score = held.idxmin()
        print(
            f"| {world.__name__} | {held.min():.1%} | {score}, {people} people | {held.mean():.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
