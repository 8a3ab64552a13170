"""The engine that the service, `replay`, recovery and evaluation all run."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from wearwatch.alarms import AlarmBook
from wearwatch.engine.actions import Action, carry_out
from wearwatch.engine.fleet import Fleet, Outlets
from wearwatch.engine.gate import Gate
from wearwatch.engine.recorder import Recorder
from wearwatch.engine.rejections import Rejections
from wearwatch.errors import WearwatchError, quote
from wearwatch.frames.topics import asset_name
from wearwatch.messages import Message, Topics
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor

if TYPE_CHECKING:
    from wearwatch.config import Config


class Engine:
    """Give it frames with `submit` or `receive`, then call `flush` for the messages they lead to.

    Everything given since the last flush is computed in one batch. `now` is Unix time, real or simulated.
    """

    def __init__(
        self, topics: Topics, monitors: Iterable[tuple[MonitorConfig, Monitor]], recorder: Recorder | None = None
    ) -> None:
        self.topics = topics
        self._out: list[Message] = []
        publish = self._out.append
        self.alarms = AlarmBook(topics, publish)
        self._outlets = Outlets(topics, publish, self.alarms, Rejections(topics, publish), recorder or Recorder())
        self.gates: dict[str, Gate] = {}
        for config, monitor in monitors:
            self.add_monitor(config, monitor)

    @classmethod
    def from_config(cls, config: "Config", recorder: Recorder | None = None) -> Self:
        return cls(config.topics, [(monitor, monitor.build()) for monitor in config.monitor], recorder)

    def add_monitor(self, config: MonitorConfig, monitor: Monitor) -> Gate:
        gate = self.gates[config.name] = Gate(Fleet(config, monitor, self._outlets))
        return gate

    def gate(self, monitor: str) -> Gate:
        if monitor not in self.gates:
            raise WearwatchError(f"no monitor is named {quote(monitor)}; there is {', '.join(self.gates)}")
        return self.gates[monitor]

    @property
    def fleets(self) -> list[Fleet]:
        return [gate.fleet for gate in self.gates.values()]

    def submit(self, monitor: str, asset: str, fields: Mapping[str, Any], now: float) -> None:
        """Give one monitor a frame that is already in its own field names. A waveform may be a numpy array."""
        self.gate(monitor).admit(asset_name(asset), fields, now)

    def receive(self, topic: str, payload: Any, now: float) -> bool:
        """Give a message, as bytes or parsed JSON, to each monitor whose topic it has. Returns whether any did."""
        return any([gate.receive(topic, payload, now, False) for gate in self.gates.values()])  # noqa: C419

    def flush(self) -> list[Message]:
        """Apply the frames given so far, and return every message since the last flush."""
        for gate in self.gates.values():
            gate.fleet.step()
        messages = self._out.copy()
        self._out.clear()
        return messages

    def tick(self, now: float) -> None:
        """Let time pass: silent assets go `stale`, shelves expire, and frames being joined are closed."""
        for gate in self.gates.values():
            gate.tick(now)
            gate.fleet.silence.tick(now)
        self.alarms.expire_shelves(now)

    def act(self, action: Action, now: float) -> str:
        """Carry out an operator's action and say what it did, or raise WearwatchError."""
        return carry_out(action, self.gate(action.monitor), now)

    def estimates(self) -> Iterator[Message]:
        """Each asset's latest estimate."""
        for fleet in self.fleets:
            yield from filter(None, map(fleet.latest, list(fleet.assets.values())))
