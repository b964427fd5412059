"""A Dask cluster, in the place of the process pool."""

from concurrent.futures import Executor

from curate.errors import CurateError, needs_extra, option

CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise needs_extra("A Dask cluster", "cluster") from error
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
            self._client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise CurateError(
                f"No Dask scheduler with workers answers at {address} ({error}). "
                f"Check {option('scheduler')}, or leave it out."
            ) from error
        self.executor: Executor = self._client.get_executor(pure=False)
        self.threads: int = sum(self._client.nthreads().values())
        # Dask retries the work of a lost worker, and raises this once a job has killed several.
        self.death: type[Exception] = distributed.KilledWorker

    def close(self) -> None:
        self._client.close()
