import csv
import gzip
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import WearwatchError
from wearwatch.tables import Table, files, find_column, read_table
from wearwatch.tools.table_options import TableOptions

CLEAN = (
    "unit,when,temp\nPump 1,2024-01-02 10:00:00,1.25\nPump 1,2024-01-13 11:30:00,-21.5\nB,2024-01-14 00:00:00,1234.5\n"
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="t.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, TableOptions(**options))

    return read


def assert_clean(table):
    assert table.to_dict("list") == {
        "unit": ["Pump 1", "Pump 1", "B"],
        "when": [pd.Timestamp(text, tz="UTC") for text in ("2024-01-02 10:00", "2024-01-13 11:30", "2024-01-14")],
        "temp": [1.25, -21.5, 1234.5],
    }


LAYOUTS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "units in cells": HEADER + BODY.replace("\n", " °C\n"),
    "typographic minus": CLEAN.replace("-21", "−21"),
    "title": "Pump log, January\n\n" + CLEAN,
    "export details": "Exported,2024-02-01,\nRows,3,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group row": "Asset,Readings,\n" + CLEAN,
    "units row": HEADER + "-,UTC,°C\n" + BODY,
    "commented header": "# " + CLEAN,
    "empty rows": HEADER + "\n" + ROWS[0] + "  \n,,\n" + ROWS[1] + ROWS[2] + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "repeated header": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "total": CLEAN + "Total,,1214.25\n",
    "code fence": "```csv\n" + CLEAN + "```\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_clean_table(read, layout):
    assert_clean(read(LAYOUTS[layout]))


def test_gzip_parquet_and_workbooks_give_the_clean_table(read, tmp_path):
    clean = read(CLEAN)
    assert_clean(read(gzip.compress(CLEAN.encode()), "t.CSV.GZ"))
    assert_clean(read(clean.assign(when=clean.when.dt.tz_convert("Asia/Tokyo")).to_parquet(), "t.parquet"))
    clean.assign(when=clean.when.dt.tz_localize(None)).to_excel(
        tmp_path / "t.xlsx", index=False, startrow=2, startcol=1
    )
    assert_clean(read_table(tmp_path / "t.xlsx"))


def test_a_date_in_the_first_column_does_not_hide_the_separator(read):
    table = read("time;asset;a;b\n2024-03-13 22:00:00,5;pump A;40,13;-2,1\n2024-03-13 22:01:00;pump A;41,5;-1,9\n")
    assert (table.a.tolist(), table.time[0].microsecond) == ([40.13, 41.5], 500_000)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-01-13 16:04:00 GMT+1",
        "2024-01-13 10:04 UTC-05:00",
        "2024-01-13 16:04:00 +0100 CET",
        "1/13/2024 3:04\u202fPM",
        "13 Jan 2024 15:04",
    ],
)
def test_zones_and_twelve_hour_times_are_read_rightly(read, spelling):
    table = read(f"t;x\n{spelling};1\n13 January 2024 3:04:00 pm;2\n")
    assert table.t.tolist() == [pd.Timestamp("2024-01-13 15:04", tz="UTC")] * 2


def test_a_column_in_several_units_is_never_read_as_one(read, tmp_path):
    (tmp_path / "t.csv").write_text("t,10 Hz,hall\n1,900 mV,3 North\n2,950 mV,4 South\n3,1.2 V,5 East\n")
    table = Table(tmp_path / "t.csv")
    assert table.kind("hall") == "text"
    with pytest.raises(WearwatchError, match=r'line 4, column "10 Hz": "1.2 V" is not in mV'):
        table.numbers("10 Hz")


