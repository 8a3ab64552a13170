"""The fleet as a table in the terminal: live where there is one, and otherwise printed now and then."""

import math
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from statistics import fmean

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from wearwatch.service.desk import Desk
from wearwatch.times import iso
from wearwatch.tools.display import printable
from wearwatch.tools.fleet_board import STATES, ActiveAlarm, Asset, Board

REDRAW_S = 0.5
PRINT_EVERY_S = 10.0
PRINTED_LINES, PRINTED_WIDTH = 60, 120
_MOST_ADVICE = 5
_BARS = "▁▂▃▄▅▆▇█"
_STYLES = {"critical": "bold red", "warning": "bold yellow", "ok": "green", "learning": "cyan", "stopped": "dim"}
_UNSURE = "magenta"


def watch_filters(prefix: str) -> list[str]:
    """What a Desk subscribes to for `watch`. Alarms come early, since a broker may drop what overflows its queue."""
    return [f"{prefix}/{kind}/#" for kind in ("status", "alarm", "estimate", "rejected")]


def watch(desk: Desk, seconds: float | None, title: str, until: Callable[[], bool] = lambda: False) -> Board:
    """Show the fleet for so long, or until Ctrl-C or `until()`. Its last state stays on the screen."""
    board, console = Board(desk.mqtt.prefix), _Console()
    end = time.monotonic() + (math.inf if seconds is None else seconds)
    live = console.is_terminal and not console.is_dumb_terminal
    if not live:
        console.size = PRINTED_WIDTH, PRINTED_LINES

    def picture() -> Group:
        board.broker_lost = not desk.link.ready
        heading = title if live else f"{iso(int(time.time()))}  {title}"
        return render(board, heading, console.width, console.height - 1)

    def listen(first_s: float, every_s: float) -> Iterator[None]:
        """Take in messages, and yield whenever a picture is due before the end."""
        due = time.monotonic() + first_s
        while (now := time.monotonic()) < end and not until():
            if now >= due:
                yield
                due = time.monotonic() + every_s
            for message in desk.messages(min(REDRAW_S, due - now, end - now)):
                board.receive(message.topic, message.payload)

    with suppress(KeyboardInterrupt):
        if live:
            with Live(picture(), console=console, screen=True, auto_refresh=False) as screen:
                for _ in listen(0.1, REDRAW_S):
                    screen.update(picture(), refresh=True)
        else:
            for _ in listen(2, PRINT_EVERY_S):
                console.print(picture(), Text())
    console.print(picture())
    return board


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # the command line ends quietly on it, as for every command


