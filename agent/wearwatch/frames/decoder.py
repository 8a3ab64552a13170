"""One message -> frames, as a monitor's `[monitor.payload]` table directs."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from wearwatch.errors import FrameError, quote
from wearwatch.frames.config import FieldSource, PayloadConfig
from wearwatch.frames.influx import influx_records
from wearwatch.frames.jsontext import follow, parse_json
from wearwatch.frames.senml import senml_records
from wearwatch.frames.topics import asset_name
from wearwatch.frames.values import number, samples, waveform
from wearwatch.times import parse_time

MAX_PAYLOAD_BYTES = 8 * 2**20  # three axes of 10 s at 25.6 kHz, as JSON
MAX_RECORDS = 5000  # in one message; Telegraf's batches hold 1,000


class Frame(NamedTuple):
    asset: str
    fields: dict[str, Any]


class Decoder:
    def __init__(self, config: PayloadConfig, channels: Sequence[str], counter: str | None) -> None:
        """`channels` are those of a binary payload, in order; `counter` is the field that orders frames, if any."""
        self._config = config
        self._channels = channels
        self._counter = counter
        self._zone = ZoneInfo(config.timezone) if config.timezone else UTC
        self._asset_path = config.asset or "device"
        self._as_it_is = not config.model_dump(exclude_defaults=True, exclude={"join_within"})

    def decode(self, payload: Any, asset: str | None, field: str | None, now: float) -> list[Frame | FrameError]:
        """`payload` is bytes or parsed JSON; `asset` and `field` are the topic's. A bad record spoils no other."""
        if isinstance(payload, bytes):
            if len(payload) > MAX_PAYLOAD_BYTES:
                raise FrameError(f"the payload has {len(payload)} bytes; the limit is {MAX_PAYLOAD_BYTES}")
            if self._config.format in ("json", "senml"):
                payload = parse_json(payload) if field is None else _bare_value(payload)
        if self._as_it_is and asset is not None and field is None and type(payload) is dict:
            return [Frame(asset, payload)]
        records = list(islice(self._records(payload, field, now), MAX_RECORDS + 1))
        if len(records) > MAX_RECORDS:
            raise FrameError(f"the payload has more than {MAX_RECORDS} records; send smaller batches")
        frames, errors = [], []
        for record in records:
            try:
                if isinstance(record, FrameError):
                    errors.append(record)
                elif not isinstance(record, dict):
                    raise FrameError(f"a frame is a JSON object, not {quote(record)}")
                elif all(str(follow(record, path)) == str(wanted) for path, wanted in self._config.only.items()):
                    frames.append(self._frame(record, asset))
            except FrameError as error:
                errors.append(error)
        return [*errors, *(self._in_order(frames) if len(frames) > 1 else frames)]

    def _records(self, payload: Any, field: str | None, now: float) -> Iterable[Any]:
        config = self._config
        if config.format in ("influx", "binary") and not isinstance(payload, bytes):
            raise FrameError(f"expected a payload in {config.format} format, but this is JSON")
        if config.format == "influx":
            return influx_records(payload)
        if config.format == "senml":
            return senml_records(payload, now)
        if config.format == "binary":
            names = self._channels if field is None else [field]
            flat = samples(payload, config.dtype, len(names))
            split = flat.reshape(len(names), -1) if config.layout == "planar" else flat.reshape(-1, len(names)).T
            return [dict(zip(names, split, strict=True))]
        if field is not None:
            return [{config.time: follow(payload, config.time), field: payload}]
        batch = follow(payload, config.batch) if config.batch else None
        if isinstance(batch, list):
            # What the envelope says, such as the device's name, holds for each record in it.
            needed = {path: follow(payload, path) for path in (self._asset_path, *config.only)}
            shared = {path: value for path, value in needed.items() if value is not None}
            return (shared | record if isinstance(record, dict) else record for record in batch)
        return payload if isinstance(payload, list) else [payload]

    def _frame(self, record: dict[str, Any], asset: str | None) -> Frame:
        config = self._config
        if asset is None and (asset := config.asset_name) is None:
            if (named := follow(record, self._asset_path)) is None:
                raise FrameError(f"the payload has no asset name at {quote(self._asset_path)}")
            asset = asset_name(named)
        own = follow(record, config.root) if config.root else record
        if not isinstance(own, dict):
            raise FrameError(f"the payload has no object at {quote(config.root)}")
        fields = dict(own)
        for name, source in config.fields.items():
            value = follow(own, source.path or name)
            if value is None and config.root:
                value = follow(record, source.path or name)
            fields[name] = _convert(name, value, source)
        time = follow(record, config.time)
        fields["ts"] = None if time is None else parse_time(time, self._zone)
        return Frame(asset, fields)

    def _in_order(self, frames: list[Frame]) -> list[Frame]:
        """Sort a batch, and merge records that give different fields of one asset at one time."""
        for key in (self._counter, "ts"):
            order = [number(frame.fields.get(key)) for frame in frames] if key else [math.nan]
            if not any(map(math.isnan, order)):
                frames = [frames[index] for index in np.argsort(order, kind="stable")]
                break
        merged: list[Frame] = []
        newest: dict[str, Frame] = {}
        for frame in frames:
            last = newest.get(frame.asset)
            if last is None or not self._complement(last.fields, frame.fields):
                merged.append(frame)
                newest[frame.asset] = frame
            else:
                last.fields.update({name: value for name, value in frame.fields.items() if value is not None})
        return merged

    def _complement(self, first: dict[str, Any], second: dict[str, Any]) -> bool:
        if first["ts"] != second["ts"] or first.get(self._counter or "ts") != second.get(self._counter or "ts"):
            return False
        # Plain JSON records without a time are successive frames, even when their fields differ.
        if first["ts"] is None and self._config.format == "json":
            return False
        labels = ("ts", "device", "measurement", "tags", self._counter)
        return first["ts"] is not None or all(
            first.get(name) is None for name, value in second.items() if value is not None and name not in labels
        )


def _bare_value(payload: bytes) -> Any:
    try:
        return parse_json(payload)
    except FrameError:
        return payload.decode(errors="replace")  # such as "+61.2", ".5" or an unquoted time


def _convert(name: str, value: Any, source: FieldSource) -> Any:
    if value is None or (source.scale, source.offset) == (1, 0):
        return value
    if isinstance(value, list | dict | np.ndarray):
        return np.asarray(waveform({name: value}, name), np.float64) * source.scale + source.offset
    converted = number(value) * source.scale + source.offset
    return value if math.isnan(converted) else converted  # unreadable stays as sent, to be reported so
