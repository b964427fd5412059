"""A review under way: the database, the plugin, and a thread that keeps syncing."""

import logging
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import Popen
from typing import Any

import fiftyone as fo

from curate.review import evaluations, known_datasets, plot
from curate.review.mirror import Mirror, Tools
from curate.splits.run_staleness import list_runs
from curate.storage import runs
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
PAUSE_POLLS = 5


@contextmanager
def _pointed_at(db: Any) -> Iterator[None]:
    """FiftyOne uses our server, and afterwards whichever it would have."""
    before = fo.config.database_uri, fo.config.database_name, fo.config.database_validation
    fo.config.database_validation = False  # It would warn of the version that came with FiftyOne.
    fo.config.database_uri = "mongodb://{}:{}/?directConnection=true".format(*db.client.address)
    fo.config.database_name = db.name
    try:
        yield
    finally:
        fo.core.odm.database._disconnect()
        fo.core.odm.database._connection_kwargs.clear()
        fo.Dataset._instances.clear()
        fo.config.database_uri, fo.config.database_name, fo.config.database_validation = before


@contextmanager
def _with_plugin(manifests: Manifests) -> Iterator[None]:
    """FiftyOne reads one plugins folder, so ours holds our plugin and a link to the user's folder."""
    folder, theirs = manifests.cache("plugins"), fo.config.plugins_dir
    shutil.rmtree(folder)
    ours, source = manifests.cache("plugins/curate"), Path(__file__).parents[1] / "plugin"
    manifests.cache("plugins/curate/panel")
    for file in (source / "fiftyone.yml", source / "__init__.py", *source.glob("panel/*")):
        shutil.copyfile(file, ours / file.relative_to(source))
    if os.path.isdir(theirs) and Path(theirs) != folder:
        try:
            (folder / "users").symlink_to(theirs, target_is_directory=True)
        except OSError:  # Windows allows links only to some users.
            shutil.copytree(theirs, folder / "users")
    fo.config.plugins_dir = os.environ["FIFTYONE_PLUGINS_DIR"] = str(folder)
    # Its Model Evaluation panel would otherwise keep a run's first figures for a month.
    os.environ["FIFTYONE_DISABLE_EVALUATION_CACHING"] = "1"
    try:
        yield
    finally:
        fo.config.plugins_dir = os.environ["FIFTYONE_PLUGINS_DIR"] = theirs


class Session:
    def __init__(
        self,
        manifests: Manifests,
        server: str,
        tools: Tools,
        progress: bool,
        run: str | None = None,
    ) -> None:
        self.manifests, self.run, self._runs_seen = manifests, run, ""
        self._registered: object = None
        self._rechecking: Popen[bytes] | None = None
        self._stop = threading.Event()
        self._pulled: object = None
        self._stuck, self._seen, self._quiet_polls = False, "", 0
        name = known_datasets.dataset_name(manifests)
        with ExitStack() as stack:
            stack.enter_context(manifests.reviewing.hold(wait=0))
            db = stack.enter_context(known_datasets.connected(manifests, server))
            if server == known_datasets.OWN:
                stack.enter_context(_pointed_at(db))
                for other in set(fo.list_datasets()) - {
                    name
                }:  # Ours, from before the manifests moved.
                    if [server, other] in known_datasets.read(manifests)["datasets"]:
                        fo.delete_dataset(other)
            stack.enter_context(_with_plugin(manifests))
            self.mirror = Mirror.open(manifests, name, tools)
            self.dataset = self.mirror.dataset
            known_datasets.mark(manifests, [server, name])
            self.mirror.pull(thorough=server != known_datasets.OWN)
            self.loaded, _ = self.mirror.push(progress, opening=True)
            self._register_runs()
            self._stack = stack.pop_all()
        self._thread = threading.Thread(target=self._keep_syncing, daemon=True)
        self._thread.start()
        threading.Thread(target=self._plot, daemon=True).start()

    def _register_runs(self) -> None:
        """Once a run has come, gone, changed or become stale."""
        if (stamp := runs.stamp(self.manifests)) == self._runs_seen:
            return
        samples = self.manifests.read("samples")
        found = list_runs(self.manifests)
        if (stamps := [evaluations.stamp_of(run) for run in found]) != self._registered:
            with self.mirror.changing() as own:
                if evaluations.register(own, found, samples, self.run):
                    self.mirror.declare(own, samples, anew=True)
            self.dataset.clear_cache()
        self._runs_seen, self._registered = stamp, stamps

    def _plot(self) -> None:
        snapshot = self.manifests.snapshot()
        facts = Facts(self.manifests, snapshot.state.models["key"])
        made_from = plot.version(snapshot.samples, facts)
        if self.dataset.info["curate"].get("plot") != made_from and not self._stop.wait(3):
            points = plot.compute(facts, snapshot.samples)
            with self.manifests.syncing.hold():
                if not self._stop.is_set():
                    with self.mirror.changing() as own:
                        plot.register(own, points, made_from)

    def _activity(self) -> object:
        """A cheap sign of change in the database."""
        collection = self.mirror.stored().collection
        newest = collection.find_one({}, {"last_modified_at": 1}, sort=[("last_modified_at", -1)])
        return newest, collection.estimated_document_count()

    def sync(self) -> None:
        with self.manifests.syncing.hold():
            activity, edited = self._activity(), 0
            behind = self.mirror.is_behind()
            if behind or activity != self._pulled:
                edited, _ = self.mirror.pull(thorough=self._stuck)
                self._pulled = activity
            # An edit that bears no date keeps its document from being written until it is pulled.
            self._stuck = bool(behind or edited) and not self.mirror.push()[1]
            self._register_runs()

    def _poll(self) -> None:
        """While decisions come quickly, the grid and the checks wait, and leave the reviewer the cores."""
        seen = self.manifests.stamp("samples.parquet")
        self._quiet_polls = self._quiet_polls + 1 if seen == self._seen else 0
        self._seen = seen
        if self._quiet_polls:
            self.sync()
        if self._rechecking and self._rechecking.poll() is not None:
            self._rechecking = None
        if self._quiet_polls == PAUSE_POLLS and not self._rechecking:
            self._rechecking = self.mirror.tools.start_recheck(self.manifests)

    def _keep_syncing(self) -> None:
        said = ""
        while not self._stop.wait(POLL_SECONDS):
            try:
                self._poll()
                said = ""
            except Exception as error:  # Edits wait in the database, and the next turn tries again.
                if str(error) != said:
                    log.warning("Edits are waiting to be saved: %s", said := str(error))

    def close(self) -> None:
        if self._stop.is_set():
            return
        self._stop.set()
        self._thread.join()
        if self._rechecking:
            self._rechecking.kill()  # Its writes are whole or not at all.
            self._rechecking.wait()
        with self._stack, self.manifests.syncing.hold():
            if fo.dataset_exists(known_datasets.dataset_name(self.manifests)):
                self.mirror.pull(thorough=True)
                if foreign := self.mirror.foreign_fields():
                    log.warning(
                        "These fields were made in FiftyOne, and are not in the manifests: %s. "
                        "Use a label for what must be kept.",
                        ", ".join(foreign),
                    )
            known_datasets.mark(self.manifests, None)
