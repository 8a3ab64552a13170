"""Which column of a table is its time, and what that time counts."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables.dates import CLOCK, parse_dates
from wearwatch.tables.names import match_column, stem, words
from wearwatch.tables.numbers import MISSING, CellError, unit_after
from wearwatch.tables.table import Table
from wearwatch.tools.table_options import CYCLES, EARLIEST_DATE, SECONDS_IN

_DAY_S = 86400
_SPREADSHEET_1970 = 25569
_DATE_WORDS = {"date", "datetime", "fecha", "datum"}
_UNIT_WORDS = {
    CYCLES: "cycle cycles ciclo ciclos zyklus zyklen flights",
    "ms": "ms millis milliseconds",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "hours": "h hr hrs hour hours horas heures stunden betriebsstunden",
    "days": "d day days dias jours tage",
}
_UNIT_OF = {word: unit for unit, spellings in _UNIT_WORDS.items() for word in spellings.split()}
_TIME_WORDS = {"t", "ts", "time", "timestamp", "epoch", "age", "runtime", "elapsed", "uptime"}
_TIME_WORDS |= {"tiempo", "temps", "tempo", "zeit", "zeitstempel", *_DATE_WORDS}
_FILLERS = {"in", "of", "year", "stamp", "step", "unix", "utc", "no", "nr", "number", "count", "operating", "op"}
_FILLERS |= {"run", "running", "flight", "engine", "service", "total"}


class Clock(NamedTuple):
    columns: tuple[str, ...]
    values: NDArray[np.float64]
    """(rows,) NaN where a row has no time."""
    unit: str | None
    """ "cycles", a key of SECONDS_IN, or None if the table does not say."""
    dated: bool = False
    """Whether the values are Unix seconds."""


def unit_in_name(column: str) -> str | None:
    """The unit that a name states.

    >>> [unit_in_name(name) for name in ("t_s", "hour_of_year", "Time (min)", "time_in_cycles", "Time Stamp")]
    ['s', 'hours', 'min', 'cycles', None]
    """
    return next((_UNIT_OF[word] for word in reversed(words(column)) if word in _UNIT_OF), None)


def named_as_time(column: str) -> bool:
    """True of "t_s" and "Operating hours", but not of "speed_m_s", "s", "T (°C)" or "cycle_time"."""
    parts = set(words(column)) - _FILLERS
    if not parts <= _TIME_WORDS | set(_UNIT_OF) or words(column) == ["cycle", "time"] or column == "T":
        return False
    return any(word in _TIME_WORDS or len(word) > 3 for word in parts)


def find_clock(table: Table, taken: Collection[str], dates_first: bool) -> Clock | None:
    """The table's time, or None if row order is all it has. `taken` columns have another job."""
    if given := table.options.time:
        if given == "row" and not match_column(table.columns, given):
            return None
        return read_clock(table, *table.find_all(given))
    kinds = {column: table.kind(column) for column in table.columns if column not in taken}
    dates = [column for column, kind in kinds.items() if kind == "date"]
    dates = [column for column in dates if named_as_time(column)] or dates
    clocks = [column for column, kind in kinds.items() if kind == "clock"]
    named = [column for column, kind in kinds.items() if kind == "number" and named_as_time(column)]
    if dates and clocks and not table.cells[dates[0]].str.contains(":").any():
        found = [read_clock(table, dates[0], clocks[0])]
    elif len(dates) > 1:
        raise WearwatchError(f"{table.path}: both {quote(dates[0])} and {quote(dates[1])} hold dates; add --time COL")
    else:
        found = [read_clock(table, column) for column in (dates or clocks[:1])]
    # Beside a date, "hour" and "day" are parts of it and not an age.
    found += [read_clock(table, name) for name in named if not (found and stem(name) in ("hour", "day", "minute"))]
    if not found and (doubtful := match_column(kinds, "cycle time")) and kinds[doubtful] == "number":
        clock = read_clock(table, doubtful)  # how long a cycle took, unless it counts from the first
        found = [clock] if np.nanmin(clock.values) in (0, 1) and not np.nansum(clock.values % 1) else []
    if not found and (unread := [name for name, kind in kinds.items() if kind == "text" and named_as_time(name)]):
        return read_clock(table, unread[0])  # fails, naming the cell
    if dates_first:
        return min(found, key=lambda clock: (not clock.dated, clock.unit not in SECONDS_IN), default=None)
    return min(found, key=lambda clock: (clock.unit != CYCLES, clock.unit is None, clock.dated), default=None)


def read_clock(table: Table, *columns: str) -> Clock:
    """Read one column of numbers, dates or times of day, or a date column and a time column together."""
    first = columns[0]
    kind = table.kind(first)
    with table.locating(first):
        if len(columns) > 1 or kind in ("date", "text"):
            cells = table.cells[first]
            for column in columns[1:]:  # a spreadsheet gives a date alone as midnight
                cells = (cells.str.removesuffix(" 00:00:00") + " " + table.cells[column]).str.strip()
            dates = parse_dates(cells, table.options.date_order)
            seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
            return Clock(columns, np.asarray(seconds, np.float64), "s", dated=True)
        if kind == "clock":
            return Clock(columns, _time_of_day(table.cells[first]), "s")
    values = table.numbers(first)
    if np.isnan(values).all():
        raise WearwatchError(f'{table.path}: the time column {quote(first)} is empty; add --time COL, or "--time row"')
    stated = unit_in_name(unit_after(table.cells[first])) or unit_in_name(first)
    if stated in (None, "s", "ms") and table.options.time_unit != CYCLES:
        for per_second in (1.0, 1e3, 1e6, 1e9):
            if EARLIEST_DATE < np.nanmedian(values) / per_second < 5e9:  # Unix time between 1989 and 2128
                return Clock(columns, values / per_second, "s", dated=True)
    unit = table.options.time_unit or stated or ("s" if stem(first) == "ts" else None)
    if (unit == "days" or (not unit and stem(first) in _DATE_WORDS)) and 32_500 < np.nanmedian(values) < 83_000:
        # A spreadsheet's dates between the same years. No machine is ninety years old.
        return Clock(columns, np.round((values - _SPREADSHEET_1970) * _DAY_S, 3), "s", dated=True)
    return Clock(columns, values, unit)


def unknown_unit(table: Table, clock: Clock) -> WearwatchError:
    column = clock.columns[0]
    return WearwatchError(
        f"{table.path}, line {table.cells.index[-1]}, column {quote(column)}: {quote(table.cells[column].iloc[-1])} "
        f"has no unit; add --time-unit with one of {', '.join([CYCLES, *SECONDS_IN])} (a spreadsheet's dates are days)"
    )


def _time_of_day(cells: "pd.Series[str]") -> NDArray[np.float64]:
    """Seconds since the first midnight. A step back of more than half a day is taken as the next day."""
    present = ~cells.str.fullmatch(MISSING).to_numpy(bool)
    text = cells[present]
    if not (readable := text.str.fullmatch(CLOCK)).all():
        raise CellError(text[~readable], "is not a time like the others; write it as 14:30:00")
    parts = text.str.replace(",", ".").str.split(":", expand=True).fillna("0").to_numpy(np.float64)
    seconds = parts @ np.array([3600.0, 60.0, 1.0])[: parts.shape[1]]
    if seconds.max() < _DAY_S:
        seconds[1:] += _DAY_S * np.cumsum(np.diff(seconds) < -_DAY_S / 2)
    values = np.full(len(cells), np.nan)
    values[present] = seconds
    return values
