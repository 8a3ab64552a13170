"""What a table's columns are for: which names the unit, and which holds each field that a model reads."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables.clock import Clock
from wearwatch.tables.known import cmapss_columns, name_columns, numbered_columns
from wearwatch.tables.names import key, listed, match_column
from wearwatch.tables.narrow import find_tags, widen
from wearwatch.tables.numbers import CellError
from wearwatch.tables.table import Table
from wearwatch.tools.display import note
from wearwatch.tools.file_names import file_stem
from wearwatch.tools.table_options import TableOptions

HISTORY_COLUMNS = ("unit", "asset", "ts")
_UNIT_NAMES = (  # the likeliest first
    *("unit", "asset", "engine", "machine", "maquina", "maschine", "unidad", "moteur", "equipment", "device"),
    *("serial", "esn", "motor", "pump", "bearing", "sheet", ""),
)
_NUMBERED = "(?:id|no|nr|num|number|name)"
# Logs repeat a few times when a clock is set back. Units that were run together repeat far more.
_MOST_REPEATS = 0.2
_EVEN_BY_DESIGN = 10  # so many readings are not evenly spaced by chance


def open_table(path: Path, options: TableOptions, asset_path: str | None = None) -> Table:
    """A table with a named column for each field. `asset_path` is where a monitor's payloads name their asset."""
    table = Table(path, options)
    name_columns(table)
    table.options = replace(options, unit=options.unit or column_at(table, asset_path))
    if find_tags(table, ()) and not is_history(table):
        unit = find_unit(table)
        if tagged := find_tags(table, unit):
            widen(table, *tagged, unit)
    return table


def column_at(table: Table, path: str | None) -> str | None:
    """The column named after a payload's path, such as "fields.temp", or after its last part."""
    if path is None:
        return None
    return match_column(table.columns, path) or match_column(table.columns, path.rpartition(".")[2])


def is_history(table: Table) -> bool:
    """Whether `wearwatch history` wrote the table."""
    return tuple(table.columns[: len(HISTORY_COLUMNS)]) == HISTORY_COLUMNS


