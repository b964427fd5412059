"""Applying the label files in a directory to its loose images."""

import functools
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes

from curate.sources.container import Entry, Listing, encode_damage, encode_labels
from curate.sources.label_files import LabelFile, LabelIndex
from curate.sources.label_values import LabelValues, merge_labels, select_consent
from curate.sources.limits import ExpansionBudget


def _read_regular_file(entry: os.DirEntry[str]) -> bytes:
    if not stat.S_ISREG(entry.stat().st_mode):  # Opening a named pipe would block.
        raise OSError("the label file is not a regular file")
    with open(entry, "rb", buffering=0) as file:
        return file.read()


def _get_size(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat().st_size
    except OSError:  # Reading it reports the error.
        return 0


def _label_entry(entry: Entry, index: LabelIndex, exported: LabelValues | None) -> Entry:
    labels = index.get_labels(entry.path) or {}
    if exported:  # The index of an export is complete, except for a refusal that was added later.
        labels = merge_labels([*exported.items(), *select_consent(labels).items()])
    if error := index.get_error(entry.path):
        name = os.fsdecode(unquote_to_bytes(entry.disk_path)) if entry.disk_path else entry.path
        entry = entry._replace(disk_path=encode_damage(name, error))
    return entry._replace(own_labels=encode_labels(labels)) if labels else entry


def attach_labels(
    root: Path,
    listing: Listing,
    label_files: Sequence[tuple[os.DirEntry[str], str]],
    exported: Mapping[str, LabelValues],
) -> None:
    """Set the labels and the unmatched refusals of `listing`.

    Args:
        root: The source directory.
        listing: Its loose images, which are replaced.
        label_files: Its sidecars and metadata tables, each with its relative path.
        exported: The rows of its `index.parquet` by path, if it is an export.
    """
    files = [
        LabelFile(name, _get_size(entry), functools.partial(_read_regular_file, entry))
        for entry, name in label_files
    ]
    size = sum(file.size for file in files) + sum(entry.file_size for entry in listing.images)
    budget = ExpansionBudget(root, size)
    index = LabelIndex.read_files(files, listing.paths, budget, listing.passed_over)
    listing.images = [_label_entry(e, index, exported.get(e.path)) for e in listing.images]
    listing.unmatched_refusals += index.unmatched_refusals
