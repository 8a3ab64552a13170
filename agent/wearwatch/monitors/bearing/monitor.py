"""The `bearing` monitor: a baseline, then onset, then life."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.bundle import Bundle
from wearwatch.errors import WearwatchError, quote
from wearwatch.monitors.bearing.baseline import Baselines
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.bearing.life import Life, LifeEstimator
from wearwatch.monitors.bearing.limits import Limits
from wearwatch.monitors.bearing.onset import OnsetDetector
from wearwatch.monitors.bearing.reader import FeatureReader, Reader, Signals, WaveformReader
from wearwatch.monitors.bearing.spec import BearingSpec
from wearwatch.monitors.protocol import Batch, Outcome
from wearwatch.monitors.state import StateTable
from wearwatch.times import iso

_NO_ONSET = Life(None, "no life estimate before onset")
_ONSET_ONLY = Life(None, "no life estimate: this model detects onset only")
_STOPPED = Life(None, "the machine is stopped")
_UNHEARD = Life(None, "the shaft turns, but the sensor shows almost no vibration")


class BearingMonitor:
    counter = None
    quiet_s = 0.0

    def __init__(self, config: BearingConfig, bundle: Bundle) -> None:
        self._config, self._spec = config, (spec := bundle.spec(BearingSpec))
        self._tracked = spec.tracked
        self._reader = reader = _reader(config, spec, bundle.label)
        self.columns, self.inputs, self.model = reader.columns, reader.inputs, bundle.label
        self.step_s = spec.life.cadence_s[0] if spec.life else None

        has_regimes = any((config.speed, config.load, spec.speed, spec.load))
        features = 1 + len(self._tracked)
        self._baselines = Baselines(reader, features, config.baseline_frames, spec.quiet_level, has_regimes)
        self._onset = OnsetDetector(config, spec, bundle, reader.axes)
        self._life = None
        if spec.life:
            self._life = LifeEstimator(spec.life, len(reader.axes), self._tracked, bundle, config.rul_critical)
        self._limits = Limits(config)
        initial = self._baselines.initial_state() | self._onset.initial_state() | self._limits.initial_state()
        self.state = StateTable(**initial, **(self._life.initial_state() if self._life else {}))
        # Onset is latched, so a change of `threshold` must judge the history afresh.
        learning = config.baseline_frames, config.stopped_below, config.threshold
        self.fingerprint = f"{bundle.digest};{self.columns};{learning};{self.state.layout}"

    def read(self, fields: Mapping[str, Any]) -> Sequence[float] | NDArray[np.float32]:
        return self._reader.read(fields)

    def step(self, batch: Batch) -> list[Outcome]:
        signals = self._reader.signals(batch.values, self._spec.level, self._tracked, self._config.stopped_below)
        outcomes: dict[int, Outcome] = {}
        for frames in batch.waves():
            if len(frames) == len(batch.rows):
                return self._step_wave(batch, signals)
            found = self._step_wave(batch.take(frames), signals.take(frames))
            outcomes.update(zip(frames.tolist(), found, strict=True))
        return [outcomes[frame] for frame in range(len(outcomes))]

    def _step_wave(self, wave: Batch, signals: Signals) -> list[Outcome]:
        """Step frames that each belong to a different asset."""
        state = self.state
        deviation = self._baselines.step(state, wave.rows, signals, state["damaged"][wave.rows])
        running = ~deviation.stopped
        scores = self._onset.step(state, wave, deviation)
        over_limit = self._limits.step(state, wave, signals, running)
        lives: dict[int, Life] = {}
        if self._life:
            due = (deviation.scored & scores.damaged).nonzero()[0]
            trends = self._life.trends.step(state, wave, deviation, due)
            if len(due):
                found = self._life.estimate(state, wave.take(due), trends, deviation.baseline[due], scores.ratio[due])
                lives = dict(zip(due.tolist(), found, strict=True))

        outcomes = []
        facts = wave.rows, running, deviation.remaining, *scores, signals.velocity, over_limit
        for frame, (row, runs, remaining, score, ratio, damaged, velocity, limited) in enumerate(
            zip(*(fact.tolist() for fact in facts), strict=True)
        ):
            score = round(score, 3)
            estimate: dict[str, Any] = {"status": "ok", "anomaly": None, "onset": None}
            if not runs and deviation.turning[frame] and not (signals.silent[frame] and self._config.stopped_below):
                estimate["status"], life = "out_of_range", _UNHEARD
            elif not runs:
                estimate["status"], life = "stopped", _STOPPED
            elif remaining:
                estimate["status"], life = "learning", Life(None, f"learning a baseline: {remaining:.0f} more frames")
            else:
                estimate["anomaly"] = {"score": score, "threshold": self._config.threshold}
                estimate["level_ratio"] = round(ratio, 2)
                life = lives.get(frame, _ONSET_ONLY if damaged else _NO_ONSET)
            estimate["rul"], estimate["model"] = life.rul, self.model
            if life.reason:
                estimate["reason"] = life.reason
            if not math.isnan(velocity):
                estimate["velocity_mm_s"] = round(velocity, 3)

            conditions = self._limits.conditions(state, row) if limited else []
            if damaged:
                drivers = self._onset.drivers(state, row)
                estimate["onset"], estimate["drivers"] = iso(state["began_ts"].item(row)), list(drivers)
                conditions.append(self._onset.condition(state, row, score, drivers, estimate["onset"]))
                if self._life and (final := self._life.condition(state, row)):
                    conditions.append(final)
            outcomes.append(Outcome(estimate, conditions))
        return outcomes


def _reader(config: BearingConfig, spec: BearingSpec, model: str) -> Reader:
    where = f"monitor {quote(config.name)}: model {model}"
    if spec.waveforms:
        if config.sample_rate is None:
            raise WearwatchError(
                f'{where} reads waveforms; add keys such as channels = ["x", "y"] and sample_rate = 25600, '
                "or train a model on your ready-made features with `wearwatch train bearing`"
            )
        return WaveformReader(config.channels, config.sample_rate, config.unit, config.speed, config.load)
    features = tuple(dict.fromkeys((*spec.level, *spec.tracked)))
    if config.channels:
        fields = ", ".join(map(quote, features[:6]))
        raise WearwatchError(f"{where} reads ready-made features ({fields}); remove channels and sample_rate")
    return FeatureReader(features, config.speed or spec.speed, config.load or spec.load, config.velocity)
