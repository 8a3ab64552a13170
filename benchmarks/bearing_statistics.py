"""The 21 statistics in the agent's numpy against scipy.stats: equal values, and the ratio of their CPU times.

python -m benchmarks.bearing_statistics
"""

import time
import timeit

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wearwatch.features.vibration import STATISTICS, statistics


def scipy_statistics(waves: NDArray[np.floating]) -> NDArray[np.float64]:
    """`(axes, samples)` to `(axes, 21)`, an axis at a time, as one would write it with scipy.stats."""
    return np.array([_one_axis(wave) for wave in np.asarray(waves, np.float64)])


def _one_axis(wave: NDArray[np.float64]) -> list[float]:
    size = np.abs(wave)
    mean_square, std, peak, span = np.mean(wave**2), np.std(wave), size.max(), np.ptp(wave)
    rms = np.sqrt(mean_square)
    values = {
        "mean_square": mean_square,
        "rms": rms,
        "crest_factor": peak / rms,
        "peak": peak,
        "smallest": size.min(),
        "mean": np.mean(wave),
        "median": np.median(wave),
        "mode": stats.mode(wave).mode,
        "variance": np.var(wave),
        "std": std,
        "peak_to_peak": span,
        "entropy": stats.entropy(wave**2),
        "third_moment": stats.moment(wave, 3),
        "skewness": stats.skew(wave),
        "fourth_moment": stats.moment(wave, 4),
        "kurtosis": stats.kurtosis(wave, fisher=False),
        "change_coefficient": np.mean(np.abs(np.diff(wave))) / std,
        "wave_factor": rms / size.mean(),
        "peak_factor": span / rms,
        "impulse_factor": peak / size.mean(),
        "clearance_factor": peak / np.mean(np.sqrt(size)) ** 2,
    }
    return [values[name] for name in STATISTICS]


def main() -> None:
    random = np.random.default_rng(0)
    print("axes × samples   numpy, µs   scipy.stats, µs   ratio   largest difference")
    for shape in ((2, 2560), (1, 256), (3, 20480)):
        waves = random.standard_t(8, shape).round(3).astype(np.float32)  # in steps of 1 mg, as PRONOSTIA is
        ours, theirs = np.array(statistics(waves)), scipy_statistics(waves)
        difference = np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1))
        timers = [
            timeit.Timer(lambda f=f, w=waves: f(w), timer=time.process_time) for f in (statistics, scipy_statistics)
        ]
        rounds = [(timers[0].timeit(200) / 200, timers[1].timeit(10) / 10) for _ in range(9)]
        fast, plain = 1e6 * np.median(rounds, 0)
        print(f"{shape[0]} × {shape[1]:<10} {fast:11.0f} {plain:17.0f} {plain / fast:7.1f} {difference:20.1e}")


if __name__ == "__main__":
    main()
