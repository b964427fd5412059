"""A folder whose files change together or not at all, under one lock."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock, Timeout

from curate.errors import CurateError

log = logging.getLogger(__name__)

WAIT_SECONDS = 120
Changes = Mapping[str, bytes | pa.Buffer | None]  # None deletes the file.


def make_private(folder: Path) -> Path:
    """Create a folder, and its missing parents, for the owner alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def write_private(path: Path, data: bytes | memoryview | pa.Buffer, synced: bool = True) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        if synced:
            file.flush()
            os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder, and does not need to.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


class Lock:
    """A re-entrant lock between processes that can say who holds it."""

    def __init__(self, path: Path, per_thread: bool = True) -> None:
        self._lock = FileLock(path, mode=0o600, thread_local=per_thread)
        self._holder = path.with_suffix(".holder")

    def is_held(self) -> bool:
        try:
            with self._lock.acquire(timeout=0):
                return self._lock.lock_counter > 1
        except Timeout:
            return True

    @contextmanager
    def hold(self, wait: float = WAIT_SECONDS) -> Iterator[None]:
        try:
            self._lock.acquire(timeout=min(wait, 2))
        except Timeout:
            holder = "another command"
            with suppress(OSError):
                holder = self._holder.read_text() or holder
            if wait and f"(process {os.getpid()})" not in holder:
                log.info("Waiting for %s.", holder)
            try:
                self._lock.acquire(timeout=wait)
            except Timeout:
                raise CurateError(
                    f"{self._holder.parent} is in use by {holder}. Try again when it ends."
                ) from None
        try:
            if self._lock.lock_counter == 1:
                with suppress(OSError):  # A full disk must not stop a reader.
                    self._holder.touch(0o600)
                    self._holder.write_text(f"{Path(sys.argv[0]).name} (process {os.getpid()})")
            yield
        finally:
            self._lock.release()


class Folder:
    """New files are staged and synced first. Renaming the plan into place commits them, and
    whoever next takes the lock finishes a commit that a crash cut short."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().absolute()
        self._lock = Lock(self.root / ".write.lock")
        self._stage = self.root / ".commit"

    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK)

    @contextmanager
    def writing(self) -> Iterator[None]:
        make_private(self.root)
        with self._lock.hold():
            self._finish()
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Reads inside see one version. A folder that we cannot write is read without the lock."""
        if self.is_writable():
            with self.writing():
                yield
        else:
            yield

    def commit(self, changes: Changes) -> None:
        if not changes:
            return
        with self.writing():
            make_private(self._stage)
            try:
                for number, data in enumerate(changes.values()):
                    if data is not None:
                        write_private(self._stage / str(number), data)
                plan = [[name, data is not None] for name, data in changes.items()]
                write_private(self._stage / "draft", json.dumps(plan).encode())
                os.replace(self._stage / "draft", self._stage / "plan")
                _sync_folder(self._stage)
            finally:
                self._finish()

    def _finish(self) -> None:
        plan = self._stage / "plan"
        if plan.exists():
            steps = [(self.root / name, keep) for name, keep in json.loads(plan.read_bytes())]
            for number, (target, keep) in enumerate(steps):
                if not keep:
                    target.unlink(missing_ok=True)
                elif (self._stage / str(number)).exists():
                    os.replace(self._stage / str(number), make_private(target.parent) / target.name)
            for parent in {target.parent for target, _ in steps}:
                _sync_folder(parent)
            plan.unlink()
        if self._stage.exists():
            shutil.rmtree(self._stage)
