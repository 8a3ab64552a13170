import json
import time
from types import SimpleNamespace

from wearwatch.tools.fleet_view import watch


class ScriptedDesk:
    """Delivers its messages, and then runs `afterwards` at each further wait."""

    def __init__(self, messages, afterwards):
        self.mqtt, self.link = SimpleNamespace(prefix="ww"), SimpleNamespace(ready=True)
        self._messages, self._afterwards = messages, afterwards

    def messages(self, seconds):
        while self._messages:
            topic, payload = self._messages.pop(0)
            yield SimpleNamespace(topic=topic, payload=json.dumps(payload).encode())
        self._afterwards(self, seconds)


def fleet():
    estimate = {"agent": "gw", "status": "ok", "rul": {"value": 125, "unit": "cycles", "at_least": True}}
    return [("ww/status/gw", {"state": "online"}), ("ww/estimate/engine/e1", estimate), ("ww/estimate/engine/e2", 7)]


def test_output_that_is_not_a_terminal_is_plain_and_ends_in_time(capsys):
    watch(ScriptedDesk(fleet(), lambda _, seconds: time.sleep(seconds)), 0.05, "plant")
    out = capsys.readouterr().out
    assert "plant  gw online" in out and "≥ 125 cycles" in out and "1 bad message" in out and "\x1b" not in out


def test_ctrl_c_leaves_the_last_state_and_a_lost_broker_is_not_health(capsys):
    def interrupt(desk, _):
        desk.link.ready = False
        raise KeyboardInterrupt

    watch(ScriptedDesk(fleet(), interrupt), None, "plant")
    out = capsys.readouterr().out
    assert "BROKER LOST" in out and "1 offline" in out
