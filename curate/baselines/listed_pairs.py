"""Verification pairs that the user lists: in LFW's or insightface's format, or with another model's scores."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from curate.baselines.external_predictions import PredictionsFile, stems
from curate.domain.labels import in_natural_order
from curate.domain.tables import mapped
from curate.errors import CurateError
from curate.sources.pair_file import PairFile
from curate.splits.pairs import FOLDS


def _in_folds(pairs: pd.DataFrame) -> pd.DataFrame:
    fewest = int(pairs["same"].value_counts().reindex([True, False], fill_value=0).min())
    if fewest < 2:
        raise CurateError(
            "The file needs two pairs of one person and two pairs of two people, at least."
        )
    return pairs.assign(fold=pairs.groupby("same").cumcount() % min(FOLDS, fewest))


def scored_pairs(given: PredictionsFile, samples: pd.DataFrame) -> pd.DataFrame:
    subject = samples.set_index("id")["subject_id"]
    a, b = (given.ids(samples, side) for side in "ab")
    given.complete(a.map(subject) + b.map(subject), "names a sample with no subject")
    return _in_folds(
        pd.DataFrame(
            {"a": a, "b": b, "same": a.map(subject) == b.map(subject), "score": given.scores()}
        )
    )


def lfw_pairs(path: Path, lines: list[str], samples: pd.DataFrame) -> pd.DataFrame:
    """`Name 1 4` and `Name 1 Other 2`, under a line with the number of folds. A photo is the file
    `Name_0001`, or else the subject's first in order of path."""
    samples = samples[samples["status"] != "missing"]
    order = samples.assign(natural=in_natural_order(samples["path"])).sort_values("natural")
    counted = (
        order["subject"]
        + "_"
        + (order.groupby("subject").cumcount() + 1).astype("str").str.zfill(4)
    )
    by_stem = dict(zip(stems(samples["path"]), samples["id"], strict=True))
    named = {stem.rpartition("_")[0] for stem in by_stem}
    by_number = dict(zip(counted, order["id"], strict=True))
    rows = [line.replace(",", " ").split() for line in lines]
    header = rows.pop(0) if rows and len(rows[0]) < 3 and all(map(str.isdecimal, rows[0])) else []
    found = []
    for words in rows:
        both = [*words[:2], words[0], words[2]] if len(words) == 3 else words
        if len(both) != 4 or not (both[1] + both[3]).isdecimal():
            raise CurateError(
                f"{path} has the line {' '.join(words)!r}. Write `Name 1 4` or `Name 1 Other 2`."
            )
        ids = [
            (by_stem if name in named else by_number).get(f"{name}_{int(number):04}")
            for name, number in (both[:2], both[2:])
        ]
        if None in ids:
            raise CurateError(
                f"{path} lists the pair {' '.join(words)!r}, and the dataset lacks one of its photos."
            )
        found.append((*ids, len(words) == 3))
    pairs = _in_folds(pd.DataFrame(found, columns=["a", "b", "same"]))
    if len(header) == 2 and int(header[0]) > 1:
        if len(pairs) != 2 * int(header[0]) * int(header[1]):
            raise CurateError(
                f"{path} has {len(pairs):,} pairs, and its first line promises {header[0]} folds of twice {header[1]}."
            )
        pairs["fold"] = np.arange(len(pairs)) // (2 * int(header[1]))
    return pairs


def packed_pairs(path: Path, samples: pd.DataFrame) -> pd.DataFrame:
    """Those of insightface's `.bin`, in its ten unshuffled folds. An image that the dataset lacks
    has no id."""
    try:
        images, same = PairFile(path).pairs()
    except OSError as error:
        raise CurateError(f"Cannot read {path}: {error.strerror or error}.") from error
    digests = {image: hashlib.sha256(image).hexdigest() for image in set(images)}
    known = samples[samples["status"] != "missing"].set_index("sha256")["id"]
    ids = mapped(pd.Series([digests[image] for image in images], dtype="str"), known).array
    pairs = _in_folds(pd.DataFrame({"a": ids[::2], "b": ids[1::2], "same": same}))
    folds = np.array_split(pairs.index, FOLDS)
    in_order = np.repeat(range(FOLDS), list(map(len, folds)))
    return pairs.assign(fold=in_order) if len(pairs) >= 4 * FOLDS else pairs
