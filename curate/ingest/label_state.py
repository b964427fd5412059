"""What an ingest and a later check must agree on about the labels stored inside a source."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from curate.cache import write_cached
from curate.domain import consent, tables
from curate.domain import schema as s
from curate.domain.state import Source, State
from curate.errors import option
from curate.sources.container import DAMAGED, INSIDE, Entry, Listing
from curate.storage.manifests import Manifests
from curate.storage.sheets import Sheets

LABEL_COLUMNS = ["path", "disk_path", "own_labels"]
_CACHE_NAME = "label-stamps"
_LISTING_VERSION = 1  # Increment it when the same label files give other labels.
# A `.idx` decides which records count, also unlabelled ones, and damage may hide labels.
_RECORD_OR_DAMAGE = rf"(?i)\.rec{INSIDE}|{INSIDE}%{ord(DAMAGED):X}"


def list_nested_sources(state: State, root: Path) -> dict[str, str]:
    """Return the names of the other sources inside `root`, by their roots."""
    return {
        source.root: name
        for name, source in state.sources.items()
        if source.root != str(root)
        and not source.removed
        and Path(source.root).is_relative_to(root)
    }


def list_excluded_paths(state: State, root: Path, new_sheets: Iterable[Path] = ()) -> set[str]:
    """Return the paths that a listing of `root` skips: other sources, and its own sheets."""
    sources = [source for source in state.sources.values() if source.root == str(root)]
    return {
        *list_nested_sources(state, root),
        *(sheet.path for source in sources for sheet in source.sheets),
        *(str(path.expanduser().resolve()) for path in new_sheets),
    }


def select_labelled_files(files: pd.DataFrame, root: Path) -> pd.DataFrame:
    """Return the rows of `files`, of the source at `root`, that depend on a label file."""
    is_record_or_damaged = files["disk_path"].str.contains(_RECORD_OR_DAMAGE)
    return files[
        files["own_labels"].notna() | is_record_or_damaged | (root.suffix.lower() == ".rec")
    ]


def tabulate_listing(listing: Listing) -> pd.DataFrame:
    files = pd.DataFrame(listing.images, columns=Entry._fields)
    return files.astype({name: "Int64" if "file" in name else "str" for name in files})


def describe_unmatched_refusals(listing: Listing, source: Source, sheets: Sheets) -> str | None:
    """Return an error message if a label file refuses consent for a file that is not there.

    A refusal that a sheet of `source` repeats is left to that sheet, where it becomes a finding.
    """
    if source.reference or not listing.unmatched_refusals:
        return None
    from curate.naming.sheets import FILE  # Its libraries would slow the start of every command.

    file_sheets = [sheets[sheet.id] for sheet in source.sheets if FILE in sheets[sheet.id]]
    repeated = {name for rows in file_sheets for name in rows.loc[consent.refused(rows), FILE]}
    refusals = [row for row in listing.unmatched_refusals if row.file_name not in repeated]
    if not refusals:
        return None
    label_file, row_number, file_name = refusals[0]
    location = f"{label_file}, row {row_number}," if row_number else label_file
    target = f" for {file_name[:200]!r}" if row_number and file_name else ""
    others = f" Unmatched refusals in all: {len(refusals):,}." if len(refusals) > 1 else ""
    return (
        f"In {source.root}, {location} refuses consent{target} but matches no image.{others} "
        "Correct the name, delete the refusal, or repeat it in a sheet with the columns `file` and "
        f"`consent` and give that with {option('labels')}."
    )


def compute_label_fingerprint(
    stamp: str, labelled_files: pd.DataFrame, excluded_paths: Iterable[str]
) -> bytes:
    """Return a digest of the claim that the label files with `stamp` give `labelled_files`."""
    rows = labelled_files[LABEL_COLUMNS].astype("str").sort_values(LABEL_COLUMNS, ignore_index=True)
    parts = _LISTING_VERSION, stamp, tables.digest(rows), sorted(excluded_paths)
    return hashlib.sha256(ascii(parts).encode()).digest()


def load_label_fingerprint(manifests: Manifests, source_name: str) -> bytes | None:
    with suppress(OSError):
        return (manifests.root / "cache" / _CACHE_NAME / s.opaque_id("", source_name)).read_bytes()
    return None


def save_label_fingerprint(manifests: Manifests, source_name: str, fingerprint: bytes) -> None:
    """Cache a fingerprint that was verified. Without it, the next check reads the label files."""
    with suppress(OSError):
        if manifests.is_writable():
            write_cached(manifests.cache(_CACHE_NAME) / s.opaque_id("", source_name), fingerprint)
