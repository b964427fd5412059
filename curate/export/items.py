"""What an export holds: each picture, with the record that describes it."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd
from tqdm import tqdm

from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.tables import records
from curate.export import augment, jpeg
from curate.sources.samples import Sources
from curate.vision import crops, pictures

_LOSSY = ("JPEG", "WEBP", "HEIF", "AVIF", "JPEG2000")
_NAMING = ("subject", "source", "path", "sha256")
_CHUNK = 16


@dataclass(frozen=True)
class Options:
    format: str = "folders"
    crop: str | None = None
    size: int | None = None
    augment: int = 0
    anonymise: bool = False
    keep: Sequence[str] = ()
    seed: int = 0
    allow_leaks: bool = False


@dataclass(frozen=True)
class Item:
    sample_id: str  # In the manifests. The record's id differs for a variant, or when anonymised.
    record: Row
    data: bytes
    extension: str
    mesh: bytes | None = None


def describe(
    rows: pd.DataFrame, labels: Sequence[str], options: Options, keyed: Callable[..., str]
) -> pd.DataFrame:
    """The published columns of the rows, in the export's order. `label` numbers the subjects from
    0, train's first."""
    if options.anonymise:
        rows = rows.assign(
            id=["i" + keyed("export", value)[:20] for value in rows["id"]],
            subject_id=["p" + keyed("export", value)[:20] for value in rows["subject_id"]],
        )
    columns = [
        "id",
        "subject_id",
        "split",
        *(() if options.anonymise else _NAMING),
        *labels,
        "quality",
    ]
    if rows["provisional"].any():
        columns.append("provisional")
    if options.crop == "none":
        columns += s.BOX
    side = rows["split"].map(lambda name: s.SIDES.index(name) if name in s.SIDES else int(name))
    table = (
        rows[columns]
        .assign(_side=side)
        .sort_values(["_side", "subject_id", "id"])
        .drop(columns="_side")
    )
    table["split"] = table["split"].str.replace(r"^(\d+)$", r"fold\1", regex=True)
    table.insert(2, "label", pd.array(pd.factorize(table["subject_id"])[0], "Int64"))
    return table


@dataclass(frozen=True)
class Maker:
    sources: Sources
    options: Options
    only_jpeg: bool

    def _items(self, row: Row, record: Row) -> list[Item]:
        data, crop, size = self.sources.picture(row), str(self.options.crop), self.options.size
        kind = "JPEG" if self.only_jpeg or row["format"] in _LOSSY else "PNG"
        extension = "jpg" if kind == "JPEG" else "png"
        variants = self.options.augment if record["split"] == "train" else 0
        whole = (
            crop == "none"
            and not row["rotation"]
            and max(row["width"], row["height"]) <= (size or float("inf"))
        )
        whole |= (
            (crop, size) == ("aligned", 112) and not row["rotation"] and crops.is_the_frame(row)
        )
        as_it_is = (
            jpeg.stripped(data, self.options.anonymise)
            if whole and row["format"] == "JPEG"
            else None
        )
        if variants or not as_it_is:
            pixels, landmarks = pictures.cropped(data, row, crop, size)
        if self.options.augment:
            record = {**record, "parent_id": None, "augmentation": None}
        mesh = self.sources.mesh(row) if row["format"] == s.MESH else None
        items = [
            Item(
                row["id"],
                record,
                as_it_is or pictures.encode(pixels, kind),
                extension,
                mesh,
            )
        ]
        for number in range(1, variants + 1):
            changed, names = augment.variant(
                pixels, landmarks, self.options.seed, record["id"], number
            )
            own = {
                "id": f"{record['id']}-a{number}",
                "parent_id": record["id"],
                "augmentation": "+".join(names),
            }
            boxless = {name: None for name in s.BOX if name in record}
            items.append(
                Item(
                    row["id"],
                    {**record, **own, **boxless},
                    pictures.encode(changed, kind),
                    extension,
                )
            )
        return items

    def _chunk(self, pairs: list[tuple[Row, Row]]) -> list[Item]:
        return [item for row, record in pairs for item in self._items(row, record)]

    def items(self, rows: pd.DataFrame, table: pd.DataFrame, progress: bool) -> Iterator[Item]:
        """In the table's order. Only a few pictures are held at a time."""
        augment.check_count(self.options.augment)
        needed = ["id", "source", "path", "disk_path", "sha256", *s.FRAME, *s.BOX, *s.LANDMARKS]
        threads = min(16, os.cpu_count() or 1)
        waiting: deque[Future[list[Item]]] = deque()
        with (
            ThreadPoolExecutor(threads) as pool,
            tqdm(
                None, "Export", len(table), False, disable=not progress, delay=1, unit=" images"
            ) as bar,
        ):
            for block in range(0, len(table), 4096):
                part = table.iloc[block : block + 4096]
                pairs = list(zip(records(rows.loc[part.index, needed]), records(part), strict=True))
                for start in range(0, len(pairs), _CHUNK):
                    waiting.append(pool.submit(self._chunk, pairs[start : start + _CHUNK]))
                    if len(waiting) > 2 * threads:
                        yield from waiting.popleft().result()
                        bar.update(_CHUNK)
            for future in waiting:
                yield from future.result()
