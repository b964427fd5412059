"""Runs a page of the manual, and gives it back with the output that its examples really have.

| Block | Is |
|---|---|
| `console` | Commands after `$ `, each with its output. `...` stands for lines that are left out |
| `pycon` | The same for Python, after `>>> ` |
| any, with `title="FILE"` | A file to write; for `diff`, changes to make in it |
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from curate import CurateError
from curate.cli import app
from tests.weights import weights

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
# Times, sizes, scores and fingerprints may differ between runs or processors.
_VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+|\d+\.\d+|\d+(%| kB)|\b[0-9a-f]{32}\b|--+")


def in_this_process(words):
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.suppress(SystemExit):
        try:
            app(words[1:], prog_name="curate", standalone_mode=False)
        except CurateError as error:
            print(f"Error: {error}")
    return said.getvalue()


def in_a_new_process(words):
    module = ["-m", "curate"] if words[0] == "curate" else []
    done = subprocess.run([sys.executable, *module, *words[1:]], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _patch(file, diff):
    text = file.read_text("utf-8")
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = (
            "".join(line[1:] for line in lines if line[0] in signs) for signs in (" -", " +")
        )
        assert text.count(old) == 1, (file, old)
        text = text.replace(old, new)
    file.write_text(text, "utf-8")


class Page:
    def __init__(self, run=in_this_process):
        self.run, self.home, self.python = run, Path.cwd(), {}

    def _shown(self, written, output):
        output = output.replace(f"{self.home}/", "").replace(str(weights()), "buffalo_sc")
        output = "".join(line.rstrip() + "\n" for line in output.splitlines())
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        masked = (_VARYING.sub("#", text) for text in (written, output))
        return written if doctest.OutputChecker().check_output(*masked, flags) else output

    def _command(self, step):
        words = shlex.split(step[1], comments=True)
        if words[0] == "cd":
            os.chdir(words[1])
        elif words[0] == "export":
            os.environ.update([words[1].split("=")])
        elif words[0] == "cp":
            subprocess.run(words, check=True)
        if words[0] in ("cd", "export", "cp"):
            return step[0]
        return f"$ {step[1]}\n{self._shown(step[2], self.run(words))}"

    def _statement(self, step):
        source = re.sub(r"^(>>>|\.\.\.) ", "", step[1], flags=re.M)
        with contextlib.redirect_stdout(said := io.StringIO()):
            try:
                exec(compile(source, "<page>", "single"), self.python)
            except CurateError as error:
                print(f"CurateError: {error}")
        return step[1] + self._shown(step[2], said.getvalue())

    def _block(self, block):
        language, file, body = block.groups()
        if file and language == "diff":
            _patch(Path(file), body)
        elif file:
            Path(file).write_text(body, "utf-8")
        elif language == "console":
            body = re.sub(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", self._command, body, flags=re.M)
        elif language == "pycon":
            steps = r"^(>>> .*\n(?:\.\.\. .*\n)*)((?:(?!>>> ).*\n)*)"
            body = re.sub(steps, self._statement, body, flags=re.M)
        return block[0][: block.start(3) - block.start()] + body + "```"

    def refreshed(self, text):
        return BLOCK.sub(self._block, text)
