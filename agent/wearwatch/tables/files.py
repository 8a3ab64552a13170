"""A file as cells of trimmed text, under their column names and indexed by line number."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables.layout import HEAD_ROWS, WHITESPACE, Layout, find_layout, find_separator, split
from wearwatch.tables.names import key, listed
from wearwatch.tables.numbers import NUMBER
from wearwatch.tools.table_options import TableOptions

# All of C-MAPSS is 45 MB and 7 million cells. A table at these limits needs about 4 GB of memory.
MAX_BYTES = 512 * 2**20
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000
_CHUNK_CELLS = 1_000_000  # pandas makes a Python string of each cell on its way to the compact form
_TEXT = pd.StringDtype("pyarrow")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|average|mean)\b:?")


class Cells(NamedTuple):
    text: pd.DataFrame
    has_header: bool
    point_is_usual: bool
    """Whether "1.234" can be taken at face value. Where decimal commas are used, so are semicolons and tabs."""


def read_cells(path: Path, options: TableOptions) -> Cells:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise WearwatchError("this is a folder; name the files in it")
        if suffix in (".xls", ".ods", ".zip", ".npz"):
            raise WearwatchError(f"{suffix} files are not read as tables; save the table as .xlsx or .csv")
        if suffix in (".parquet", ".pq"):
            cells = _read_parquet(path)
        elif suffix in (".xlsx", ".xlsm"):
            cells = _read_workbook(path, options.sheet)
        else:
            cells = _read_text(path, options.encoding)
        if cells.text.empty:
            raise WearwatchError("there are no rows of data")
    except WearwatchError as error:
        raise WearwatchError(f"{path}: {error}") from None
    except UnicodeError:
        encoding = options.encoding.removesuffix("-sig")
        raise WearwatchError(
            f"{path}: this is not {encoding} text; save it as CSV UTF-8, or add --encoding (such as cp1252 or utf-16)"
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise WearwatchError(f"{path}: cannot read it: {getattr(error, 'strerror', None) or error}") from None
    return cells


def _read_text(path: Path, encoding: str) -> Cells:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        _check_size(size=path.stat().st_size)
        content = file.read(MAX_BYTES + 1)
    _check_size(size=len(content))
    text = io.TextIOWrapper(io.BytesIO(content), encoding)
    head = [line.rstrip("\n") for line in islice(text, HEAD_ROWS)]
    if any("\0" in line.rstrip("\0")[:2] for line in head[:1]):
        raise UnicodeError
    separator = find_separator(head)
    rows = split(head, separator)
    widest = max(map(len, rows), default=0)
    _check_size(columns=widest)
    layout = find_layout(rows)
    width = max(layout.width, *map(len, rows[layout.start :]), 1)
    _check_size(cells=width * max(content.count(b"\n"), content.count(b"\r")))

    text.seek(0)
    for _ in range(layout.start):
        text.readline()
    try:
        with pd.read_csv(
            text,
            sep=r"\s+" if separator == WHITESPACE else separator,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=_CHUNK_CELLS // width,
        ) as chunks:
            body = pd.concat(chunk.astype(_TEXT) for chunk in chunks)
    except pd.errors.ParserError as error:
        if long := re.search(r"in line (\d+), saw", str(error)):
            raise _too_many_cells(int(long[1]) + layout.start, layout) from None
        raise WearwatchError(f"a quotation mark is never closed, or the text is damaged ({error})") from None
    body.index += layout.start + 1
    table = _tidy(body, layout)
    if separator == WHITESPACE and not table.empty and len(short := table.index[table.iloc[:, -1] == ""]):
        raise WearwatchError(
            f"line {short[0]} has fewer than {table.shape[1]} values, and spaces cannot show which is missing; "
            "write NaN in its place"
        )
    return Cells(table, layout.names is not None, separator in (",", WHITESPACE))


def _read_workbook(path: Path, sheet: str | None) -> Cells:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(size=sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # about styles that it drops
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for page in book.worksheets:
                page.reset_dimensions()  # some programs state them wrongly
            used = {page.title: page for page in book.worksheets if any(map(any, islice(page.values, HEAD_ROWS)))}
            if sheet is None:
                chosen = [name for name, page in used.items() if _holds_readings(page.values)] or list(used)
            else:
                chosen = [name for name in used if key(name) == key(sheet)]
            if used and len(chosen) != 1:
                raise WearwatchError(f"choose one of the sheets {listed(used)} with --sheet")
            rows, width = [], 1
            for row in used[chosen[0]].values if used else ():
                rows.append(["" if value is None else str(value).strip() for value in row])
                width = max(width, len(row))
                _check_size(cells=len(rows) * width, columns=width)
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError) as error:
        raise WearwatchError(f"damaged, or not a workbook ({error}); save it again as .xlsx") from None
    rows = [row + [""] * (width - len(row)) for row in rows]
    layout = find_layout(rows[:HEAD_ROWS])
    lines = range(layout.start + 1, len(rows) + 1)
    body = pd.DataFrame(rows[layout.start :], lines, range(width), dtype=_TEXT)
    return Cells(_tidy(body, layout), layout.names is not None, point_is_usual=True)


def _holds_readings(rows: Iterable[Sequence[object]]) -> bool:
    """False of a sheet of notes. Numbers that were stored as text count, so that no sheet of data is passed over."""
    numbered = (any(re.fullmatch(NUMBER, str(cell)) for cell in row) for row in islice(rows, HEAD_ROWS))
    return sum(numbered) > 1


def _read_parquet(path: Path) -> Cells:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            source = pyarrow.parquet.ParquetFile(file)
            about = source.metadata
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            _check_size(size, about.num_rows * about.num_columns, about.num_columns)
            stored = source.read()
        columns = {}
        for name, column in zip(stored.column_names, stored.columns, strict=True):
            if pyarrow.types.is_duration(column.type):
                columns[f"{name} (s)"] = pyarrow.array(column.to_pandas().dt.total_seconds())
            elif pyarrow.types.is_timestamp(column.type):
                columns[name] = column.cast(pyarrow.timestamp(column.type.unit))  # UTC, whatever its zone
            elif not pyarrow.types.is_nested(column.type):
                columns[name] = column
        body = pd.DataFrame(
            {at: pd.array(column.cast("string").fill_null(""), _TEXT) for at, column in enumerate(columns.values())}
        )
    except pyarrow.ArrowException as error:
        raise WearwatchError(f"damaged, or not a Parquet file ({error})") from None
    body.index += 1
    names = ["" if name.startswith("__index_level_") else name for name in columns]
    return Cells(_tidy(body, Layout(names, 0, len(names))), has_header=True, point_is_usual=True)


def _tidy(body: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Name the columns, and drop empty rows and columns, repeats of the header, and totals and notes at the end."""
    if body.empty:
        return body
    body = pd.DataFrame({column: cells.str.strip() for column, cells in body.items()})
    filled = (body != "").to_numpy(bool)
    keep = np.asarray(filled.any(axis=1))
    if layout.names:
        named = [(column, name) for column, name in enumerate(layout.names) if name][:3]
        keep &= ~pd.concat([body[column] == name for column, name in named], axis=1).all(axis=1).to_numpy(bool)
    for row in keep.nonzero()[0][:-6:-1]:
        first, *others = (cell for cell in body.iloc[row] if cell)
        is_note = not others and layout.width > 1 and filled[row, 0] and not first[0].isdigit()
        if not is_note and not (_TOTAL.fullmatch(first) and (body[filled[row].argmax()] == first).sum() == 1):
            break
        keep[row] = False
    body, filled = body[keep], filled[keep]
    if len(long := body.index[np.flatnonzero(filled[:, layout.width :].any(axis=1))]):
        raise _too_many_cells(long[0], layout)

    given = layout.names or [""] * layout.width
    names = {column: name or f"c{column + 1}" for column, name in enumerate(given) if name or filled[:, column].any()}
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise WearwatchError(f"more than one column is named {quote(repeated[0])}; give each a name of its own")
    return body[list(names)].rename(columns=names)


def _too_many_cells(line: int, layout: Layout) -> WearwatchError:
    return WearwatchError(
        f"line {line} has more cells than the table's {layout.width} columns; "
        "look for a stray separator, or a decimal comma that needs quotation marks"
    )


def _check_size(size: int = 0, cells: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise WearwatchError(
            f"too large: a table may have {MAX_BYTES // 2**20} MB unpacked, {MAX_CELLS:,} cells and "
            f"{MAX_COLUMNS:,} columns; split it into several files"
        )
