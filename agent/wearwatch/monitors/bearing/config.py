"""The settings of a `bearing` monitor."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from wearwatch.monitors.config import MonitorConfig
from wearwatch.sections import Duration, ModelName

if TYPE_CHECKING:
    from wearwatch.monitors.protocol import Monitor

FieldName = Annotated[str, Field(min_length=1, max_length=200)]
BASELINE_FRAMES = 50
LEAST_BASELINE_FRAMES = 20


class BearingConfig(MonitorConfig):
    kind: Literal["bearing"]
    model: ModelName = Field("pronostia", description="A shipped bundle's name, or a bundle's path.")
    channels: tuple[FieldName, ...] = Field(
        (), max_length=3, description="The waveform field of each axis. Leave out for a model of ready-made features."
    )
    sample_rate: float | None = Field(None, ge=1, le=1e7, description="Samples per second in a waveform.")
    unit: Literal["g", "m/s2"] = Field("g", description="The waveforms' unit of acceleration.")
    speed: FieldName | None = Field(None, description="A field with the shaft speed; each speed gets its own baseline.")
    load: FieldName | None = Field(None, description="A field with the load; each load gets its own baseline.")
    baseline_frames: int = Field(
        BASELINE_FRAMES,
        ge=LEAST_BASELINE_FRAMES,
        le=10**6,
        description="Running frames that a baseline is learnt from.",
    )
    stopped_below: float = Field(0, ge=0, description="Vibration RMS below which the machine is surely stopped.")
    threshold: float = Field(
        1.0, gt=0, description="Anomaly score that raises `onset`; 1 is the model's own threshold."
    )
    critical_ratio: float = Field(3, gt=1, description="`onset` is critical at this many times the baseline's level.")
    rul_critical: Duration | None = Field(None, description="Life that raises `rul`. Default: the model's own.")
    velocity: FieldName | None = Field(None, description="A field with velocity RMS in mm/s, if there is no waveform.")
    velocity_warning: float | None = Field(None, gt=0, description="Velocity RMS in mm/s for a `vibration` warning.")
    velocity_critical: float | None = Field(None, gt=0, description="Velocity RMS in mm/s for a critical `vibration`.")

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        fields = [*self.channels, *filter(None, (self.speed, self.load, self.velocity))]
        if len(set(fields)) < len(fields):
            raise ValueError("channels, speed, load and velocity must each name a different field")
        if bool(self.channels) != (self.sample_rate is not None):
            raise ValueError('waveforms need both keys, such as channels = ["x", "y"] and sample_rate = 25600')
        if self.channels and self.velocity:
            raise ValueError("velocity is worked out from the waveforms; leave the key out")
        if (self.velocity_warning or self.velocity_critical) and not (self.channels or self.velocity):
            raise ValueError("a velocity limit needs channels with waveforms, or velocity to name a field")
        if self.velocity_warning and self.velocity_critical and self.velocity_warning >= self.velocity_critical:
            raise ValueError("velocity_warning must be below velocity_critical")
        return self

    def build(self) -> "Monitor":
        from wearwatch.bundle import load_bundle
        from wearwatch.monitors.bearing.monitor import BearingMonitor

        return BearingMonitor(self, load_bundle(self.model, "bearing"))
