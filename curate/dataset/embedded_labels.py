"""Detection of labels that changed inside a source since its last ingest."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from curate.domain.state import State
from curate.domain.tables import records
from curate.errors import CurateError
from curate.ingest import label_state
from curate.ingest.forgotten import Forgotten
from curate.sources.container import Container
from curate.sources.files import SourceFile, container_at, sha256_of_each
from curate.sources.unpacked import UnpackCache
from curate.storage import sheets
from curate.storage.manifests import Manifests


def _find_changed_paths(
    stored: pd.DataFrame, current: pd.DataFrame, container: Container, forgotten: Forgotten
) -> list[str]:
    """Return the paths of the labelled files that differ between `stored` and `current`."""
    columns = label_state.LABEL_COLUMNS
    joined = current.merge(stored[columns].astype("str").drop_duplicates(), "outer", indicator=True)
    removed, added = (joined[joined["_merge"] == side] for side in ("right_only", "left_only"))
    if forgotten.marks and len(added) and removed.empty:
        # The files of a forgotten subject may still be in the source, and are never stored.
        files = [SourceFile.of(container, row) for row in records(added[["path", "disk_path"]])]
        added = added.assign(sha256=pd.array(sha256_of_each(files), dtype="str"))
        added = added[~forgotten.lie_unmoved(added)]
    return sorted({*removed["path"], *added["path"]})


def _describe_change(
    manifests: Manifests,
    state: State,
    name: str,
    files: pd.DataFrame,
    root: Path,
    is_read_only: bool,
) -> str | None:
    """Return how the labels of the source `name`, now at `root`, differ from its stored `files`."""
    unpack_cache = None if is_read_only else UnpackCache.from_manifests(manifests)
    source, container = state.sources[name], container_at(root, unpack_cache)
    if not container.exists():
        return None  # Whatever reads its images reports that.
    excluded = {
        str(root / Path(path).relative_to(source.root))
        if Path(path).is_relative_to(source.root)
        else path
        for path in label_state.list_excluded_paths(state, Path(source.root))
    }
    stored = label_state.select_labelled_files(files, root)
    stamp = container.compute_label_stamp(manifests.root, excluded)
    if stamp is None and stored.empty:
        return None
    fingerprint = label_state.compute_label_fingerprint(stamp or "", stored, excluded)
    if fingerprint == label_state.load_label_fingerprint(manifests, name):
        return None
    try:
        listing = container.listing(manifests.root, excluded)
    except CurateError as error:
        return f"The labels in {root} cannot be checked. {error}"
    if not (listing.images or stamp):
        return None  # An empty mount point.
    current = label_state.select_labelled_files(label_state.tabulate_listing(listing), root)
    forgotten = Forgotten.of(manifests, state)
    if paths := _find_changed_paths(stored, current.assign(source=name), container, forgotten):
        others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        return (
            f"The labels in {root} have changed for {paths[0]}{others}, and may hold a refusal of "
            "consent. Ingest it again."
        )
    if listing.unmatched_refusals:
        with manifests.reading():
            stored_sheets = sheets.read(manifests, state)
        if message := label_state.describe_unmatched_refusals(listing, source, stored_sheets):
            return message
    if not is_read_only:
        label_state.save_label_fingerprint(manifests, name, fingerprint)
    return None


def find_label_changes(
    manifests: Manifests,
    roots: Mapping[str, Path],
    include_references: bool,
    is_read_only: bool = False,
) -> Iterator[str]:
    """Yield a message for each source whose label files differ from what its last ingest stored.

    A source is listed again only if a name, or the size or time of a label file, has changed.

    Args:
        manifests: The dataset.
        roots: The current root of each source that has moved, by source name.
        include_references: Whether reference sources are checked too.
        is_read_only: Whether the cache of `manifests` must stay as it is.
    """
    with manifests.reading():
        state, files = manifests.state(), manifests.read("facts/files")
    files = files.loc[files["present"], ["source", *label_state.LABEL_COLUMNS]]
    for name, source in state.sources.items():
        if source.removed or (source.reference and not include_references):
            continue
        root = Path(roots.get(name, source.root)).expanduser().resolve()
        source_files = files[files["source"] == name]
        if message := _describe_change(manifests, state, name, source_files, root, is_read_only):
            yield message


def require_unchanged_embedded_labels(manifests: Manifests, is_read_only: bool = False) -> None:
    """Raise `CurateError` if a label file may hold a refusal that no ingest has seen."""
    for message in find_label_changes(
        manifests, {}, include_references=False, is_read_only=is_read_only
    ):
        raise CurateError(message)
