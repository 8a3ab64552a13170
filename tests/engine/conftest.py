import pytest

from tests.support.frames import ALL_MONITORS, START, config_of
from wearwatch.engine import Engine
from wearwatch.engine.actions import Action


class Rig:
    """An engine with a clock of its own, and all that it has said."""

    def __init__(self, monitors=ALL_MONITORS):
        self.engine, self.now, self.said = Engine.from_config(config_of(monitors)), START, []

    def send(self, messages, every_s=60):
        for topic, payload in messages:
            self.wait(every_s)
            self.engine.receive(topic, payload, self.now)
        self.said += self.engine.flush()

    def wait(self, seconds):
        self.now += seconds
        self.engine.tick(self.now)
        self.said += self.engine.flush()

    def act(self, command, monitor, asset, **more):
        reply = self.engine.act(Action(command=command, monitor=monitor, asset=asset, **more), self.now)
        self.wait(0)
        return reply

    def of(self, kind):
        return [message.payload for message in self.said if message.kind == kind]

    def alarms(self, name):
        return [alarm["active"] for alarm in self.of("alarm") if alarm["alarm"] == name]

    def counters(self, monitor):
        return self.engine.gate(monitor).fleet.counters


@pytest.fixture
def new_rig():
    return Rig


@pytest.fixture
def rig():
    return Rig()
