"""A table's rows as the frames that one monitor would have received."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor
from wearwatch.tables import Table
from wearwatch.tables.clock import Clock, find_clock, read_clock, unit_in_name, unknown_unit
from wearwatch.tables.names import listed, match_column
from wearwatch.tables.roles import column_at, find_unit, is_history, match_fields, open_table, split_units
from wearwatch.tools.display import note
from wearwatch.tools.file_names import asset_names
from wearwatch.tools.table_options import CYCLES, SECONDS_IN, TableOptions

_CHUNK_ROWS = 4096
_LATEST_S = 1e11  # frames' times end here


def read_frames(
    path: Path, config: MonitorConfig, monitor: Monitor, options: TableOptions
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every unit's frames, merged in order of time."""
    table = open_table(path, options, config.payload.asset)
    if config.waveforms and not is_history(table):
        raise WearwatchError(
            f"{path}: monitor {quote(config.name)} reads waveforms; give it a PRONOSTIA folder, an .npz file or a "
            "`history` export. For a table of features, train a model on it with `wearwatch train bearing`"
        )
    fields = [name for name in (monitor.columns if config.waveforms else monitor.inputs) if name != monitor.counter]
    sources = {} if is_history(table) else _source_columns(table, config, fields)  # history is already converted
    table.options = replace(table.options, column=(*sources.items(), *options.column))
    claimed = [*filter(None, (match_column(table.columns, field) for field in fields)), *sources.values()]
    claimed += [table.find(column) for _, column in options.column]
    unit = find_unit(table, claimed)
    counter, clock = _find_times(table, config, monitor, [*unit, *claimed])
    timing = [column for found in (counter, clock) if found for column in found.columns]
    columns = match_fields(table, fields, [*unit, *timing])
    if absent := [field for field in fields if field not in columns]:
        note(f"{path} has no column for {listed(absent)}: read as missing (see --column)")

    values = {field: table.numbers(column) for field, column in columns.items()}
    for field, source in config.payload.fields.items():
        if field in sources and sources[field] == columns[field]:
            values[field] = values[field] * source.scale + source.offset
    units = split_units(table, unit, counter or clock)
    rows = np.concatenate(list(units.values()))
    values = {field: column[rows] for field, column in values.items()}
    lengths = [len(own) for own in units.values()]
    places = np.concatenate([np.arange(length, dtype=np.float64) for length in lengths])
    if monitor.counter and (counter or (unit_in_name(monitor.counter) or CYCLES) == CYCLES):
        values[monitor.counter] = counter.values[rows] if counter else places + 1
    values["ts"] = _seconds(table, clock, monitor)[rows] if clock else places * (monitor.step_s or 1.0)

    # A unit's own rows stay in the order of its counter, even where its clock steps back.
    merge_by = np.concatenate([np.fmax.accumulate(ts) for ts in np.split(values["ts"], np.cumsum(lengths)[:-1])])
    order = np.argsort(np.nan_to_num(merge_by), kind="stable")
    assets = np.repeat(np.array(asset_names(units), object), lengths)
    for start in range(0, len(order), _CHUNK_ROWS):
        chunk = order[start : start + _CHUNK_ROWS]
        numbers = np.column_stack([column[chunk] for column in values.values()])
        cells = numbers.astype(object)
        cells[np.isnan(numbers)] = None
        for asset, row in zip(assets[chunk], cells.tolist(), strict=True):
            yield asset, dict(zip(values, row, strict=True))


def _source_columns(table: Table, config: MonitorConfig, fields: list[str]) -> dict[str, str]:
    """The fields that the table has as the device sends them: under its names, and in its units."""
    paths = {field: source.path or field for field, source in config.payload.fields.items() if field in fields}
    return {field: column for field, path in paths.items() if (column := column_at(table, path))}


def _find_times(
    table: Table, config: MonitorConfig, monitor: Monitor, taken: list[str]
) -> tuple[Clock | None, Clock | None]:
    """The monitor's counter, and the time of day. A table may have either, both or neither."""
    name, counter = monitor.counter, None
    if name and not table.options.time:
        source = config.payload.fields.get(name)
        if column := match_column(table.columns, name) or column_at(table, source.path if source else None):
            counter = Clock((column,), table.numbers(column), None)
            taken = [*taken, column]
    column = None if table.options.time else column_at(table, config.payload.time)
    clock = read_clock(table, column) if column and column not in taken else find_clock(table, taken, dates_first=True)
    if name and clock and not counter and not clock.dated:
        wanted = unit_in_name(name)
        if clock.unit in SECONDS_IN and wanted in SECONDS_IN:
            counter = clock._replace(values=clock.values * SECONDS_IN[clock.unit] / SECONDS_IN[wanted])
        elif clock.unit is None or wanted in (None, clock.unit):
            counter = clock
    if clock and (clock.unit == CYCLES or (name and clock.unit is None)):
        return counter or clock, None
    return counter, clock


def _seconds(table: Table, clock: Clock, monitor: Monitor) -> NDArray[np.float64]:
    """Unix time. Times that are not dates count from 1970, so that they can still be read off the messages."""
    unit = clock.unit
    if unit is None:
        steps = np.diff(np.unique(clock.values[~np.isnan(clock.values)]))
        # Numbers that step as the monitor's frames do are seconds; 1, 2, 3 could count anything.
        if not (len(steps) and monitor.step_s and 1 != np.median(steps) == monitor.step_s):
            raise unknown_unit(table, clock)
    seconds: NDArray[np.float64] = np.round(clock.values * SECONDS_IN[unit or "s"], 6)
    seconds -= min(np.nanmin(seconds), 0)
    if np.nanmax(seconds) >= _LATEST_S:
        raise WearwatchError(f"{table.path}: {quote(clock.columns[0])} spans thousands of years; check --time-unit")
    return seconds
