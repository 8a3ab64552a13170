"""One table as lives: its time, its fields and how each life ended."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables import Table
from wearwatch.tables.clock import Clock, find_clock, read_clock, unknown_unit
from wearwatch.tables.known import CMAPSS_SETTINGS, cmapss_columns
from wearwatch.tables.names import listed, match_column
from wearwatch.tables.roles import HISTORY_COLUMNS, find_unit, is_history, match_fields, split_units
from wearwatch.tools.table_options import CYCLES, SECONDS_IN
from wearwatch_training.rul import outcomes
from wearwatch_training.rul.answers import countdown_rate, is_partial_label, left_at_end, named_as_answer
from wearwatch_training.rul.fleet import Columns, Life


class HistoryTable:
    """Reads the table as `like` describes, or else as the table itself suggests."""

    def __init__(self, table: Table, args: argparse.Namespace, like: Columns | None) -> None:
        self.table, self._args, self._like = table, args, like
        self.notes: list[str] = []
        self._unit = find_unit(table, like.fields if like else ())
        self._outcome = outcomes.find_outcome(table, args)
        self._clock = self._find_clock()
        counts_cycles = self._clock is not None and self._clock.unit == CYCLES
        self._units = split_units(table, self._unit, self._clock, *([0.0] if counts_cycles else []))
        if self._outcome and not (args.failed or args.truth):
            units, self._units = len(self._units), outcomes.split_at_repairs(table, self._outcome, self._units)
            if len(self._units) > units:
                self.notes.append(
                    f"{table.path}: a new life begins after each end that {quote(self._outcome)} marks, "
                    f"which makes {len(self._units)} lives"
                )
        self._taken = {*self._unit, *(self._clock.columns if self._clock else ()), self._outcome or ""}
        self.time_unit, self._scale = self._find_time_unit()

    def own_columns(self) -> Columns:
        """Every column of numbers that has no other job."""
        table, args = self.table, self._args
        skipped = self._taken | set(table.find_all(args.ignore) if args.ignore else ())
        if is_history(table):
            skipped |= set(HISTORY_COLUMNS)
        kinds = {column: table.kind(column) for column in table.columns if column not in skipped}
        numeric = [column for column, kind in kinds.items() if kind == "number"]
        if others := [column for column in kinds if column not in numeric]:
            self.notes.append(f"left out {listed(others)}: not numbers")
        if args.settings:
            settings = table.find_all(args.settings)
            if unfit := [column for column in settings if column not in numeric]:
                raise WearwatchError(f"{table.path}: --settings takes columns of numbers, not {listed(unfit)}")
        else:
            laid_out = cmapss_columns(table)
            usual = {laid_out.get(setting) for setting in CMAPSS_SETTINGS}
            settings = [column for column in numeric if column in usual or "setting" in column.lower()]
        counter = "cycle" if self._clock is None else None if self._clock.dated else self._clock.columns[0]
        sensors = tuple(column for column in numeric if column not in settings)
        return Columns(tuple(dict.fromkeys(settings)), sensors, counter, self.time_unit)

    def lives(self, fields: Sequence[str], truths: Sequence[Path]) -> list[Life]:
        """The lives, with `fields` as their values. Dated ones still count time from 1970."""
        table = self.table
        columns = match_fields(table, fields, self._taken)
        if absent := [field for field in fields if field not in columns and not named_as_answer(field)]:
            if 2 * len(absent) > len(fields):
                raise WearwatchError(f"{table.path}: no column for {listed(absent)}; name each with --column FIELD=COL")
            self.notes.append(f"{table.path} has no column for {listed(absent)}: read as missing")
        lives = self._cut([columns.get(field) for field in fields])
        ends = self._endings(truths) or self._endings_from_values(lives, fields)
        return [replace(life, remaining=end) for life, end in zip(lives, ends, strict=True)]

    def _find_clock(self) -> Clock | None:
        table, like = self.table, self._like
        if not table.options.time:
            if like and like.counter and (column := match_column(table.columns, like.counter)):
                return self._with_unit(read_clock(table, column))
            if not like and is_history(table) and (counter := self._history_counter()):
                return self._with_unit(counter)
        taken = [*self._unit, *(like.fields if like else ())]
        clock = find_clock(table, taken, dates_first=like is not None and like.counter is None)
        if clock is None and not table.options.time:
            self.notes.append(f"{table.path} has no time column: each row is taken as one cycle (see --time)")
        return clock and self._with_unit(clock)

    def _history_counter(self) -> Clock | None:
        """An export has its monitor's counter, if any, after `ts`. Unlike a sensor, it rises at every row."""
        table = self.table
        if len(table.columns) < 4 or table.kind(table.columns[3]) != "number":
            return None
        clock = read_clock(table, table.columns[3])
        lives = split_units(table, self._unit, read_clock(table, "ts"), most_repeats=1).values()
        steps = np.concatenate([np.diff(clock.values[rows]) for rows in lives])
        return clock if not len(steps) or np.mean(steps > 0) > 0.95 else None

    def _with_unit(self, clock: Clock) -> Clock:
        if clock.unit:
            return clock
        if self._like and self._like.counter == clock.columns[0]:
            return clock._replace(unit=self._like.time_unit)
        steps = np.diff(np.unique(clock.values[~np.isnan(clock.values)]))
        if (steps % 1 == 0).all() and np.nanmin(clock.values) < 1000 and (not len(steps) or np.median(steps) == 1):
            return clock._replace(unit=CYCLES)
        raise unknown_unit(self.table, clock)

    def _find_time_unit(self) -> tuple[str, float]:
        """The fleet's unit of time, and how many of it one of the table's is."""
        clock = self._clock
        own = (clock and clock.unit) or CYCLES
        wanted = self._like.time_unit if self._like else own
        if clock and clock.dated and not self._like:
            span_s = np.median([np.ptp(clock.values[rows]) for rows in self._units.values()])
            # The largest unit of which a usual life has fifty.
            fitting = (unit for unit in ("days", "hours", "min") if span_s >= 50 * SECONDS_IN[unit])
            wanted = self.table.options.time_unit or next(fitting, "s")
        if own == wanted:
            return wanted, 1.0
        if CYCLES in (own, wanted):
            raise WearwatchError(
                f"{self.table.path}: its time is in {'dates' if clock and clock.dated else own}, but {wanted} are "
                'needed; choose a column with --time, its unit with --time-unit, or count rows with "--time row"'
            )
        return wanted, SECONDS_IN[own] / SECONDS_IN[wanted]

    def _cut(self, columns: Sequence[str | None]) -> list[Life]:
        table, clock = self.table, self._clock
        values = np.full((len(table.cells), len(columns)), np.nan, np.float32)
        for index, column in enumerate(columns):
            if column:
                numbers = table.numbers(column)
                values[:, index] = np.where(np.abs(numbers) < 1e38, numbers, np.nan)  # float32 ends there
        return [
            Life(
                name,
                table.path,
                clock.values[rows] * self._scale if clock else np.arange(1.0, len(rows) + 1),
                values[rows],
                remaining=None,
                start_ts=float(clock.values[rows[0]]) if clock and clock.dated else None,
            )
            for name, rows in self._units.items()
        ]

    def _endings(self, truths: Sequence[Path]) -> list[float | None] | None:
        """What a flag, a truth file or an outcome column says, if any does."""
        table, args, names = self.table, self._args, list(self._units)
        is_test = outcomes.is_test_file(table)
        truth = args.truth or (outcomes.truth_beside(table.path, truths) if is_test else None)
        if truth:
            scale = 1.0 if self._clock and self._clock.dated else self._scale
            return [left and left * scale for left in outcomes.read_truth(truth, names, table.options)]
        if args.failed and not is_test:
            return outcomes.named_failures(args.failed, names)
        if self._outcome:
            return outcomes.read_outcomes(table, self._outcome, self._units)
        return None

    def _endings_from_values(self, lives: Sequence[Life], fields: Sequence[str]) -> list[float | None]:
        """Every unit failed at its last row, unless something in the table speaks against that."""
        table, is_test = self.table, outcomes.is_test_file(self.table)
        named = [name for name in table.columns if named_as_answer(name) and table.kind(name) == "number"]
        for column in named:
            # In a test set, a column that ends at 0 was worked out from the last row, as if that were a failure.
            if (left := left_at_end(self._cut([column]), 0)) and not (is_test and set(left) == {0}):
                if set(left) != {0}:
                    self.notes.append(f"{table.path}: {quote(column)} gives the life left after each unit's last row")
                return left
        if is_test:
            self.notes.append(f"{table.path} is a test set with no truth beside it: no unit is taken as failed")
            return [None] * len(lives)
        for index, field in enumerate(fields if self._like is None else ()):
            if is_partial_label(lives, index):
                raise outcomes.ask_outcome(table, f"{quote(field)} turns to 1 in only some units", field)
            rate = countdown_rate(lives, index)
            if rate and abs(rate - 1) < 1e-3 and set(left_at_end(lives, index) or [0]) != {0}:
                raise outcomes.ask_outcome(table, f"{quote(field)} counts down but stops short of 0 (is it RUL?)")
        if self._clock and self._clock.dated and (current := _still_reporting(self._clock, self._units)) > 1:
            raise outcomes.ask_outcome(table, f"{current} units still report when the table ends")
        self.notes.append("each unit is taken to have failed at its last row (see --outcome and --failed)")
        return [0.0] * len(lives)


def _still_reporting(clock: Clock, units: Mapping[str, NDArray[np.intp]]) -> int:
    steps = np.concatenate([np.diff(clock.values[rows]) for rows in units.values()])
    ends = np.array([clock.values[rows[-1]] for rows in units.values()])
    return int((ends > ends.max() - np.median(steps)).sum()) if len(steps) else 0
