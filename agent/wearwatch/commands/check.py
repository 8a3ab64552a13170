"""`wearwatch check`: would the agent start, and how would it read what is being published?"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wearwatch.config import Config, load_config
from wearwatch.engine import Engine
from wearwatch.engine.gate import Gate
from wearwatch.errors import FrameError, WearwatchError, quote
from wearwatch.frames.decoder import Frame
from wearwatch.frames.values import number, waveform
from wearwatch.service.desk import Desk
from wearwatch.times import iso, parse_time, span
from wearwatch.tools.display import printable

_SHOWN = 3  # messages per monitor, and topics that no monitor takes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=Path("wearwatch.toml"), metavar="FILE")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--offline", action="store_true", help="leave the broker out")
    choice.add_argument("--listen", type=float, metavar="SECONDS", help="show how live messages are read, or why not")


def main(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    _say(f"ok  {args.config}: agent {config.agent.name}")
    engine = Engine.from_config(config)
    for fleet in engine.fleets:
        _say(f"ok  monitor {fleet.name}: {fleet.monitor.model or fleet.config.kind} on {fleet.config.topic}")
    folder = next(folder for folder in (config.agent.state_dir, *config.agent.state_dir.parents) if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        _say(f"!   {config.agent.state_dir} is not writable by this user; the user that runs the agent must be able to")
    if args.offline:
        return 0
    filters = {gate.pattern.filter for gate in engine.gates.values()}
    with Desk(config.mqtt, sorted(filters)) as desk:
        _say(f"ok  broker {config.mqtt.url}")
        unheard = _listen(desk, engine, args.listen) if args.listen else []
    if unheard:
        _look_around(config, engine, min(args.listen, 5))
        raise WearwatchError(f"no usable frame came for {', '.join(unheard)} in {span(args.listen)}")
    return 0


def _listen(desk: Desk, engine: Engine, seconds: float) -> list[str]:
    """Returns the monitors that could use nothing."""
    heard = Counter[str]()
    for message in desk.messages(seconds):
        for name, gate in engine.gates.items():
            if (route := gate.pattern.match(message.topic)) is None:
                continue
            heard[name] += 1
            if heard[name] <= _SHOWN:
                _say(f"\n{name} <- {message.topic}  {quote(message.payload.decode(errors='replace'), 100)}")
                for line in _mapping(gate, message.payload, route):
                    _say(f"    {line}")
                if message.retain:
                    _say("    (retained: the agent passes over those that are already on the broker when it starts)")
            gate.receive(message.topic, message.payload, time.time(), False)
            gate.tick(time.time())
        _problems(engine)
    for gate in engine.gates.values():
        gate.tick(float("inf"))
    _problems(engine)
    for fleet in engine.fleets:
        used, refused = fleet.counters["frames"], fleet.counters["rejected"]
        _say(f"\n{fleet.name}: {heard[fleet.name]} messages, {used} frames used, {refused} refused")
        for asset in list(fleet.assets.values())[:_SHOWN]:
            if estimate := asset.estimate:
                _say(f"    {asset.name}: {estimate['status']}{', ' + why if (why := estimate.get('reason')) else ''}")
    return [fleet.name for fleet in engine.fleets if not fleet.counters["frames"]]


def _problems(engine: Engine) -> None:
    for kind, _, payload in engine.flush():
        if kind == "rejected":
            _say(f"!   {payload['topic']}: {payload['reason']}")


def _mapping(gate: Gate, payload: bytes, route: tuple[str | None, str | None]) -> Iterator[str]:
    """What the monitor would be given. Faults are left to the engine, which words them as the agent would."""
    try:
        frames = [frame for frame in gate.decoder.decode(payload, *route, time.time()) if isinstance(frame, Frame)]
        for asset, fields in frames[:_SHOWN]:
            names = [*filter(None, [gate.fleet.monitor.counter]), *gate.fleet.monitor.inputs]
            sent = [name for name in dict.fromkeys(names) if fields.get(name) is not None]
            yield f"asset {asset}, {_when(fields.get('ts'))}"
            if sent:
                yield ", ".join(f"{name} = {_value(gate, fields, name)}" for name in sent)
            if (missing := [name for name in names if name not in sent]) and not gate.joiner:
                yield f"not in it: {', '.join(missing)}"
        if len(frames) != 1:
            yield f"{len(frames)} frames in this message"
    except FrameError:
        return


def _value(gate: Gate, fields: dict[str, Any], name: str) -> str:
    samples = waveform(fields, name) if name in gate.fleet.config.waveforms else None
    return f"{number(fields[name]):g}" if samples is None else f"{len(samples)} samples, RMS {samples.std():.3g}"


def _when(stamp: object) -> str:
    if stamp is None:
        return "no time of its own"
    ts = parse_time(stamp)
    ahead_s = ts - time.time()
    off = f" ({span(abs(ahead_s))} {'ahead of' if ahead_s > 0 else 'behind'} this clock)" if abs(ahead_s) > 300 else ""
    return f"time {iso(ts)}{off}"


def _look_around(config: Config, engine: Engine, seconds: float) -> None:
    """Show what else is being published, since a misspelt topic is the usual cause."""
    others: dict[str, None] = {}
    with suppress(WearwatchError), Desk(config.mqtt, ["#"]) as desk:  # an ACL may well forbid it
        for message in desk.messages(seconds):
            ours = message.topic.startswith(config.mqtt.prefix + "/")
            if not ours and not any(gate.pattern.match(message.topic) for gate in engine.gates.values()):
                others[message.topic] = None
    if others:
        _say(f"\nno monitor takes these topics: {', '.join(list(others)[: 3 * _SHOWN])}")


def _say(text: str) -> None:
    print("\n" * text.startswith("\n") + printable(text.removeprefix("\n"), 1000), flush=True)
