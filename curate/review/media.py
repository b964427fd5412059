"""Files that a browser shows upright: the original where it can, else a cached copy."""

import functools
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from curate.cache import write_cached
from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.state import State
from curate.errors import CurateError
from curate.sources.samples import Sources
from curate.storage.facts import MEASURE_VERSION
from curate.storage.manifests import Manifests

LARGE = 1024  # Pixels on the longer side, above which the grid gets a thumbnail.
THUMBNAIL = 480
MOST_SHOWN = 2560
_SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}


def scene_of(mesh: str) -> bytes:
    """FiftyOne's file for a scan that lies beside it under this name."""
    import fiftyone as fo

    whole = fo.Scene(camera=fo.PerspectiveCamera(position=fo.Vector3(0, 0, 7), up="Y"))
    whole.add(fo.GltfMesh("scan", mesh))
    return json.dumps(whole.as_dict()).encode()


class Media:
    def __init__(self, manifests: Manifests, state: State) -> None:
        self.sources, self.folder = Sources(manifests, state), manifests.cache("media")
        stamp = self._cached("stamp", lambda: secrets.token_hex().encode())
        # Changes when the paths in the database no longer hold.
        self.version = repr(
            (Path(stamp).read_text(), stamp, [source.root for source in state.sources.values()])
        )

    def _cached(self, name: str, make: Callable[[], bytes]) -> str:
        path = self.folder / name
        if not path.exists():
            write_cached(path, make())
        return str(path)

    def _copy(self, row: Row, size: int) -> str:
        from curate.vision.pictures import cropped, encode

        name = f"{row['sha256'][:32]}-{row['rotation']}-{size}-{MEASURE_VERSION}.jpg"
        return self._cached(
            name,
            lambda: encode(cropped(self.sources.picture(row), row, "none", size)[0], quality=90),
        )

    @functools.cached_property
    def _odd(self) -> set[str]:
        """The hashes of the files that a browser would not show as they were read."""
        images = self.sources.facts.read("images")
        return set(images.loc[~images["is_plain"].fillna(True), "sha256"])

    def _as_it_is(self, row: Row) -> str | None:
        if (
            row["rotation"]
            or row["disk_path"]
            or not row["path"].lower().endswith(_SUFFIXES.get(row["format"], ()))
        ):
            return None
        is_huge = row["width"] * row["height"] >= 50_000_000
        return None if is_huge or row["sha256"] in self._odd else self.sources.locate(row).on_disk()

    def _scene(self, row: Row) -> str:
        mesh = self._cached(f"{row['sha256'][:32]}.glb", lambda: self.sources.mesh(row))

        return self._cached(f"{row['sha256'][:32]}.fo3d", lambda: scene_of(Path(mesh).name))

    def _blank(self) -> str:
        from curate.vision.pictures import encode

        return self._cached("blank.jpg", lambda: encode(np.full((160, 160, 3), 70, np.uint8)))

    def files(self, row: Row, in_3d: bool) -> tuple[str, str]:
        """For the sample's own page, and for the grid."""
        if row["status"] not in ("unreadable", "missing"):
            with suppress(CurateError, OSError):  # The file has changed or gone since the ingest.
                shown = self._as_it_is(row) or self._copy(row, MOST_SHOWN)
                if row["format"] == s.MESH and in_3d:
                    return self._scene(row), shown
                return shown, self._copy(row, THUMBNAIL) if max(
                    row["width"], row["height"]
                ) > LARGE else shown
        return self._blank(), self._blank()
