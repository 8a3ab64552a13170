"""CEEMD beside PyEMD, on one frame's windows, at equal trials and IMF count.

    python -m benchmarks.ceemd

PyEMD runs in one process. Its CEEMDAN is timed under its own stopping rule and under our fixed count of sifts. That
class also draws and decomposes new noise on every call, so a third row leaves that work out: it is PyEMD's EMD doing
exactly our number of sifts, and nothing else.
"""

import time
from collections.abc import Callable
from functools import cache

import numpy as np
import pywt
from numpy.typing import NDArray
from PyEMD import CEEMDAN, EEMD, EMD
from scipy import stats

from wearwatch.features.decomposition import DecompositionSettings, decomposition_features
from wearwatch.features.emd import ceemd

Floats = NDArray[np.float64]

CHANNELS = 3
FRAMES = 500
SLOW_FRAMES = 3  # PyEMD takes a frame at a time, so a few tell its rate
ROUNDS = 5


def plain_features(window: Floats, settings: DecompositionSettings) -> NDArray[np.float32]:
    """What a user would write for `window: (channels, samples)` with PyEMD, PyWavelets and scipy.stats.

    The layout is that of `decomposition_features`. The values differ, as the noise and the stopping rule do.
    """
    parts = np.array([_plain_modes(signal, settings) for signal in np.asarray(window, np.float64)])
    if settings.method.endswith("wpt"):
        tree = pywt.WaveletPacket(parts, settings.wavelet, maxlevel=settings.level)
        parts = np.stack([node.data for node in tree.get_level(settings.level, order="freq")], axis=2)
    found = (
        stats.entropy(parts**2, axis=-1),
        stats.kurtosis(parts, axis=-1),
        stats.skew(parts, axis=-1),
        np.ptp(parts, axis=-1),
        parts.std(axis=-1),
        parts.mean(axis=-1),
    )
    return np.nan_to_num(np.stack(found, axis=-1)).astype(np.float32).ravel()


def _plain_modes(signal: Floats, settings: DecompositionSettings) -> Floats:
    if settings.method == "wpt":
        return signal[None]
    modes = np.zeros((settings.imfs + 1, len(signal)))
    if np.ptp(signal) > 0:  # CEEMDAN divides by the spread
        found = _decomposer(settings)(signal, max_imf=settings.imfs)[:-1]
        modes[: len(found)] = found
    modes[-1] = signal - modes.sum(axis=0)
    return modes


@cache
def _decomposer(settings: DecompositionSettings, fixed_sifts: int = 0) -> Callable[..., Floats]:
    if settings.method.startswith("ceemd"):
        return CEEMDAN(settings.trials, settings.noise, parallel=False, seed=0, FIXE=fixed_sifts)
    if settings.method.startswith("eemd"):
        ensemble = EEMD(settings.trials, parallel=False, separate_trends=True, FIXE=fixed_sifts)
        ensemble.noise_seed(0)
        return ensemble
    return EMD(FIXE=fixed_sifts)


def _sifts_alone(window: Floats, settings: DecompositionSettings, noise: Floats) -> None:
    sifter = EMD(FIXE=settings.sifts)
    for residual in window:
        for _ in range(settings.imfs):
            noisy = residual + settings.noise * residual.std() * noise
            residual = np.mean([sifter(copy, max_imf=1)[-1] for copy in noisy], axis=0)


def main() -> None:
    settings = DecompositionSettings()
    random = np.random.default_rng(0)
    wear = random.uniform(0, 3, (FRAMES, CHANNELS, 1)) * np.linspace(0, 1, settings.window) ** 2
    windows = wear + random.standard_normal(wear.shape)
    few = windows[:SLOW_FRAMES]
    noise = random.standard_normal((settings.trials, settings.window))
    options = settings.model_dump(include={"imfs", "sifts", "trials", "noise"})

    def pyemd(fixed_sifts: int) -> list[Floats]:
        decomposer = _decomposer(settings, fixed_sifts)
        return [decomposer(signal, max_imf=settings.imfs) for window in few for signal in window]

    def ours_by(frames: int) -> list[Floats]:
        return [ceemd(batch, **options) for batch in windows.reshape(-1, frames * CHANNELS, settings.window)]

    decompositions = {
        "wearwatch, one frame a call": (FRAMES, lambda: ours_by(1)),
        "wearwatch, 25 frames a call": (FRAMES, lambda: ours_by(25)),
        "PyEMD CEEMDAN, its own stopping rule": (SLOW_FRAMES, lambda: pyemd(0)),
        f"PyEMD CEEMDAN, {settings.sifts} sifts": (SLOW_FRAMES, lambda: pyemd(settings.sifts)),
        "PyEMD EMD, the sifts alone": (SLOW_FRAMES, lambda: [_sifts_alone(window, settings, noise) for window in few]),
    }
    features = {
        "wearwatch, one frame a call": (FRAMES, lambda: [decomposition_features(w[None], settings) for w in windows]),
        f"wearwatch, {FRAMES} frames a call": (FRAMES, lambda: decomposition_features(windows, settings)),
        "PyEMD, PyWavelets and scipy.stats": (SLOW_FRAMES, lambda: [plain_features(w, settings) for w in few]),
    }
    print(f"{CHANNELS} channels a frame; {settings}")
    _compare("CEEMD", decompositions)
    _compare("CEEMD-WPT features", features)


def _compare(title: str, jobs: dict[str, tuple[int, Callable[[], object]]]) -> None:
    """Print each job's best CPU time a frame, and its ratio to the first two. Rounds interleave, to share any noise."""
    best_s = dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        for name, (frames, job) in jobs.items():
            start = time.process_time()
            job()
            best_s[name] = min(best_s[name], (time.process_time() - start) / frames)
    alone_s, batched_s, *_ = best_s.values()
    print(f"\n{title:<40}{'µs a frame':>12}{'÷ one frame':>14}{'÷ batch':>10}")
    for name, seconds in best_s.items():
        print(f"{name:<40}{seconds * 1e6:>12,.0f}{seconds / alone_s:>14,.1f}{seconds / batched_s:>10,.1f}")


if __name__ == "__main__":
    main()
