"""Recorded waveforms as frames: a PRONOSTIA bearing's folder, or an `.npz` file of one life.

An `.npz` file holds `accel: (frames, axes, samples)`, in g if it is of floats and in milli-g if it is of integers, and
`t_s: (frames,)`, each frame's time in seconds. It may hold `sample_rate`, and each frame's `speed` and `load`.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wearwatch.errors import WearwatchError

AXES = ("x", "y", "z")
PRONOSTIA_SAMPLE_RATE = 25600.0
MAX_BYTES = 4 * 2**30  # unpacked; the longest PRONOSTIA life takes 57 MB
_PRONOSTIA_STEP_S = 10
_SNAPSHOT = re.compile(r"acc_(\d+)\.csv", re.IGNORECASE)
_LAYOUT = "it needs accel (frames, 1 to 3 axes, samples) and t_s (frames,), both of numbers"


def is_waveform_recording(path: Path) -> bool:
    return bool(_snapshots(path)) if path.is_dir() else path.suffix.lower() == ".npz"


def read_waveforms(path: Path) -> Iterator[dict[str, Any]]:
    """Yield each frame's `ts` in seconds, its waveforms `x`, `y` and `z` in g, and what else the recording states."""
    return _read_folder(path) if path.is_dir() else _read_arrays(path)


def _snapshots(folder: Path) -> list[tuple[int, Path]]:
    return sorted((int(match[1]), file) for file in folder.iterdir() if (match := _SNAPSHOT.fullmatch(file.name)))


def _read_folder(folder: Path) -> Iterator[dict[str, Any]]:
    if not (snapshots := _snapshots(folder)):
        raise WearwatchError(f"{folder}: no files named like acc_00001.csv; give the folder of one PRONOSTIA bearing")
    for number, file in snapshots:
        try:
            lines = file.read_text(encoding="utf-8-sig").replace(";", ",").split()
            if not lines:
                raise ValueError("it is empty")
            x, y = np.loadtxt(lines, np.float32, delimiter=",", usecols=(4, 5), ndmin=2).T
        except (OSError, ValueError) as error:
            raise WearwatchError(f"{file}: not a PRONOSTIA snapshot of six columns of numbers ({error})") from None
        # The file's number is its time: the clock inside is hours wrong in places.
        yield {
            "ts": float(max(number - 1, 0) * _PRONOSTIA_STEP_S),
            "x": x,
            "y": y,
            "sample_rate": PRONOSTIA_SAMPLE_RATE,
        }


def _read_arrays(path: Path) -> Iterator[dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise WearwatchError(f"{path}: more than {MAX_BYTES // 2**30} GB unpacked; keep fewer of its frames")
        with np.load(path, allow_pickle=False) as packed:
            accel, times = packed["accel"], packed["t_s"].astype(np.float64)
            stated = {
                name: np.broadcast_to(packed[name].astype(np.float64), times.shape)
                for name in ("sample_rate", "speed", "load")
                if name in packed
            }
    except OSError as error:
        raise WearwatchError(f"{path}: cannot read it: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, MemoryError) as error:
        raise WearwatchError(f"{path}: not a waveform recording ({error}); {_LAYOUT}") from None
    if accel.ndim != 3 or not 0 < accel.shape[1] <= len(AXES) or accel.dtype.kind not in "iuf":
        raise WearwatchError(f"{path}: accel is {accel.dtype} of shape {accel.shape}; {_LAYOUT}")
    if times.shape != accel.shape[:1] or not (np.isfinite(times) & (times >= 0)).all():
        raise WearwatchError(f"{path}: t_s must give a time, from 0 up, for each of the {len(accel)} frames")
    per_g = 1 if accel.dtype.kind == "f" else 1000
    for frame in np.argsort(times, stable=True):
        waves = dict(zip(AXES, (accel[frame] / per_g).astype(np.float32), strict=False))
        yield {"ts": float(times[frame]), **waves, **{name: float(values[frame]) for name, values in stated.items()}}
