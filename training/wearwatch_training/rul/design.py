"""From a fleet to the description of a model's inputs: its fields, cadence, cap and scaling."""

from dataclasses import replace

import numpy as np

from wearwatch.errors import WearwatchError
from wearwatch.features.regimes import RegimeScaler
from wearwatch.monitors.rul.spec import FeatureSettings, InputSpec, Pace
from wearwatch.tables.names import listed
from wearwatch.tools.display import note
from wearwatch.tools.table_options import SECONDS_IN
from wearwatch_training.rul.fleet import Fleet, Life
from wearwatch_training.rul.mixing import fit_mixing
from wearwatch_training.rul.scaling import find_settings, fit_regimes

MAX_FIELDS = 200  # each regime keeps a matrix of sensors by sensors
MIN_STEPS = 10  # in a usual life
_USUAL_STEPS = 300  # a usual life is cut into about this many steps at most; faster rows are averaged
_FITTED_ROWS = 1000  # of each life, for the scaling
_CAP_SHARE = 0.7  # of the lower quartile of the lives; set so that C-MAPSS gets its customary 125
_MAX_GAP = 6.0  # steps


def tidy(fleet: Fleet) -> Fleet:
    """Leave out the columns that cannot be learnt from, and find the settings if none were named."""
    if len(fleet.fields) > MAX_FIELDS:
        raise WearwatchError(f"{len(fleet.fields)} columns, and the limit is {MAX_FIELDS}; drop some with --ignore")
    lives = [life.values[_sample(life)] for life in fleet.lives]
    values = np.concatenate(lives)
    useful = (np.isnan(values).mean(axis=0) < 0.5) & np.nan_to_num(values).any(axis=0)
    if not useful.all():
        note(f"left out {listed([fleet.fields[index] for index in np.flatnonzero(~useful)])}: mostly empty, or all 0")
    kept = np.flatnonzero(useful).tolist()
    settings = [index for index in kept if index < len(fleet.settings)]
    if not settings and (found := find_settings([life[:, kept] for life in lives])):
        settings = [kept[index] for index in found]
        note(f"taking {listed([fleet.fields[index] for index in settings])} as settings: they mark distinct regimes")
    sensors = [index for index in kept if index not in settings]
    return replace(
        fleet,
        settings=tuple(fleet.fields[index] for index in settings),
        sensors=tuple(fleet.fields[index] for index in sensors),
        lives=[replace(life, values=life.values[:, settings + sensors]) for life in fleet.lives],
    )


def design(fleet: Fleet, features: FeatureSettings, cap: float | None = None) -> InputSpec:
    """Describe a tidy fleet. Nothing here looks at which rows are near a failure, so all folds can share it."""
    pace = _pace(fleet)
    lengths = [np.ptp(life.time) + pace.step + life.remaining for life in fleet.lives if life.remaining is not None]
    if cap is None:
        steps = _CAP_SHARE * float(np.quantile(lengths, 0.25)) / pace.step
        cap = float(f"{pace.step * (5 * round(steps / 5) if steps > 50 else max(round(steps), 5)):.4g}")
    elif not 2 * pace.step <= cap <= 2 * max(lengths):
        raise WearwatchError(
            f"--cap must be from {2 * pace.step:g} to {2 * max(lengths):g} {pace.unit} for these lives"
        )

    settings = len(fleet.settings)
    lives = [life.values[_sample(life)] for life in fleet.lives]
    if not any((~np.isnan(life[:, :settings]).any(axis=1)).any() for life in lives):
        raise WearwatchError(f"no row has all of the settings {listed(fleet.settings)}; name fewer with --settings")
    regimes, varies = fit_regimes(lives, settings)
    used = settings + np.flatnonzero(varies[settings:])
    if not len(used):
        raise WearwatchError("no sensor varies within an operating regime, so there is nothing to learn from")
    scaler = RegimeScaler(regimes)
    times, scores, labels = [], [], []
    for life, values in zip(fleet.lives, lives, strict=True):
        z, regime, outside = scaler.score(values)
        if (good := ~outside.any(axis=1)).any():
            times.append(life.time[_sample(life)][good])
            scores.append(z[good][:, used])
            labels.append(regime[good])
    # The regime can be told from the sensors, but not how far a setting has moved them within it.
    sway = [
        np.abs(regime.slopes) * np.c_[regime.scale[:settings]] / regime.scale for regime in regimes.regimes if settings
    ]
    return InputSpec(
        settings=fleet.settings,
        sensors=fleet.sensors,
        used=tuple(fleet.fields[index] for index in used),
        needed=tuple(name for index, name in enumerate(fleet.settings) if np.array(sway)[:, index, used].max() > 0.5),
        max_missing=(len(used) + 1) // 3,
        regimes=regimes,
        mixing=fit_mixing(times, scores, labels, len(regimes.regimes)),
        pace=pace,
        cap=cap,
        features=features,
    )


def _sample(life: Life) -> slice:
    """Evenly spaced rows, the last among them."""
    stride = -(-len(life.time) // _FITTED_ROWS)
    return slice((len(life.time) - 1) % stride, None, stride)


def _pace(fleet: Fleet) -> Pace:
    ended = [life for life in fleet.lives if not life.censored]
    if (rows := np.median([len(life.time) for life in ended])) < MIN_STEPS:
        raise WearwatchError(
            f"a usual life here has {rows:g} rows, and {MIN_STEPS} are needed; check --unit and --time"
        )
    gaps = np.concatenate([np.diff(life.time) for life in fleet.lives])
    length = float(np.median([np.ptp(life.time) for life in ended]))
    step = float(np.quantile(gaps, 0.25))
    step = float(f"{step * max(1, round(length / step / _USUAL_STEPS)):.6g}")
    # An hour meter that runs on through repairs is no age, and nor is the time since an agent first saw a machine.
    is_age = fleet.counter is not None and np.quantile([abs(life.time[0]) for life in fleet.lives], 0.5) < length / 2
    return Pace(
        counter=fleet.counter,
        unit=fleet.time_unit,
        unit_s=None if fleet.counter else SECONDS_IN[fleet.time_unit],
        step=step,
        max_gap=max(_MAX_GAP, float(np.quantile(gaps, 0.95)) / step),
        max_age=1.5 * max(float(life.time[-1]) for life in fleet.lives) if is_age else 0,
    )
