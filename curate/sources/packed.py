"""Archives as a source: one by itself, or the shards in a folder.

A member is named `ARCHIVE//POSITION+SIZE`, which no path can be, so a worker needs no index.
"""

import functools
import io
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO
from urllib.parse import quote

from curate.domain.sides import side_word
from curate.errors import CurateError
from curate.sources import export_index
from curate.sources.archive import Archive, Member
from curate.sources.container import (
    DAMAGED,
    INSIDE,
    Container,
    Entry,
    Listing,
    UnmatchedRefusal,
    encode_damage,
    encode_labels,
    shown,
    split_path,
)
from curate.sources.label_stamp import LabelStamp
from curate.sources.label_values import has_subject_key
from curate.sources.limits import ROW_COST_BYTES
from curate.sources.pair_file import PairFile
from curate.sources.parquet_file import ParquetFile
from curate.sources.recordio import RecordIO
from curate.sources.tar_file import TarFile
from curate.sources.unpacked import UnpackCache
from curate.sources.zip_file import ZipFile

MAX_PATH_LENGTH, MAX_PATH_DEPTH = 4096, 64
ARCHIVES: list[type[Archive]] = [ZipFile, TarFile, RecordIO, PairFile, ParquetFile]
_SHARD = re.compile(r"(.*[-_.])?\d{3,}(-of-\d+.*)?")


def kind_of(name: str) -> type[Archive] | None:
    return next((kind for kind in ARCHIVES if name.lower().endswith(kind.endings)), None)


@functools.lru_cache(maxsize=4096)
def _archive(root: Path, relative: str, unpack_cache: UnpackCache) -> Archive:
    if not (kind := kind_of((path := root / relative).name)):
        raise OSError("it is not an archive")
    return kind(path, root, unpack_cache)


def _member(container: Container, name: str) -> tuple[Archive, str, int]:
    relative, _, rest = name.partition(INSIDE)
    if rest.startswith(DAMAGED):
        raise OSError(rest.removeprefix(DAMAGED))
    position, _, size = rest.rpartition("+")
    return _archive(container.root, relative, container.unpack_cache), position, int(size)


def open_member(container: Container, name: str) -> IO[bytes]:
    archive, position, size = _member(container, name)
    return io.BytesIO(archive.read(position, size))


def size_of_member(container: Container, name: str) -> int:
    archive, _, size = _member(container, name)
    os.stat(archive.path)
    return size


def _limit_name(member: Member) -> Member:
    """Return `member`, as damaged and with a short name if its name exceeds a limit."""
    name = member.name
    if len(name) <= MAX_PATH_LENGTH and name.count("/") + name.count("\\") <= MAX_PATH_DEPTH:
        return member
    damage = (
        f"its name is over the limit of {MAX_PATH_LENGTH:,} characters or {MAX_PATH_DEPTH} levels"
    )
    return Member(name[-MAX_PATH_DEPTH:], 0, labels=member.labels, damage=damage)


def _is_named_by_path(archive: Archive, labels: Mapping[str, object] | None) -> bool:
    """Return whether the subject of a member comes from its path, and not from `labels`."""
    if isinstance(archive, RecordIO):
        return False
    return not has_subject_key(labels or {}, include_generic=not isinstance(archive, ZipFile))


def _entries(
    container: Container, relative: str, listing: Listing, qualified: bool
) -> Iterator[Entry]:
    """An archive stands for a folder of its name, under that of its side. Where its name only
    numbers a shard of a tree, the tree stands alone. `qualified` names people by their archive."""
    archive = _archive(container.root, relative, container.unpack_cache)
    folder, _, file = relative.rpartition("/")
    stem, time = re.sub(r"(\.tar)?\.\w+$", "", file, flags=re.I), archive.version[2]
    side = side_word(re.split(r"[-_.]", stem)[0])
    above = [folder, side if not side_word(stem) else None]
    exported = export_index.of_records(archive.path) if isinstance(archive, RecordIO) else {}
    budget = archive.create_budget()
    for member in archive.members(listing.passed_over):
        if isinstance(member, UnmatchedRefusal):
            label_file = "/".join(filter(None, [shown(relative), member.label_file]))
            listing.unmatched_refusals.append(member._replace(label_file=label_file))
            continue
        member = _limit_name(member)
        parts, labels = split_path(member.name) or ["unnamed"], member.labels
        if exported and labels:
            labels = export_index.of_record(exported, archive.path, parts[-1], labels["subject"])
        elif qualified and labels:
            labels = {"subject": shown(f"{relative.rpartition('.')[0]}/{labels['subject']}")}
        in_a_tree = len(parts) > 1 and _SHARD.fullmatch(stem) and _is_named_by_path(archive, labels)
        path = "/".join(filter(None, [*above, None if in_a_tree else stem, *parts]))
        if member.damage:
            name = encode_damage(relative, member.damage)
        else:
            name = quote(os.fsencode(f"{relative}{INSIDE}{member.position}+{member.size}"), "/+")
        entry = Entry(shown(path), member.size, time, name, encode_labels(labels))
        budget.charge_bytes(ROW_COST_BYTES + len(path) + len(entry.own_labels or ""))
        yield entry


def shards(container: Container, names: Sequence[str]) -> Listing:
    """The archives in a folder. Pairs beside a training set are benchmarks, and not a part of it."""
    records = [name for name in names if kind_of(name) is RecordIO]
    has_others = any(kind_of(name) is not PairFile for name in names)
    listing, damaged = Listing(), []
    for name in names:
        if has_others and kind_of(name) is PairFile:
            listing.passed_over["lists of pairs, which can be given by their own path"] += 1
            continue
        try:  # Each .rec numbers its own people from 0.
            listing.images += list(
                _entries(container, name, listing, len(records) > 1 and name in records)
            )
        except OSError as error:
            position = encode_damage(name, str(error.strerror or error))
            damaged.append(Entry(shown(name), 0, 0, position))
    if listing.images:
        listing.images += damaged
    else:
        listing.passed_over["archives that cannot be read"] += len(damaged)
    return listing


class Packed(Container):
    def exists(self) -> bool:
        return bool(kind_of(self.root.name)) and self.root.is_file()

    def compute_label_stamp(
        self, manifests: Path, excluded_paths: Collection[str] = ()
    ) -> str | None:
        stamp = LabelStamp()
        stamp.add_file(self.root)
        if kind_of(self.root.name) is RecordIO:
            stamp.add_file(self.root.with_suffix(".idx"))
            stamp.add_export_index(self.root.parent)
        return stamp.get_digest()

    def listing(self, manifests: Path, excluded_paths: Collection[str] = ()) -> Listing:
        listing = Listing(archives=[""], label_stamp=self.compute_label_stamp(manifests))
        try:
            listing.images += _entries(self, "", listing, qualified=False)
        except OSError as error:
            raise CurateError(f"Cannot read {self.root}: {error.strerror or error}.") from error
        return listing.in_order()

    def open(self, name: str) -> IO[bytes]:
        return open_member(self, name)

    def size(self, name: str) -> int:
        return size_of_member(self, name)
