"""The settings of a `rul` monitor."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from wearwatch.monitors.config import MonitorConfig
from wearwatch.sections import ModelName

if TYPE_CHECKING:
    from wearwatch.monitors.protocol import Monitor


class RulConfig(MonitorConfig):
    kind: Literal["rul"]
    model: ModelName = Field(description="A shipped bundle's name, or a bundle's path.")
    warning: float | None = Field(
        None, gt=0, description="Life left that raises a warning, in the model's unit. Default: 40% of its cap."
    )
    critical: float | None = Field(
        None, gt=0, description="Life left that makes the alarm critical. Default: 40% of the warning level."
    )
    alarm_on: Literal["value", "low"] = Field(
        "value", description="What meets the levels: the estimate, or the low end of its 90% interval."
    )
    persistence: int = Field(3, ge=1, le=1000, description="Estimates in a row that it takes to change the alarm.")

    @model_validator(mode="after")
    def _critical_comes_last(self) -> Self:
        if self.warning is not None and self.critical is not None and self.critical >= self.warning:
            raise ValueError("critical must be below warning, since life counts down")
        return self

    def build(self) -> "Monitor":
        from wearwatch.bundle import load_bundle
        from wearwatch.monitors.rul.monitor import RulMonitor

        return RulMonitor(self, load_bundle(self.model, "rul"))
