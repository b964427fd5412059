"""Whole commands, timed from outside."""

import compileall
import os
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

import curate as package
from tests.weights import weights

# As pip does for the rivals. An editable install may be told to write no bytecode.
compileall.compile_dir(package.__path__[0], quiet=1)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # The peak, over all its processes.


def python(*words, repeats=1, code=0):
    """The quickest of the runs."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as said:
            start, peak = time.perf_counter(), 0
            process = psutil.Popen(
                [sys.executable, *map(str, words)],
                stdout=subprocess.DEVNULL,
                stderr=said,
                env={**os.environ, "CURATE_MODELS": str(weights())},
            )
            handle = os.pidfd_open(process.pid)
            while not select.select([handle], [], [], 0.25)[0]:
                with suppress(psutil.Error):
                    peak = max(
                        peak,
                        sum(
                            own.memory_info().rss
                            for own in (process, *process.children(recursive=True))
                        ),
                    )
            costs.append(Cost(time.perf_counter() - start, peak / 1e9))
            os.close(handle)
            if process.wait() != code:
                said.seek(0)
                raise RuntimeError(said.read().decode())
    return min(costs)


def curate(manifests, *words, **how):
    return python("-m", "curate", *words, "--manifests", manifests, **how)


def row(work, ours, theirs, ratio):
    print(f"| {work} | {ours} | {theirs} | {ratio} |", flush=True)


def against(work, ours, name, theirs):
    row(work, f"{ours:.2f} s", f"{name}: {theirs:.2f} s", f"{theirs / ours:.2f}x as fast")
