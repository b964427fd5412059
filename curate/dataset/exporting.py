"""Export, then the card."""

import dataclasses
import functools
import logging
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from curate.dataset import freshness
from curate.domain import ages, cleaning, questions
from curate.domain.schema import LABELS, label_columns
from curate.domain.state import State
from curate.errors import CurateError, option, unknown
from curate.export import folders, insightface, lfw, links, parts, sheet, webdataset
from curate.export.items import Maker, Options, describe
from curate.export.staging import partial, staged
from curate.export.target import Format, Target
from curate.ingest.naming import scheme_of
from curate.report import agreement, card, croissant
from curate.results import Exported
from curate.sources.samples import Sources
from curate.splits import eligible, make, pairs, stored
from curate.storage import about, exported, sheets
from curate.storage.manifests import Manifests
from curate.storage.paths import EXPORT_INDEX
from curate.storage.releases import Release
from curate.vision import packs, pictures
from curate.words import counted

log = logging.getLogger(__name__)


def _for_fiftyone(target: Target, items: Any) -> pa.Table:
    from curate.review.portable import write

    index = target.index(target.file(f"data/{item.record['id']}", item) for item in items)
    write(target.folder, index)
    return index


FORMATS = {
    "folders": folders.FORMAT,
    "webdataset": webdataset.FORMAT,
    "insightface": insightface.FORMAT,
    "lfw": lfw.FORMAT,
    "fiftyone": Format(_for_fiftyone),
    "csv": sheet.FORMAT,
}


def in_order(table: pd.DataFrame, kind: Format, seed: int) -> pd.DataFrame:
    """Side by side, and within a side as the format wants it."""
    draw = eligible.shuffled(table["id"], seed) if kind.shuffled else 0
    order = pd.DataFrame({"side": pd.factorize(table["split"])[0], "draw": draw}, table.index)
    return table.loc[order.sort_values(["side", "draw"], kind="stable").index]


def _pairs(split: stored.Split) -> dict[str, pd.DataFrame]:
    rows, findings, seed = split.rows, split.snapshot.findings, split.recipe.seed
    if split.recipe.folds:
        return {"folds": pairs.make(rows, findings, seed, rows["split"].astype(int))}
    sides = [side for side in split.recipe.shares if side != "train"]
    return {side: pairs.in_ten_folds(rows[rows["split"] == side], findings, seed) for side in sides}


def destination(out: Path, manifests: Manifests, state: State) -> Path:
    out = out.expanduser().resolve()
    if out.is_relative_to(manifests.root.resolve()):
        raise CurateError(f"{out} is inside the manifests. Export somewhere else.")
    for name, source in state.sources.items():
        if Path(source.root).is_relative_to(out):
            raise CurateError(
                f"{out} holds the source {name!r}, which is never changed. Export somewhere else."
            )
    if Path.cwd().is_relative_to(out):
        raise CurateError(f"{out} would be replaced while you stand in it. Give a folder below it.")
    return out


def _require_no_release_leak(split: stored.Split, release: str) -> None:
    if split.release_leaks:
        raise CurateError(
            f"The release {release!r} has {counted(len(split.release_leaks), 'leak')}, after later "
            f"decisions or findings. {split.release_leaks[0]}\nRun `curate split` and make a new "
            f"release, or add {option('allow_leaks', True)} to export this one with the leak stated "
            "in its card."
        )


def _list_name_labels(manifests: Manifests, state: State) -> set[str]:
    """Return the standard labels that are read from file names, and that no sheet supplies."""
    sources = [source for source in state.sources.values() if not source.reference]
    fields = {field for source in sources for field in scheme_of(source).fields}
    sheet_columns = {name for rows in sheets.read(manifests, state).values() for name in rows}
    if ages.has_dates(sheet_columns):
        sheet_columns.add("age")
    labels = fields - sheet_columns
    return (labels | ({"age_group"} - sheet_columns if "age" in labels else set())) & {*LABELS}


def _select_labels(
    rows: pd.DataFrame, options: Options, manifests: Manifests, state: State
) -> list[str]:
    """Return the label columns to publish. Any sheet column may hold a name or an address."""
    labels = [name for name in label_columns(list(rows)) if rows[name].notna().any()]
    if unknown_labels := [name for name in options.keep if name not in labels]:
        raise unknown("label to keep", unknown_labels[0], labels)
    published = set(labels)
    if options.anonymise:
        published = _list_name_labels(manifests, state)
    elif options.format == links.NAME:
        published = {*LABELS, "licence", links.URL}
    return [name for name in labels if name in published or name in options.keep]


