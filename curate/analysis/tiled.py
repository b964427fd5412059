"""An exact search, cut into tiles for the workers of a cluster."""

import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from contextvars import ContextVar

from curate.analysis.exact import Graph, Ints, Vectors, exact

TILE = 20_000  # Rows on each side: seconds of work, for 80 MB that must be sent.
_cluster: ContextVar[tuple[Executor, int] | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(executor: Executor, threads: int) -> Iterator[None]:
    token = _cluster.set((executor, threads))
    try:
        yield
    finally:
        _cluster.reset(token)


def on_workers(queries: Vectors, base: Vectors, k: int, skip: Ints | None) -> Graph | None:
    """None where there is no cluster, or too little work to send."""
    if not (cluster := _cluster.get()) or len(queries) * len(base) <= TILE**2:
        return None
    (executor, threads), graph = cluster, Graph.empty(len(queries), k)
    waiting: deque[tuple[slice, int, Future[Graph]]] = deque()

    def collect(most: int) -> None:
        while len(waiting) > most:
            part, first, future = waiting.popleft()
            graph.offer(part, first + future.result().neighbours, future.result().similarities)

    starts = (range(0, len(rows), TILE) for rows in (queries, base))
    for start, first in itertools.product(*starts):
        part = slice(start, start + TILE)
        own = None if skip is None else skip[part] - first
        future = executor.submit(exact, queries[part], base[first : first + TILE], k, own)
        waiting.append((part, first, future))
        collect(2 * threads)
    collect(0)
    return graph
