"""A frame's fields as numbers and waveforms. Missing is NaN, never zero."""

import binascii
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import FrameError, quote
from wearwatch.frames.config import SampleType

MAX_SAMPLES = 2**20  # per channel: 40 s at 25.6 kHz
LARGEST = 1e30  # history is float32. Devices use its very largest values to mean "no reading".
SAMPLE_TYPES = {name: np.dtype(name).newbyteorder("<") for name in get_args(SampleType)}
_PLAIN = frozenset({int, float})


def number(value: object) -> float:
    """A number or numeric text as a float; NaN for anything else, `true` and infinity included."""
    if isinstance(value, bool) or not isinstance(value, float | int | str | Real):
        return math.nan
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return math.nan
    return result if abs(result) < LARGEST else math.nan


def numbers(fields: Mapping[str, Any], names: Sequence[str]) -> list[float]:
    """The named fields in order, with NaN for each that is missing or unreadable. At least one must be usable."""
    values: list[Any] = list(map(fields.get, names))
    try:
        if _PLAIN.issuperset(map(type, values)) and math.hypot(*values) < LARGEST:
            return values
    except OverflowError:
        pass
    values = list(map(number, values))
    if all(map(math.isnan, values)):
        raise FrameError(unreadable(fields, names) or f"none of the fields {_some(names)} has a value{_has(fields)}")
    return values


def unreadable(fields: Mapping[str, Any], names: Sequence[str]) -> str | None:
    """Name the first field that was sent, but not as a usable number."""
    for name in names:
        if (value := fields.get(name)) is not None and math.isnan(number(value)):
            return f"field {quote(name)} is {quote(value)}, not a finite number"
    return None


def waveform(fields: Mapping[str, Any], name: str) -> NDArray[np.float32] | None:
    """One channel's samples, from a JSON array, a `{"dtype", "base64"}` object or an array; None if not sent."""
    value = fields.get(name)
    if value is None:
        return None
    if isinstance(value, dict):
        value = _from_base64(value, name)
    elif not isinstance(value, np.ndarray | list):
        raise FrameError(f'field {quote(name)} is {quote(value)}; a waveform is an array or {{"dtype", "base64"}}')
    if not 0 < len(value) <= MAX_SAMPLES:
        raise FrameError(f"field {quote(name)} has {len(value)} samples; a waveform has 1 to {MAX_SAMPLES}")
    if isinstance(value, list):
        value = _from_list(value)
    if value.ndim != 1 or not -LARGEST < float(value.min()) <= float(value.max()) < LARGEST:
        raise FrameError(f"field {quote(name)} has a sample that is not a finite number")
    return np.asarray(value, np.float32)


def samples(raw: bytes, dtype: str, channels: int = 1) -> NDArray[Any]:
    """Little-endian bytes as numbers."""
    if len(raw) % (SAMPLE_TYPES[dtype].itemsize * channels):
        raise FrameError(f"{len(raw)} bytes do not divide into {dtype} samples for {channels} channel(s)")
    return np.frombuffer(raw, SAMPLE_TYPES[dtype])


def _from_list(items: list[Any]) -> NDArray[np.float64]:
    try:
        if _PLAIN.issuperset(map(type, items)):
            return np.fromiter(items, np.float64, len(items))
    except OverflowError:
        pass
    return np.fromiter(map(number, items), np.float64, len(items))


def _from_base64(packed: dict[str, Any], name: str) -> NDArray[Any]:
    dtype, text = packed.get("dtype"), packed.get("base64")
    if not isinstance(dtype, str) or dtype not in SAMPLE_TYPES or not isinstance(text, str):
        raise FrameError(f'field {quote(name)} needs "base64" text and a "dtype" among {", ".join(SAMPLE_TYPES)}')
    try:
        return samples(binascii.a2b_base64(text.replace("\n", ""), strict_mode=True), dtype)
    except (ValueError, FrameError) as error:
        raise FrameError(f"field {quote(name)} has bad base64: {error}") from None


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(quote, names[:4])) + (", ..." if len(names) > 4 else "")


def _has(fields: Mapping[str, Any]) -> str:
    sent = [name for name, value in fields.items() if value is not None]
    return f"; the frame has {_some(sent)}" if sent else ""
