"""What the panel's Baselines page can ask and do. Each public method is one of its requests."""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import get_args

from curate.baselines import paired
from curate.choices import Crop, Format, Protocol
from curate.dataset.jobs import Job
from curate.domain.row import Row
from curate.errors import CurateError
from curate.report import scores
from curate.screens import baselines
from curate.screens.catalogue import Catalogue
from curate.splits.run_staleness import list_runs
from curate.storage import runs
from curate.storage.manifests import Manifests
from curate.storage.runs import Run

REQUESTS = frozenset({"runs", "run", "mistakes", "compare", "start", "job", "stop"})


class BaselinesPage:
    def __init__(self, manifests: Manifests, catalogue: Callable[[], Catalogue]) -> None:
        self._manifests, self._catalogue = manifests, catalogue
        self._loaded: tuple[str, list[Run]] = ("", [])
        self._job: Job | None = None
        self._starting = threading.Lock()

    def _runs(self) -> list[Run]:
        if self._loaded[0] != (stamp := runs.stamp(self._manifests)):
            self._loaded = stamp, list_runs(self._manifests)
        return self._loaded[1]

    def _screen(self, name: str) -> baselines.RunScreen:
        return baselines.RunScreen(self._catalogue(), runs.named(self._runs(), name))

    def runs(self) -> Row:
        """And what the forms offer."""
        return {
            "runs": baselines.listing(self._runs()),
            "splits": self._manifests.split_names(),
            "labels": self._catalogue().labels,
            "protocols": get_args(Protocol),
            "formats": get_args(Format),
            "crops": get_args(Crop),
            "folder": str(Path.cwd()),
        }

    def run(self, name: str) -> Row:
        return self._screen(name).summary()

    def mistakes(self, name: str, start: int, count: int) -> Row:
        return {"mistakes": self._screen(name).mistakes(start, count)}

    def compare(self, first: str, second: str) -> Row:
        both = [runs.named(self._runs(), name) for name in (first, second)]
        compared = paired.compare(both[0], both[1], self._manifests.snapshot(), [])
        return {"table": scores.differences(compared), "remarks": scores.verdict(compared)}

    def start(self, command: str, words: Sequence[str], options: Mapping[str, str | bool]) -> Row:
        with self._starting:
            if self._job and self._job.is_running:
                raise CurateError("One command is still running. Wait for it, or stop it.")
            self._job = Job(self._manifests, command, words, options)
        return self.job()

    def job(self) -> Row:
        return {"job": self._job and self._job.state()}

    def stop(self) -> Row:
        if self._job:
            self._job.stop()
        return self.job()