def render(board: Board, title: str, width: int, height: int) -> Group:
    """At most `height` lines. Outside text goes in as Text, which rich never reads as markup."""
    ranked = board.worst_first()
    lines = [_line((printable(title), "bold"), *_agents(board)), _counts(ranked, board.ignored)]
    if not ranked:
        return Group(*lines, _line(("Waiting for estimates…", "dim")), *_advice(board, ranked, width, most=3))
    footer = _advice(board, ranked, width, most=max(height - len(ranked) - 6, min(4, height // 8)))
    room = max(1, height - len(lines) - len(footer) - 2)
    if len(ranked) > room:
        room = max(1, room - 1)
        footer.insert(0, _line((f"… and {len(ranked) - room:,} more, none in a worse state", "dim")))
    return Group(*lines, Text(), _table(ranked[:room], width), *footer)


def sparkline(values: Sequence[float], width: int, notable: float = 0) -> str:
    """The scale spans at least `notable` and a tenth of the level, so that noise on a steady reading stays flat.

    >>> sparkline([80, 60, 40, 20], 8), sparkline([50.0, 50.1, 50.0], 8)
    ('█▆▃▁', '▄▅▄')
    """
    count = min(len(values), width) if len(values) > 1 else 0
    means = [fmean(values[len(values) * at // count : len(values) * (at + 1) // count]) for at in range(count)]
    low, high = min(means, default=0), max(means, default=0)
    scale = max(high - low, abs(high) / 10, notable, 1e-9)
    return "".join(_BARS[min(7, max(0, int(4 + 8 * (mean - (low + high) / 2) / scale)))] for mean in means)


def _table(ranked: list[tuple[str, Asset]], width: int) -> Table:
    trend_width = max(6, min(24, (width - 48) // 4))
    rows = [
        [
            _line((asset.name, "")),
            _line((asset.monitor, "dim")),
            _line((state.replace("_", " "), _STYLES.get(state, _UNSURE))),
            _line((asset.reading, "dim" if state == "offline" else "")),
            _line(
                (
                    sparkline(list(asset.trend), trend_width, asset.notable),
                    _STYLES.get(state, _UNSURE).removeprefix("bold "),
                )
            ),
            _alarms(asset),
        ]
        for state, asset in ranked
    ]
    header = ("Asset", "Monitor", "State", "Estimate", "Trend", "Alarms")
    widths = [max(len(name), *(row[column].cell_len for row in rows)) for column, name in enumerate(header)]
    widths[4] = trend_width
    gap = 1 if width < 100 else 2
    # Cut the widest of the free-text columns, so that one long name cannot squeeze out the rest.
    for _ in range(sum(widths) + gap * (len(widths) - 1) - width):
        column = max((0, 1, 3, 5), key=lambda column: widths[column] - 8 * (column == 3))
        widths[column] = max(1, widths[column] - 1)
    table = Table(box=None, padding=(0, gap, 0, 0), pad_edge=False, header_style="bold underline")
    for name, cells in zip(header, widths, strict=True):
        table.add_column(name, width=cells, no_wrap=True)
    for row in rows:
        table.add_row(*row)
    return table


def _alarms(asset: Asset) -> Text:
    alarms = sorted(asset.alarms.values(), key=lambda alarm: (alarm.severity, alarm.name))[:6]
    names: dict[str, ActiveAlarm] = {}
    for alarm in alarms:  # channels share a name, in the colour of the worst
        names.setdefault(alarm.name.partition("/")[0] + f" ({alarm.handled})" * bool(alarm.handled), alarm)
    parts = ((name, "dim" if alarm.handled else _STYLES[alarm.severity]) for name, alarm in names.items())
    return _line(*parts, between=", ")


def _agents(board: Board) -> list[tuple[str, str]]:
    if board.broker_lost:
        return [("BROKER LOST, reconnecting; what follows may be out of date", "bold red")]
    if not board.online:
        return [("no agent seen", _UNSURE)]
    named = sorted(board.online, key=lambda agent: (board.online[agent], agent))
    if len(named) > 3:
        up = sum(board.online.values())
        down = [(f"offline: {', '.join(named[: len(named) - up][:20])}", "bold red")] if up < len(named) else []
        return [(f"{up} of {len(named)} agents online", "green"), *down]
    return [
        (f"{agent} online", "green") if board.online[agent] else (f"{agent} OFFLINE", "bold red") for agent in named
    ]


def _counts(ranked: list[tuple[str, Asset]], ignored: int) -> Text:
    counts = Counter(state for state, _ in ranked)
    parts = [(f"{len(ranked):,} asset{'s' * (len(ranked) != 1)}", "")]
    parts += [(f"{counts[at]:,} {at.replace('_', ' ')}", _STYLES.get(at, _UNSURE)) for at in STATES if counts[at]]
    return _line(*parts, *([(f"{ignored:,} bad message{'s' * (ignored > 1)}", "dim")] if ignored else []))


def _advice(board: Board, ranked: list[tuple[str, Asset]], width: int, most: int) -> list[Text]:
    """What the worst alarms that nobody has dealt with say, and the last refused frame, in `most` lines.

    An alarm's figures are those of its last change, so it is shown with that time. It ends in what to do, so it is
    wrapped rather than cut.
    """
    alarms = [(own, asset) for _, asset in ranked[:100] for own in asset.alarms.values() if not own.handled]
    alarms.sort(key=lambda pair: pair[0].severity)
    share = most // 3 if alarms else most
    refused = _wrapped("Last refused:", board.rejected, "dim", width, share) if board.rejected else []
    room, lines = most - len(refused), list[Text]()
    for alarm, asset in alarms[:_MOST_ADVICE]:
        label = f"● {alarm.ts[:16].replace('T', ' ')}Z {asset.monitor}" if alarm.ts else f"● {asset.monitor}"
        more = _wrapped(label, alarm.message, _STYLES[alarm.severity].removeprefix("bold "), width, room)
        if len(lines) + len(more) > room:
            break
        lines += more
    return [Text(), *lines, *refused] if lines or refused else []


def _wrapped(label: str, text: str, style: str, width: int, most: int) -> list[Text]:
    if not most:
        return []
    first, *rest = textwrap.wrap(
        f"{label} {text}",
        max(width, 20),
        subsequent_indent="  ",
        break_on_hyphens=False,
        max_lines=most,
        placeholder="…",
    )
    head = _line((first[: len(label)], style), (first[len(label) :], ""), between="")
    return [head, *(_line((line, "")) for line in rest)]


def _line(*parts: tuple[str, str], between: str = "  ") -> Text:
    return Text(between, no_wrap=True, overflow="ellipsis").join(Text(text, style) for text, style in parts)
