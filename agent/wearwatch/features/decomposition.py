"""Decomposition features: split each channel's window into modes and bands, and take six statistics of each part."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from wearwatch.features.emd import ceemd, eemd, emd
from wearwatch.features.wavelets import wavelet_packets
from wearwatch.sections import Section

Method = Literal["emd", "eemd", "ceemd", "wpt", "emd-wpt", "eemd-wpt", "ceemd-wpt"]
METHODS: tuple[Method, ...] = get_args(Method)
STATISTICS = ("entropy", "kurtosis", "skewness", "peak_to_peak", "std", "mean")

_CHUNK_SAMPLES = 32_768  # sifted at once; tuned for speed on a core with 512 kB of L2 cache
_WORKING_BYTES = 3_000_000  # about what sifting one chunk takes
_LARGEST = 1e30  # far above any reading, and small enough that every feature fits float32
_NEGLIGIBLE = 1e-6  # of a window's peak: a part this small is mostly rounding, so its shape means nothing


class DecompositionSettings(Section):
    """How windows become features. These come from a bundle, so each is bounded."""

    method: Method = "ceemd-wpt"
    window: int = Field(32, ge=8, le=128, description="Samples in a window, the newest last.")
    imfs: int = Field(3, ge=1, le=6, description="Modes taken from a window; the residual is kept beside them.")
    sifts: int = Field(3, ge=1, le=16, description="Sifting rounds for each mode.")
    trials: int = Field(8, ge=2, le=100, multiple_of=2, description="Noisy copies, in pairs of opposite sign.")
    noise: float = Field(0.2, gt=0, le=1, description="The noise's standard deviation, as a share of the signal's.")
    wavelet: str = Field("db2", pattern=r"^(haar|db([1-9]|10)|coif[1-5])$", description="PyWavelets' name for it.")
    level: int = Field(2, ge=1, le=4, description="Depth of the packet tree, which has 2**level bands.")

    def feature_count(self, channels: int) -> int:
        """The width of `decomposition_features`' result.

        >>> DecompositionSettings().feature_count(channels=3)
        288
        """
        modes = 1 if self.method == "wpt" else self.imfs + 1
        bands: int = 2**self.level if self.method.endswith("wpt") else 1
        return channels * modes * bands * len(STATISTICS)


def decomposition_features(windows: ArrayLike, settings: DecompositionSettings) -> NDArray[np.float32]:
    """Turn `windows: (n, channels, samples)` into `(n, features)`, ordered by channel, mode, band and statistic.

    The result is always finite, and a row depends on its own window alone. A sample that is not a number counts as
    zero. Beyond the input and the result, memory does not grow with `n`.
    """
    windows = np.asarray(windows)
    count, channels, samples = windows.shape
    features = np.zeros((count, settings.feature_count(channels)), np.float32)
    if windows.size == 0:
        return features
    # glibc returns spare heap to the system once there is twice the largest block ever freed (mallopt(3)). Without
    # this block, freed untouched, a fresh process faults its pages in again at every sift and takes 1.8 times as long.
    np.empty(_WORKING_BYTES, np.uint8)
    copies = settings.trials if "eemd" in settings.method else 1
    step = max(1, _CHUNK_SAMPLES // (channels * copies * samples))
    for start in range(0, count, step):
        signals = windows[start : start + step].reshape(-1, samples).astype(np.float64)
        signals[np.isnan(signals)] = 0
        signals.clip(-_LARGEST, _LARGEST, out=signals)
        peaks = np.abs(signals).max(axis=1, keepdims=True)
        found = six_statistics(_parts(signals, settings), _NEGLIGIBLE * peaks)
        features[start : start + step] = found.reshape(-1, features.shape[1])
    return features


def six_statistics(parts: NDArray[np.float64], floor: NDArray[np.float64]) -> NDArray[np.float64]:
    """The `STATISTICS` of `parts: (signals, parts, values)`, as `(signals, parts, 6)`.

    Entropy is Shannon's, in nats, of the values' shares of the energy. Kurtosis is the excess over a Gaussian's. The
    moments are the population's. Entropy, kurtosis and skewness ignore scale, so they would magnify mere rounding:
    they fade to zero as a part shrinks to `floor: (signals, 1)`.
    """
    values = np.ascontiguousarray(parts.transpose(2, 0, 1))  # numpy reduces a short last axis slowly
    tiny = np.square(floor) + 1e-100
    mean = values.mean(axis=0)
    centred = values - mean
    variance = np.square(centred).mean(axis=0)
    scores = centred / np.sqrt(variance + tiny)
    squares = np.square(scores)
    energy = np.square(values)
    shares = energy / (energy.sum(axis=0) + tiny)
    entropy = -(shares * np.log(shares + 1e-300)).sum(axis=0)
    kurtosis = np.square(squares).mean(axis=0) - 3 * np.square(variance / (variance + tiny))
    skewness = (squares * scores).mean(axis=0)
    return np.stack((entropy, kurtosis, skewness, np.ptp(values, axis=0), np.sqrt(variance), mean), axis=-1)


def _parts(signals: NDArray[np.float64], settings: DecompositionSettings) -> NDArray[np.float64]:
    """(signals, modes * bands, values)"""
    sifting = settings.method.removesuffix("-wpt")
    if sifting == "wpt":
        modes = signals[:, None]
    elif sifting == "emd":
        modes = emd(signals, imfs=settings.imfs, sifts=settings.sifts)
    else:
        ensemble = eemd if sifting == "eemd" else ceemd
        modes = ensemble(
            signals, imfs=settings.imfs, sifts=settings.sifts, trials=settings.trials, noise=settings.noise
        )
    if not settings.method.endswith("wpt"):
        return modes
    bands = wavelet_packets(modes.reshape(-1, signals.shape[1]), settings.wavelet, settings.level)
    return bands.reshape(len(signals), -1, bands.shape[2])
