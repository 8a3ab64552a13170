"""How each life in a table ended: in failure, with a known life left, or not at all."""

import argparse
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables import Table
from wearwatch.tables.names import key, listed, match_column, words
from wearwatch.tables.numbers import CellError
from wearwatch.tables.roles import find_unit, split_units
from wearwatch.tools.file_names import file_stem
from wearwatch.tools.table_options import TableOptions

_FAILED = {"failed", "failure", "fail", "broken", "dead"}
_REPLACED = {"replaced", "removed", "preventive"}
_NOT_FAILED = {"running", "unknown", "censored", "suspended", "retired", "ok", "healthy", "active", "normal"}
_NOT_FAILED |= {"inservice", "", *_REPLACED}
_YES, _NO = {"1", "10", "true", "yes", "y"}, {"0", "00", "false", "no", "n", ""}  # as keys: "1.0" is "10"
_OUTCOME_NAMES = ("outcome", "failed", "failure", "censored", "event", "status", "state")
_VAGUE_NAMES = ("status", "state")


def find_outcome(table: Table, args: argparse.Namespace) -> str | None:
    if args.outcome:
        return table.find(args.outcome)
    ignored = {key(name) for name in (args.ignore or "").split(",")}
    for name in _OUTCOME_NAMES:
        if name not in ignored and (column := match_column(table.columns, name)):
            if name in _VAGUE_NAMES and _FAILED.isdisjoint(map(key, table.cells[column].unique())):
                continue
            return column
    for column in table.columns:  # such as "is_failed" or "Machine failure", but not "time_to_failure"
        if key(column) not in ignored and {"failed", "failure", "censored", "outcome"} & set(words(column)):
            said = set(map(key, table.cells[column].unique()[:20]))
            if said <= _FAILED | _NOT_FAILED | _YES | _NO and len(said) > 1:
                return column
    return None


def split_at_repairs(table: Table, column: str, units: Mapping[str, NDArray[np.intp]]) -> dict[str, NDArray[np.intp]]:
    """A unit that is marked as failed or replaced, and then no longer, has begun another life: "P1#1", "P1#2"."""
    codes, spellings = pd.factorize(table.cells[column])
    endings = _FAILED | _REPLACED | (set() if "censor" in key(column) else _YES)
    ended = np.array([key(spelling) in endings for spelling in spellings])[codes]
    lives: dict[str, NDArray[np.intp]] = {}
    for name, rows in units.items():
        pieces = np.split(rows, np.flatnonzero(ended[rows[:-1]] & ~ended[rows[1:]]) + 1)
        lives |= {f"{name}#{number}" if len(pieces) > 1 else name: own for number, own in enumerate(pieces, 1)}
    return lives


def read_outcomes(table: Table, column: str, units: Mapping[str, NDArray[np.intp]]) -> list[float | None]:
    """0 for each unit whose last row says that it failed, else None."""
    yes, no = (_NO - {""}, _YES | {""}) if "censor" in key(column) else (_YES, _NO)
    last = table.cells[column].iloc[[rows[-1] for rows in units.values()]]
    said = last.map(key)
    if not (understood := said.isin(_FAILED | _NOT_FAILED | yes | no)).all():
        with table.locating(column):
            raise CellError(
                last[~understood],
                'does not say how a life ended; write "failed" or 1, or "running", "replaced" or 0, or add --failed',
            )
    return [0.0 if failed else None for failed in said.isin(_FAILED | yes)]


def named_failures(failed: str, names: Sequence[str]) -> list[float | None]:
    """The same from --failed, which may also list units of other files."""
    chosen = {name.strip() for name in failed.split(",")}
    return [0.0 if failed == "all" or name in chosen else None for name in names]


def is_truth_file(path: Path) -> bool:
    return re.fullmatch(r"rul(_fd\d+)?|(pm_)?truth", file_stem(path).lower()) is not None


def is_test_file(table: Table) -> bool:
    """Whether the name says that these histories were cut off before failure, as C-MAPSS's test sets are."""
    name = words(file_stem(table.path))
    return "test" in name and (len(name) == 1 or "s21" in table.cells or any(re.match(r"fd\d", word) for word in name))


def truth_beside(path: Path, given: Sequence[Path]) -> Path | None:
    """RUL_FD001 for test_FD001, among the files given or else in the same folder."""
    names = {file_stem(path).lower().replace("test", word) for word in ("rul", "truth")}
    return next(
        (other for other in (*given, *sorted(path.parent.iterdir())) if file_stem(other).lower() in names), None
    )


def read_truth(path: Path, names: Sequence[str], options: TableOptions) -> list[float | None]:
    """Each unit's life after its last row: from lines of unit and life, or from line n for unit n."""
    table = Table(path, TableOptions(time="row", decimal=options.decimal, encoding=options.encoding))
    if len(table.columns) > 2:
        raise WearwatchError(f"{path}: a truth file has a column of remaining lives, and at most a unit column too")
    unit = find_unit(table) or table.columns[:-1]
    column = next((column for column in table.columns if column not in unit), table.columns[-1])
    values = table.numbers(column)
    if (wrong := ~(values >= 0)).any():
        with table.locating(column):
            raise CellError(table.cells[column][wrong], "is not a remaining life; write a number from 0 up")
    if len(table.columns) == 2:
        by_name = {name: float(values[rows[-1]]) for name, rows in split_units(table, unit, None).items()}
    elif all(name.isdecimal() for name in names) and "0" not in names:
        by_name = {name: float(values[int(name) - 1]) for name in names if 0 < int(name) <= len(values)}
    elif len(values) == len(names):
        by_name = dict(zip(names, values.tolist(), strict=True))
    else:
        raise WearwatchError(f"{path}: {len(values)} lives for {len(names)} units; add a column that names each unit")
    if absent := [name for name in names if name not in by_name]:
        raise WearwatchError(f"{path}: no remaining life for units {listed(absent, 5)}; is it the right truth file?")
    return [by_name[name] for name in names]


def ask_outcome(table: Table, evidence: str, column: str | None = None) -> WearwatchError:
    choices = f"--outcome {quote(column)} if it marks failure" if column else "--outcome COL"
    return WearwatchError(
        f"{table.path}: {evidence}, so some units may not have failed. Say which did: add {choices}, "
        "--failed UNIT,UNIT,... or --failed all"
    )
