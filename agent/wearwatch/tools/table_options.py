"""The flags that say how to read a table. Apart from the reader, so that a command's help needs no pandas."""

import argparse
import codecs
from dataclasses import dataclass, fields
from typing import Self

SECONDS_IN = {"ms": 0.001, "s": 1.0, "min": 60.0, "hours": 3600.0, "days": 86400.0}
CYCLES = "cycles"
EARLIEST_DATE = 6e8  # Unix time in 1989. An earlier time counts from the start of a table.
_SHORT_UNITS = {"cycle": CYCLES, "seconds": "s", "minutes": "min", "h": "hours", "d": "days"}


@dataclass(frozen=True)
class TableOptions:
    """What a file cannot say for itself. Each is worked out from the table where it is None."""

    unit: str | None = None
    time: str | None = None
    time_unit: str | None = None
    column: tuple[tuple[str, str], ...] = ()
    date_order: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        given = {field.name: getattr(args, field.name, None) for field in fields(cls)}
        given["column"] = tuple(given["column"] or ())
        return cls(**{name: value for name, value in given.items() if value is not None})


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading tables", "Each is needed only where the table leaves doubt.")
    group.add_argument("--unit", metavar="COL", help='the column that names the machine; COL,COL for two; or "file"')
    group.add_argument(
        "--time", metavar="COL", help='the column of cycles, hours or dates; DATE,TIME for two; or "row"'
    )
    group.add_argument(
        "--time-unit",
        type=lambda text: _SHORT_UNITS.get(text, text),
        choices=[CYCLES, *SECONDS_IN],
        help="what the numbers in the time column count",
    )
    group.add_argument(
        "--column",
        metavar="FIELD=COL",
        type=_renaming,
        action="append",
        help="read a field from this column; repeatable",
    )
    group.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a date such as 01/02/2024")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark, for a number such as 1.234")
    group.add_argument("--encoding", metavar="NAME", type=_encoding, help="such as cp1252 or utf-16 (default: utf-8)")
    group.add_argument("--sheet", metavar="NAME", help="the sheet to read, in a workbook with several")


def _renaming(text: str) -> tuple[str, str]:
    field, _, column = text.partition("=")
    if not field.strip() or not column.strip():
        raise argparse.ArgumentTypeError("write FIELD=COLUMN, such as bearing=temp1_c")
    return field.strip(), column.strip()


def _encoding(name: str) -> str:
    try:
        "".encode(name)
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a text encoding; try cp1252 or utf-16") from None
