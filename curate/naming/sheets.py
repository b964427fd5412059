"""A label sheet, as people save it, to a clean table of text."""

import csv
import datetime
import io
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow as pa
import python_calamine

from curate.domain import consent, formulas
from curate.domain.labels import column_name, spell, tidy
from curate.domain.schema import LABELS, RESERVED
from curate.errors import CurateError, option
from curate.naming.layout import without_extension
from curate.sources import parquet_reading

log = logging.getLogger(__name__)

MOST_BYTES = 500_000_000  # Unpacked.
MOST_CELLS = 100_000_000
MOST_COLUMNS = 1000
_ROOM_TO_SPARE = 1_000_000  # Cells.
ROW, FILE, TARGET = "_row", "_file", "_id"
# In each list, the first header that the sheet has takes the role.
ROLES = {
    FILE: "path file_path filepath image_path file file_name filename image_name image img photo picture image_id",
    "subject": "subject subject_name person identity subject_id person_id id_num name person_name participant id",
    "gender": "gender sex",
    "ethnicity": "ethnicity race",
    "age_group": "age_group agegroup",
    "licence": "licence license",
}
_HEADERS = {word for words in ROLES.values() for word in words.split()} | set(LABELS)
AGE_BAND = re.compile(r"\d+ ?[-–] ?\d+|(more than|over|under) \d+|\d+ ?\+", re.I)
_ERROR_CELL = r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?)"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def cell_text(cell: object) -> str:
    if isinstance(cell, python_calamine.CellError):
        return cell.value if re.fullmatch(_ERROR_CELL, cell.value) else "#VALUE!"
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else tidy(str(cell))


