"""Our FiftyOne dataset, kept equal to the manifests in both directions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from subprocess import Popen
from typing import Any

import fiftyone as fo
import pandas as pd
import pyarrow as pa
from fiftyone.core.json import stringify

from curate.domain import schema as s
from curate.domain.row import Row
from curate.errors import CurateError
from curate.review import documents, layout
from curate.review.media import Media
from curate.review.pull import Measure, StoredDataset, pull
from curate.review.push import push
from curate.storage.manifests import Manifests

MOST_REDRAWN = 2000


@dataclass(frozen=True)
class Tools:
    """What a review needs from the packages that it may not import."""

    measure: Measure
    start_recheck: Callable[[Manifests], "Popen[bytes] | None"]


def media_type(samples: pd.DataFrame) -> str:
    """FiftyOne cannot mix the two, so among photos a scan is shown as its frontal view."""
    return "3d" if set(samples["format"].dropna().unique()) == {s.MESH} else "image"


@dataclass(frozen=True)
class Mirror:
    manifests: Manifests
    dataset: Any
    tools: Tools
    _evaluations_seen: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, manifests: Manifests, name: str, tools: Tools) -> "Mirror":
        kind = media_type(manifests.read("samples"))
        if fo.dataset_exists(name):
            mirror = cls(manifests, fo.load_dataset(name), tools)
            mirror.dataset.reload()
            if "curate" not in mirror.dataset.info:
                raise CurateError(
                    f"FiftyOne has a dataset {name!r} that curate did not make. Rename it."
                )
            if mirror.dataset.info["curate"].pop("blind", None):
                mirror.dataset.save()
            if mirror.dataset.media_type == kind:
                return mirror
            mirror.pull(thorough=True)
            mirror.dataset.delete()
        # It gets its name last, so that a crash leaves nothing that looks like somebody else's.
        dataset = fo.Dataset(f"{name}-{fo.get_default_dataset_name()}")
        dataset.info["curate"] = {"manifests": str(manifests.root)}
        dataset.media_type = kind
        dataset.save()
        dataset.name, dataset.persistent = name, True
        return cls(manifests, dataset, tools)

    @contextmanager
    def changing(self) -> Iterator[Any]:
        """A handle of our own. FiftyOne shares one for each dataset, which the App's server reloads
        at any moment, and that would lose a change half made."""
        with self.manifests.syncing.hold():
            own = object.__new__(fo.Dataset)
            own.__init__(self.dataset.name, _create=False, _virtual=True)
            before = own.last_modified_at, len(own._doc.saved_views)
            yield own
            if before != (own.last_modified_at, len(own._doc.saved_views)):
                self.dataset.reload()

    def stored(self) -> StoredDataset:
        stored = StoredDataset.find(self.manifests, fo.core.odm.get_db_conn(), self.dataset.name)
        if stored is None:
            raise CurateError(
                "The FiftyOne dataset was deleted or renamed. Start the review again."
            )
        return stored

    def pull(self, thorough: bool = False) -> tuple[int, list[str]]:
        with self.manifests.syncing.hold():
            return pull(self.manifests, self.stored(), self.tools.measure, thorough)

    def _stamp(self) -> str:
        return self.manifests.stamp("samples.parquet", "splits/*")

    def is_behind(self) -> bool:
        return self.stored().last_push.notes().get("stamp") != self._stamp()

    def push(self, progress: bool = False, opening: bool = False) -> tuple[int, bool]:
        """How many documents were due, and whether all of them were written."""
        with self.manifests.syncing.hold():
            with self.manifests.reading():
                snapshot, notes = self.manifests.snapshot(), {"stamp": self._stamp()}
                table = documents.table(self.manifests, snapshot)
            media, stored = Media(self.manifests, snapshot.state), self.stored()
            before = {} if opening else stored.last_push.notes()
            notes |= {"media": media.version, "layout": repr([*table, *layout.titles(table)])}
            if before.get("layout") != notes["layout"]:
                with self.changing() as own:
                    self.declare(own, snapshot.samples, anew=opening and layout.is_outdated(own))
                    if opening:
                        layout.tidy(own, table)
                    layout.save_views(own, table)
                stored = self.stored()
            rows = pa.Table.from_pandas(table, preserve_index=False)
            if opening:
                stored.mend_count()
            intact = stored.collection.estimated_document_count() == len(table)
            changed = stored.last_push.take_changes(rows, notes if intact and not opening else {})
            due, whole = push(stored, table, changed, media, self.dataset.media_type, progress)
            if whole:
                stored.last_push.write(rows, notes)
            return due, whole

    def changes(self, since: str | None) -> Row:
        """For a grid that stays where it is: the `samples` that were written `since` the last call,
        or None if they are too many. And the `notices` of edits that were refused."""
        collection, now, samples = self.dataset._sample_collection, datetime.now(UTC), []
        if since:
            later = {"last_modified_at": {"$gt": datetime.fromisoformat(since)}}
            samples = list(collection.find(later).limit(MOST_REDRAWN + 1))
        return {
            "since": now.isoformat(timespec="milliseconds"),
            "samples": stringify(samples) if len(samples) <= MOST_REDRAWN else None,
            "notices": [f"{own['path']}: {own['notice']}" for own in samples if own.get("notice")],
        }

    def evaluations(self) -> dict[str, str]:
        """A version of each that is ours, by its key. The App's server forgets older ones; its
        handle is not always ours, since two threads that load a dataset at once get one each."""
        from fiftyone.server.utils import cache_dataset

        found = fo.core.odm.get_db_conn().datasets.find_one({"name": self.dataset.name}, ["info"])
        stamps = (found or {}).get("info", {}).get("curate", {}).get("runs", {})
        versions = {key: s.opaque_id("", stamp) for key, stamp in stamps.items()}
        if versions != self._evaluations_seen:
            cache_dataset(self.dataset).clear_cache()
            self._evaluations_seen.clear()
            self._evaluations_seen.update(versions)
        return versions

    def foreign_fields(self) -> list[str]:
        """Those that somebody added in FiftyOne, which the manifests know nothing of."""
        self.dataset.reload()
        ours = {*layout.fields(self.stored().labels, []), "face", "other_faces"}
        ours |= {*self.dataset._get_default_sample_fields()}
        names = self.dataset.get_field_schema()
        return [
            n for n in names if n not in ours and not n.startswith(("split", "eval_", "curate_"))
        ]

    def declare(self, own: Any, samples: pd.DataFrame, anew: bool = False) -> None:
        splits = map(documents.split_field, ["default", *self.manifests.split_names()])
        layout.declare(own, documents.label_fields(samples), list(dict.fromkeys(splits)), anew)
