"""Reviews, given the steps that their package may not import."""

import atexit
import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd
import psutil

from curate.dataset import faces, freshness
from curate.dataset.panel import panels
from curate.domain import lookup
from curate.errors import CurateError, option
from curate.review import known_datasets, plot, queue
from curate.screens.share import Share
from curate.storage import runs
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests

if TYPE_CHECKING:
    from curate.review.mirror import Mirror, Tools
    from curate.review.session import Session

log = logging.getLogger(__name__)

shares: dict[str, Share] = {}  # Of the reviews that this process serves, by dataset.


def _start_recheck(manifests: Manifests) -> "subprocess.Popen[bytes] | None":
    """In a process of its own, since a large dataset's checks would hold up every screen."""
    if not freshness.is_due(manifests):
        return None
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "curate", "status"],
        env={**os.environ, "CURATE_MANIFESTS": str(manifests.root)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    with suppress(psutil.Error):
        psutil.Process(process.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 15))
    return process


def _require_opencv() -> None:
    """FiftyOne imports it, and would fail without saying how to mend that."""
    import curate.vision.opencv  # noqa: F401


def _tools() -> "Tools":
    from curate.review.mirror import Tools

    return Tools(faces.measure, _start_recheck)


def mirror(manifests: Manifests, dataset: Any) -> "Mirror":
    from curate.review.mirror import Mirror

    if dataset.name not in [name for _, name in known_datasets.read(manifests)["datasets"]]:
        raise CurateError(
            f"{dataset.name!r} is not the review of {manifests.root}. Open that with `curate review`."
        )
    return Mirror(manifests, dataset, _tools())


def captioned(dataset: Any, captions: Mapping[str, str]) -> Any:
    from curate.review import layout

    return layout.captioned(dataset, captions)


def pick_up(manifests: Manifests) -> None:
    """Save the edits of a review that was killed."""
    from curate.review.pull import StoredDataset, pull

    try:
        if not os.access(manifests.root, os.W_OK):
            raise CurateError("The manifests are read-only.")
        server, name = known_datasets.read(manifests)["open"] or (known_datasets.OWN, "")
        with manifests.reviewing.hold(wait=0), known_datasets.connected(manifests, server) as db:
            if stored := StoredDataset.find(manifests, db, name):
                if count := pull(manifests, stored, faces.measure, thorough=True)[0]:
                    log.info(
                        "Saved the edits to %d samples from a review that was cut short.", count
                    )
            elif server == known_datasets.USERS:
                raise CurateError(
                    f"This FiftyOne database has no {name!r}. Set FIFTYONE_DATABASE_URI as it was; "
                    "or, if that dataset is gone, run `curate review` to go on without it."
                )
            known_datasets.mark(manifests, None)
    except CurateError as error:
        log.warning("A review was cut short, and edits may be waiting in its database. %s", error)


def review(
    manifests: Manifests,
    port: int | None,
    browser: bool,
    run: str | None,
    share: Share,
    progress: bool,
) -> None:
    if run is not None and share.blind:
        raise CurateError(f"A run shows the labels that {option('blind')} hides. Leave one out.")
    if run is not None:
        runs.named(runs.stored(manifests), run)
    log.info("Starting FiftyOne.")
    _require_opencv()
    from curate.review import server
    from curate.review.session import Session

    server.choose_port(port)
    session = Session(manifests, known_datasets.for_the_app(), _tools(), progress, run)
    shares[session.dataset.name] = share
    try:
        log.info("Loaded %d new or changed samples.", session.loaded)
        blind = share.blind and {"label": share.blind, "whole": share.whole}
        server.serve(session, server.choose_port(port), browser, share.ids, blind or None)
    finally:
        del shares[session.dataset.name]
        panels.clear()
        session.close()


def attach(manifests: Manifests, progress: bool) -> "Session":
    _require_opencv()
    from curate.review.session import Session

    session = Session(manifests, known_datasets.USERS, _tools(), progress)
    atexit.register(session.close)
    return session


def evidence(manifests: Manifests, finding: str) -> dict[str, str]:
    snapshot = manifests.snapshot()
    wanted = snapshot.findings[snapshot.findings["id"] == finding]
    if wanted.empty:
        raise CurateError(f"There is no finding {finding!r}. See `curate findings`.")
    return queue.evidence(snapshot.samples, snapshot.findings, wanted)[finding]


def similar(manifests: Manifests, names: list[str]) -> pd.Series:
    snapshot = manifests.snapshot()
    ids = lookup.samples_called(snapshot.samples, names)["id"].tolist()
    found = plot.similar(Facts(manifests, snapshot.state.models["key"]), snapshot.samples, ids)
    if found.empty:
        raise CurateError(
            "Those samples have no embedding. That needs a face, and a pack with a recogniser."
        )
    return found
