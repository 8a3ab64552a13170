"""A column of text as numbers, whichever decimal mark and thousands separator it uses."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError, quote

MISSING = r"(?i:|-+|–|—|\?|n/?a|<na>|[+-]?nan|nat|null|none|[+-]?inf(?:inity)?|#n/a|#[a-z/0]+[!?])"
_MINUS = "−"
_SPACES = " '’\u00a0\u202f\u2009"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"


def _spelling(mark: str, other: str) -> str:
    groups = "|".join(f"(?:[{between}][0-9]{{3}})+" for between in (other, _SPACES))
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups}))"
    return f"[+{_MINUS}-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}"


_SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}
NUMBER = f"(?:{_SPELLINGS['point']}|{_SPELLINGS['comma']})"
# As dashboards export them: "61.2 °C", "40%". Without a space, only a sign counts, since "12A" may well be a name.
UNIT_AFTER = "(?: ?(?:°[CF]?|%|℃)| [A-Za-zµΩ]{1,7}(?:/[a-z]{1,3}[2²]?)?)"
_EITHER_WAY = f"[+{_MINUS}-]?[1-9][0-9]{{0,2}}[.,][0-9]{{3}}"
_GLANCE = 100  # rows that nearly always settle the mark, and save reading a long column for it


class CellError(WearwatchError):
    """Names the first of some cells by its line and value. The table adds the file and column."""

    def __init__(self, cells: "pd.Series[str]", problem: str) -> None:
        super().__init__(f"{quote(cells.iloc[0])} {problem}")
        self.line = int(cells.index[0])


def decimal_mark(cells: "pd.Series[str]") -> str | None:
    """The mark that the cells prove: "12,5" and "1.234,5" do, while "12" and "1.234" do not."""
    point, comma = (count_matches(spelling, cells.iloc[:_GLANCE].tolist()) for spelling in _SPELLINGS.values())
    if point == comma and len(cells) > _GLANCE:
        point, comma = (int(cells.str.fullmatch(spelling).sum()) for spelling in _SPELLINGS.values())
    return None if point == comma else "point" if point > comma else "comma"


def unit_after(cells: "pd.Series[str]") -> str:
    """The unit that follows a column's first number, with its space; or nothing."""
    glance = cells.iloc[:_GLANCE].tolist()
    first = next((cell for cell in glance if not re.fullmatch(MISSING, cell)), None)
    first = first or next(iter(cells[~cells.str.fullmatch(MISSING)].iloc[:1]), "")
    return found[1] if (found := re.fullmatch(f"{NUMBER}({UNIT_AFTER})", first)) else ""


def count_matches(pattern: str, few: list[str]) -> int:
    """For a few cells this beats pandas, which compiles its pattern anew at each call."""
    return sum(map(bool, map(re.compile(pattern).fullmatch, few)))


def ambiguous(cells: "pd.Series[str]") -> "pd.Series[str]":
    """The cells, such as "1.234", whose value depends on the mark."""
    return cells[cells.str.fullmatch(_EITHER_WAY)]


def parse_numbers(cells: "pd.Series[str]", mark: str) -> NDArray[np.float64]:
    """Finite numbers, with NaN for an empty cell, "n/a", a spreadsheet error and the like."""
    if mark == "point":
        try:
            return _cast(cells)
        except ValueError:
            pass  # some cell is more than a plain number
    readable = cells.str.fullmatch(_SPELLINGS[mark])
    others = cells[~readable]
    wrong = others[~others.str.fullmatch(MISSING)]
    if len(wrong):
        spelling = f" with a decimal {mark}" if re.fullmatch(NUMBER, wrong.iloc[0]) else ""
        raise CellError(wrong, f"is not a number{spelling}; correct it, or empty the cell")
    plain = cells.where(readable, "nan").str.replace(f"[{',' if mark == 'point' else '.'}{_SPACES}]", "", regex=True)
    return _cast(plain.str.replace(",", ".").str.replace(_MINUS, "-"))


def _cast(cells: "pd.Series[str]") -> NDArray[np.float64]:
    values = cells.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)
