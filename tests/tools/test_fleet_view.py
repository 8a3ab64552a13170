import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from wearwatch.tools import fleet_board
from wearwatch.tools.fleet_board import Board
from wearwatch.tools.fleet_view import render


def send(board, topic, **payload):
    board.receive(f"ww/{topic}", json.dumps(payload).encode() if payload else b"")


def life(board, asset, value, **more):
    rul = {"value": value, "low": value - 5, "high": value + 5, "unit": "cycles", "at_least": False}
    send(board, f"estimate/engine/{asset}", **{"agent": "gw", "status": "ok", "cycle": -value, "rul": rul, **more})


def alarm(board, asset, severity, **more):
    facts = {"agent": "gw", "active": True, "severity": severity, "message": f"{asset}: service it", **more}
    send(board, f"alarm/engine/{asset}/rul", **facts)


def screen(board, width=80, height=24):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(render(board, "fleet", width, height))
    return console.file.getvalue().splitlines()


def order(board):
    return [(state, asset.name) for state, asset in board.worst_first()]


def test_the_worst_come_first_and_silence_is_not_health():
    board = Board("ww")
    for asset, value in {"fine": 120, "worn": 60, "warned": 45, "failing": 90}.items():
        life(board, asset, value)
    life(board, "silent", 100, status="stale", rul=None, reason="no usable frame")
    alarm(board, "warned", "warning")
    alarm(board, "failing", "critical")
    assert [name for _, name in order(board)] == ["failing", "warned", "silent", "worn", "fine"]
    alarm(board, "failing", "critical", active=False)
    send(board, "alarm/engine/warned/rul")
    send(board, "estimate/engine/silent")
    send(board, "status/gw", state="offline")
    assert order(board) == [("offline", name) for name in ("warned", "worn", "failing", "fine")]
    assert "gw OFFLINE" in screen(board)[0]


def test_each_kind_has_its_estimate_trend_and_alarms():
    board = Board("ww")
    for value in (80, 60, 40, 20, 20):  # the last is a repeat, as after a reconnect
        life(board, "e1", value)
    alarm(board, "e1", "critical", acknowledged=True)
    send(board, "estimate/spindle/b1", status="ok", anomaly={"score": 0.4, "threshold": 1}, rul=None)
    forecast = [{"steps": 20, "in_s": 1200, "value": 44.04}]
    send(board, "estimate/gyro/g1", status="ok", channels={"t": {"value": 41.2, "forecast": forecast}})
    rows = [" ".join(line.split()) for line in screen(board)]
    assert "e1 engine critical 20 cycles left (15–25) █▆▃▁ rul (ack)" in rows
    assert "g1 gyro ok 41.2° → 44.0° in 20 min" in rows
    assert "b1 spindle ok anomaly 0.40" in rows


def test_the_channel_shown_is_the_one_in_alarm_and_its_trend_is_its_own():
    board = Board("ww")
    for minute in range(5):
        if minute == 3:
            send(board, "alarm/pump/p1/temperature/inlet", active=True, channel="inlet")
        channels = {"motor": {"value": 90}, "inlet": {"value": 30 + minute}}
        send(board, "estimate/pump/p1", status="ok", ts=str(minute), channels=channels)
    asset = board.assets["pump", "p1"]
    assert (asset.reading, list(asset.trend)) == ("inlet 34.0°", [33, 34])


def test_an_alarms_advice_is_shown_whole_and_with_its_time():
    board = Board("ww")
    message = "e1: " + "the seal is worn, " * 7 + "so replace it"
    alarm(board, "e1", "critical", message=message, ts="2027-01-02T10:00:07.250Z")
    assert " ".join(" ".join(screen(board)[6:]).split()) == f"● 2027-01-02 10:00Z engine {message}"


@pytest.mark.parametrize(("width", "height"), [(80, 24), (60, 10), (200, 50)])
def test_thousands_of_assets_fit_the_terminal(width, height):
    board = Board("ww")
    for number in range(3000):
        life(board, f"e{number}" + "x" * 100 * (number == 1), 10 + number)
        alarm(board, f"e{number}", "warning")
    lines = screen(board, width, height)
    assert len(lines) <= height and max(map(cell_len, lines)) <= width
    assert "10 cycles left (5–15)" in lines[4] and any("more, none in a worse state" in line for line in lines)


def test_made_up_topics_cannot_fill_the_memory(monkeypatch):
    for limit in ("MAX_ASSETS", "MAX_ALARMS", "MAX_AGENTS"):
        monkeypatch.setattr(fleet_board, limit, 3)
    board = Board("ww")
    for number in range(10):
        life(board, f"e{number}", 50)
        send(board, f"alarm/engine/e0/a{number}", active=True)
        send(board, f"status/a{number}", state="online")
    assert (len(board.assets), len(board.assets["engine", "e0"].alarms), len(board.online)) == (3, 3, 3)


def test_markup_is_shown_as_it_is():
    board = Board("ww")
    life(board, "[red]:x:\x1b[2J", 50)
    assert screen(board)[4].startswith("[red]:x:\\x1b[2J")


TEXT = st.sampled_from(["ok", "stale", "s", "critical", "[/]", "\x1b]0;x\x07", "\x9b2J\r\n", "\u202e彩", ""])
KEYS = st.sampled_from(["rul", "value", "anomaly", "score", "channels", "forecast", "in_s", "status", "reason"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | TEXT, inner, max_size=4),
    max_leaves=8,
)
NUMBER = st.floats() | st.integers(-(10**400), 10**400) | JSON
PAYLOAD = st.fixed_dictionaries(
    {"active": st.just(True)},
    optional={
        "rul": st.fixed_dictionaries({"value": NUMBER, "low": NUMBER, "high": NUMBER, "unit": TEXT}),
        "anomaly": st.fixed_dictionaries({"score": NUMBER}),
        "channels": st.dictionaries(TEXT, st.fixed_dictionaries({"value": NUMBER, "forecast": JSON})),
        **dict.fromkeys(["status", "reason", "message", "agent", "severity", "topic"], JSON),
    },
)
TOPIC = st.sampled_from(["estimate/{0}/{0}", "alarm/{0}/{0}/{0}", "status/{0}", "rejected/{0}", "{0}"])


@given(
    st.lists(
        st.tuples(TOPIC, TEXT, (PAYLOAD | JSON).map(lambda body: json.dumps(body).encode()) | st.binary()), max_size=6
    )
)
def test_no_message_crashes_the_view_or_reaches_the_terminal_as_a_control(messages):
    board = Board("ww")
    for topic, name, payload in messages:
        board.receive("ww/" + topic.format(name), payload)
    console = Console(file=io.StringIO(), width=80, color_system=None)
    console.print(render(board, "fleet", 80, 24))
    assert console.file.getvalue().replace("\n", "").isprintable()
