"""Frames that are acknowledged but not yet applied: those held out of order, and those still being joined."""

from typing import Any

from wearwatch.engine.gate import Gate
from wearwatch.engine.strays import Held
from wearwatch.frames.join import Partial


def save_unapplied(gate: Gate) -> dict[str, Any] | None:
    partials = list(gate.joiner.partials.values()) if gate.joiner else []
    if not (gate.held or partials):
        return None
    held = {name: [(*frame[:3], frame.values.hex()) for frame in frames] for name, frames in gate.held.items()}
    return {"layout": repr(gate.fleet.layout), "held": held, "partials": partials}


def restore_unapplied(gate: Gate, saved: dict[str, Any] | None) -> None:
    if saved is None or saved["layout"] != repr(gate.fleet.layout):
        return
    for name, frames in saved["held"].items():
        gate.held[name] = [Held(ts, cycle, arrived, bytes.fromhex(values)) for ts, cycle, arrived, values in frames]
    if gate.joiner:
        gate.joiner.partials = {partial[0]: Partial(*partial) for partial in saved["partials"]}
