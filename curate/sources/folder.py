"""A folder of files, as a source."""

import functools
import importlib.util
import os
import posixpath
import re
import stat
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from curate.domain import extensions
from curate.sources.archive import SYSTEM, is_image
from curate.sources.container import INSIDE, Container, Entry, Listing, shown
from curate.sources.label_stamp import LabelStamp
from curate.storage.paths import EXPORT_MARKER, STATE_FILE

_PREVIEWS = 10
# The files whose content can change the labels of a listing.
_LABEL_SUFFIXES = (
    *(".json", ".cls", ".consent", ".consent.txt", "metadata.csv", "metadata.jsonl"),
    *(".idx", *extensions.ARCHIVES),
)
_TEXTURE = re.compile(
    r"^\s*(?:map_\w+|bump|comment TextureFile)(?: +-\w+(?: +[-\d.]+)*)* +(.+?)\s*$", re.I | re.M
)


def _head(entry: os.DirEntry[str]) -> bytes:
    with open(entry, "rb") as file:
        return file.read(32)


@functools.cache
def _reads_scans() -> bool:
    return all(map(importlib.util.find_spec, ("trimesh", "potpourri3d")))


def _textures(entry: os.DirEntry[str], relative: str) -> set[str]:
    """The images that a material or a PLY header names. They are part of a scan, not photos."""
    with suppress(OSError), open(entry, "rb") as file:
        names = _TEXTURE.findall(file.read(65536).decode(errors="replace").replace("\\", "/"))
        return {
            posixpath.normpath(posixpath.join(relative, "..", name)).casefold() for name in names
        }
    return set()


def _found(relative: str, size: int, time: int) -> Entry:
    path = shown(relative)
    return Entry(path, size, time, None if path == relative else quote(os.fsencode(relative)))


def _add(listing: Listing, textures: set[str], entry: os.DirEntry[str], relative: str) -> None:
    try:
        status = entry.stat()
    except OSError:  # A link to nowhere. Reading it will say so.
        status = os.lstat(entry)
    name, is_file = entry.name.lower(), stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
    if is_file and name.endswith((".mtl", ".ply")):
        textures |= _textures(entry, relative)
    if name.endswith(extensions.SCANS) and not _reads_scans():
        listing.passed_over["3D scans, which need `pip install '.[mesh]'`"] += 1
    elif name.endswith((".wrl", ".bnt", ".abs")):
        listing.passed_over["3D scans to convert to OBJ or PLY first"] += 1
    elif is_file and (name.endswith(extensions.SCANS) or is_image(name, lambda: _head(entry))):
        # The change time also moves when a tool rewrites a file and restores its date.
        listing.images.append(
            _found(relative, status.st_size, max(status.st_mtime_ns, status.st_ctime_ns))
        )
    elif is_file and name.endswith(extensions.ARCHIVES):
        listing.archives.append(relative)
    else:
        listing.passed_over["other files"] += 1


def _iterate_files(
    root: Path, manifests: Path, sources: Collection[str], listing: Listing
) -> Iterator[tuple[os.DirEntry[str], str]]:
    """Yield each file with its relative path, and record the directories in `listing`.

    Links are followed last, so a folder that is also linked is listed under its own name.
    The folders in `sources` are ingested on their own.
    """
    seen = {os.path.realpath(manifests)}
    queue = deque([(str(root), "", os.path.realpath(root))] if root.is_dir() else [])
    while queue:
        folder, prefix, real = queue.popleft()
        if real in sources:
            listing.passed_over["folders that are other sources"] += 1
            continue
        if real in seen:
            listing.passed_over["folders listed already or made by curate"] += 1
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            listing.closed.append(prefix or ".")
            continue
        if prefix and any(entry.name in (STATE_FILE, EXPORT_MARKER) for entry in entries):
            listing.passed_over["folders listed already or made by curate"] += 1
            continue
        listing.folders.append(prefix)
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if entry.name.lower() in SYSTEM or entry.name.startswith("." if is_folder else "._"):
                listing.passed_over["system files and folders"] += 1
            elif is_folder:
                plain = not entry.is_symlink() and os.name == "posix"  # Windows has junctions too.
                target = os.path.join(real, entry.name) if plain else os.path.realpath(entry)
                (queue.append if entry.is_symlink() else queue.appendleft)(
                    (entry.path, f"{prefix}{entry.name}/", target)
                )
            else:
                yield entry, prefix + entry.name


