"""A table whose columns are read only when asked for, so that a doubt about one that nobody needs stops nothing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables.dates import CLOCK, DATE, parse_dates
from wearwatch.tables.files import read_cells
from wearwatch.tables.names import find_column
from wearwatch.tables.numbers import (
    MISSING,
    NUMBER,
    CellError,
    ambiguous,
    count_matches,
    decimal_mark,
    parse_numbers,
    unit_after,
)
from wearwatch.tools.table_options import TableOptions

Kind = Literal["number", "date", "clock", "text", "empty"]
# "(1.5)" and "1.5-" count as numbers here, so that such a column is refused and not passed over as text.
_SPELLINGS: dict[Kind, str] = {"number": f"[(]?{NUMBER}[)-]?", "date": DATE, "clock": CLOCK}
_SAMPLE = 200  # cells, spread over a column, that decide its kind


class Table:
    """The cells of one file. `cells` holds them as text, indexed by line number."""

    def __init__(self, path: Path, options: TableOptions | None = None) -> None:
        self.path = path
        self.options = options or TableOptions()
        self.cells, self.has_header, self._point_is_usual = read_cells(path, self.options)
        self._kinds: dict[str, Kind] = {}

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, name: str) -> str:
        try:
            return find_column(self.cells, name)
        except WearwatchError as error:
            raise WearwatchError(f"{self.path}: {error}") from None

    def find_all(self, names: str) -> list[str]:
        """The columns in a list such as "date,time". A column's own name may hold a comma."""
        return [self.find(name.strip()) for name in ([names] if names in self.cells else names.split(","))]

    def kind(self, column: str) -> Kind:
        """What most of a column's cells are."""
        if column not in self._kinds:
            self._kinds[column] = _kind(self.cells[column])
        return self._kinds[column]

    def numbers(self, column: str) -> NDArray[np.float64]:
        """(rows,) Finite, or NaN for missing."""
        cells = self.cells[column]
        with self.locating(column):
            if unit := unit_after(cells):
                if len(others := cells[~cells.str.endswith(unit) & ~cells.str.fullmatch(MISSING)]):
                    raise CellError(others, f"is not in {unit.strip()}, as the first is; give the column one unit")
                cells = cells.str.removesuffix(unit)
            return parse_numbers(cells, self.options.decimal or decimal_mark(cells) or self._borrow_mark(cells))

    def dates(self, column: str) -> "pd.Series[pd.Timestamp]":
        with self.locating(column):
            return parse_dates(self.cells[column], self.options.date_order)

    @contextmanager
    def locating(self, column: str) -> Iterator[None]:
        """Say where a CellError is."""
        try:
            yield
        except CellError as error:
            raise WearwatchError(f"{self.path}, line {error.line}, column {quote(column)}: {error}") from None

    def _borrow_mark(self, cells: "pd.Series[str]") -> str:
        """The decimal mark for a column that does not prove its own."""
        doubtful = ambiguous(cells)
        if doubtful.empty:
            return "point"
        if len(self._proven_marks) == 1:
            return next(iter(self._proven_marks))
        if self._point_is_usual and not self._proven_marks and not doubtful.str.contains(",").any():
            return "point"
        raise CellError(doubtful, "could have decimals or thousands; add --decimal point or --decimal comma")

    @cached_property
    def _proven_marks(self) -> set[str]:
        return {mark for column in self.columns if (mark := decimal_mark(self.cells[column]))}


def _kind(cells: "pd.Series[str]") -> Kind:
    sample = [cell for cell in cells.iloc[:: 1 + len(cells) // _SAMPLE].tolist() if not re.fullmatch(MISSING, cell)]
    sample = sample or cells[~cells.str.fullmatch(MISSING)].iloc[:_SAMPLE].tolist()
    if not sample:
        return "empty"
    unit = unit_after(cells)
    sample = [cell.removesuffix(unit) for cell in sample]
    fitting = (kind for kind, form in _SPELLINGS.items() if 2 * count_matches(form, sample) >= len(sample))
    return next(fitting, "text")


def read_table(path: Path, options: TableOptions | None = None) -> pd.DataFrame:
    """Read every column: numbers as floats, dates as UTC times, the rest as text. With no header, they are c1 to cN."""
    table = Table(path, options)

    def read(column: str) -> object:
        kind = table.kind(column)
        if kind in ("number", "empty"):
            return table.numbers(column)
        return table.dates(column) if kind == "date" else table.cells[column]

    return pd.DataFrame({column: read(column) for column in table.columns}, table.cells.index).reset_index(drop=True)
