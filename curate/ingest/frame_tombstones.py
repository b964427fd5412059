"""Recognition of re-encoded photos of a forgotten person, from encrypted hashes of their frames.

A keyed digest cannot be compared by Hamming distance, so each perceptual hash is encrypted instead,
deterministically and with a synthetic IV: `iv = HMAC(key, plaintext)`, and the keystream is derived
from the key and the IV. Without the key, a tombstone confirms no guess. No face embedding is kept.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.tables import mapped, records
from curate.errors import Unreadable
from curate.ingest.forgotten import Forgotten
from curate.sources.files import Locator
from curate.storage.facts import Facts

# Hamming distances. `benchmarks.tombstones` measures their recall and false matches.
MAX_CANDIDATE_DISTANCE = 12  # Of 64 bits. Only candidates are decoded again.
MAX_FINE_DISTANCE = 32  # Of 256 bits.
MAX_COARSE_ONLY_DISTANCE = 6  # Of 64 bits, where the file was already gone at the erasure.
_PREFIX = "frame:"
_PLAINTEXT_BITS = 512
_BLOCK_SIZE = 1 << 22  # Hash pairs compared at a time.


class FrameMatch(IntEnum):
    """What a frame is known to be. A higher value takes precedence."""

    NONE = 0
    SUSPECT = 1  # It may show the person. The sample is refused, and that can be lifted.
    ERASED = 2  # It is one of the person's photos, and is not ingested.


@dataclass(frozen=True)
class FrameTombstone:
    match: FrameMatch
    coarse_hash: int  # 64 bits.
    fine_hash: int  # 256 bits, or 0 if the file could not be read.


def _derive_keystream(keyed_hash: Callable[[str], str], iv: str) -> int:
    return int(keyed_hash(f"{_PREFIX}{iv}:0") + keyed_hash(f"{_PREFIX}{iv}:1"), 16)


def _derive_iv(keyed_hash: Callable[[str], str], plaintext: int) -> str:
    return keyed_hash(f"{_PREFIX}{plaintext:x}")[:32]


def _encrypt(tombstone: FrameTombstone, keyed_hash: Callable[[str], str]) -> str:
    plaintext = tombstone.match << 320 | tombstone.coarse_hash << 256 | tombstone.fine_hash
    iv = _derive_iv(keyed_hash, plaintext)
    ciphertext = plaintext ^ _derive_keystream(keyed_hash, iv)
    return f"{_PREFIX}{iv}:{ciphertext:0{_PLAINTEXT_BITS // 4}x}"


def _decrypt_all(forgotten: Forgotten) -> Iterator[FrameTombstone]:
    for mark in forgotten.marks:
        if not mark.startswith(_PREFIX):
            continue
        _, iv, ciphertext = mark.split(":")
        for keyed_hash in forgotten.hashes:
            plaintext = int(ciphertext, 16) ^ _derive_keystream(keyed_hash, iv)
            if _derive_iv(keyed_hash, plaintext) == iv:
                header, fine_hash = divmod(plaintext, 1 << 256)
                match, coarse_hash = divmod(header, 1 << 64)
                yield FrameTombstone(FrameMatch(match), coarse_hash, fine_hash)


def _list_frames(files: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    """Return the files' locations, with the `phash`, `rotation` and `face_count` that are stored."""
    images = facts.read("images", files["sha256"])
    frames = files[["source", "path", "disk_path", "sha256"]].dropna(subset="sha256")
    frames = frames.join(images.set_index("sha256")[["rotation", "face_count"]], on="sha256")
    photos = images[images["format"] != s.MESH].set_index("sha256")
    return frames.assign(phash=mapped(frames["sha256"], photos["phash"]))


def _hash_files(frames: list[Row], locate: Locator) -> list[list[tuple[int, int]]]:
    """Return `compute_frame_hashes` of each file; an empty list where it cannot be read."""
    if not frames:
        return []
    from curate.vision.frame_hash import compute_frame_hashes

    def hash_file(frame: Row) -> list[tuple[int, int]]:
        try:
            data = locate(frame).read_unchanged(frame["sha256"])
            return compute_frame_hashes(data, frame["rotation"] or 0)
        except Unreadable:
            return []

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(hash_file, frames))


def add_frame_tombstones(
    forgotten: Forgotten, files: pd.DataFrame, match: FrameMatch, facts: Facts, locate: Locator
) -> None:
    """Add the tombstones of `files` to `forgotten`, except for files that have them already."""
    if files.empty:
        return
    frames = _list_frames(files, facts).drop_duplicates("sha256")
    done_keys = f"{_PREFIX}{match.name}" + frames["sha256"]
    pending = records(frames[~forgotten.has(done_keys)])
    for frame, hashes in zip(pending, _hash_files(pending, locate), strict=True):
        tombstones = [FrameTombstone(match, *pair) for pair in hashes]
        if not hashes and frame["phash"]:
            tombstones = [FrameTombstone(FrameMatch.SUSPECT, int(frame["phash"], 16), 0)]
        forgotten.marks.update(_encrypt(tombstone, forgotten.hashes[0]) for tombstone in tombstones)
    forgotten.add(done_keys)


def _classify_frame(
    frame: Row, hashes: list[tuple[int, int]], tombstone: FrameTombstone
) -> FrameMatch:
    if not (hashes and tombstone.fine_hash):
        distance = (int(frame["phash"], 16) ^ tombstone.coarse_hash).bit_count()
        return FrameMatch.SUSPECT if distance <= MAX_COARSE_ONLY_DISTANCE else FrameMatch.NONE
    if min((fine ^ tombstone.fine_hash).bit_count() for _, fine in hashes) > MAX_FINE_DISTANCE:
        return FrameMatch.NONE
    # Veiled portraits of two people can differ in only a few bits.
    return tombstone.match if frame["face_count"] else FrameMatch.SUSPECT


def match_frame_tombstones(
    forgotten: Forgotten, files: pd.DataFrame, facts: Facts, locate: Locator
) -> pd.Series:
    """Return the `FrameMatch` of each row of `files`, whose features must be in `facts`."""
    matches = pd.Series(int(FrameMatch.NONE), files.index)
    tombstones = list(_decrypt_all(forgotten))
    if not tombstones or files.empty:
        return matches
    frames = _list_frames(files, facts).dropna(subset="phash")
    frame_hashes = np.frombuffer(bytes.fromhex("".join(frames["phash"])), ">u8").astype(np.uint64)
    coarse_hashes = np.array([tombstone.coarse_hash for tombstone in tombstones], np.uint64)
    block_rows = max(1, _BLOCK_SIZE // len(tombstones))
    for start in range(0, len(frames), block_rows):
        distances = np.bitwise_count(frame_hashes[start : start + block_rows, None] ^ coarse_hashes)
        is_candidate = distances <= MAX_CANDIDATE_DISTANCE
        row_indices = np.flatnonzero(is_candidate.any(axis=1))
        block = frames.iloc[start + row_indices]
        candidates = records(block)
        for label, row_index, frame, hashes in zip(
            block.index, row_indices, candidates, _hash_files(candidates, locate), strict=True
        ):
            matches[label] = max(
                _classify_frame(frame, hashes, tombstones[index])
                for index in np.flatnonzero(is_candidate[row_index])
            )
    return matches
