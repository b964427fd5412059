"""The quality measures on one scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np

LOW = 0.3
# Each fault's column, and the values that earn the grades 0, LOW and 1.
_SCALES = {
    "tiny": ("face_size", (8, 32, 100)),
    "blurred": ("sharpness", (0.25, 0.42, 0.75)),
    "badly exposed": ("exposure", (0, LOW, 1)),
    "cut off": ("cut_off", (0.6, 0.3, 0.05)),
    "in extreme pose": ("yaw", (110, 70, 20)),
}


def _grades(measures: Mapping[str, Any]) -> dict[str, float]:
    graded = {}
    for fault, (column, marks) in _SCALES.items():
        if (value := measures.get(column)) is not None:
            sign = 1 if marks[0] < marks[-1] else -1
            graded[fault] = float(np.interp(sign * abs(value), sign * np.array(marks), (0, LOW, 1)))
    return graded


def overall(measures: Mapping[str, Any]) -> float:
    """The worst grade."""
    return min(_grades(measures).values())


def faults(measures: Mapping[str, Any]) -> list[str]:
    return [fault for fault, grade in _grades(measures).items() if grade < LOW + 1e-3]
