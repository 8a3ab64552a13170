"""The messages that the agent publishes, described for their JSON Schemas.

The agent builds them as plain dictionaries, for speed. The tests hold what it sends to these models.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from wearwatch.engine.actions import Action
from wearwatch.monitors.protocol import Severity

Status = Literal["ok", "learning", "stopped", "out_of_range", "stale"]
CommandId = Annotated[str | int | None, Field(description="Echoed in the reply. A repeated command is not run twice.")]


class Life(BaseModel):
    """Remaining life, with a 90% interval."""

    value: float
    low: float
    high: float
    unit: str
    at_least: bool = Field(description="The value is the model's cap; the true life may be much longer.")


class Anomaly(BaseModel):
    score: float
    threshold: float


class Forecast(BaseModel):
    """A temperature, with a 90% interval."""

    steps: int = Field(description="Periods ahead.")
    in_s: float
    value: float
    low: float
    high: float


class Channel(BaseModel):
    value: float | None
    forecast: list[Forecast]
    time_to_limit_s: float | None = Field(None, description="Present when a limit is expected to be reached.")
    status: Status = "ok"
    reason: str | None = None


class Estimate(BaseModel):
    """On wearwatch/estimate/<monitor>/<asset>. Which optional keys are present depends on the monitor's kind."""

    agent: str
    asset: str
    monitor: str
    ts: datetime = Field(description="Of the newest frame used.")
    status: Status
    reason: str | None = Field(None, description="Why something is withheld.")
    model: str | None = None
    cycle: float | None = Field(None, description="rul: the frame's counter.")
    rul: Life | None = None
    drivers: list[str] = Field([], description="The sensors or features that have moved most, worst first.")
    anomaly: Anomaly | None = None
    onset: datetime | None = Field(None, description="bearing: when the change began.")
    level_ratio: float | None = Field(None, description="bearing: vibration as a multiple of its baseline.")
    velocity_mm_s: float | None = Field(None, description="bearing: velocity RMS.")
    channels: dict[str, Channel] = Field({}, description="temperature: each channel's value and forecasts.")


class Alarm(BaseModel):
    """On wearwatch/alarm/<monitor>/<asset>/<alarm>[/<channel>], at every change."""

    id: str = Field(description="Identifies this change; the same if it is sent again.")
    agent: str
    asset: str
    monitor: str
    alarm: Literal[
        "rul", "onset", "vibration", "temperature", "temperature-forecast", "temperature-rise", "stale", "sensor"
    ]
    channel: str | None
    active: bool
    severity: Severity
    acknowledged: bool
    shelved_until: datetime | None
    ts: datetime = Field(description="When this change was decided.")
    since: datetime = Field(description="When the condition began.")
    value: float | None
    threshold: float | None
    message: str


class Counters(BaseModel):
    """Apart from `assets`, these count from the agent's start."""

    assets: int
    frames: int
    rejected: int
    bad_fields: int
    duplicates: int
    gaps: int
    retained: int


class MonitorStatus(Counters):
    kind: str
    warming: bool = Field(description="A new model is being warmed from history.")


class AlarmTotals(BaseModel):
    assets_alarming: int
    undelivered: int = Field(description="Alarm changes that the broker has not confirmed.")


class Storage(BaseModel):
    ok: bool
    history_bytes: int


class AgentStatus(BaseModel):
    """On wearwatch/status/<agent>. The will has only the required keys."""

    agent: str
    state: Literal["online", "offline"]
    version: str
    models: dict[str, str | None]
    ts: datetime | None = None
    started: datetime | None = None
    problems: list[str] = Field([], description="Empty when all is well.")
    counters: Counters | None = None
    monitors: dict[str, MonitorStatus] = {}
    alarms: AlarmTotals | None = None
    storage: Storage | None = None


class Rejected(BaseModel):
    """On wearwatch/rejected/<agent>."""

    agent: str
    monitor: str
    topic: str
    reason: str
    ts: datetime
    suppressed: int = Field(description="Reports held back by the rate limit since the last one.")


class OperatorCommand(Action):
    id: CommandId = None


class ReloadCommand(BaseModel, extra="forbid"):
    command: Literal["reload"]
    id: CommandId = None


class Reply(BaseModel):
    """On wearwatch/reply/<agent>."""

    agent: str
    id: CommandId
    ok: bool
    message: str


MESSAGES = {
    "estimate": Estimate,
    "alarm": Alarm,
    "status": AgentStatus,
    "rejected": Rejected,
    "command": OperatorCommand | ReloadCommand,
    "reply": Reply,
}
