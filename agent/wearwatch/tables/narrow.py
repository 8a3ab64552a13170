"""Tables with a row for each reading, as historians and time-series databases export them: time, tag, value."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables.clock import find_clock
from wearwatch.tables.files import MAX_CELLS, MAX_COLUMNS
from wearwatch.tables.names import key, listed
from wearwatch.tables.numbers import CellError
from wearwatch.tables.table import Table
from wearwatch.tools.display import note

_TAG_NAMES = ("field", "tag", "tagname", "channel", "signal", "sensor", "metric", "variable", "parameter")


def find_tags(table: Table, taken: Collection[str]) -> tuple[str, str] | None:
    """The column that names each reading, and the one that holds it."""
    by_key = {key(column): column for column in table.columns if column not in taken}
    tags = (by_key[name] for name in _TAG_NAMES if name in by_key and table.kind(by_key[name]) == "text")
    return (tag, by_key["value"]) if "value" in by_key and (tag := next(tags, None)) else None


def widen(table: Table, tag: str, value: str, unit: Sequence[str]) -> None:
    """Give each tag a column. A unit's readings of one time share a row, which takes the first one's other cells."""
    cells = table.cells
    if (untagged := cells[tag] == "").any():
        with table.locating(tag):
            raise CellError(cells[tag][untagged], "does not say what the row is a reading of; fill it in")
    clock = find_clock(table, [*unit, tag, value], dates_first=True)
    columns, tags = pd.factorize(cells[tag])
    place = [*(cells[column] for column in unit), *([clock.values] if clock else [])]
    repeat = cells.groupby([*place, columns], dropna=False).cumcount()  # keeps a row of its own, to be judged later
    rows = cells.groupby([*place, repeat], dropna=False, sort=False).ngroup().to_numpy()
    others = cells.drop(columns=[tag, value]).iloc[np.unique(rows, return_index=True)[1]]
    if clashes := [name for name in tags if name in others]:
        raise WearwatchError(f"{table.path}: {quote(clashes[0])} names both a column and a {tag}; rename the column")
    if len(tags) > MAX_COLUMNS or len(tags) * len(others) > MAX_CELLS:
        raise WearwatchError(f"{table.path}: too large with a column for each of {len(tags):,} tags; export fewer")
    readings = {
        name: own.set_axis(others.index[rows[own.index]]).reindex(others.index, fill_value="")
        for name, (_, own) in zip(tags, cells[value].reset_index(drop=True).groupby(columns), strict=True)
    }
    table.cells = pd.concat([others, pd.DataFrame(readings)], axis=1)
    note(f"{table.path}: read each {quote(tag)} as a column: {listed(tags, 6)}")
