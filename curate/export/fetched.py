"""Which of the files that somebody fetched is each row of a table of links."""

import json
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa

from curate.domain import schema as s
from curate.domain.row import Row
from curate.domain.tables import records, to_frame
from curate.errors import CurateError, Unreadable, option
from curate.export.links import GEOMETRY, URL
from curate.sources import parquet_reading
from curate.sources.container import Entry
from curate.sources.files import SourceFile, container_at, sha256_of_each
from curate.sources.unpacked import UnpackCache
from curate.storage.paths import EXPORT_INDEX
from curate.vision import likeness
from curate.vision.decode import format_of, open_image

OUTCOMES = SAME, RE_ENCODED, REPLACED, MISSING = "same", "re-encoded", "replaced", "missing"
# The first three become parts of paths, and the table is a stranger's.
_FORMS = {
    **dict.fromkeys(["id", "subject_id"], r"\w{1,64}"),
    "split": r"train|val|test|fold\d+",
    **dict.fromkeys(["sha256", *likeness.HASHES], r"[0-9a-f]{64}"),
}
_BLOCK = 1024


def read_table(path: Path) -> pd.DataFrame:
    file = path / EXPORT_INDEX if path.is_dir() else path
    try:
        table = to_frame(parquet_reading.read_table(file))
    except (OSError, pa.ArrowException) as error:
        raise CurateError(f"Cannot read {file} as a Parquet table of links ({error}).") from error
    if absent := [name for name in (*_FORMS, "label", URL, *GEOMETRY) if name not in table]:
        raise CurateError(
            f"{file} has no column {absent[0]}. Give the {EXPORT_INDEX} of an export with {option('format', 'links')}."
        )
    for name, form in _FORMS.items():
        if len(odd := table.loc[~table[name].astype("str").str.fullmatch(form), name]):
            raise CurateError(f"{file} has the {name} {odd.iloc[0]!r}, which curate never writes.")
    sizes = table[["width", "height"]].apply(pd.to_numeric, errors="coerce").fillna(0)
    if (
        table["id"].duplicated().any()
        or (sizes < 1).any(axis=None)
        or table["rotation"].isna().any()
    ):
        raise CurateError(
            f"{file} repeats an id, or lacks an image's size. Get it again from its maker."
        )
    return table


def _said_of(entry: Entry) -> list[str]:
    """What names the row that a file was fetched for: its own name, and img2dataset's record beside it."""
    record = json.loads(entry.own_labels or "{}")
    said = [record.get(name) for name in ("id", "url")]
    return [
        PurePosixPath(entry.path).stem,
        entry.path,
        *(text for text in said if isinstance(text, str)),
    ]


class _Matcher:
    def __init__(self, rows: list[Row], folder: Path, unpack_cache: UnpackCache | None) -> None:
        container = container_at(folder, unpack_cache)
        self.entries = container.listing(folder / "manifests").images
        if not self.entries:
            raise CurateError(
                f"{folder} holds no images. Give the folder that they were fetched into."
            )
        self.rows, self.files = rows, [SourceFile.of(container, e._asdict()) for e in self.entries]
        self.hashes = sha256_of_each(self.files)
        self.found: dict[int, Row] = {}  # By row.
        self.taken: dict[
            int, str
        ] = {}  # By file, the hash of its row. A group photo has several rows.

    def _take(self, row: int, file: int, outcome: str, **changed: object) -> None:
        entry = self.entries[file]
        self.taken[file] = self.rows[row]["sha256"]
        where = {"path": entry.path, "disk_path": entry.disk_path, "sha256": self.hashes[file]}
        self.found[row] = {**self.rows[row], "outcome": outcome, **where, **changed}

    def _fit(self, pair: tuple[int, int]) -> tuple[int, Row] | None:
        """How many bits apart they are, and the row's geometry in this file."""
        row = self.rows[pair[0]]
        with suppress(Unreadable):
            if fit := likeness.fit(self.files[pair[1]].read(), row):
                left, top, width, height = fit.area
                moved = {
                    name: {"x": left + row[name] * width, "y": top + row[name] * height}.get(
                        name[-1], row[name] * (width if name[-1] == "w" else height)
                    )
                    for name in (*s.BOX, *s.LANDMARKS)
                    if row[name] is not None
                }
                size = {
                    "width": fit.photo.width,
                    "height": fit.photo.height,
                    "format": fit.photo.format,
                }
                return fit.bits, {**moved, **size, "rotation": fit.rotation}
        return None

    def _take_best(self, pairs: list[tuple[int, int]]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            fits = [
                (fit, pair)
                for pair, fit in zip(pairs, pool.map(self._fit, pairs), strict=True)
                if fit
            ]
        for (_, changed), (row, file) in sorted(fits, key=lambda own: (own[0][0], own[1])):
            wanted = self.rows[row]["sha256"]
            if row not in self.found and self.taken.get(file, wanted) == wanted:
                self._take(row, file, RE_ENCODED, **changed)

    def _open_rows(self) -> list[int]:
        return [row for row in range(len(self.rows)) if row not in self.found]

    def _frame_hash(self, file: int) -> str:
        with suppress(Unreadable):
            return likeness.hashes(self.files[file].read(), {})["frame_hash"]
        return "0" * 64

    def _by_looks(self) -> list[tuple[int, int]]:
        """Each row that has no file yet, with the spare file that is most like it."""
        rows, spare = self._open_rows(), [n for n in range(len(self.files)) if n not in self.taken]
        if not rows or not spare:
            return []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            theirs = likeness.as_bits(list(pool.map(self._frame_hash, spare)))
        ours = likeness.as_bits([self.rows[row]["frame_hash"] for row in rows])
        nearest = [
            (ours[at : at + _BLOCK] @ theirs.T).argmax(axis=1) for at in range(0, len(rows), _BLOCK)
        ]
        return [(row, spare[file]) for row, file in zip(rows, np.concatenate(nearest), strict=True)]

    def match(self) -> list[Row]:
        by_hash = {digest: file for file, digest in enumerate(self.hashes)}
        for row, own in enumerate(self.rows):
            if (file := by_hash.get(own["sha256"])) is not None:
                kind = format_of(open_image(self.files[file].read()))
                self._take(row, file, SAME, format=kind)
        named: dict[str, list[int]] = defaultdict(list)
        for file in range(len(self.files)) if self._open_rows() else ():
            for name in _said_of(self.entries[file]):
                named[name].append(file)
        claims = {
            row: list(
                dict.fromkeys(
                    f
                    for key in ("id", URL, "path")
                    for f in named.get(self.rows[row].get(key) or "", ())
                )
            )
            for row in self._open_rows()
        }
        self._take_best([(row, file) for row, files in claims.items() for file in files])
        self._take_best(self._by_looks())
        for row in self._open_rows():
            path = self.entries[claims[row][0]].path if claims[row] else None
            self.found[row] = {
                **self.rows[row],
                "outcome": REPLACED if path else MISSING,
                "path": path,
            }
        return [self.found[row] for row in range(len(self.rows))]


def matched(
    table: pd.DataFrame, folder: Path, unpack_cache: UnpackCache | None = None
) -> pd.DataFrame:
    """The table with each row's `outcome`, and with the `path`, hash and geometry of its file."""
    rows = pd.DataFrame(_Matcher(records(table), folder, unpack_cache).match(), dtype=object)
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, "disk_path", "format"])))
    return rows.astype({name: table[name].dtype if name in table else "str" for name in rows})
