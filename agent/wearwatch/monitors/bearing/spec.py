"""What a bearing bundle says about its two graphs."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from wearwatch.features.vibration import FEATURES
from wearwatch.sections import Section

ONSET_GRAPH = "onset.onnx"
"""`rises: (windows, ONSET_STEPS, watched)` to `errors: (windows, watched)`. Each axis is a window of its own."""
LIFE_GRAPH = "life.onnx"
"""`trends: (windows, LIFE_STEPS, LIFE_INPUTS)` to `log_life: (windows,)`, which is ln(life + `offset_s`)."""
ONSET_STEPS = 4
LIFE_STEPS = 4
LIFE_INPUTS = 3
MAX_FEATURES = 256  # far above what sensors send; state grows with each

Names = Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_FEATURES)]
Positive = Annotated[float, Field(gt=0)]
Range = tuple[float, float]


class Signal(Section):
    """The waveforms that a model was trained on."""

    axes: int
    sample_rate: Positive
    samples: int


class LifeSpec(Section):
    features: Names = Field(description="Their growth is the networks' input.")
    networks: tuple[str, ...] = Field(description="The variants that the graph averages.")
    trend_s: Positive = Field(description="Growth is measured over this time, and over ten times as long.")
    offset_s: Positive
    interval: Range = Field(description="Added to `log_life`, these bound the 90% interval.")
    critical_s: Positive = Field(description="A life below this is the final stage.")
    longest_s: Positive = Field(description="The longest life in the training data.")
    cadence_s: Range
    baselines: tuple[Range, ...] = Field(description="The span of the training baselines: the level, then `tracked`.")
    signal: Signal | None = None

    def seconds(self, log_life: NDArray[np.float32]) -> NDArray[np.float64]:
        """(windows, 3) The life graph's output as a value, a low bound and a high bound."""
        logs: NDArray[np.float64] = log_life[:, None] + np.array([0, *self.interval])
        return np.maximum(np.exp(logs), self.offset_s) - self.offset_s


class BearingSpec(Section):
    waveforms: bool = Field(description="Whether features are computed from each axis, or arrive as fields.")
    level: Names = Field(description="The features whose geometric mean is the overall level.")
    watched: Names = Field(description="The autoencoder's inputs.")
    threshold: Positive = Field(description="The reconstruction error that is a score of 1.")
    quiet_level: float = Field(ge=0, description="A level far below that of every running bearing in training.")
    speed: str | None = Field(None, description="The speed field of the training table.")
    load: str | None = Field(None, description="The load field of the training table.")
    life: LifeSpec | None = None

    @property
    def tracked(self) -> tuple[str, ...]:
        """Every feature that needs a baseline, `watched` first."""
        return tuple(dict.fromkeys((*self.watched, *(self.life.features if self.life else ()))))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.waveforms and not {*self.level, *self.tracked} <= set(FEATURES):
            raise ValueError("it needs a waveform feature that this release lacks; upgrade wearwatch")
        if self.life and len(self.life.baselines) != 1 + len(self.tracked):
            raise ValueError("life.baselines needs a range for the level and for each feature")
        return self
