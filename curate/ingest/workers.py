"""Running jobs on an executor, so that a worker that dies costs only the job that killed it."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, TypeVar

import loky

from curate import memory
from curate.errors import CurateError, Unreadable, option
from curate.ingest.cluster import Cluster
from curate.process import take_over
from curate.vision.packs import Pack

Job = TypeVar("Job")
Result = dict[str, Any] | Unreadable

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_CHUNK = 32


def _start_worker(driver: int) -> None:
    """Leave Ctrl-C to the driver, and end when it does, even if it is killed."""
    import psutil

    def follow() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(driver)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    take_over()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _run(task: str, pack: Pack, chunk: Sequence[object]) -> list[Result]:
    # Naming the task keeps the image libraries out of the driver.
    from curate.ingest import jobs

    return jobs.run(task, pack, chunk)


class InProcess:
    """For a face or two, where starting a pool would take longer than the work."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack

    def map(self, task: str, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        return zip(jobs, _run(task, self.pack, jobs), strict=True)


class Workers:
    """Processes start with the first job. loky's do not run the user's script again."""

    def __init__(self, pack: Pack, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and count < 1:
            raise CurateError(f"{option('workers')} is {count}. It must be 1 or more.")
        weights = os.path.getsize(pack.recogniser) if os.path.isfile(pack.recogniser) else 0
        fitting = memory.available() // (memory.A_WORKER + 3 * weights)
        self.pack, self.count = pack, count or max(1, min(loky.cpu_count(), 16, fitting))
        self._executor: Executor | None = None
        self._cluster = Cluster(scheduler) if scheduler else None
        self._deaths: tuple[type[Exception], ...] = (BrokenExecutor,)
        if self._cluster:
            self.count, self._deaths = self._cluster.threads, (self._cluster.death,)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        if self._cluster:
            self._cluster.close()

    def searching(self) -> AbstractContextManager[None]:
        """Within it, a cluster also takes on the large searches for neighbours."""
        if not self._cluster:
            return nullcontext()
        from curate.analysis.tiled import on_cluster

        return on_cluster(self._cluster.executor, self.count)

    def _stop(self) -> None:
        executor: Any = self._executor
        self._executor = None
        if executor:
            executor.shutdown(kill_workers=True)

    def _submit(self, task: str, chunk: Sequence[object]) -> Future[list[Result]]:
        if self._cluster:
            return self._cluster.executor.submit(_run, task, self.pack, chunk)
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                self.count, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        return self._executor.submit(_run, task, self.pack, chunk)

    def map(self, task: str, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, in the order in which they finish."""
        running: dict[Future[list[Result]], Sequence[Job]] = {}
        sent = 0
        while sent < len(jobs) or running:
            try:
                while sent < len(jobs) and len(running) < 3 * self.count:
                    # Chunks shrink towards the end, so that the workers finish together.
                    chunk = jobs[
                        sent : sent + min(_CHUNK, 1 + (len(jobs) - sent) // (6 * self.count))
                    ]
                    running[self._submit(task, chunk)] = chunk
                    sent += len(chunk)
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    results = future.result()
                    yield from zip(running.pop(future), results, strict=True)
            except self._deaths:
                self._stop()
                for job in [job for chunk in running.values() for job in chunk]:
                    yield job, self._alone(task, job)
                running.clear()

    def _alone(self, task: str, job: object) -> Result:
        try:
            return self._submit(task, [job]).result()[0]
        except self._deaths:
            self._stop()
        try:
            self._submit("load", [None]).result()
        except self._deaths as error:
            raise CurateError(
                f"Workers die before they read any file. Check the free memory, or try {option('workers', 1)}."
            ) from error
        return Unreadable("reading it crashed a worker, or used up the memory")
