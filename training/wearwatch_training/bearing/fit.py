"""The five stages, in order: features, ranking, clusters, onset, life."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from wearwatch.errors import WearwatchError
from wearwatch.features.vibration import BANDS, FEATURES
from wearwatch.monitors.bearing.config import BASELINE_FRAMES
from wearwatch.monitors.bearing.reader import CONTEXT, WaveformReader
from wearwatch.monitors.bearing.spec import BearingSpec, LifeSpec, Signal
from wearwatch.monitors.bearing.trends import Trends
from wearwatch.tables.names import listed, words
from wearwatch.tools.display import note
from wearwatch_training.bearing.clusters import Clusters, find_clusters
from wearwatch_training.bearing.fleet import Fleet
from wearwatch_training.bearing.life import Decline, LifeFit, fit_life
from wearwatch_training.bearing.model import Model, Record
from wearwatch_training.bearing.onset import OnsetFit, fit_onset
from wearwatch_training.bearing.ranking import Ranking, rank_features
from wearwatch_training.bearing.tracks import Track, Tracking, follow

MIN_FAILURES = 3  # so that each can be held out while the others still differ
MIN_SCORED = 20  # frames of a life, after its baseline

# Another machine rings at other frequencies, so on waveforms the autoencoder watches the whole spectrum.
_WATCHED = ("std", *BANDS)
# Life is read from these, unless the rankers' best five do clearly better on held-out lives. On PRONOSTIA the top bands
# can rise hours before failure and stay there, and the statistics follow those bands, single knocks or the sensor's
# offset. Chosen on all 13 bearings.
_TRUSTED = ("velocity", *BANDS[:5])
_QUIET = 0.15  # of the quietest bearing's usual level
# Times as shares of the typical life, so that they suit a rig of any pace. Tuned on all 13 PRONOSTIA bearings.
_TREND, _OFFSET, _CRITICAL = 0.02, 0.004, 0.025
_CRITICAL_FRAMES = 10  # a shorter final stage could pass before an estimate fell into it


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    steps: int = 120
    baseline_frames: int = BASELINE_FRAMES
    network: str | None = None
    credit: str = ""
    start: Model | None = None


class Fit(NamedTuple):
    """A model, and what each stage found on the way."""

    model: Model
    tracks: list[Track]
    ranking: Ranking | None
    clustered: tuple[str, ...]
    clusters: Clusters
    onset: OnsetFit
    life: LifeFit | None
    declining: list[int]
    """The tracks that `life` was fitted on."""


def fit(fleet: Fleet, settings: Settings) -> Fit:
    torch.set_num_threads(1)  # the networks are too small to share out
    torch.manual_seed(settings.seed)
    start = settings.start
    base = start.record.spec if start else None
    reader = fleet.reader
    features = FEATURES if fleet.waveforms else tuple(n for n in reader.columns if n not in (reader.speed, reader.load))
    level = base.level if base else ("std",) if fleet.waveforms else _level_features(features)
    tracking = Tracking(level, _quiet_level(fleet, level), settings.baseline_frames)
    tracks = _long_enough(follow(fleet, tracking, features), settings)

    failures = [track for track in tracks if track.life.failed]
    ranking = rank_features(failures, features, settings.seed) if failures else None
    watched = base.watched if base else _WATCHED if fleet.waveforms else ranking.best() if ranking else features
    candidates = [watched]
    if base and base.life:
        candidates = [base.life.features]
    elif ranking:
        candidates = [_TRUSTED, ranking.best()] if fleet.waveforms else [ranking.best()]
    chosen = ranking.best() if ranking and not base else candidates[0]

    rises = [track.rise[:, :, [features.index(name) for name in chosen]].max(1) for track in tracks]
    clusters = find_clusters(rises, settings.seed)
    normal = [clusters.assign(own)[1] for own in rises]
    columns = [features.index(name) for name in watched]
    onset = fit_onset(tracks, columns, normal, settings.steps, start.onset if start else None)

    speed, load = (None, None) if fleet.waveforms else (reader.speed, reader.load)
    spec = BearingSpec(
        waveforms=fleet.waveforms,
        level=level,
        watched=watched,
        threshold=onset.threshold,
        quiet_level=tracking.quiet_level,
        speed=speed,
        load=load,
    )
    alarms = {index: alarm for index in range(len(tracks)) if (alarm := onset.first_alarm(index)) is not None}
    declining = [index for index in alarms if tracks[index].life.failed]
    life = None
    if len(declining) >= MIN_FAILURES:
        worn = [(tracks[index], alarms[index]) for index in declining]
        life, life_spec = _learn_life(fleet, tracking, worn, watched, candidates, settings)
        spec = spec.model_copy(update={"life": life_spec})
    else:
        note(
            f"this model will detect onset only: life needs at least {MIN_FAILURES} lives that failed after an onset, "
            f"and there are {len(declining)}. Say which lives failed with --failed or an outcome column."
        )

    metrics = {
        "trained_on": [fleet.fingerprint(track.life, level) for track in tracks],
        "held_out_error": life.scores if life else None,
    }
    model = Model(Record(spec=spec, credit=settings.credit, metrics=metrics))
    model.onset, model.life = onset.network, life.network if life else None
    return Fit(model, tracks, ranking, chosen, clusters, onset, life, declining if life else [])


def _level_features(features: Sequence[str]) -> tuple[str, ...]:
    """The RMS columns, or failing those every column."""
    return tuple(name for name in features if {"rms", "std"} & set(words(name))) or tuple(features)


def _quiet_level(fleet: Fleet, level: Sequence[str]) -> float:
    levels = (fleet.reader.signals(life.values, level, ()).logs for life in fleet.lives)
    usual = [np.quantile(known, 0.75) for logs in levels if len(known := logs[~np.isnan(logs)])]
    return _QUIET * float(np.exp(min(usual, default=-np.inf)))


def _long_enough(tracks: Sequence[Track], settings: Settings) -> list[Track]:
    learning = settings.baseline_frames
    kept = [track for track in tracks if len(track.frames) >= MIN_SCORED]
    need = f"{learning + MIN_SCORED} running frames, {learning} of them for a baseline"
    if not kept:
        longest = max(len(track.life.ts) for track in tracks)
        raise WearwatchError(f"too little data: a life needs at least {need}. The longest has {longest} frames in all")
    if short := [track.life.name for track in tracks if len(track.frames) < MIN_SCORED]:
        note(f"left out {listed(short)}: a life needs at least {need}")
    return kept


def _learn_life(
    fleet: Fleet,
    tracking: Tracking,
    worn: Sequence[tuple[Track, int]],
    watched: tuple[str, ...],
    candidates: Sequence[tuple[str, ...]],
    settings: Settings,
) -> tuple[LifeFit, LifeSpec]:
    """`worn` pairs each track with the scored frame of its onset. One of the `candidates` sets of features is used."""
    lives = tuple(track.life for track, _ in worn)
    typical_s = float(np.median([life.age_s[-1] for life in lives]))
    onsets = [int(track.frames[alarm]) for track, alarm in worn]

    def declines(chosen: tuple[str, ...]) -> Iterator[Decline]:
        tracked = tuple(dict.fromkeys((*watched, *chosen)))
        trends = Trends(len(fleet.reader.axes), tracked, chosen, _TREND * typical_s)
        tracks = follow(replace(fleet, lives=lives), tracking, tracked, onsets, trends)
        for track, onset in zip(tracks, onsets, strict=True):
            after = track.frames >= onset
            log_life = np.log(track.life.remaining_s[track.frames[after]] + _OFFSET * typical_s, dtype=np.float32)
            yield Decline(track.frames[after], track.trends[after], log_life, track.baseline[after])

    start = settings.start.life if settings.start else None
    life = fit_life([list(declines(chosen)) for chosen in candidates], settings.network, settings.steps, start)

    signal = None
    if isinstance(reader := fleet.reader, WaveformReader):
        samples = np.nanmedian([life.values[-1, CONTEXT.index("samples") - len(CONTEXT)] for life in lives])
        signal = Signal(axes=len(reader.axes), sample_rate=reader.sample_rate, samples=int(samples))
    cadences = [float(np.median(np.diff(life.ts[:200]))) for life in lives]  # history thins a life later on
    healthy = np.concatenate([decline.baseline for decline in life.trial.declines])
    return life, LifeSpec(
        features=candidates[life.trial.option],
        networks=life.network.chosen,
        trend_s=_TREND * typical_s,
        offset_s=_OFFSET * typical_s,
        interval=life.interval,
        critical_s=float(f"{max(_CRITICAL * typical_s, _CRITICAL_FRAMES * min(cadences)):.2g}"),
        longest_s=max(life.age_s[-1] for life in lives),
        cadence_s=(min(cadences), max(cadences)),
        baselines=tuple(zip(healthy.min(0).tolist(), healthy.max(0).tolist(), strict=True)),
        signal=signal,
    )
