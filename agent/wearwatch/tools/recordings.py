"""Files of readings as one monitor's frames, for `replay` and `simulate`. Importing this needs no extra."""

import argparse
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wearwatch.errors import WearwatchError, quote
from wearwatch.features.vibration import STANDARD_GRAVITY
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor
from wearwatch.tools.display import note
from wearwatch.tools.file_names import asset_names, file_stem
from wearwatch.tools.table_options import TableOptions, add_table_arguments
from wearwatch.tools.waveform_files import AXES, is_waveform_recording, read_waveforms

__all__ = ["add_table_arguments", "files_frames", "table_frames"]

Frames = Iterator[tuple[str, dict[str, Any]]]


def table_frames(path: Path, config: MonitorConfig, monitor: Monitor, args: argparse.Namespace) -> Frames:
    """(asset, payload) in order of time. A payload has the monitor's own names and units, and "ts" in Unix seconds."""
    if is_waveform_recording(path):
        return _waveform_frames(path, config)
    from wearwatch.tools.table_frames import read_frames

    return read_frames(path, config, monitor, TableOptions.from_args(args))


def files_frames(paths: Iterable[Path], config: MonitorConfig, monitor: Monitor, args: argparse.Namespace) -> Frames:
    """The same for one file after another. An asset goes on across files, unless its time starts again."""
    reached: dict[str, float] = {}
    for path in paths:
        names: dict[str, str] = {}
        for unit, fields in table_frames(path, config, monitor, args):
            place = fields.get(monitor.counter or "ts", fields["ts"]) or 0.0
            if unit not in names:
                restarts = place <= reached.get(unit, -math.inf)
                names[unit] = asset_names([f"{file_stem(path)}.{unit}"], reached)[0] if restarts else unit
            reached[names[unit]] = place
            yield names[unit], fields
        if renamed := [name for unit, name in names.items() if name != unit]:
            note(f"{path}: time starts again, so {len(renamed)} of its units are new assets, such as {renamed[0]}")


def _waveform_frames(path: Path, config: MonitorConfig) -> Frames:
    where = f"{path}: monitor {quote(config.name)}"
    if not isinstance(config, BearingConfig) or not config.sample_rate:
        raise WearwatchError(f"{where} does not read waveforms; choose a bearing monitor that has `channels`")
    (asset,) = asset_names([path.resolve().name if path.is_dir() else path.stem])
    # Channels go by name where they are named after axes, and otherwise in order.
    axes = config.channels if set(config.channels) <= set(AXES) else AXES
    scale = np.float32(STANDARD_GRAVITY if config.unit == "m/s2" else 1)
    for frame in read_waveforms(path):
        if not math.isclose(rate := frame.get("sample_rate", config.sample_rate), config.sample_rate, rel_tol=0.01):
            raise WearwatchError(f"{where} has sample_rate = {config.sample_rate:g}, but the recording has {rate:g}")
        waves = {name: frame[axis] * scale for name, axis in zip(config.channels, axes, strict=False) if axis in frame}
        point = {name: frame.get(own) for name, own in ((config.speed, "speed"), (config.load, "load")) if name}
        yield asset, {"ts": frame["ts"], **waves, **point}
