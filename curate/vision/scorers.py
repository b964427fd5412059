"""Two small networks, fitted on random edits by `python -m benchmarks.fit_scorers`.

After fitting them again, raise `COMPARE_VERSION` in `storage/facts.py`.
"""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from curate.vision.crops import Points

FILE = Path(__file__).with_suffix(".json")


@functools.cache
def _layers(name: str) -> list[Points]:
    return [np.array(layer) for layer in json.loads(FILE.read_text("utf-8"))[name]]


def log_odds(name: Literal["same_photograph", "better_copy"], features: Sequence[float]) -> float:
    """The last row of each layer is its bias."""
    hidden, output = _layers(name)
    return float(np.tanh(features @ hidden[:-1] + hidden[-1]) @ output[:-1, 0] + output[-1, 0])