def export(
    manifests: Manifests,
    out: Path,
    name: str | None,
    release: str | None,
    options: Options,
    progress: bool,
) -> Exported:
    """Of the split with this name, or with none of the whole dataset."""
    if options.format not in (*FORMATS, links.NAME):
        raise unknown("format", options.format, [*FORMATS, links.NAME])
    kind = FORMATS.get(options.format, folders.FORMAT)
    crop = options.crop or kind.crop
    options = dataclasses.replace(options, crop=crop, size=pictures.size_of(crop, options.size))
    if options.format == "insightface" and crop in ("none", "eyes", "mouth"):
        raise CurateError(
            f"insightface trains on square crops, and {option('crop', crop)} is none. Leave it out."
        )
    if options.allow_leaks and not release:
        raise CurateError(
            f"{option('allow_leaks')} applies only to a release, which cannot be repaired. Give "
            f"{option('release')}, or repair the split with `curate split`."
        )
    holder, snapshot = freshness.for_use(manifests, release, progress)
    split = stored.whole(snapshot) if name is None else stored.for_use(holder, name, snapshot)
    if why := snapshot.state.not_run.get("shared_person"):
        log.warning("Not everybody could be compared with the references, since %s.", why)
    if release and not options.allow_leaks:
        _require_no_release_leak(split, release)
    if options.augment and split.recipe.folds:
        raise CurateError(
            f"Every fold is tested on in its turn, so {option('augment')} would leak. Leave it out."
        )
    if are_links := options.format == links.NAME:
        split = dataclasses.replace(split, rows=links.with_urls(split.rows, options))
    out, sources = destination(out, manifests, snapshot.state), Sources(manifests, snapshot.state)
    placed, split = (
        len(split.rows),
        dataclasses.replace(split, rows=parts.showing(split.rows, crop, sources)),
    )
    if empty := [side for side in split.recipe.shares if not (split.rows["split"] == side).any()]:
        raise CurateError(
            f"No sample in {empty[0]} shows the part that {option('crop', crop)} needs. Use another "
            "crop, or draw a box on each with `curate label face`."
        )
    labels = _select_labels(split.rows, options, manifests, snapshot.state)
    table = describe(split.rows, labels, options, manifests.keyed() if options.anonymise else str)
    table = in_order(table, kind, options.seed)
    maker = Maker(sources, options, kind.only_jpeg)
    told = about.read(manifests)
    how: dict[str, Any] = {
        **dataclasses.asdict(options),
        "without_that_crop": placed - len(split.rows),
        "cleaned": cleaning.on_its_findings(
            holder.read("decisions"), snapshot.samples, manifests.read("facts/files")
        ),
        **packs.credit(snapshot.state.models["name"]),
        "plan": make.plan_met(split.recipe, split.rows),
        "agreement": agreement.of_every_label(
            dataclasses.replace(manifests.ledger(), decisions=holder.read("decisions")),
            snapshot.samples,
        ),
        "without_a_link": int(split.rows[links.URL].isna().sum()) if are_links else 0,
        "release": {"name": release, **holder.record} if isinstance(holder, Release) else None,
    }
    with exported.staging(manifests, partial(out), split.rows["id"]), staged(out) as folder:
        target = Target(
            folder, table, functools.partial(_pairs, split), options.size, holder.written_at()
        )
        if are_links:
            index = links.index(target, split.rows, sources)
        else:
            index = kind.write(target, maker.items(split.rows, table, progress))
        pq.write_table(index, folder / EXPORT_INDEX)
        croissant.write(folder, index, told, how["release"])
        card.write(folder, split, list(table), told, how)
        exported.record(manifests, out, split.rows["id"])
    return {
        "out": str(out),
        "format": options.format,
        "crop": crop,
        "split": name,
        "guarantee": split.guarantee,
        "sides": make.sizes(split.rows, list(split.recipe.shares)),
        "without_that_crop": placed - len(split.rows),
        "whole_frames": 0 if crop == "none" else int(split.rows["box_w"].isna().sum()),
        "open_findings": questions.open_findings(snapshot.findings),
        "to_review": questions.to_review(snapshot.findings),
        "without_a_link": how["without_a_link"],
        "leaks": split.release_leaks,
        "augmented": len(index) - len(table),
        "unstated": [
            field for field in ("provenance", "licence", "intended_use") if field not in told
        ],
    }
