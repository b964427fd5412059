"""Which distinct faces on file are copies of one photograph, or shots that barely differ."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from networkx.utils import UnionFind

from curate.analysis import proposals, scans
from curate.analysis.exact import Ints
from curate.analysis.faces import Faces, Measurer
from curate.domain import schema as s
from curate.domain.tables import digest, mapped, positions, to_arrow
from curate.storage.facts import COMPARE_VERSION, MEASURE_VERSION, Facts, face_keys

# Raise it after a change here or in `proposals`, so that stored links are found anew.
SEARCH_VERSION = 2
COPY = 0.5  # The least `match` of a copy.
NEAR = 0.68  # The least `likeness` of a near-identical shot.
MAYBE = 0.15, 0.4  # The `match` and `likeness` from which a possible copy counts as one too.
_TRIES = 3  # Unconfirmed pairs for each image. This keeps the work linear.
_ROUNDS = 24


@dataclass
class Links:
    """Links between row numbers of the distinct faces."""

    copies: list[tuple[int, int, float, float]] = field(default_factory=list)  # With match, merit.
    near: list[tuple[int, int, float, float]] = field(default_factory=list)
    shared: list[tuple[int, int]] = field(default_factory=list)  # One photo, two of its faces.

    def to_table(self, about: str) -> pa.Table:
        shared = [(a, b, None, None) for a, b in self.shared]
        rows = [
            (about, kind, *link)
            for kind, links in (("copy", self.copies), ("near", self.near), ("shared", shared))
            for link in links
        ]
        # The first row says what was searched, even if nothing was found.
        return to_arrow(pd.DataFrame([(about, *[None] * 5), *rows], columns=s.LINKS.names), s.LINKS)

    @classmethod
    def from_table(cls, table: pa.Table) -> "Links":
        found: dict[str, list[Any]] = defaultdict(list)
        for kind, *link in zip(
            *(table[name].to_pylist() for name in s.LINKS.names[1:]), strict=True
        ):
            found[kind].append(tuple(link))
        return cls(found["copy"], found["near"], [link[:2] for link in found["shared"]])

    def merits(self, count: int) -> np.ndarray:
        """How good each copy is, relative to the others of its photograph."""
        steps = defaultdict(list)
        for a, b, _, merit in self.copies:
            steps[a].append((b, -merit))
            steps[b].append((a, merit))
        merits = np.zeros(count)
        while steps:
            stack = [next(iter(steps))]
            while stack:
                for other, change in steps.pop(at := stack.pop(), []):
                    if other in steps:
                        merits[other] = merits[at] + change
                        stack.append(other)
        return merits


def _propose(
    rows: pd.DataFrame, faces: Faces, live: Ints, hashes: pd.Series, patches: np.ndarray
) -> pd.DataFrame:
    embedded = faces.rows["node"].to_numpy()
    here = np.flatnonzero(np.isin(embedded, live))
    graph = faces.take(here, faces.rows.iloc[here]).graph
    pairs = pd.concat(
        [
            proposals.by_embedding(graph, embedded[here], patches, hashes),
            proposals.by_patch(np.setdiff1d(live, embedded), patches),
            proposals.by_hash(live, hashes, rows["sha256"], patches),
        ]
    )
    family = pd.factorize(rows["source"] + rows["family_key"])[0]
    pairs = pairs[(family[pairs["a"]] < 0) | (family[pairs["a"]] != family[pairs["b"]])]
    pairs = pairs.assign(promise=pairs["promise"].round(3))
    return pairs.sort_values(["promise", "a", "b"], ascending=False).drop_duplicates(["a", "b"])


class Comparisons:
    """By row numbers: from the facts where they have it, else from the measurer."""

    def __init__(self, rows: pd.DataFrame, facts: Facts, measurer: Measurer) -> None:
        # What was taken for the face of a veiled person says too little, so frames are compared.
        rows = rows.assign(box_w=rows["box_w"].where(rows["plain_face"]))
        self.rows, self.measurer, self.known = rows, measurer, dict[tuple[int, int], Any]()
        stored, keys = facts.read("comparisons"), face_keys(rows)
        self._note(positions(stored["a"], keys), positions(stored["b"], keys), stored)

    def _note(self, a: Ints, b: Ints, results: pd.DataFrame) -> None:
        results = results.drop(columns=["a", "b"]).fillna({"match": 0, "likeness": 0})
        pairs = zip(a.tolist(), b.tolist(), strict=True)
        self.known.update(zip(pairs, results.itertuples(), strict=True))

    def of(self, pairs: list[tuple[int, int]]) -> list[Any]:
        if new := [pair for pair in pairs if pair not in self.known]:
            a, b = np.transpose(new)
            self._note(a, b, self.measurer.compare(self.rows.iloc[a], self.rows.iloc[b]))
        return [self.known[pair] for pair in pairs]


def _search(rows: pd.DataFrame, faces: Faces, facts: Facts, measurer: Measurer) -> Links:
    """`rows` are the distinct faces. `faces` are those with embeddings, numbered in `node`.

    In each round, every group of copies tries its most promising pair. Once no pair is left, the
    search starts again from one image of each large group, whose members hid its neighbours.
    """
    hashes = mapped(rows["sha256"], facts.read("images").set_index("sha256")["phash"])
    patches = facts.patches(face_keys(rows))
    links, groups, comparisons = Links(), UnionFind(), Comparisons(rows, facts, measurer)
    tried: set[tuple[int, int]] = set()
    misses = np.zeros(len(rows), int)
    is_scan = (rows["format"] == s.MESH).to_numpy()
    links.copies += scans.copies(rows[is_scan], facts)
    live, pairs = np.flatnonzero(~is_scan & rows["present"].to_numpy(bool)), None
    for _ in range(_ROUNDS):
        if pairs is None:
            pairs = _propose(rows, faces, live, hashes, patches)[["a", "b"]].to_numpy().tolist()
        pairs = [
            (a, b)
            for a, b in pairs
            if (a, b) not in tried and groups[a] != groups[b] and min(misses[a], misses[b]) < _TRIES
        ]
        busy: set[int] = set()
        batch = []
        for a, b in pairs:
            if not (roots := {groups[a], groups[b]}) <= busy:
                busy |= roots
                batch.append((a, b))
        if not batch:
            roots_now = np.array([groups[int(node)] for node in live], int)
            if np.bincount(roots_now).max(initial=0) < 8:
                break
            live, pairs = np.unique(roots_now), None
            continue
        tried.update(batch)
        for (a, b), result in zip(batch, comparisons.of(batch), strict=True):
            if result.match >= COPY and result.same_face:
                if groups[a] != groups[b]:
                    groups.union(a, b)
                    links.copies.append((a, b, result.match, result.merit))
                continue
            misses[[a, b]] += 1
            if result.match >= COPY:
                links.shared.append((a, b))
            elif result.likeness >= NEAR or (
                result.match >= MAYBE[0] and result.likeness >= MAYBE[1]
            ):
                links.near.append((a, b, result.likeness, result.merit))
    return links


def find(
    rows: pd.DataFrame, faces: Faces, facts: Facts, measurer: Measurer
) -> tuple[Links, pa.Table]:
    """The links, and a table of them to store. Most decisions change no face, and need no new search."""
    searched = digest(rows[["sha256", "face_id", "present", "plain_face", "source", "family_key"]])
    about = s.opaque_id("", searched, SEARCH_VERSION, MEASURE_VERSION, COMPARE_VERSION)
    stored = facts.search_result("links")
    if stored is not None and stored["about"][0].as_py() == about:
        return Links.from_table(stored), stored
    links = _search(rows, faces, facts, measurer)
    return links, links.to_table("" if measurer.failures else about)
