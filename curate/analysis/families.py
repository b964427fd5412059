"""Whether numbered files come in runs of one photo and its augmentations."""

import numpy as np
import pandas as pd

from curate.analysis.exact import unit
from curate.storage.facts import Facts, face_keys

_COLUMNS = ["path", "subject_id", "sha256", "face_id"]
_ENOUGH = 3000  # Files to judge by. They were measured together, so few parts are read.


def come_in_runs(files: pd.DataFrame, facts: Facts, size: int) -> bool:
    """Then consecutive files differ most where one run ends and the next begins."""
    rows = files.loc[files["present"] & files["error"].isna(), _COLUMNS]
    rows = rows.assign(number=pd.to_numeric(rows["path"].str.extract(r"(\d{1,15})\.\w+$")[0]))
    rows = rows.dropna(subset="number").sort_values("path").head(_ENOUGH)
    rows = rows.sort_values(["subject_id", "number"], ignore_index=True)
    follows = (rows["subject_id"] == rows["subject_id"].shift()) & (rows["number"].diff() == 1)
    if follows.sum() < 2 * size:
        return False
    vectors = facts.vectors(face_keys(rows))
    if not vectors.shape[1]:
        patches = facts.patches(face_keys(rows)).astype(np.float32)
        vectors = unit(patches - patches.mean(axis=1, keepdims=True))
    distance = pd.Series(1 - np.einsum("ij,ij->i", vectors, np.roll(vectors, 1, axis=0)))
    by_position = distance[follows].groupby((rows["number"] - 1) % size)
    typical, counts = by_position.median(), by_position.size()
    if counts.get(0, 0) < 3 or len(typical) < size:
        return False
    # With few boundaries, chance alone can make them stand out somewhat.
    return bool(
        typical[0] > (1.15 + 2 / counts[0] ** 0.5) * typical.drop(0).median()
        and typical.idxmax() == 0
    )
