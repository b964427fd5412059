"""`rebuild`: a published table of links, and the files that somebody fetched, become the same splits."""

from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq

from curate.dataset import exporting
from curate.domain import schema as s
from curate.domain.state import Source, State
from curate.domain.tables import records
from curate.errors import CurateError, unknown
from curate.export import fetched, links, parts
from curate.export.items import Maker, Options
from curate.export.staging import staged
from curate.export.target import Target
from curate.ingest.survey import require_source
from curate.report import card
from curate.results import Rebuilt
from curate.sources.samples import Sources
from curate.sources.unpacked import UnpackCache, create_temporary_cache
from curate.storage.manifests import Manifests
from curate.storage.paths import EXPORT_INDEX
from curate.storage.sheets import write_csv
from curate.vision import likeness, pictures

OUTCOMES_FILE = "rebuilt.csv"
# The others hold pairs, which would differ from their maker's as soon as one file is missing.
_FORMATS = ("folders", "webdataset", "fiftyone", "csv")


def rebuild(
    manifests: Manifests, path: Path, folder: Path, out: Path, options: Options, progress: bool
) -> Rebuilt:
    """The manifests need not exist, and are not touched."""
    with create_temporary_cache() as unpack_cache:
        return _rebuild_splits(manifests, path, folder, out, options, progress, unpack_cache)


def _rebuild_splits(
    manifests: Manifests,
    path: Path,
    folder: Path,
    out: Path,
    options: Options,
    progress: bool,
    unpack_cache: UnpackCache,
) -> Rebuilt:
    if options.format not in _FORMATS:
        raise unknown("format to rebuild in", options.format, _FORMATS)
    kind, crop = exporting.FORMATS[options.format], options.crop or "none"
    options = replace(options, crop=crop, size=pictures.size_of(crop, options.size))
    require_source(folder)
    path, folder = path.expanduser().resolve(), folder.expanduser().resolve()
    state = State({"fetched": Source(str(folder))}, {"key": "basic"})
    out = exporting.destination(out, manifests, state)
    sources = Sources(manifests, state, unpack_cache)
    if path.is_relative_to(out):
        raise CurateError(f"{out} holds the table, and would be replaced. Give another folder.")

    published = fetched.read_table(path)
    found = fetched.matched(published, folder, unpack_cache)
    rows = found[found["outcome"].isin([fetched.SAME, fetched.RE_ENCODED])]
    if rows.empty:
        raise CurateError(f"No file in {folder} is one of the {len(found):,} photos of {path}.")
    rows = parts.showing(rows.assign(source="fetched", face_count=1, face_id="box"), crop, sources)
    table = published.loc[rows.index].drop(columns=[*links.GEOMETRY, *likeness.HASHES])
    table = table.assign(**rows[s.BOX]) if crop == "none" else table
    table = exporting.in_order(table, kind, options.seed)

    outcomes = found[["id", "split", links.URL, "outcome", "path"]].rename(columns={"path": "file"})
    counts = outcomes.groupby("split", sort=False)["outcome"].value_counts().unstack(fill_value=0)
    counts = counts.reindex(
        index=found["split"].unique(), columns=list(fetched.OUTCOMES), fill_value=0
    )
    with staged(out) as staging:
        items = Maker(sources, options, kind.only_jpeg).items(rows, table, progress)
        index = kind.write(Target(staging, table, dict, options.size), items)
        pq.write_table(index, staging / EXPORT_INDEX)
        write_csv(outcomes, staging / OUTCOMES_FILE)
        card.write_rebuilt(staging, counts.to_dict("index"))
    return {
        "out": str(out),
        "complete": len(rows) == len(found),
        "sides": counts.to_dict("index"),
        "missing": records(outcomes[outcomes["outcome"] == fetched.MISSING]),
        "replaced": records(outcomes[outcomes["outcome"] == fetched.REPLACED]),
        "without_that_crop": int(counts[[fetched.SAME, fetched.RE_ENCODED]].sum(axis=None))
        - len(rows),
    }
