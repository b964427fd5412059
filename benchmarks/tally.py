"""Outcomes, pooled by row and tool, and printed as shares."""

from collections import defaultdict

import numpy as np
from tabulate import tabulate

TALLY = defaultdict(lambda: defaultdict(list))


def note(row, outcomes, tool="curate"):
    TALLY[row][tool] += list(outcomes)


def show():
    tools = list(dict.fromkeys(["curate", *(tool for own in TALLY.values() for tool in own)]))
    rows = [
        [
            row,
            *(
                f"{np.mean(own[tool]):.1%} of {len(own[tool])}" if own.get(tool) else ""
                for tool in tools
            ),
        ]
        for row, own in TALLY.items()
    ]
    print(tabulate(rows, ["", *tools], "github"))
