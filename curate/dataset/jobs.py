"""A split, a baseline or an export that the App starts. It is the same command as in a terminal,
in a process of its own, so that the review stays quick and the work can be stopped."""

import atexit
import os
import re
import shlex
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from curate.domain.row import Row
from curate.errors import CurateError, unknown
from curate.storage.manifests import Manifests

_COMMANDS = ("split", "eval identify", "eval verify", "eval attribute", "eval preset", "export")
_MOST_LINES = 400


class Job:
    def __init__(
        self,
        manifests: Manifests,
        command: str,
        words: Sequence[str],
        options: Mapping[str, str | bool],
    ) -> None:
        if command not in _COMMANDS:
            raise unknown("command", command, _COMMANDS)
        flags = [f"--{name}" + ("" if v is True else f"={v}") for name, v in options.items() if v]
        words = [word for word in words if word]
        guard = ["--"] if any(word.startswith("-") for word in words) else []
        arguments = [*command.split(), *flags, *guard, *words]
        if "\0" in "".join(arguments):
            raise CurateError("A field holds a character that no command can take. Type it again.")
        self._title, self._progress = shlex.join(["curate", *arguments]), ""
        self._lines: deque[str] = deque(maxlen=_MOST_LINES)
        settings = {"CURATE_MANIFESTS": str(manifests.root), "TQDM_MININTERVAL": "0.5"}
        self._process = psutil.Popen(
            [sys.executable, "-P", "-u", "-X", "utf8", "-m", "curate", *arguments],
            env={**os.environ, **settings},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        atexit.register(self.stop)

    def _read(self) -> None:
        """A progress bar, which redraws itself, counts as lines that replace each other."""
        for line in self._process.stdout:
            if re.search(r"\d%\|.*\||^Run \d+ of \d+", line):
                self._progress = line.strip()
            elif line.strip() or (self._lines and self._lines[-1]):
                self._lines.append(line.rstrip())
        self._process.wait()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    def state(self) -> Row:
        return {
            "title": self._title,
            "running": self.is_running,
            "failed": not self.is_running and self._process.returncode != 0,
            "progress": self._progress,
            "output": "\n".join(self._lines.copy()).strip(),
        }

    def stop(self) -> None:
        """Whatever it stores is whole or absent."""
        if self.is_running:
            with suppress(psutil.Error):
                for process in (*self._process.children(recursive=True), self._process):
                    process.kill()
            self._reader.join()
            self._lines.append("Stopped.")
