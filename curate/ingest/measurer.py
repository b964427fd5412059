"""Measures on request whatever the facts lack, and stores it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd
from tqdm import tqdm

from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.state import State
from curate.domain.tables import among, from_rows, records
from curate.errors import Unreadable
from curate.ingest.workers import InProcess, Job, Workers
from curate.sources.files import Locator, SourceFile
from curate.sources.unpacked import UnpackCache
from curate.storage.facts import Facts, face_keys
from curate.vision.batches import Batches

SAVE_SECONDS = 5  # An interrupted run loses no more than this.
_PROBES = 24
_WHERE = ["source", "path", "disk_path", "sha256", "rotation"]


class Measurer:
    def __init__(
        self, facts: Facts, state: State, workers: Workers | InProcess, progress: bool = False
    ) -> None:
        self.facts, self.state, self.workers, self.progress = facts, state, workers, progress
        self.locate = Locator(state, unpack_cache=UnpackCache.from_manifests(facts.manifests))
        self._batches: Batches | None = None
        self.failures = 0  # Of requests from the checks, whose files could not be read again.

    def _run(
        self, task: str, jobs: Sequence[Job], title: str
    ) -> Iterator[tuple[Job, dict[str, list[Row]] | Unreadable]]:
        """Each job with its rows for the facts, or why it failed. The rows are stored too."""
        if jobs and task != "compare" and self._batches is None:
            self._batches = Batches(self.workers.pack)
            self.workers.pack = self._batches.pack
        rows: dict[str, list[Row]] = defaultdict(list)
        saved = time.monotonic()
        results = tqdm(
            self.workers.map(task, jobs),
            title,
            len(jobs),
            leave=False,
            disable=not (self.progress and jobs),
            unit=" images" if task != "compare" else " pairs",
            delay=0 if task in ("measure", "measure_aligned") else 2,
            smoothing=0.05,
        )
        try:
            for job, result in results:
                yield job, result
                if isinstance(result, Unreadable):
                    continue
                for name, added in result.items():
                    rows[name] += added
                if self._batches:
                    self._batches.add(result.get("embeddings", []))
                if time.monotonic() - saved > SAVE_SECONDS:
                    self._save(rows)
                    rows, saved = defaultdict(list), time.monotonic()
        finally:
            results.close()
            self._save(rows)

    def _save(self, rows: dict[str, list[Row]]) -> None:
        if self._batches:
            self._batches.finish()
        self.facts.add(rows)

    @property
    def provider(self) -> str | None:
        """What ran the recogniser, if anything did."""
        return self._batches.provider if self._batches else None

    def _are_aligned(self, files: Sequence[SourceFile]) -> bool:
        """A few tell, and the detector is then spared the rest."""
        if len(files) < 2 * _PROBES or not self.facts.has_recogniser:
            return False
        for count in (4, _PROBES):  # The first few settle it for ordinary photos.
            results = self.workers.map("looks_aligned", files[:: len(files) // count][:count])
            found = [isinstance(result, dict) and result["aligned"] for _, result in results]
            if not any(found):
                return False
        return sum(found) >= 0.75 * len(found)

    def measure(self, files: Sequence[SourceFile]) -> dict[SourceFile, str | Unreadable]:
        """The hash of each file of one source, or why it could not be read."""
        task = "measure_aligned" if self._are_aligned(files) else "measure"
        return {
            file: result if isinstance(result, Unreadable) else result["images"][0]["sha256"]
            for file, result in self._run(task, files, "Faces")
        }

    def _ask(self, task: str, jobs: Sequence[Job], title: str) -> list[Row]:
        """Returns the comparisons that the jobs made."""
        comparisons = []
        for _, result in self._run(task, jobs, title):
            if isinstance(result, Unreadable):
                self.failures += 1
            else:
                comparisons += result.get("comparisons", [])
        return comparisons

    def _located(self, faces: pd.DataFrame, *more: str) -> list[Row]:
        rows = records(faces.reindex(columns=[*_WHERE, "face_id", *s.BOX, *s.LANDMARKS, *more]))
        return [
            {
                "file": self.locate(row),
                **{k: v for k, v in row.items() if k not in _WHERE[:3]},
            }
            for row in rows
        ]

    def embed(self, faces: pd.DataFrame) -> None:
        """Rows of samples, each with one of its faces. A face with no landmarks is a drawn box."""
        if faces.empty:
            return
        keys = face_keys(faces)
        wanted = faces[~keys.duplicated() & ~among(keys, face_keys(self.facts.read("embeddings")))]
        by_image = defaultdict(list)
        for face in self._located(wanted):
            by_image[face["sha256"]].append(face)
        self._ask("measure_faces", list(by_image.values()), "Other faces")

    def compare(self, a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
        """The comparison of each row of `a` with the same row of `b`; null where a file is gone."""
        a, b = (rows.assign(key=face_keys(rows)) for rows in (a, b))
        sides = [self._located(rows, "key") for rows in (a, b)]
        found = self._ask("compare", list(zip(*sides, strict=True)), "Copies")
        pairs = pd.DataFrame({"a": a["key"].array, "b": b["key"].array})
        return pairs.merge(from_rows(found, s.COMPARISONS), how="left")