def _add_to_stamp(stamp: LabelStamp, entry: os.DirEntry[str], relative: str) -> None:
    stamp.add_name(relative)  # Names decide which image a label file describes.
    if entry.name.lower().endswith(_LABEL_SUFFIXES):
        stamp.add_file(entry)


def _create_stamp(root: Path) -> LabelStamp:
    stamp = LabelStamp()
    stamp.add_export_index(root.parent)  # `root` may be one side of an export.
    return stamp


def _walk(
    root: Path, manifests: Path, excluded_paths: Collection[str]
) -> tuple[Listing, list[tuple[os.DirEntry[str], str]]]:
    """Return the listing without labels, and the label files with their relative paths."""
    from curate.sources.label_files import is_label_file

    listing, textures, stamp, label_files = Listing(), set[str](), _create_stamp(root), []
    for entry, relative in _iterate_files(root, manifests, excluded_paths, listing):
        _add_to_stamp(stamp, entry, relative)
        name = entry.name.lower()
        is_sheet = name.startswith("metadata.") and os.path.realpath(entry) in excluded_paths
        if name.endswith(_LABEL_SUFFIXES) and is_label_file(name) and not is_sheet:
            label_files.append((entry, relative))
            if name.endswith(extensions.ARCHIVES):  # `metadata.parquet` may store images too.
                listing.archives.append(relative)
        else:
            _add(listing, textures, entry, relative)
    listing.label_stamp = stamp.get_digest()
    if textures:
        samples = [found for found in listing.images if found.path.casefold() not in textures]
        listing.passed_over["textures of scans"] = len(listing.images) - len(samples)
        listing.images = samples
    return listing, label_files


class Folder(Container):
    def exists(self) -> bool:
        return self.root.is_dir()

    def compute_label_stamp(
        self, manifests: Path, excluded_paths: Collection[str] = ()
    ) -> str | None:
        stamp = _create_stamp(self.root)
        for entry, relative in _iterate_files(self.root, manifests, excluded_paths, Listing()):
            _add_to_stamp(stamp, entry, relative)
        return stamp.get_digest()

    def listing(self, manifests: Path, excluded_paths: Collection[str] = ()) -> Listing:
        """Archives beside a folder's photos may be a backup of those, while a few images beside
        many packed ones are a preview."""
        from curate.sources import export_index, loose_labels, packed

        listing, label_files = _walk(self.root, manifests, excluded_paths)
        exported = export_index.of_files(self.root) if listing.images else {}
        if label_files or exported:
            loose_labels.attach_labels(self.root, listing, label_files, exported)
        loose = listing.images
        if loose and exported:
            return listing.in_order()
        tables = {relative for _, relative in label_files} if loose else set()
        archives = [
            name
            for name in listing.archives
            if str(self.root / name) not in excluded_paths and name not in tables
        ]
        shards = packed.shards(self, archives if len(loose) < _PREVIEWS else [])
        if not loose or len(shards.images) > 2 * len(loose):
            listing.images += shards.images
            listing.passed_over += shards.passed_over
            listing.unmatched_refusals += shards.unmatched_refusals
        else:
            listing.passed_over["archives and tables beside loose images"] += len(archives)
        return listing.in_order()

    def open(self, name: str) -> IO[bytes]:
        if INSIDE in name:
            from curate.sources.packed import open_member

            return open_member(self, name)
        return open(os.path.join(self.root, name), "rb", buffering=0)

    def size(self, name: str) -> int:
        if INSIDE in name:
            from curate.sources.packed import size_of_member

            return size_of_member(self, name)
        return os.path.getsize(os.path.join(self.root, name))

    def on_disk(self, name: str) -> str | None:
        return None if INSIDE in name else os.path.join(self.root, name)