def find_unit(table: Table, taken: Collection[str] = ()) -> list[str]:
    """The columns that tell machines apart; none if the file is about one."""
    if given := table.options.unit:
        return [] if given == "file" and not match_column(table.columns, given) else table.find_all(given)
    for name in _UNIT_NAMES:
        for column in table.columns:
            if column not in taken and re.fullmatch(f"{name}{_NUMBERED}?" if name else "id", key(column)):
                cells = table.cells[column]
                is_reading = cells.str.fullmatch(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*|.?[°℃].*").any()
                if not is_reading and (name or cells.nunique() < len(cells)):  # an "id" may only number the rows
                    return [column]
    return []


def match_fields(table: Table, fields: Sequence[str], taken: Collection[str] = ()) -> dict[str, str]:
    """The column of each field that the table has: by --column, by name, or as a known data set lays them out."""
    free = [column for column in table.columns if column not in taken]
    found = {field: column for field in fields if (column := match_column(free, field))}
    if len(found) < len(fields):
        laid_out = cmapss_columns(table)
        if not set(fields) <= set(found) | set(laid_out) or set(laid_out).isdisjoint(fields):
            laid_out = numbered_columns(table) | found
        found |= {field: laid_out[field] for field in fields if field in laid_out}
    for field, column in table.options.column:
        if wanted := match_column(fields, field):
            found[wanted] = table.find(column)
        else:
            raise WearwatchError(f"--column: there is no field {quote(field)}; the fields are {listed(fields)}")
    if not found and len(free) == 1 and (not table.has_header or key(free[0]) == "value"):
        found = {fields[0]: free[0]}
        note(f"{table.path}: reading {quote(fields[0])} from the only column of values")
    if not found:
        raise WearwatchError(
            f"{table.path}: no column is named after the fields {listed(fields, 6)}; the table has "
            f"{listed(table.columns)}. Say which is which with --column {fields[0]}=COL"
        )
    return {field: found[field] for field in fields if field in found}


def split_units(
    table: Table, unit: Sequence[str], clock: Clock | None, most_repeats: float = _MOST_REPEATS
) -> dict[str, NDArray[np.intp]]:
    """Each unit's rows, in order of time. Of rows with the same time, the first is kept."""
    rows = np.arange(len(table.cells))
    if clock and (untimed := np.isnan(clock.values)).any():
        note(f"{table.path}: skipped {untimed.sum()} rows with no time, from line {table.cells.index[untimed][0]}")
        rows = rows[~untimed]
    codes, names = pd.factorize(_unit_names(table, unit, rows))
    order = np.lexsort((clock.values[rows] if clock else rows, codes))
    units = dict(zip(names, np.split(rows[order], np.cumsum(np.bincount(codes))[:-1]), strict=True))
    if clock is None:
        if not table.options.time:
            _check_row_order(table, max(units.values(), key=len))
        return units
    copies: NDArray[np.bool_] | None = None
    skipped: list[int] = []
    for name, own in units.items():
        repeats = np.append(False, np.diff(clock.values[own]) == 0)
        if repeats.any():
            copies = table.cells.duplicated().to_numpy() if copies is None else copies
            clashes = own[repeats & ~copies[own]]
            if len(clashes) > most_repeats * len(own):
                raise _repeated_time(table, clock, int(clashes[0]), name if unit else None)
            skipped += clashes.tolist()
            units[name] = own[~repeats]
    if skipped:
        note(
            f"{table.path}: skipped {len(skipped)} rows that repeat a time, from line {table.cells.index[min(skipped)]}"
        )
    return units


def _check_row_order(table: Table, rows: NDArray[np.intp]) -> None:
    """Row order is not time if a column of one unit's rows is a counter that has been shuffled."""
    for column in table.columns if len(rows) >= _EVEN_BY_DESIGN else ():
        values = pd.to_numeric(table.cells[column].iloc[rows], errors="coerce").to_numpy(np.float64, na_value=np.nan)
        steps, in_order = np.diff(values), np.diff(np.sort(values))
        if in_order[0] > 0 and np.allclose(in_order, in_order[0], rtol=0.01) and steps.min() < 0 < steps.max():
            raise WearwatchError(
                f"{table.path}: the rows are not in order, to judge by {quote(column)}; name the time with --time COL"
            )


def _unit_names(table: Table, unit: Sequence[str], rows: NDArray[np.intp]) -> "pd.Series[str]":
    if not unit:
        return pd.Series(file_stem(table.path), rows)
    parts = []
    for column in unit:
        cells = table.cells[column].iloc[rows]
        if (empty := cells == "").any():
            with table.locating(column):
                raise CellError(cells[empty], "does not say which unit the row is about; fill it in")
        spellings = list(cells.unique())
        names = [" ".join(unicodedata.normalize("NFKC", spelling.strip("\0")).split()) for spelling in spellings]
        if all(re.fullmatch(r"\d{1,15}([.,]0+)?|\d\.\d+[eE]\+?0?\d", name) for name in names):
            # A program that saves every number alike writes unit 7 as "7.0" or "7.000e+00".
            names = [name if name.isdigit() else f"{float(name.replace(',', '.')):.15g}" for name in names]
        parts.append(cells.map(dict(zip(spellings, names, strict=True))).astype(cells.dtype))
    return parts[0].str.cat(pd.concat(parts[1:], axis=1), sep="-") if len(parts) > 1 else parts[0]


def _repeated_time(table: Table, clock: Clock, row: int, unit: str | None) -> WearwatchError:
    column = clock.columns[-1]
    fix = (
        f"for unit {quote(unit)}, with other readings; give each life a name of its own (--unit takes COL,COL too)"
        if unit
        else "with other readings; if the table holds several machines, add --unit COL"
    )
    return WearwatchError(
        f"{table.path}, line {table.cells.index[row]}, column {quote(column)}: "
        f"{quote(table.cells[column].iloc[row])} comes again {fix}. If this is not the time, add --time COL"
    )
