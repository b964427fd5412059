"""Pairs of images that may be one photograph. Each route is cheap, and blind where another sees."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curate.analysis.exact import Floats, Graph, Ints, unit
from curate.analysis.search import is_large, nearest_others, search

PATCH = 24
_PROMISING = 0.86
_HASH_BITS = 10
_HASH_BITS_AMONG_MANY = 4


def _blur(sigma: float) -> Floats:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(PATCH), np.arange(PATCH)) / sigma) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def described(patches: NDArray[np.uint8]) -> Floats:
    """The patches' detail, free of brightness and contrast."""
    squares = patches.reshape(-1, PATCH, PATCH).astype(np.float32)
    fine, coarse = _blur(0.7), _blur(3)
    detail = (fine @ squares @ fine.T - coarse @ squares @ coarse.T).reshape(-1, PATCH * PATCH)
    detail = np.tanh(detail / (detail.std(axis=1, keepdims=True) + 0.1))
    return unit(detail - detail.mean(axis=1, keepdims=True))


def _mirrored(details: Floats) -> Floats:
    return details.reshape(-1, PATCH, PATCH)[:, :, ::-1].reshape(-1, PATCH * PATCH)


def _in_blocks(details: Floats) -> Floats:
    side = PATCH // 4
    return unit(details.reshape(-1, 4, side, 4, side).swapaxes(2, 3).reshape(-1, 16, side * side))


def alike(patches: NDArray[np.uint8], a: Ints, b: Ints) -> Floats:
    """By the half of the patches that agrees best, since the rest may be covered."""
    scores = np.zeros(len(a), np.float32)
    for start in range(0, len(a), 10_000):
        part = slice(start, start + 10_000)
        needed, positions = np.unique(np.r_[a[part], b[part]], return_inverse=True)
        ours, theirs = np.split(described(patches[needed])[positions], 2)
        ours = _in_blocks(ours)
        for other in (theirs, _mirrored(theirs)):
            blocks = np.sort(np.einsum("ijk,ijk->ij", ours, _in_blocks(other)), axis=1)
            scores[part] = np.maximum(scores[part], blocks[:, 8:].mean(axis=1))
    return scores


def _once(a: Ints, b: Ints, scores: NDArray[Any]) -> tuple[Ints, Ints, NDArray[Any]]:
    """Most pairs are found from both ends."""
    first = np.unique(np.minimum(a, b) << 32 | np.maximum(a, b), return_index=True)[1]
    return a[first], b[first], scores[first]


def _pairs(a: Ints, b: Ints, promise: Floats) -> pd.DataFrame:
    return pd.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b), "promise": promise})


def _codes(hashes: pd.Series) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64)


def by_embedding(
    graph: Graph, positions: Ints, patches: NDArray[np.uint8], hashes: pd.Series
) -> pd.DataFrame:
    """One person's photos have close embeddings, but few of them have the same shading or frame too."""
    codes = _codes(hashes.fillna("0" * 16))[positions]
    rows, slots = np.nonzero(graph.similarities >= 0.45)
    others, cosine = graph.neighbours[rows, slots], graph.similarities[rows, slots]
    anyway = (cosine >= 0.8) | (np.bitwise_count(codes[rows] ^ codes[others]) <= 14)
    # Among very many, shading is compared only with a face's nearest two, where its copies nearly always are.
    wanted = anyway | ((cosine >= 3 * _PROMISING - 2) & ((slots < 2) | (not is_large(positions))))
    a, b, first = _once(rows[wanted], others[wanted], np.flatnonzero(wanted))
    a, b = positions[a], positions[b]
    promise = (cosine[first] + 2 * alike(patches, a, b)) / 3
    return _pairs(a, b, promise)[(promise >= _PROMISING) | anyway[first]]


def by_patch(positions: Ints, patches: NDArray[np.uint8]) -> pd.DataFrame:
    """For images with no embedding to go by."""
    details, own = described(patches[positions]), np.arange(len(positions))
    found = []
    for queries in (details, _mirrored(details)):
        graph = search(queries, details, 6, own)
        a, b, promise = graph.edges(0.7)
        # Faces all look alike at this size, so a match must also stand out from the next ones.
        clear = (promise >= 0.93) | (promise >= graph.similarities[a, -1] + 0.06)
        found.append(_pairs(positions[a], positions[b], promise)[clear])
    return pd.concat(found)


def _nearest_hashes(codes: NDArray[np.uint64], sha256: pd.Series) -> tuple[Ints, Ints, Floats]:
    bits = np.unpackbits(codes.view(np.uint8)).reshape(-1, 64)
    signs = np.array([-1 / 8, 1 / 8], np.float32)[bits]
    # Equal distances are common. Unless content settles them, new files reshuffle the pairs to compare.
    draw = np.frombuffer(bytes.fromhex("".join(sha256.str[:4])), ">u2")
    signs *= 1 - (0.004 / 65536 * draw[:, None]).astype(np.float32)
    a, b, cosine = nearest_others(signs, 3).edges(1 - 2 * (_HASH_BITS + 0.5) / 64)
    return a, b, np.float32(1 / 32) * (32 * cosine).round()


def _sorted_together(codes: NDArray[np.uint64]) -> tuple[Ints, Ints, Floats]:
    """Among very many, those that lie side by side when sorted from some bit on. Each keeps its best."""
    found = []
    for turn in range(0, 64, 4):
        order = np.argsort(codes << turn | codes >> (64 - turn), kind="stable")
        for step in (1, 2):
            a, b = order[:-step], order[step:]
            differing = np.bitwise_count(codes[a] ^ codes[b])
            found.append(np.c_[a, b, differing][differing <= _HASH_BITS_AMONG_MANY])
    pairs = np.concatenate(found)
    pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
    a, b, differing = pairs[np.unique(pairs[:, 0], return_index=True)[1]].T
    return a, b, (1 - differing / 32).astype(np.float32)


def by_hash(
    positions: Ints, hashes: pd.Series, sha256: pd.Series, patches: NDArray[np.uint8]
) -> pd.DataFrame:
    """For a frame that is intact, whatever became of its face."""
    codes = _codes(hashes.iloc[positions])
    if is_large(positions):
        a, b, cosine = _once(*_sorted_together(codes))
    else:
        a, b, cosine = _once(*_nearest_hashes(codes, sha256.iloc[positions]))
    a, b = positions[a], positions[b]
    promise = (cosine + 2 * alike(patches, a, b)) / 3
    return _pairs(a, b, promise)[(promise >= 0.82) | (cosine >= 1 - 2 * 6 / 64)]