def test_a_sheet_of_notes_is_passed_over(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Exported by the historian", 2024]}).to_excel(book, sheet_name="Notes", index=False)
        pd.read_csv(io.StringIO(CLEAN)).to_excel(book, sheet_name="Data", index=False)
    assert_clean(read_table(tmp_path / "t.xlsx"))


def test_a_workbook_of_several_sheets_needs_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for number, name in enumerate(["May", "June"]):
            pd.DataFrame({"t": [1, 2], "x": [number, 1.234]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(WearwatchError, match='"May", "June" with --sheet'):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", TableOptions(sheet="june")).x.tolist() == [1, 1.234]


@pytest.mark.parametrize(
    "text", ["1 2.5  3 7 \n 4\t5.5 6 8 \n", "Title\n1;2,5;3;7\n4;5,5;6;8\n", "0,1,2,3\n1,2.5,3,7\n4,5.5,6,8"]
)
def test_a_table_with_no_header_keeps_its_first_row(read, text):
    assert read(text).to_dict("list") == {"c1": [1, 4], "c2": [2.5, 5.5], "c3": [3, 6], "c4": [7, 8]}


def test_missing_is_never_zero(read):
    marks = ["", "NaN", "n/a", "NULL", "-", "#DIV/0!", "#N/A", "inf", "1e999"]
    table = read("t,x\n0,1.5\n" + "".join(f"1,{mark}\n" for mark in marks))
    assert table.x.isna().tolist() == [False] + [True] * len(marks)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t;x\n1;12\n2;1.234\n", r'line 3, column "x": "1.234" could have decimals or thousands; add --decimal'),
        ('t,x\n1,"1,234"\n', "line 2.*--decimal"),
        ("T\n\nt,x\n01/02/2024,1\n", r'line 4.*"01/02/2024" could be 1 February 2024 or 2 January 2024.*--date-order'),
        ("t,x\n24-01-13,1\n", "--date-order dmy or ymd"),
        ("t,x\n13/01/2024,1\n14/01/2024,1\n01/15/2024,1\n", 'line 4.*"01/15/2024" is not a date'),
        ("t,x\n2024-01-01,1\n2024-01-02,1\nnow,1\n", 'line 4.*"now" is not a date'),
        ("t,x\n1,about 3\n2,4\n3,5\n", 'line 2, column "x": "about 3" is not a number'),
        ("t,x\n1,2.5\n2,3,5\n3,4.5\n", "line 3 has more cells"),
        ("t,x\n" + "1,2\n" * 300 + "2,3,5\n", "line 302 has more cells"),
        ("1 2 3\n1 2\n1 2 3\n1 2 3\n", "line 2 has fewer than 3 values"),
        ('t,x\n1,2\n"2,3\n', "quotation mark"),
        ("t,x,x\n1,2,3\n", 'more than one column is named "x"'),
        ("t,x\n", "no rows"),
        ("", "no rows"),
        ("t,°C\n1,2\n".encode("cp1252"), "--encoding"),
        ("t,x\n1,2\n".encode("utf-16-le"), "--encoding"),
    ],
)
def test_doubt_and_damage_are_named(read, text, message):
    with pytest.raises(WearwatchError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx", "t.xls"])
def test_a_file_that_is_not_what_its_name_says_is_refused(read, name):
    with pytest.raises(WearwatchError, match=name):
        read(CLEAN, name)


def test_options_settle_doubts(read):
    assert read("t;x\n1;1.234\n", decimal="comma").x[0] == 1234
    assert read("t;x\n1;1.234\n", decimal="point").x[0] == 1.234
    assert read("t,x\n01/02/2024,1\n", date_order="dmy").t[0].month == 2
    assert read("t,x\n01/02/2024,1\n", date_order="mdy").t[0].month == 1
    assert list(read("t,°C\n1,2\n".encode("utf-16"), encoding="utf-16")) == ["t", "°C"]


def test_another_column_can_prove_the_decimal_mark(read):
    assert read("x;y\n1.234;0,5\n").x[0] == 1234
    assert read("x;y\n1.234;0.5\n").x[0] == 1.234
    assert read("x;y\n1,234;1 000,000\n").x[0] == 1.234


def test_a_doubt_in_an_unused_column_stops_nothing(tmp_path):
    (tmp_path / "t.csv").write_text("day,x\n01/02/2024,7\n")
    assert Table(tmp_path / "t.csv").numbers("x").tolist() == [7]


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 500), ("MAX_CELLS", 500), ("MAX_COLUMNS", 1)])
def test_limits_hold_for_the_unpacked_table(read, monkeypatch, limit, value):
    monkeypatch.setattr(files, limit, value)
    with pytest.raises(WearwatchError, match="too large"):
        read(gzip.compress(b"1,2\n" * 1000), "t.csv.gz")


