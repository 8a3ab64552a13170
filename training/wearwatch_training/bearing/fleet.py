"""Recorded lives, in the form that the agent's history keeps them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.bearing.reader import Reader, WaveformReader

Ending = Literal["failed", "healthy", "unknown"]
"""`unknown` covers a bearing that is still running or was replaced: it may have been damaged by then, or not."""


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    ts: NDArray[np.float64]
    """(frames,) Seconds, rising."""
    values: NDArray[np.float32]
    """(frames, columns) In the order of the fleet's `reader.columns`."""
    ending: Ending

    @property
    def failed(self) -> bool:
        return self.ending == "failed"

    @property
    def age_s(self) -> NDArray[np.float64]:
        return self.ts - float(self.ts[0])

    @property
    def remaining_s(self) -> NDArray[np.float64]:
        return float(self.ts[-1]) - self.ts


@dataclass(frozen=True)
class Fleet:
    reader: Reader
    lives: tuple[Recording, ...]

    @property
    def waveforms(self) -> bool:
        return isinstance(self.reader, WaveformReader)

    def fingerprint(self, life: Recording, level: Sequence[str]) -> str:
        """Tells a life from others under any name, and however much longer it has been recorded since."""
        first = self.reader.features(life.values[:10], level).ravel()
        return hashlib.sha256(" ".join(f"{value:.3g}" for value in first).encode()).hexdigest()[:10]
