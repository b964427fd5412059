"""Turn a messy folder of face photos into a dataset that you can publish and trust."""

import os
from typing import TYPE_CHECKING

from curate import results
from curate.errors import CurateError

if TYPE_CHECKING:
    from curate.dataset import Dataset

# Both libraries read their switch once, when first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"

__all__ = ["CurateError", "Dataset", "results"]


def __getattr__(name: str) -> "type[Dataset]":
    # Importing pandas only on first use keeps `curate --help` quick.
    if name != "Dataset":
        raise AttributeError(f"module 'curate' has no attribute {name!r}")
    from curate.dataset import Dataset

    return Dataset