def test_columns_are_found_whatever_their_case_spacing_and_unit():
    columns = ["Time Stamp", "Tbatt (℃)", "Température", "T (C)", "T (F)"]
    assert [find_column(columns, name) for name in ("time_stamp", "TBATT", "temperature", "t c")] == columns[:4]
    with pytest.raises(WearwatchError, match="could be any of"):
        find_column(columns, "T")
    with pytest.raises(WearwatchError, match=r'no column is named "rpm".*"Time Stamp"'):
        find_column(columns, "rpm")


@given(
    values=st.lists(st.lists(st.floats(-1e7, 1e7), min_size=3, max_size=3), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")]),
    digits=st.integers(0, 5),
    header=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_numbers_come_back_or_the_doubt_is_named(read, values, separator, marks, digits, header, quoting):
    spelling = str.maketrans({".": marks[0], ",": marks[1]})
    text = io.StringIO()
    rows = [[f"{value:,.{digits}f}".translate(spelling) for value in row] for row in values]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["a", "b", "c"]] * header + rows)
    try:
        # Commas between cells go with decimal points, so thousands points there have to be declared.
        table = read(text.getvalue(), decimal="comma" if (separator, marks[1]) == (",", ".") else None)
    except WearwatchError as error:
        assert "--decimal" in str(error) and digits in (0, 3)
        table = read(text.getvalue(), decimal="point" if marks[0] == "." else "comma")
    np.testing.assert_allclose(table.to_numpy(), values, atol=0.51 * 10.0**-digits)


@given(
    seconds=st.lists(st.integers(0, 2_000_000_000), min_size=1, max_size=5),
    form=st.sampled_from(
        [
            ("%Y-%m-%dT%H:%M:%SZ", None),
            ("%Y-%m-%d %H:%M:%S.000+00:00", None),
            ("%Y/%m/%d %H:%M:%S", None),
            ("%Y%m%dT%H%M%SZ", None),
            ("%d.%m.%Y %H:%M:%S", None),
            ("%d %b %Y %H:%M:%S", None),
            ("%B %d, %Y %H:%M:%S", None),
            ("%d-%b-%Y %H:%M:%S", None),
            ("%d/%m/%Y %H:%M:%S", "dmy"),
            ("%m/%d/%Y %I:%M:%S %p", "mdy"),
            ("%d/%m/%y %H:%M:%S", "dmy"),
            ("%y-%m-%d %H:%M:%S", "ymd"),
        ]
    ),
)
def test_dates_come_back_or_the_doubt_is_named(read, seconds, form):
    dates = [datetime(2000, 1, 1, tzinfo=UTC) + timedelta(seconds=second) for second in seconds]
    text = "when;x\n" + "".join(f"{date.strftime(form[0])};1\n" for date in dates)
    try:
        table = read(text)
    except WearwatchError as error:
        assert form[1] in str(error).partition("--date-order")[2]
        table = read(text, date_order=form[1])
    assert table.when.tolist() == dates


@given(
    st.lists(st.sampled_from([*'012.,;\t "\n\n\r-:/ae#\0é', "2024-01-02", "Total", "nan"]), max_size=40).map("".join)
)
def test_any_text_is_read_or_refused_with_a_message(read, text):
    try:
        assert len(read(text)) > 0
    except WearwatchError as error:
        assert "t.csv" in str(error)
