"""Where a table is in its file: the separator, the header and the first row of data, judged from the first rows."""

import csv
import re
from collections.abc import Sequence
from statistics import multimode
from typing import NamedTuple

from wearwatch.tables.dates import CLOCK, DATE
from wearwatch.tables.numbers import MISSING, NUMBER, UNIT_AFTER

HEAD_ROWS = 200  # titles and export details must end within the first half of these
WHITESPACE = " "

Row = Sequence[str]

_VALUE = re.compile(f"{NUMBER}{UNIT_AFTER}?|{DATE}|{CLOCK}")
_MISSING = re.compile(MISSING)
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[°%/℃].*|[kmµun]?(?:s|m|g|v|a|w|n|nm|pa|hz|bar)|[cfkh-]|deg ?[cfr]|min|sec|rpm|psia?"
    r"|hours|days|cycles|utc|units?|text"
)


class Layout(NamedTuple):
    names: list[str] | None
    """The header's cells, or None if there is no header."""
    start: int
    """How many rows come before the data."""
    width: int


def split(lines: Sequence[str], separator: str) -> list[Row]:
    """One row of trimmed cells per line."""
    if separator == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows = (next(csv.reader([line.removeprefix("# ")], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most text into whole numbers and dates."""
    sample = [line for line in lines if re.search(r"\w", line)][-20:]

    def score(separator: str) -> float:
        rows = split(sample, separator)
        if separator != WHITESPACE and 2 * sum(len(row) > 1 for row in rows) < len(rows):
            return -1
        found = sum(len(cell) for row in rows for cell in row if _VALUE.fullmatch(cell))
        return found / 2 if separator == WHITESPACE else found  # spaces also occur inside cells: "Pump 7"

    return max(("\t", ";", ",", "|", WHITESPACE), key=score)


def find_layout(rows: Sequence[Row]) -> Layout:
    """Take as header the row that puts the most words above columns of values."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    valued = [rows[index] for index in filled if any(map(_VALUE.fullmatch, rows[index]))]
    if not valued:
        return Layout(list(rows[filled[0]]), filled[0] + 1, len(rows[filled[0]])) if filled else Layout(None, 0, 1)
    body = valued[len(valued) // 2 :]
    width = min(multimode(map(len, body)))
    kinds = [[_kind(row, column) for row in body] for column in range(width)]
    columns = [column for column, seen in enumerate(kinds) if seen.count("value") > seen.count("word")] or [width - 1]

    def count(index: int, kind: str) -> int:
        return sum(_kind(rows[index], column) == kind for column in columns)

    is_data = [count(index, "value") > 0 and not count(index, "word") and len(rows[index]) >= width for index in filled]
    # A line of export details can pass for data, but hardly five in a row.
    run = next((at for at in range(len(filled)) if all(is_data[at : at + 5])), len(filled))
    before = filled[: min(run, HEAD_ROWS // 2)]
    headers = [
        index
        for index in before
        if (sum(map(bool, rows[index])) > 1 or any(rows[index][columns[-1] :]))
        and (count(index, "word") > count(index, "value") or _kind(rows[index], columns[0]) == "word")
        and 2 * sum(map(bool, rows[index])) >= len(columns)
        and (len(rows[index]) == width or width > 1)
        and count(index, "word") + count(index, "value") > 0
    ]
    units = {index for index in headers[1:] if index - 1 in headers and _is_units(rows[index])}
    if headers:
        header = max(set(headers) - units, key=lambda index: (count(index, "word"), index))
        header = rows.index(rows[header])  # files that were joined repeat it
        below = rows[header + 1] if header + 1 < len(rows) else []
        skip = _is_units(below) and not any(map(_VALUE.fullmatch, below))
        return Layout(list(rows[header]), header + 1 + skip, len(rows[header]))
    start = next((index for index in filled if count(index, "value") and len(rows[index]) >= width), filled[0])
    numbered = width > 3 and list(rows[start]) == [str(column) for column in range(width)]  # as pandas saves no names
    return Layout(None, start + numbered, width)


def _kind(row: Row, column: int) -> str:
    if column >= len(row) or _MISSING.fullmatch(row[column]):
        return "missing"
    return "value" if _VALUE.fullmatch(row[column]) else "word"


def _is_units(row: Row) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row) > sum(map(bool, row))
