"""The autoencoder, fitted to normal frames, and the threshold on its error."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wearwatch.monitors.bearing.spec import ONSET_STEPS
from wearwatch_training.bearing.networks import Autoencoder, descend
from wearwatch_training.bearing.tracks import Track, evenly

_EARLY = 1 / 3  # of a life that may have ended in damage. Mild damage also clusters as normal, but it comes later.
_WINDOWS = 20_000  # in all
_BATCH = 256
_DECAY = 1e-3
# The threshold is this many times the peak error of a typical healthy stretch, and never under the least error, which
# is a lasting rise of 12% across the features. Both were tuned on all 13 PRONOSTIA bearings.
_MARGIN = 1.5
_LEAST_ERROR = 0.11


class OnsetFit(NamedTuple):
    network: Autoencoder
    threshold: float
    errors: list[NDArray[np.float32]]
    """Per life, (scored,)."""
    healthy: list[NDArray[np.bool_]]
    """Per life, (scored,) The frames that were taken as healthy."""

    def first_alarm(self, life: int) -> int | None:
        """As an index into the life's scored frames."""
        over = self.errors[life] > self.threshold
        return int(over.argmax()) if over.any() else None


def fit_onset(
    tracks: Sequence[Track],
    watched: Sequence[int],
    normal: Sequence[NDArray[np.bool_]],
    steps: int,
    start: Autoencoder | None,
) -> OnsetFit:
    windows = [_windows(track.rise[:, :, watched]) for track in tracks]
    healthy = [_healthy(track, frames) for track, frames in zip(tracks, normal, strict=True)]
    share = max(_WINDOWS // len(tracks), 2)
    picked = [own[kept.nonzero()[0][evenly(kept.sum(), share)]] for own, kept in zip(windows, healthy, strict=True)]
    examples = torch.from_numpy(np.concatenate(picked)).flatten(0, 1)
    network = copy.deepcopy(start) if start else Autoencoder(len(watched))
    descend(
        network, lambda: network(examples[torch.randint(len(examples), (_BATCH,))]).mean(), steps, _DECAY, bool(start)
    )

    errors = [_errors(network, own) for own in windows]
    peaks = [own[kept].max() for own, kept in zip(errors, healthy, strict=True)]
    known = [_MARGIN * peak for peak, track in zip(peaks, tracks, strict=True) if track.life.ending == "healthy"]
    return OnsetFit(network, float(max(_LEAST_ERROR, _MARGIN * np.median(peaks), *known)), errors, healthy)


def _healthy(track: Track, normal: NDArray[np.bool_]) -> NDArray[np.bool_]:
    if track.life.ending == "healthy":
        return np.ones_like(normal)
    healthy: NDArray[np.bool_] = normal & (track.life.age_s[track.frames] <= _EARLY * track.life.age_s[-1])
    healthy[0] = True  # it follows the baseline's own frames
    return healthy


def _windows(rise: NDArray[np.float32]) -> NDArray[np.float32]:
    """(frames, axes, steps, features), starting from no rise, as the agent does."""
    padded = np.pad(rise, ((ONSET_STEPS - 1, 0), (0, 0), (0, 0)))
    return sliding_window_view(padded, ONSET_STEPS, 0).swapaxes(2, 3)


@torch.no_grad()
def _errors(network: Autoencoder, windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """(frames,) On the worst axis."""
    parts = (torch.tensor(windows[first : first + 4096]).flatten(0, 1) for first in range(0, len(windows), 4096))
    errors = torch.cat([network(part).mean(1) for part in parts])
    return errors.view(len(windows), -1).amax(1).numpy()