def _require_at_most(path: Path, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise CurateError(
            f"{path} has {amount:,} {unit}, over the limit of {limit:,}. Split it up."
        )


def _decoded(path: Path, encoding: str | None) -> str:
    """`encoding` is for a file that is not in UTF, which says so by its form."""
    data = path.read_bytes()
    found = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if found and found.encoding != "cp1252":
        return str(found).lstrip("\ufeff")
    try:
        text = data.decode(encoding or "cp1252")
    except UnicodeDecodeError:
        raise CurateError(
            f"{path} is not text in UTF-8, UTF-16 or {encoding or 'Windows-1252'}. Save it as CSV "
            f"UTF-8, or name its encoding with {option('encoding')}."
        ) from None
    if not encoding and (word := re.search(r"\w*[^\x00-\x7f][^\s,;\"]*", text)):
        log.warning(
            "%s is not in UTF, so it is read as Windows-1252, which gives %r. If that is wrong, name "
            "its encoding, as with %s.",
            path,
            word[0],
            option("encoding", "cp1250"),
        )
    return text


def known_encoding(name: str | None) -> str | None:
    try:
        b"a".decode(name or "ascii", "ignore")
    except LookupError:
        raise CurateError(
            f"There is no encoding {name!r}. Give one such as cp1250 or shift_jis."
        ) from None
    return name


def _text_rows(path: Path, encoding: str | None) -> Iterable[Sequence[object]]:
    text = re.sub(r"^sep=.(?=[\r\n])", "", _decoded(path, encoding))
    top = text[:20_000].splitlines()[:60]

    def evenness(delimiter: str) -> tuple[int, int]:
        """The delimiter is the one that finds headers, then that splits most lines alike."""
        rows = list(csv.reader(top, delimiter=delimiter, skipinitialspace=True))
        split = [row for row in rows if len(row) > 1]
        known = max((sum(column_name(c) in _HEADERS for c in row) for row in split), default=0)
        alike = max(Counter(map(len, split)).values(), default=0)
        return known if delimiter != " " else 0, alike

    delimiter = max("\t;,| ", key=evenness)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _tab_rows(tab: python_calamine.CalamineSheet, has_merges: bool) -> list[list[object]]:
    """A merged cell has its value in every cell of its range, as people read it."""
    rows: list[list[object]] = list(
        map(list, tab.to_python(skip_empty_area=False, preserve_errors=True))
    )
    for (top, left), (bottom, right) in tab.merged_cell_ranges if has_merges else ():
        if top >= len(rows) or left >= len(rows[top]):
            continue
        is_banner = left < right and sum(cell != "" for cell in rows[top]) == 1
        for row in () if is_banner else rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    return rows


def _require_no_stray(path: Path, tab: bytes) -> None:
    """calamine makes room for every cell up to the farthest that has a value."""
    count, last_row, last_column = 0, 0, b"A"
    for cell in re.finditer(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)', tab):
        count, last_row = count + 1, max(last_row, int(cell[2]))
        last_column = max(last_column, cell[1], key=lambda name: (len(name), name))
    columns = sum((letter - 64) * 26**n for n, letter in enumerate(reversed(last_column)))
    if last_row * columns > max(_ROOM_TO_SPARE, 50 * count):
        raise CurateError(
            f"{path} has a stray cell far from its table: its values reach row {last_row:,} and column "
            f"{last_column.decode()}. Delete that row or column, or save the table as CSV UTF-8."
        )


def _workbook_rows(path: Path) -> Iterable[Sequence[object]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_at_most(
                path,
                sum(item.file_size for item in archive.infolist()),
                MOST_BYTES,
                "bytes unpacked",
            )
            for name in filter(
                re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()
            ):
                _require_no_stray(path, archive.read(name))
    has_merges = (
        path.suffix.lower() != ".ods"
    )  # calamine cannot tell which of its cells are merged.
    if not has_merges and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
                raise CurateError(f"{path} has cells that are merged down. Save it as xlsx.")
    book = python_calamine.CalamineWorkbook.from_path(path)
    tabs = {
        name: _tab_rows(book.get_sheet_by_name(name, load_merged_cells=has_merges), has_merges)
        for name in book.sheet_names
    }
    filled = [name for name, rows in tabs.items() if rows]
    headed = [
        n
        for n in filled
        if any(column_name(cell_text(c)) in _HEADERS for r in tabs[n][:30] for c in r)
    ]
    if len(headed) > 1:
        raise CurateError(
            f"{path} has labels on several tabs ({', '.join(headed)}). Save each as a file."
        )
    return tabs[(headed or filled or book.sheet_names)[0]]


def _parquet_rows(path: Path) -> Iterable[Sequence[object]]:
    with parquet_reading.open_reader(path) as reader:
        _require_at_most(path, sum(reader.row_counts) * len(reader.schema), MOST_CELLS, "cells")
        table = reader.read_all()
        _require_at_most(path, table.nbytes, MOST_BYTES, "bytes unpacked")
        columns = [column.to_pylist() for column in table.columns]
        return [table.column_names, *zip(*columns, strict=True)]


def _ground_truth_rows(path: Path) -> Iterable[Sequence[object]]:
    """FERET's `name_value` folder: a file of `key=value` lines for each subject."""
    people = [
        {
            **dict(re.findall(r"^(gender|yob|race)=(.*)$", file.read_text("latin-1"), re.M)),
            "subject": file.stem,
        }
        for file in sorted(path.rglob("*.txt"))
        if file.stem == file.parent.name
    ]
    if not people:
        raise CurateError(f"{path} is a folder, and holds no ground truth such as 00001/00001.txt.")
    header = ["subject", "gender", "yob", "race"]
    return [header, *([person.get(key) for key in header] for person in people)]


def _rows(path: Path, encoding: str | None = None) -> dict[int, list[str]]:
    """The rows that are not empty, by their number."""
    reader: Callable[[Path], Iterable[Sequence[object]]] = partial(_text_rows, encoding=encoding)
    if path.is_dir():
        reader = _ground_truth_rows
    elif path.suffix.lower() in _WORKBOOKS:
        reader = _workbook_rows
    elif path.suffix.lower() == ".parquet":
        reader = _parquet_rows
    rows, number = {}, 0
    try:
        _require_at_most(path, path.stat().st_size, MOST_BYTES, "bytes")
        for number, row in enumerate(reader(path), 1):
            _require_at_most(path, len(row), MOST_COLUMNS, "columns")
            cells = list(map(cell_text, row))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows[number] = cells
    except csv.Error as error:
        raise CurateError(
            f"{path}, row {number + 1}: a quote is out of place ({error})."
        ) from error
    except (OSError, pa.ArrowException, python_calamine.CalamineError) as error:
        raise CurateError(f"Cannot read the sheet {path}: {error}.") from error
    return rows


def _is_file(cell: str) -> bool:
    return without_extension(cell) != cell


def _header(path: Path, rows: dict[int, list[str]]) -> tuple[int, list[str]]:
    """The header's row number and cells. A title may stand above it."""
    top = list(rows.items())[:30]
    first_data = next((number for number, row in top if any(map(_is_file, row))), None)
    above = [(n, row) for n, row in top if len(row) > 1 and (first_data is None or n < first_data)]

    def fitness(item: tuple[int, list[str]]) -> tuple[int, int]:
        return sum(column_name(cell) in _HEADERS for cell in item[1]), sum(map(bool, item[1]))

    if above and (first_data or fitness(max(above, key=fitness))[0]):
        return max(above, key=fitness)
    if first_data and len(rows[first_data]) == 2:  # As CelebA's identity list.
        return first_data - 1, ["file", "subject"][:: 1 if _is_file(rows[first_data][0]) else -1]
    raise CurateError(
        f"{path} has no header row. Add one with a `file` or a `subject` column, and the labels."
    )


def _named(path: Path, header: list[str], table: pd.DataFrame) -> pd.DataFrame:
    names = {
        number: column_name(cell) or f"column_{number + 1}" for number, cell in enumerate(header)
    }
    names = {p: name for p, name in names.items() if header[p] or table[p].notna().any()}
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise CurateError(f"{path} has two columns called {repeated[0]!r}. Rename one.")
    table = table[list(names)].rename(columns=names)
    with_files = [name for name in table if table[name].dropna().head(20).map(_is_file).any()]
    for role, words in ROLES.items():
        found = [word for word in words.split() if word in table]
        if role == FILE:
            local = [name for name in with_files if "url" not in name]
            found = [name for name in found if name in local] or local or found
        elif role == "subject" and FILE in table:
            # Beside a file column, a bare `id` is as likely to number the rows.
            found = [name for name in found if name != "id"]
        if found:
            table = table.rename(columns={found[0]: role})
    if FILE not in table and "subject" not in table:
        raise CurateError(
            f"{path} has neither a `file` nor a `subject` column. It has: {', '.join(table.columns)}."
        )
    # `DataFrame.assign` cannot set a column called `self`.
    return table.rename(columns={name: f"sheet_{name}" for name in (*RESERVED, "self")})


def _without_errors(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    """A formula that failed might have given anything, a refusal of consent included."""
    for name in table.columns.drop("age", errors="ignore"):
        if len(failed := table.loc[table[name].str.fullmatch(_ERROR_CELL), name]):
            raise CurateError(
                f"{path}, row {failed.index[0]}: the {name.lstrip('_')} is {failed.iloc[0]}, a "
                "spreadsheet's error, which could stand for any value. Correct the cell, or empty it."
            )
    return table


def _spelled(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    if (stated := consent.stated(table)).notna().any():
        table["consent"] = stated
    if "age" in table:
        bands = table["age"].str.fullmatch(AGE_BAND.pattern, case=False)
        if bands.any():
            groups = table["age"].where(bands)
            table["age_group"] = (
                table["age_group"].fillna(groups) if "age_group" in table else groups
            )
            table["age"] = table["age"].mask(bands)
    for name in {"age", "gender"} & set(table.columns):
        spelled = {}
        for row, value in table[name].dropna().drop_duplicates().items():
            try:
                spelled[value] = spell(name, value)
            except CurateError as error:
                raise CurateError(f"{path}, row {row}: {error}") from None
        table[name] = table[name].map(spelled).astype("str")
    return table


def plain_table(path: Path) -> pd.DataFrame:
    """Text columns under the first row's names, indexed by row number."""
    rows = _rows(path)
    header = rows.pop(min(rows)) if rows else []
    cells = {number: dict(zip(header, row, strict=False)) for number, row in rows.items()}
    table = pd.DataFrame.from_dict(cells, "index", dtype="str").reindex(columns=header)
    return table.mask(table == "")


def read_list(path: Path) -> list[str]:
    """The lines of a text file."""
    try:
        return [line for line in map(tidy, _decoded(path, None).splitlines()) if line]
    except OSError as error:
        raise CurateError(f"Cannot read {path}: {error.strerror}.") from error


def read_sheet(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Text columns under our names, with `_row` and, where it names files, `_file`."""
    rows = _rows(path, known_encoding(encoding))
    start, header = _header(path, rows)
    body = {number: row for number, row in rows.items() if number > start and row != header}
    for number, row in body.items():
        if len(row) > len(header):
            raise CurateError(
                f"{path}, row {number} has {len(row)} cells under a header of {len(header)}. "
                "Name the extra column, or put quotes round a value that holds the separator."
            )
    padded = [row + [""] * (len(header) - len(row)) for row in body.values()]
    table = pd.DataFrame(padded, index=list(body), columns=range(len(header)), dtype="str")
    table = _named(path, header, table.mask(table == ""))
    table = _without_errors(path, table).apply(formulas.unguarded)
    return _spelled(path, table).reset_index(names=ROW)
