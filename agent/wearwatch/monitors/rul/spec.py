"""What a `rul` bundle says about its model. Times are in `unit` unless they are said to be in steps."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from wearwatch.features.channels import Mixing
from wearwatch.features.decomposition import DecompositionSettings
from wearwatch.features.regimes import Regimes
from wearwatch.sections import Section

GRAPH = "life.onnx"
CASES = ("whole life", "part of a life", "sensors missing")
"""What an estimate can rest on. Each case has its own calibration."""


class Pace(Section):
    """How the model tells time."""

    counter: str | None = Field(description="The field that holds an asset's age, or None to go by the clock.")
    unit: str
    unit_s: PositiveFloat | None = Field(description="Seconds in a unit, for a model that goes by the clock.")
    step: PositiveFloat = Field(description="The time between the networks' steps.")
    max_gap: PositiveFloat = Field(description="The slowest steady cadence that was trained on, in steps.")
    max_age: float = Field(ge=0, description="A counter past this is not taken as an age; 0 if it never is.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.counter is None) == (self.unit_s is None):
            raise ValueError("give either counter or unit_s")
        return self


class FeatureSettings(Section):
    # Tuned by validation on C-MAPSS.
    spans: tuple[PositiveFloat, ...] = Field((4, 12, 40), max_length=8, description="In steps; none for no trends.")
    baseline: PositiveFloat = Field(20, description="About how many first readings make a channel's baseline.")
    decomposition: DecompositionSettings | None = None
    decomposed_channels: int = Field(2, ge=1, description="How many channels are decomposed, strongest first.")


class InputSpec(Section):
    """All that it takes to turn frames into the networks' inputs."""

    settings: tuple[str, ...]
    sensors: tuple[str, ...]
    used: tuple[str, ...] = Field(min_length=1, description="The sensors that vary; others are only range-checked.")
    needed: tuple[str, ...] = Field(description="The settings without which the sensors cannot be read.")
    max_missing: int = Field(ge=0, description="How many of the used sensors a frame may lack.")
    regimes: Regimes
    mixing: Mixing
    pace: Pace
    cap: PositiveFloat = Field(description="The longest remaining life that the model tells apart.")
    features: FeatureSettings

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.settings, *self.sensors)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.regimes.columns, len(self.regimes.spread)) != (len(self.columns), len(self.settings)):
            raise ValueError("the regimes do not fit the fields")
        if not (set(self.used) <= set(self.sensors) and set(self.needed) <= set(self.settings)):
            raise ValueError("a used sensor or needed setting is not among the fields")
        if (len(self.mixing.weights), len(self.mixing.tolerance)) != (len(self.regimes.regimes), len(self.used)):
            raise ValueError("the mixing does not fit the regimes and the used sensors")
        return self


class RulSpec(Section):
    inputs: InputSpec
    members: int = Field(ge=1, le=100, description="RNN and LSTM pairs in the graph, one for each fold.")
    state_size: int = Field(ge=1, le=100_000, description="Numbers that the graph carries for each asset.")
    widening: list[list[PositiveFloat]] = Field(
        description="(cases, knots) Factors on the networks' interval, at even steps of the estimate from 0 to the cap."
    )
    influence: list[list[float]] = Field(
        description="(channels, used sensors) A channel's drift as each sensor's, times how much estimates lean on it."
    )

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (
            len(self.widening) != len(CASES)
            or len({len(row) for row in self.widening}) != 1
            or len(self.widening[0]) < 2
        ):
            raise ValueError("widening needs an equal row of two or more factors for each case")
        if [len(row) for row in self.influence] != [len(self.inputs.used)] * self.inputs.mixing.channels:
            raise ValueError("influence does not fit the used sensors")
        return self
