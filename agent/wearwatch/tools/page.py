"""Reports as one self-contained HTML file: no scripts, nothing fetched, and every given text shown as text.

>>> page = Page("Fleet <A>", "3 engines")
>>> page.facts({"RMSE": 10.21, "Coverage": "91%"})
>>> page.heading("Errors")
>>> page.table(["Engine", "Error"], [["e1", -2.5], ["e2", 4.0]])
>>> with page.plot("Remaining life of e1") as (axes,):
...     _ = axes.plot([1, 2, 3], [30, 20, 10], color=BLUE, label="estimate")
>>> "Fleet &lt;A&gt;" in page.html()
True
"""

import base64
import html
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.category import StrCategoryFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, Formatter, FuncFormatter, LogFormatter, NullFormatter, StrMethodFormatter

from wearwatch import __version__
from wearwatch.errors import WearwatchError
from wearwatch.tools.display import figure, printable

BLUE, TEAL, PURPLE, GREEN, GREY, INK = "#2563a8", "#12898a", "#7d54b0", "#3d8b40", "#8a94a0", "#1f2933"
AMBER, RED = "#d98a00", "#c62f2f"  # kept for warning and critical
WIDTH_IN = 10.0
DPI = 150  # half as many pixels again as the page gives a plot, so that it is sharp on dense screens

_PLOT_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.prop_cycle": f"cycler(color={[BLUE, TEAL, PURPLE, GREEN, GREY, INK]})",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebef",
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "date.converter": "concise",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}

_CSS = f"""
body {{ margin: 0; background: #f3f5f7; color: {INK}; font: 15px/1.5 system-ui, sans-serif }}
main {{ max-width: 1000px; margin: 0 auto; padding: 28px 36px; background: white; overflow-wrap: anywhere }}
h1 {{ margin: 0; font-size: 26px }}
h2 {{ margin: 32px 0 8px; padding-bottom: 4px; border-bottom: 2px solid {BLUE}; font-size: 19px }}
h3 {{ margin: 24px 0 4px; font-size: 16px }}
header p, figcaption, dt, footer {{ margin: 0; color: #5b6672; font-size: 13px }}
footer {{ margin-top: 36px }}
dl {{ display: flex; flex-wrap: wrap; gap: 10px; margin: 18px 0 }}
dl div {{ flex: 1 1 auto; padding: 10px 14px; border-radius: 6px; background: #f3f5f7 }}
dd {{ margin: 0; font-size: 19px; font-weight: 600 }}
.rows {{ max-height: 560px; margin: 12px 0; overflow: auto }}
table {{ width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }}
th {{ position: sticky; top: 0; background: #f3f5f7 }}
th, td {{ padding: 5px 10px; border-bottom: 1px solid #e8ebef; text-align: left; vertical-align: top }}
th, td {{ overflow-wrap: normal }}
td.short {{ white-space: nowrap }}
td.long {{ min-width: 150px; overflow-wrap: anywhere }}
td.long:last-child {{ min-width: 260px }}
.number {{ text-align: right }}
.warning {{ color: #9a6200; font-weight: 600 }}
.critical {{ color: {RED}; font-weight: 600 }}
figure {{ margin: 14px 0; break-inside: avoid }}
img {{ width: 100% }}
@media print {{ .rows {{ max-height: none }} }}
"""


class Page:
    """A report, built from top to bottom."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title = _escape(title)
        self._parts = [f"<header><h1>{self._title}</h1><p>{_escape(subtitle)}</p></header>"]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level:d}>{_escape(text)}</h{level:d}>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{_escape(text)}</p>")

    def facts(self, facts: Mapping[str, object]) -> None:
        """Add a row of headline figures."""
        cards = (f"<div><dt>{_escape(name)}</dt><dd>{_escape(value)}</dd></div>" for name, value in facts.items())
        self._parts.append(f"<dl>{''.join(cards)}</dl>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table. Numbers are rounded and set right, None is a dash, and a severity takes its colour."""
        body = list(rows)
        numeric = [any(isinstance(row[column], Real) for row in body) for column in range(len(header))]
        lines = (
            "".join(_cell(tag, value, number) for value, number in zip(row, numeric, strict=True))
            for tag, row in [("th", header), *(("td", row) for row in body)]
        )
        self._parts.append('<div class="rows"><table><tr>' + "</tr>\n<tr>".join(lines) + "</tr></table></div>")

    @contextmanager
    def plot(
        self, caption: str = "", rows: int = 1, columns: int = 1, height_in: float | None = None, **subplots: Any
    ) -> Iterator[list[Axes]]:
        """Yield axes to draw on, row by row, and add the figure afterwards. Other keywords go to `subplots`."""
        with matplotlib.style.context(["default", _PLOT_STYLE]):
            drawing = Figure((WIDTH_IN, height_in or 0.6 + 2.4 * rows), layout="constrained")
            yield list(drawing.subplots(rows, columns, squeeze=False, **subplots).flat)
            self.figure(drawing, caption)

    def figure(self, drawing: Figure, caption: str = "") -> None:
        """Add a finished figure, as a PNG: its size is bounded however many points it holds."""
        image = io.BytesIO()
        with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            _make_plain(drawing)
            drawing.savefig(image, format="png", dpi=DPI, metadata={"Software": None})
        source, words = base64.b64encode(image.getvalue()).decode(), _escape(caption)
        self._parts.append(
            f'<figure><img alt="{words}" src="data:image/png;base64,{source}"><figcaption>{words}</figcaption></figure>'
        )

    def html(self) -> str:
        body = "\n".join(self._parts)
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            '<meta http-equiv="Content-Security-Policy" '
            "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
            f"<title>{self._title}</title><style>{_CSS}</style></head>\n"
            f"<body><main>{body}\n<footer>wearwatch {__version__}</footer></main></body></html>\n"
        )

    def save(self, path: Path) -> None:
        check_report_path(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.html(), encoding="utf-8")
        except OSError as error:
            raise WearwatchError(f"{path}: cannot write the report: {error.strerror}") from None


def check_report_path(path: Path) -> None:
    """Refuse to write over anything but a page, as `--report` just before a list of data files would."""
    if path.is_dir() or (path.is_file() and path.suffix.lower() not in (".html", ".htm")):
        raise WearwatchError(f"{path} exists and is not a report; give --report a file name that ends in .html")


def _escape(value: object) -> str:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return f"{int(value):,}"
    if value is None or (isinstance(value, Real) and not isinstance(value, bool)):
        return figure(None if value is None else float(value))
    return html.escape(printable(value))


def _cell(tag: str, value: object, number: bool) -> str:
    classes = ["long" if isinstance(value, str) and len(value) > 22 else "short"]
    if number:
        classes.append("number")
    if tag == "td" and str(value) in ("warning", "critical"):
        classes.append(str(value))
    return f'<{tag} class="{" ".join(classes)}">{_escape(value)}</{tag}>'


def _make_plain(drawing: Figure) -> None:
    for axes in drawing.axes:
        for axis in (axes.xaxis, axes.yaxis):
            labels = axis.get_major_formatter()
            if isinstance(labels, LogFormatter):  # it writes its powers in mathtext
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            elif isinstance(labels, FixedFormatter | FuncFormatter | StrCategoryFormatter):  # labels given as text
                axis.set_major_formatter(partial(_label, labels))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())
    for text in drawing.findobj(Text):
        text.set_parse_math(False)
        text.set_text(_lines(text.get_text()))


def _label(labels: Formatter, value: float, place: int) -> str:
    return _lines(labels(value, place))


def _lines(text: object) -> str:
    return "\n".join(printable(line) for line in str(text).split("\n"))
