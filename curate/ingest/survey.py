"""One folder as it is now: which source it is, its files, and how their names are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from curate.domain import ages, extensions, tables
from curate.domain import schema as s
from curate.domain.ledger import Ledger
from curate.domain.resolve import resolve_files
from curate.domain.state import Source, State
from curate.domain.tables import records
from curate.errors import CurateError
from curate.ingest import label_state, naming, track
from curate.ingest.forgotten import Forgotten
from curate.ingest.labelling import Labelling
from curate.naming.label import Labels
from curate.naming.scheme import built_in
from curate.results import Preview
from curate.sources.container import Entry, Listing
from curate.sources.files import container_at
from curate.sources.unpacked import UnpackCache, create_temporary_cache
from curate.storage import sheets as stored_sheets
from curate.storage.manifests import Manifests
from curate.storage.paths import STATE_FILE
from curate.storage.sheets import Sheets


@dataclass(frozen=True)
class Request:
    folder: Path
    scheme: str | None = None
    patterns: Sequence[str] = ()
    labels: Sequence[Path] | None = None
    source: str | None = None
    whole_frame: bool | None = None
    reference: bool | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Survey:
    name: str
    listing: Listing
    seen: pd.DataFrame
    changed_sheets: Sheets


def require_source(path: Path) -> None:
    if not container_at(path.expanduser()).exists():
        raise CurateError(
            f"{path} is not a folder or an archive. Give the folder that holds the photos, or a file "
            f"that ends in one of {' '.join(extensions.ARCHIVES)}."
        )


def sides(path: Path) -> set[str]:
    """Those of a split that a folder or an archive has."""
    require_source(path)
    root = path.expanduser().resolve()
    with create_temporary_cache() as unpack_cache:
        listing = container_at(root, unpack_cache).listing(root / STATE_FILE)
    files = pd.DataFrame(listing.images, columns=Entry._fields).astype("str")
    return set(Labels.from_names(files, built_in()["flat"]).table["found_side"].dropna())


def _listing(
    request: Request, manifests: Manifests, state: State, unpack_cache: UnpackCache
) -> tuple[Path, Listing, list[str]]:
    """The folder, its files, and the sources that are rooted in it."""
    root = request.folder.expanduser().resolve()
    here = [name for name, source in state.sources.items() if source.root == str(root)]
    if not here:
        require_source(request.folder)
    if root == manifests.root.resolve() or (root / STATE_FILE).exists():
        raise CurateError(f"{root} is a manifests folder. Keep the photos and the manifests apart.")
    inside = label_state.list_nested_sources(state, root)
    excluded_paths = label_state.list_excluded_paths(state, root, request.labels or ())
    listing = container_at(root, unpack_cache).listing(manifests.root, excluded_paths)
    if listing.images:
        return root, listing, here
    if here:
        raise CurateError(
            f"The source {here[0]!r} has no images at {root}, so nothing was changed. Mount it, ingest "
            f"the folder that it has moved to, or use `{track.how_to_remove(here[0])}`."
        )
    if inside:
        raise CurateError(
            f"{root} holds no images but those of the source {min(inside.values())!r}. "
            f"To bring that up to date, ingest {min(inside, key=inside.__getitem__)}."
        )
    passed = ", ".join(f"{what} ({count:,})" for what, count in (+listing.passed_over).items())
    why = "It cannot be listed" if listing.closed else f"Passed over: {passed or 'nothing'}"
    raise CurateError(f"{root} holds no images. {why}.")


def _settle_options(
    request: Request, state: State, name: str, root: Path, listing: Listing
) -> None:
    source = state.sources.setdefault(name, Source(""))
    source.root, source.removed = str(root), False
    naming.choose_scheme(source, request.scheme, request.patterns, listing)
    if request.reference is not None:
        source.reference = request.reference
    if request.whole_frame is not None:
        source.whole_frame = request.whole_frame
    naming.add_sheets(name, source, request.labels or (), listing.folders, request.encoding)


def by_path(name: str, source: Source, listing: Listing, sheets: Sheets) -> Labelling:
    """The labels that the files would get in a new dataset, with their paths as their ids."""
    files = pd.DataFrame(listing.images)[["path", "own_labels"]].drop_duplicates("path")
    files = files.assign(id=files["path"], first_path=files["path"]).astype("str")
    empty = Ledger.empty()
    ledger = replace(empty, files=tables.conform(files.assign(source=name, present=True), s.FILES))
    return Labelling(ledger, empty.files, {}, sheets, Forgotten(set())).run(State({name: source}))


def _require_matched_refusals(listing: Listing, source: Source, sheets: Sheets) -> None:
    if message := label_state.describe_unmatched_refusals(listing, source, sheets):
        raise CurateError(message)


def _cache_label_fingerprint(manifests: Manifests, state: State, result: Survey) -> None:
    """Spare the next command a second listing. The fingerprint matches once the files are stored."""
    root, stamp = Path(state.sources[result.name].root), result.listing.label_stamp
    if stamp and not result.listing.unmatched_refusals:
        fingerprint = label_state.compute_label_fingerprint(
            stamp,
            label_state.select_labelled_files(result.seen, root),
            label_state.list_excluded_paths(state, root),
        )
        label_state.save_label_fingerprint(manifests, result.name, fingerprint)


def survey(
    request: Request, manifests: Manifests, state: State, known: pd.DataFrame, stored: Sheets
) -> Survey:
    """Enters the source in `state`. What is wrong with its names or a new sheet is raised here,
    before any slow work."""
    unpack_cache = UnpackCache.from_manifests(manifests)
    try:
        root, listing, here = _listing(request, manifests, state, unpack_cache)
        unpack_cache.delete_stale_copies(root, [root / archive for archive in listing.archives])
        container = container_at(root, unpack_cache)
        seen = track.sightings(container, listing, known, here, hash_all=bool(state.forgotten))
        name = track.source_name(root, request.source, state, known, seen)
        _settle_options(request, state, name, root, listing)
        changed, source = naming.changed_sheets(state, stored), state.sources[name]
        _require_matched_refusals(listing, source, {**stored, **changed})
        new = [sheet for sheet in source.sheets if sheet.id not in stored]
        if new and seen["sha256"].isna().any():
            by_path(name, replace(source, sheets=new), listing, changed)
    except BaseException:
        unpack_cache.delete_unused_sources(manifests.state())
        raise
    unpack_cache.delete_unused_sources(state)
    result = Survey(name, listing, seen.assign(source=name), changed)
    _cache_label_fingerprint(manifests, state, result)
    return result


def preview(request: Request, manifests: Manifests, count: int = 12) -> Preview:
    """How the names would be read. No image is opened and nothing is written."""
    state = manifests.state()
    with create_temporary_cache() as unpack_cache:
        root, listing, here = _listing(request, manifests, state, unpack_cache)
    name = here[0] if here else root.name
    state = State({name: state.sources[name]} if here else {})
    stored = stored_sheets.read(manifests, state)
    _settle_options(request, state, name, root, listing)
    source = state.sources[name]
    sheets = {**stored, **naming.changed_sheets(state, stored)}
    _require_matched_refusals(listing, source, sheets)
    labelled = by_path(name, source, listing, sheets)
    samples = resolve_files(labelled.ledger).sort_index()
    labels = samples[["subject", *s.label_columns(list(samples))]]
    some = labels.iloc[:: max(1, len(labels) // count)].head(count)
    return {
        "scheme": source.scheme,
        "files": len(listing.images),
        "subjects": int(samples["subject_id"].nunique()),
        "labels": {name: int(n) for name, n in labels.count().items() if n or name == "age"},
        "unread_ages": ages.unread(samples),
        "examples": records(some.loc[:, labels.notna().any()].reset_index(names="path")),
        "bad_names": sorted(str(f.sample_id) for f in labelled.findings if f.kind == "bad_name"),
        "passed_over": dict(+listing.passed_over),
        "unmatched": labelled.unmatched(source),
    }
