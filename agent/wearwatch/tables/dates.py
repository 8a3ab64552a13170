"""A column of text as dates. One order of day and month holds for the whole column; a date with no zone is UTC."""

import warnings

import pandas as pd

from wearwatch.tables.numbers import MISSING, CellError

CLOCK = r"[0-9]{1,6}:[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?"
_THIN = "\u202f"  # the space that browsers and online spreadsheets put before AM and PM
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_THREE_NUMBERS = "([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})"
_NAMED = f"(?:[a-z]+,? )?(?:[0-9]{{1,2}}\\.?[ -]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[ -][0-9]{{2,4}}"
# Spelt out to its end, or a date would swallow the rest of a line that was cut at the wrong separator.
_ZONE = r"(?: ?[a-z]{1,5})?(?: ?[+-][0-9]{1,2}:?[0-9]{0,2}(?: [a-z]{3,5})?)?"
_TIME = rf"(?:t|,? +)[0-9]{{1,2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:[.,][0-9]+)?)?(?:[ {_THIN}]?[ap]\.?m\.?)?{_ZONE}"
DATE = f"(?i:(?:{_YEAR_FIRST}|{_THREE_NUMBERS}|{_NAMED})(?:{_TIME})?|[0-9]{{8}}t[0-9]{{6}}z?)"

_USUAL = [  # a stated format is read about ten times faster than one that is worked out for each cell
    f"{day} {time}"
    for day in ("%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
    for time in ("%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M")
]
_YEAR_MONTH_DAY = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}


def parse_dates(cells: "pd.Series[str]", order: str | None) -> "pd.Series[pd.Timestamp]":
    """UTC times, with NaT for an empty cell. Without `order`, the cells must make sense in only one."""
    present = cells[~cells.str.fullmatch(MISSING)]
    doubtful = present[present.str.match(_THREE_NUMBERS)]
    if order or doubtful.empty:
        orders = [order or "ymd"]
    elif doubtful.str.match(r"[0-9]+\.").all():
        orders = ["dmy"]  # nobody writes the month first with dots
    else:
        orders = ["dmy", "mdy"] if doubtful.str.match("[0-9]+[-/][0-9]+[-/][0-9]{4}").any() else list(_YEAR_MONTH_DAY)

    readings = {candidate: _read(present, candidate) for candidate in orders}
    best = min(readings.values(), key=lambda dates: int(dates.isna().sum()))
    if best.isna().any():
        raise CellError(present[best.isna()], "is not a date like the others; write it as 2024-01-31 14:30:00")
    possible = {candidate: dates for candidate, dates in readings.items() if dates.notna().all()}
    for dates in possible.values():
        differ = dates != best
        if differ.any():
            one, other = (f"{reading[differ].iloc[0]:%d %B %Y}".lstrip("0") for reading in (best, dates))
            raise CellError(present[differ], f"could be {one} or {other}; add --date-order {' or '.join(possible)}")
    return best.reindex(cells.index)


def _read(cells: "pd.Series[str]", order: str) -> "pd.Series[pd.Timestamp]":
    text = cells.where(cells.str.fullmatch(DATE), "")  # pandas would make a date of "7" or "now"
    # An offset makes a zone's name needless, and pandas would read "GMT+1" as an hour behind, as POSIX does.
    text = text.str.replace(_THIN, " ").str.replace("(?i)(?:gmt|utc) ?([+-])", r"\1", regex=True)
    text = text.str.replace("([+-][0-9:]{4,5}) [A-Z]{3,5}$", r"\1", regex=True)
    text = text.str.replace(f"^{_THREE_NUMBERS}", _YEAR_MONTH_DAY[order], regex=True)
    text = text.str.replace("^([0-9]{2}-[0-9])", r"20\1", regex=True)
    dates = _convert(text.str.replace("(:[0-9]{2}),", r"\1.", regex=True), "ISO8601")
    # What is left goes to a parser that would swap a 13th month with the day.
    rest = text[dates.isna() & (text != "") & ~text.str.match("[0-9]{4}[-/.](?:1[3-9]|[2-9][0-9])")]
    if len(rest) and (form := next((form for form in _USUAL if _convert(rest.iloc[:1], form).notna().all()), None)):
        dates = dates.fillna(_convert(rest, form))
        rest = rest[dates.loc[rest.index].isna()]
    return dates.fillna(_convert(rest, "mixed")) if len(rest) else dates


def _convert(text: "pd.Series[str]", form: str) -> "pd.Series[pd.Timestamp]":
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about zone names, which then read as no date
        return pd.to_datetime(text, format=form, utc=True, errors="coerce").dt.as_unit("us")
