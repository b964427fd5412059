"""The `curate` command. Each subcommand reads its input, makes one call and shows the result."""

import gc
import logging
import os
import sys
from typing import Annotated

import typer

from curate import errors, process
from curate.cli import (
    evaluate,
    export,
    findings,
    ingest,
    label,
    overlap,
    plan,
    publish,
    setup,
    split,
    together,
)
from curate.cli.options import ManifestsDir, group
from curate.cli.output import printable
from curate.errors import CurateError

app = group(
    "Turn a messy folder of face photos into a dataset that you can publish and trust.\n\n"
    "The main job: ingest DIR, status, review, split, export OUT. To try it: curate demo"
)

for command in (
    *(ingest.ingest, ingest.status, findings.findings, ingest.remove),
    *(plan.people, plan.plan),
    *(label.review, label.log, label.undo, together.pull, together.agreement),
    *(split.split, split.audit, overlap.overlap, export.export, export.rebuild),
    *publish.COMMANDS,
    *setup.COMMANDS,
):
    app.command()(command)
app.add_typer(label.app, name="label")
app.add_typer(evaluate.app, name="eval")


def _version(asked: bool) -> None:
    if asked:
        import importlib.metadata

        print(f"curate {importlib.metadata.version('curate')}")
        raise typer.Exit


@app.callback()
def _before(
    manifests: ManifestsDir = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if manifests:
        os.environ["CURATE_MANIFESTS"] = str(manifests)


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def main() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("curate")
    handler.setFormatter(_Plain())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    process.take_over()
    errors.use_flags()
    os.environ["FIFTYONE_LOGGING_DESTINATION"] = "stderr"
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_MININTERVAL", "10")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="curate")
    except CurateError as error:
        log.error("Error: %s", error)
        sys.exit(2)
    except OSError as error:
        file = f" {error.filename}" if error.filename else ""
        log.error(
            "Error: cannot use%s: %s. Nothing stored was lost. Fix that, and run the command again.",
            file or " the disk",
            error.strerror or error,
        )
        sys.exit(2)
    except SystemExit as end:
        if end.code == 130:
            log.error("Interrupted. Run the command again to go on.")
        raise
    finally:
        gc.freeze()  # Python would otherwise search all of pandas for cycles before it ends.
