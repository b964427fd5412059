"""The bytes behind a sample, proven to be the ones that were ingested."""

import functools
from pathlib import Path

from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.state import State
from curate.domain.tables import records
from curate.errors import CurateError, Unreadable
from curate.sources.files import Locator
from curate.sources.unpacked import UnpackCache
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests


class Sources:
    def __init__(
        self, manifests: Manifests, state: State, unpack_cache: UnpackCache | None = None
    ) -> None:
        unpack_cache = unpack_cache or UnpackCache.from_manifests(manifests)
        self.state, self.locate = state, Locator(state, unpack_cache=unpack_cache)
        self.facts = Facts(manifests, state.models["key"])
        self.renderings = functools.cache(self.facts.renderings)
        self.scans = functools.cache(
            lambda: {row["sha256"]: row for row in records(self.facts.read("scans"))}
        )

    def original(self, row: Row) -> bytes:
        file = self.locate(row)
        try:
            return file.read_unchanged(row["sha256"])
        except Unreadable as error:
            raise CurateError(
                f"Cannot read {file}: {error}. Restore it, or ingest {row['source']!r} again."
            ) from error

    def picture(self, row: Row) -> bytes:
        """The image file; for a 3D scan, its frontal view."""
        if row["format"] == s.MESH:
            return self.renderings("shaded")[row["sha256"]]
        return self.original(row)

    def mesh(self, row: Row) -> bytes:
        """A scan as one GLB file, facing forward."""
        from curate.meshes.surface import as_glb

        self.original(row)
        return as_glb(Path(str(self.locate(row))), self.scans()[row["sha256"]]["pose"])
