"""Which samples can be cropped to a part of the face. A whole frame must never stand in for one."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from curate.domain import schema as s
from curate.domain.faces import shows_face
from curate.domain.row import Row
from curate.domain.tables import records
from curate.sources.samples import Sources
from curate.vision import eyes
from curate.vision.decode import decode

PARTS = ("eyes", "mouth", "centre")


def _by_the_eyes(row: Row, sources: Sources) -> list[float] | None:
    """The box and the landmarks, as fractions."""
    pixels = decode(sources.picture(row), 2 * eyes.SEARCHED, row["rotation"]).pixels
    if (found := eyes.find(pixels)) is None:
        return None
    marks = eyes.landmarks_from(found) / pixels.shape[1::-1]
    return [*marks.min(axis=0), *np.ptp(marks, axis=0), *marks.ravel()]


def showing(rows: pd.DataFrame, crop: str | None, sources: Sources) -> pd.DataFrame:
    """The samples that this crop can be made of. Those behind a veil get landmarks from their eyes."""
    if crop not in PARTS:
        return rows
    if crop != "eyes":
        return rows[shows_face(rows)]
    faceless, rows = rows[rows["box_w"].isna()], rows.copy()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda row: _by_the_eyes(row, sources), records(faceless))
        found = {index: own for index, own in zip(faceless.index, results, strict=True) if own}
    if found:
        rows.loc[list(found), [*s.BOX, *s.LANDMARKS]] = np.array(list(found.values()))
    return rows[rows["box_w"].notna()]
