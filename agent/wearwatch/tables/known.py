"""Public data sets that people bring as they are, recognised by their values."""

import re
from collections.abc import Sequence

import numpy as np

from wearwatch.tables.names import key
from wearwatch.tables.table import Table

CMAPSS_SETTINGS = ("setting1", "setting2", "setting3")
CMAPSS_FIELDS = (*CMAPSS_SETTINGS, *(f"s{number}" for number in range(1, 22)))
# Altitude, Mach number, throttle angle and inlet temperature, over all six regimes.
_CMAPSS_RANGES = ((-0.1, 42.1), (-0.01, 0.85), (59.9, 100.1), (444, 519))
_CLOCK_RANGES = ((0, 23), (0, 59), (0, 59), (0, 9))


def name_columns(table: Table) -> None:
    """Name the columns of a C-MAPSS or PRONOSTIA temperature file, which have no header."""
    columns = table.columns
    if table.has_header:
        return
    if len(columns) in (26, 27) and _within(table, columns[:2], [(0, np.inf)] * 2, whole=True):
        table.cells = table.cells.rename(columns=dict(zip(columns, ("unit", "cycle", *CMAPSS_FIELDS), strict=False)))
    elif len(columns) == 5 and _within(table, columns[:4], _CLOCK_RANGES, whole=True):
        hour, minute, second, tenth, value = (table.cells[column] for column in columns)
        clock = hour + ":" + minute.str.zfill(2) + ":" + second.str.zfill(2) + "." + tenth
        table.cells = clock.to_frame("time").assign(value=value)


def cmapss_columns(table: Table) -> dict[str, str]:
    """The column of each C-MAPSS field, if the table is C-MAPSS under names of its own."""
    columns = table.columns
    for first in range(min(5, len(columns) - len(CMAPSS_FIELDS) + 1)):
        if _within(table, columns[first : first + 4], _CMAPSS_RANGES):
            return dict(zip(CMAPSS_FIELDS, columns[first:], strict=False))
    return {}


def numbered_columns(table: Table) -> dict[str, str]:
    """Columns such as "sensor_2" and "op_setting_1", by the short names "s2" and "setting1"."""
    families = {"s": r"sen(?:sor)?(?:measure(?:ment)?)?0*(\d+)", "setting": r"op(?:erational)?(?:setting)?0*(\d+)"}
    return {
        short + found[1]: column
        for short, pattern in families.items()
        for column in table.columns
        if (found := re.fullmatch(pattern, key(column)))
    }


def _within(table: Table, columns: Sequence[str], ranges: Sequence[tuple[float, float]], whole: bool = False) -> bool:
    for column, (low, high) in zip(columns, ranges, strict=True):
        if table.kind(column) != "number":
            return False
        values = table.numbers(column)
        values = values[~np.isnan(values)]
        if ((values < low) | (values > high)).any() or (whole and (values % 1).any()):
            return False
    return True
