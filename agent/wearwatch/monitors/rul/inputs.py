"""The networks' input vector. Training and the agent both build it here."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from wearwatch.features.channels import Mixer
from wearwatch.features.decomposition import DecompositionSettings, decomposition_features
from wearwatch.features.trends import Trends
from wearwatch.monitors.rul.intake import Steps
from wearwatch.monitors.rul.spec import InputSpec
from wearwatch.monitors.state import StateTable

_TIMES = 5  # the watch so far, the gap, the steps seen, the age, and the age at which the watch began
_LONGEST = 12  # caps; a longer time is fed in as this one, since no network has learnt what it would mean
_WHOLE = 0.8  # the share of its steps that must have been seen for a life to count as whole
_SETTLED = 10  # steps, before which a baseline is too much like the latest readings to measure them from


class Inputs(NamedTuple):
    features: NDArray[np.float32]
    """(steps, assets, width)"""
    case: NDArray[np.intp]
    """(steps, assets) An index into `spec.CASES`."""
    drift: NDArray[np.float32]
    """(steps, assets, channels) How far each channel has moved: from its baseline, or if the start of the life
    was not seen, from where the training units started, which is 0."""


class InputBuilder:
    def __init__(self, spec: InputSpec) -> None:
        settings, channels = spec.features, spec.mixing.channels
        self._mixer = Mixer(spec.mixing)
        self._trends = Trends(settings.spans, settings.baseline, channels)
        self._has_trends = bool(settings.spans)
        self._decomposition = settings.decomposition
        self._windows = min(settings.decomposed_channels, channels)
        self._regimes = np.eye(len(spec.regimes.regimes), dtype=np.float32)
        self._cap = spec.cap / spec.pace.step
        self._knows_age = spec.pace.max_age > 0
        self.start: dict[str, ArrayLike] = {"watch": np.zeros(2), "trends": self._trends.start}
        decomposed = 0
        if self._decomposition:
            self.start["window"] = np.zeros((self._decomposition.window - 1, self._windows))
            decomposed = self._decomposition.feature_count(self._windows)
        trends = (len(settings.spans) + 2) * channels if settings.spans else 0
        self.width = len(self._regimes) + 2 * _TIMES + 1 + len(spec.used) + trends + decomposed

    def build(self, state: StateTable, rows: NDArray[np.intp], steps: Steps) -> Inputs:
        """Move the assets in `rows` on by `steps: (steps, assets, ...)`."""
        count, assets, sensors = steps.z.shape
        watch = state["watch"][rows]
        seen = watch[:, 0] + np.arange(count)[:, None]
        watched = watch[:, 1] + steps.gap.cumsum(axis=0)
        watch[:, 0] += count
        watch[:, 1] = watched[-1]
        state["watch"][rows] = watch

        times = np.array([watched, steps.gap, seen, steps.age, steps.age - watched]).transpose(1, 2, 0)
        times = np.minimum(np.fmax(times, 0), _LONGEST * self._cap, dtype=np.float32)  # fmax turns NaN into 0

        missing = np.isnan(steps.z)
        channels = self._mixer.mix(steps.z.reshape(-1, sensors), steps.regime.ravel()).reshape(count, assets, -1)
        averages, state["trends"][rows] = self._trends.advance(state["trends"][rows], channels, steps.gap, seen)
        fastest, baseline = averages[:, :, 0], averages[:, :, -1]
        drift = fastest - baseline
        parts = [self._regimes[steps.regime], times, np.log1p(times), np.isnan(steps.age)[..., None], missing]
        if self._has_trends:
            # Differences, since the averages themselves are too alike for gradient descent to tell apart.
            differences = (averages[:, :, :-2] - averages[:, :, 1:-1]).reshape(count, assets, -1)
            parts += [channels - fastest, differences, drift, baseline]
        if self._decomposition:
            parts.append(self._decompose(state, rows, channels[..., : self._windows], self._decomposition))

        whole = seen + 1 >= _WHOLE * (steps.age if self._knows_age else watched)
        case = np.where(missing.any(axis=2), 2, ~whole)
        drift = np.where((whole & (seen >= _SETTLED))[..., None], drift, fastest)
        return Inputs(np.concatenate(parts, axis=2, dtype=np.float32), case, drift)

    def _decompose(
        self, state: StateTable, rows: NDArray[np.intp], channels: NDArray[np.float64], settings: DecompositionSettings
    ) -> NDArray[np.float32]:
        series = np.concatenate([state["window"][rows].swapaxes(0, 1), channels])
        state["window"][rows] = series[len(channels) :].swapaxes(0, 1)
        windows = sliding_window_view(series, settings.window, axis=0)  # (steps, assets, channels, samples)
        return decomposition_features(windows.reshape(-1, *windows.shape[2:]), settings).reshape(
            *channels.shape[:2], -1
        )
