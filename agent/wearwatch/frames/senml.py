"""SenML in JSON (RFC 8428)."""

import math
from collections.abc import Iterator
from typing import Any

from wearwatch.errors import FrameError, quote
from wearwatch.frames.values import number

_RELATIVE_BELOW = 2**28  # RFC 8428, 4.5.3


def senml_records(pack: Any, now: float) -> Iterator[dict[str, Any] | FrameError]:
    """A record per value. A full name such as `p1:temp` splits into `device` and the field's name."""
    if not isinstance(pack, list) or not all(isinstance(entry, dict) for entry in pack):
        raise FrameError(f"a SenML pack is a list of objects, not {quote(pack)}")
    timed = any("t" in entry or "bt" in entry for entry in pack)
    base: dict[str, Any] = {"bn": "", "bt": 0, "bv": 0}
    for entry in pack:
        if required := [label for label in entry if label.endswith("_")]:
            raise FrameError(f"SenML label {quote(required[0])} must be understood, and is not")  # 4.4
        base |= {label: entry[label] for label in base if label in entry}
        if not {"v", "vs", "vb"} & entry.keys():
            continue
        name, time = entry.get("n", ""), number(base["bt"]) + number(entry.get("t", 0))
        if not isinstance(name, str) or not isinstance(base["bn"], str) or math.isnan(time):
            yield FrameError(f"a SenML name must be text and its time a number: {quote(entry)}")
            continue
        full = base["bn"] + name
        cut = max(full.rfind(":"), full.rfind("/"))
        device, field = (full[:cut], full[cut + 1 :]) if cut >= 0 else (base["bn"], name or full)
        value = entry.get("v", entry.get("vs", entry.get("vb")))
        if "v" in entry and base["bv"] != 0:
            value = number(value) + number(base["bv"])
        ts = (time if time >= _RELATIVE_BELOW else now + time) if timed else None
        yield {"device": device, "ts": ts, field: value}
