"""How a source's names are read, and its sheets as they are now."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from curate.domain import extensions
from curate.domain import schema as s
from curate.domain.state import Sheet, Source, State
from curate.naming import own_labels
from curate.naming.layout import Layout
from curate.naming.recognise import recognise
from curate.naming.scheme import Scheme, asked_for, built_in
from curate.naming.sheets import known_encoding, read_sheet
from curate.sources.container import INSIDE, Entry, Listing
from curate.storage.hashes import sha256_of
from curate.storage.sheets import Sheets

log = logging.getLogger(__name__)


def _is_from_shard(entry: Entry, root: str) -> bool:
    """Return whether `entry` is in a Parquet file, or in a tar file in a directory."""
    archive, inside, _ = (entry.disk_path or "").lower().partition(INSIDE)
    if not archive:
        return bool(inside) and root.lower().endswith(".parquet")
    return bool(inside) and archive.endswith((".parquet", *extensions.TARS))


def _detect_scheme(source: Source, listing: Listing) -> str:
    """Return `packed` if the stored labels name the subjects, else the scheme of the paths.

    A generic key, such as `label`, yields to paths that name subjects, except in shards.
    """
    glance = listing.images[:: len(listing.images) // 1000 + 1]
    labels = pd.Series([entry.own_labels for entry in glance], dtype="str")

    def has_subjects(use_generic_keys: bool) -> bool:
        table = own_labels.table(labels, use_generic_keys)
        return bool("subject" in table and table["subject"].notna().mean() > 0.5)

    if not has_subjects(use_generic_keys=True):
        return recognise(Layout(listing.paths)).name
    is_sharded = any(_is_from_shard(entry, source.root) for entry in glance)
    if is_sharded or source.scheme == "packed" or has_subjects(use_generic_keys=False):
        return "packed"
    scheme = recognise(Layout(listing.paths))
    return scheme.name if "subject" in scheme.fields else "packed"


def choose_scheme(
    source: Source, name: str | None, patterns: Sequence[str], listing: Listing
) -> Scheme:
    """What the user asks for now, else what they asked for before, else what the names show."""
    if name == "auto" and not patterns:
        source.asked, source.scheme = None, ""
    elif asked := asked_for(name, patterns):
        ours = asked is built_in().get(asked.name)
        source.asked = {"built_in": asked.name} if ours else dataclasses.asdict(asked)
    if not source.asked:
        found = _detect_scheme(source, listing)
        # A folder that has lost most of its files no longer shows its scheme.
        source.scheme = source.scheme if found == "flat" and source.scheme else found
    scheme = scheme_of(source)
    source.scheme = scheme.name
    return scheme


def scheme_of(source: Source) -> Scheme:
    if source.asked and "built_in" not in source.asked:
        return Scheme(**source.asked)
    return built_in()[source.asked["built_in"] if source.asked else source.scheme]


def add_sheets(
    name: str, source: Source, given: Sequence[Path], folders: list[str], encoding: str | None
) -> None:
    """Sheets add up. `folders` are the source's, among which its scheme may expect one."""
    own = scheme_of(source).sheet
    inside = [str(Path(source.root, f)) for f in folders if own and f.rstrip("/").endswith(own)]
    for path in [*inside, *(str(path.expanduser().resolve()) for path in given)]:
        if path not in [sheet.path for sheet in source.sheets]:
            sheet_id = s.opaque_id("s", name, path)
            while sheet_id in [sheet.id for sheet in source.sheets]:
                sheet_id = s.opaque_id("s", sheet_id)
            source.sheets.append(Sheet(sheet_id, path))
    named = {str(path.expanduser().resolve()) for path in given}
    for sheet in source.sheets if known_encoding(encoding) else ():
        if sheet.encoding != encoding and (sheet.path in named or not named):
            sheet.encoding, sheet.sha256 = encoding, ""


def changed_sheets(state: State, stored: Sheets) -> Sheets:
    """The sheets that are new or were edited, read afresh. Their hashes in `state` are brought up to date."""
    found = {}
    for sheet in [sheet for source in state.sources.values() for sheet in source.sheets]:
        path = Path(sheet.path)
        if sheet.id in stored and not path.exists():
            log.info("%s is gone, so its labels come from the copy in the manifests.", path)
        elif (digest := sha256_of(path)) != sheet.sha256 or sheet.id not in stored:
            found[sheet.id], sheet.sha256 = read_sheet(path, sheet.encoding), digest or ""
    return found
