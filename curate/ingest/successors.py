"""New files that are copies of samples whose own files have gone.

With the old pixels gone, only what was measured can tell. That would confuse a studio's near-identical
shots, so the bar is high, and the link only passes decisions on: it marks no file that is there as a copy.
"""

import numpy as np
import pandas as pd

from curate.analysis import proposals
from curate.analysis.search import search
from curate.domain.tables import among, blank, mapped
from curate.storage.facts import Facts, face_keys

_ALIKE, _SAME = 0.96, 0.995  # Of two faces' patches.
_COSINE = 0.85
_HASH_BITS = 2


def _bits_apart(a: pd.Series, b: pd.Series) -> np.ndarray:
    return np.array([(int(x, 16) ^ int(y, 16)).bit_count() for x, y in zip(a, b, strict=True)])


def predecessors(files: pd.DataFrame, known: pd.Series, facts: Facts) -> pd.Series:
    """By the id of a file that is not among the `known` ids, that of the missing sample that it copies."""
    measured = files[files["face_id"].notna()]
    gone, new = measured[~measured["present"]], measured[~among(measured["id"], known)]
    if gone.empty or new.empty:
        return blank(pd.Index([], dtype="str"))
    hashes = facts.read("images").set_index("sha256")["phash"].dropna()
    gone = gone[among(gone["sha256"], hashes.index)]
    both = pd.concat([new, gone], ignore_index=True)
    details = proposals.described(facts.patches(face_keys(both)))
    nearest = search(details[: len(new)], details[len(new) :], 1)
    a, b, alike = nearest.edges(_ALIKE)
    a, b = both.iloc[a], both.iloc[len(new) + b]
    bits = _bits_apart(mapped(a["sha256"], hashes), mapped(b["sha256"], hashes))
    ours, theirs = np.split(facts.vectors(pd.concat([face_keys(a), face_keys(b)])), 2)
    recognised = ours.any(axis=1) & theirs.any(axis=1)
    by_face = (np.einsum("ij,ij->i", ours, theirs) >= _COSINE) & (
        (bits <= _HASH_BITS) | (alike >= _SAME)
    )
    # Veiled portraits differ only at the eyes, so without a recogniser nothing may differ.
    linked = np.where(recognised, by_face, (bits <= _HASH_BITS) & (alike >= _SAME))
    return pd.Series(b["id"].array, a["id"].array, dtype="str")[linked]
