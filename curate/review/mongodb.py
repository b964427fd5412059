"""A MongoDB of the dataset's own, on loopback, with its files in the manifests' cache."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from curate.errors import CurateError
from curate.review import executables
from curate.storage.manifests import Manifests

HOST = "127.0.0.1"
START_SECONDS = 120


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def stop_leftover(folder: Path) -> None:
    """End a server of ours that outlived its watchdog, or is still shutting down."""
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int((folder / "mongod.lock").read_text()))
        if str(folder) in process.cmdline():
            process.terminate()
            process.wait(30)


@contextmanager
def own(manifests: Manifests) -> Iterator[str]:
    """Yields the server's URI."""
    folder, port = manifests.cache("database"), free_port()
    stop_leftover(folder)
    program = executables.select_for_review(folder).path
    command = [program, "--dbpath", str(folder), "--bind_ip", HOST, "--port", str(port)]
    command += [
        "--wiredTigerCacheSizeGB",
        "1",
        "--setParameter",
        "diagnosticDataCollectionEnabled=false",
    ]
    if os.name == "posix":
        command.append("--nounixsocket")
    log = folder / "mongod.log"
    log.touch(0o600)
    with (
        log.open("wb") as output,
        # Its own session keeps Ctrl-C from it, so that the last sync finds it running.
        subprocess.Popen(
            [sys.executable, "-I", str(Path(__file__).with_name("watchdog.py")), *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as watchdog,
    ):
        deadline = time.monotonic() + START_SECONDS
        while not listening(port):
            if watchdog.poll() is not None or time.monotonic() > deadline:
                lines = log.read_text(errors="replace").splitlines() or [""]
                cause = next(
                    (line for line in lines if '"s":"E"' in line or '"s":"F"' in line), lines[-1]
                )
                raise CurateError(
                    f"MongoDB did not start: {cause[:400]}\nIt needs the system's libcurl4 and libssl3. "
                    f"If another version wrote {folder}, delete that folder. FIFTYONE_DATABASE_URI "
                    "names a server to use in its place."
                )
            time.sleep(0.03)
        yield f"mongodb://{HOST}:{port}/?directConnection=true"
