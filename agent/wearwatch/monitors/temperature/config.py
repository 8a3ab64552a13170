"""The settings of a `temperature` monitor."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from wearwatch.errors import quote
from wearwatch.monitors.config import MonitorConfig
from wearwatch.sections import Duration, Section

if TYPE_CHECKING:
    from wearwatch.monitors.protocol import Monitor

Degrees = Annotated[float, Field(strict=True, ge=-1e6, le=1e6)]
Limit = Degrees | dict[str, Degrees] | None
Periods = Annotated[int, Field(strict=True, ge=1, le=500)]
Stride = Annotated[int, Field(strict=True, ge=1, le=64)]


class LearnerConfig(Section):
    """The `[monitor.learner]` table. `wearwatch tune` chooses the first three keys; the rest switch parts off."""

    hidden: int = Field(4, ge=0, le=200, description="Hidden units in each network.")
    forgetting: float = Field(0.999, ge=0.9, le=1, description="The weight that a sample keeps per period.")
    embedding: int = Field(8, ge=3, le=32, description="m: the five networks take m + 2 down to m - 2 lags.")
    strides: tuple[Stride, Stride, Stride, Stride, Stride] = Field(
        (1, 2, 4, 8, 16), description="Periods averaged into each lag, by network."
    )
    block: int = Field(24, ge=1, le=32, description="Periods between updates of the weights.")
    ridge: float = Field(1.0, ge=0.01, le=1e6, description="Scales the prior that holds weights near zero.")
    differences: bool = Field(True, description="Forecast the change from the last value, not the level.")
    linear: bool = Field(True, description="Feed the lags straight to the output, beside the hidden units.")
    autoencode_every: int = Field(
        6, ge=0, le=1000, description="The hidden layer learns from one block in this many; with 0 it stays random."
    )
    season: bool = Field(True, description="Also feed in what the series did one cycle ago.")
    quick_network: bool = Field(True, description="The second network forgets ten times as fast as the rest.")
    joint: bool = Field(True, description="Add a slow member that reads all five networks' lags and hidden units.")
    clip: bool = Field(True, description="Limit what a step or a large error teaches, and how fast a forecast moves.")
    baselines: bool = Field(True, description="Add three members: the last value, the recent mean and slope.")
    shrink: bool = Field(True, description="Shrink small forecasts while they have been overshooting.")
    ensemble: Literal["recent-error", "least-squares"] = Field("recent-error", description="How members are weighed.")

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.hidden == 1 or not (self.hidden or self.linear):
            raise ValueError("hidden must be 2 or more, or 0 with `linear` on")
        return self

    @property
    def lags(self) -> tuple[int, ...]:
        return tuple(range(self.embedding + 2, self.embedding - 3, -1))


class TemperatureConfig(MonitorConfig):
    warm_frames: ClassVar[int | None] = 10_000

    can_be_flat: ClassVar[bool] = True  # it judges each probe by its own habits

    kind: Literal["temperature"]
    channels: tuple[str, ...] = Field(min_length=1, max_length=64, description="The temperature fields to watch.")
    period: Duration = Field(60.0, description="The time step of the forecasts; one estimate goes out per period.")
    horizons: tuple[Periods, ...] = Field(
        (5, 10, 15, 20), min_length=1, max_length=16, description="How far ahead to forecast, in periods."
    )
    limit: Limit = Field(None, description="The highest safe temperature: one number, or a table by channel.")
    low_limit: Limit = Field(None, description="The lowest safe temperature: one number, or a table by channel.")
    ambient: str | None = Field(None, description="The field that holds the ambient temperature.")
    rise_limit: Limit = Field(None, description="The largest safe rise over `ambient`: one number, or a table.")
    inputs: tuple[str, ...] = Field(
        (), max_length=16, description="Other fields that help to forecast, such as current or speed."
    )
    hysteresis: Degrees = Field(2.0, ge=0, description="How far inside its limit a value must be to clear an alarm.")
    persistence: int = Field(
        3, ge=1, le=1000, description="Forecasts in a row that raise an alarm, and values in a row that clear one."
    )
    limit_frames: int = Field(
        1, ge=1, le=1000, description="Frames in a row, believed and past a limit, that raise `temperature`."
    )
    hold: Duration | None = Field(
        None, description="How long a reading stands with no new one. Default: 30 periods, less if they are long."
    )
    stuck_after: Duration | None = Field(
        None, description="How long a reading may stay exactly the same. Default: by the probe's own habits."
    )
    jump: Degrees = Field(
        5.0,
        gt=0,
        description="A glitch this large is a probe fault. An unusual change of 0.4 of it waits for the next reading.",
    )
    valid: tuple[Degrees, Degrees] | None = Field(
        None,
        description="Readings outside this range are probe faults. Default: -200 to 1000, or wider than the limits.",
    )
    learner: LearnerConfig = Field(default_factory=LearnerConfig)

    @field_validator("horizons")
    @classmethod
    def _in_order(cls, horizons: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(horizons)))

    @model_validator(mode="after")
    def _fields_are_distinct(self) -> Self:
        for key, names in (("channels", self.channels), ("inputs", self.inputs)):
            for name in names:
                if not name or name == "ts" or names.count(name) > 1:
                    raise ValueError(f'{key}: {quote(name)} is empty, repeated or "ts"; name each field once')
        if self.rise_limit is not None and self.ambient is None:
            raise ValueError("rise_limit needs `ambient`, the field that holds the ambient temperature")
        return self

    @model_validator(mode="after")
    def _limits_make_sense(self) -> Self:
        for key in ("limit", "low_limit", "rise_limit"):
            table = getattr(self, key)
            for name in table if isinstance(table, dict) else ():
                if name not in self.channels:
                    raise ValueError(f"{key}: {quote(name)} is not one of `channels`")
        lowest, highest = self.valid_range
        if lowest >= highest:
            raise ValueError("valid: give the lowest reading first, then the highest")
        for channel in self.channels:
            low, high, _ = self.limits(channel)
            if low is not None and high is not None and low + self.hysteresis >= high:
                raise ValueError(f"low_limit of {quote(channel)} must be below its limit by more than `hysteresis`")
            if any(limit is not None and not lowest < limit < highest for limit in (low, high)):
                raise ValueError(f"a limit of {quote(channel)} is outside `valid`, so it could never alarm")
        return self

    @model_validator(mode="after")
    def _hold_fits_period(self) -> Self:
        if not 2 * self.period <= self.hold_s <= 2000 * self.period:
            raise ValueError("hold must be between 2 and 2,000 periods")
        return self

    @property
    def fields(self) -> tuple[str, ...]:
        """Every field that is read, the channels first."""
        return tuple(dict.fromkeys([*self.channels, *filter(None, [self.ambient]), *self.inputs]))

    def limits(self, channel: str) -> tuple[float | None, float | None, float | None]:
        """A channel's low limit, high limit and rise limit."""
        low, high, rise = (
            limit.get(channel) if isinstance(limit, dict) else limit
            for limit in (self.low_limit, self.limit, self.rise_limit)
        )
        return low, high, None if channel == self.ambient else rise

    @property
    def hold_s(self) -> float:
        """By default 30 periods, but no more than half an hour unless that is under five periods.

        Half an hour covers the ISS gyroscopes, which report on change and fall silent for up to 27 minutes.
        """
        return self.hold or max(5 * self.period, min(30 * self.period, 1800))

    @property
    def valid_range(self) -> tuple[float, float]:
        """By default this shuts out what broken probes send (-273, 1254) and leaves room beyond every limit."""
        limits = [limit for channel in self.channels for limit in self.limits(channel)[:2] if limit is not None]
        return self.valid or (
            min([-200.0, *(limit - 20 for limit in limits)]),
            max([1000.0, *(1.25 * limit for limit in limits)]),
        )

    def build(self) -> "Monitor":
        from wearwatch.monitors.temperature.monitor import TemperatureMonitor

        return TemperatureMonitor(self)
