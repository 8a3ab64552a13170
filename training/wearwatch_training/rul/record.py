"""What a `rul` run keeps. Reading it needs no torch."""

from typing import Literal, NamedTuple

from pydantic import Field, ValidationError

from wearwatch.bundle import Bundle
from wearwatch.errors import WearwatchError, explain
from wearwatch.monitors.rul.spec import RulSpec
from wearwatch.sections import Section

Activation = Literal["bipolar", "power"]
ORIGIN = "origin.json"


class Shape(Section):
    """The networks' sizes, tuned by validation on C-MAPSS. They can come from a bundle, so each is bounded."""

    inputs: int = Field(ge=1, le=20_000)
    projection: int = Field(32, ge=1, le=512)
    rnn: int = Field(24, ge=1, le=512)
    lstm: int = Field(32, ge=1, le=512)
    head: int = Field(48, ge=1, le=512)
    activation: Activation = "bipolar"


class Weighing(NamedTuple):
    """One way to weigh the RNN against the LSTM, and its errors out of fold."""

    rnn_short: float
    """The RNN's share where no life is left."""
    rnn_long: float
    """The RNN's share at the cap."""
    rmse: float
    mae: float


class Origin(Section):
    """How a model came about. A bundle carries it for `evaluate` and `train --from`; the agent does not read it."""

    shape: Shape
    folds: dict[str, int] = Field(description="For each life trained on, by fingerprint, the member that never saw it.")
    lifetimes: list[float] = Field(description="The ages at which the training units failed.")
    front: list[Weighing] = Field(description="The Pareto front, by rising RMSE. The first is in use.")

    @classmethod
    def of(cls, bundle: Bundle) -> "Origin":
        try:
            return cls.model_validate_json(bundle.files.get(ORIGIN, b"{}"))
        except ValidationError as error:
            raise WearwatchError(f"model {bundle.label} has a bad {ORIGIN}: {explain(error)}") from None


class Run(Section):
    kind: Literal["rul"] = "rul"
    credit: str
    metrics: dict[str, float | int | str]
    origin: Origin
    spec: RulSpec
