"""Frames that are behind their asset's last, or absurdly far ahead.

They are held. A lone stray, or a burst of late frames, is given up when the usual series goes on, while a series that
continues from them (a restarted counter, a corrected clock) is taken in whole. So no one frame can shut an asset out.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from wearwatch.engine.timeline import Timeline

MAX_HELD = 1000  # for an asset; the oldest then go
_BEHIND = 3  # frames in a row that prove a clock stepped back, or a counter restarted
_SLIGHTLY_BEHIND = 20  # a counter that is only a little behind is more likely late frames than a new life


class Held(NamedTuple):
    ts: float
    cycle: float
    arrived: float
    values: bytes

    @property
    def key(self) -> float:
        return self.ts if math.isnan(self.cycle) else self.cycle


def continues(last: Held, frame: Held, timeline: Timeline) -> bool:
    """Whether two held frames can be of one series."""
    return (
        frame.key > last.key
        and math.isnan(frame.cycle) == math.isnan(last.cycle)
        and is_ahead(frame, timeline) == is_ahead(last, timeline)
    )


def is_ahead(frame: Held, timeline: Timeline) -> bool:
    return frame.key > (timeline.ts if math.isnan(frame.cycle) else timeline.cycle)


def verdict(held: Sequence[Held], timeline: Timeline, resumed: float) -> Literal["wait", "go on", "new life"]:
    """What a series of held frames has proved so far. `resumed` is when the agent last began to listen."""
    if is_ahead(held[0], timeline) or held[0].cycle > timeline.leapt_from:  # in that case the leap was the stray
        return "go on" if len(held) >= 2 else "wait"
    if len(held) < (_SLIGHTLY_BEHIND if held[0].cycle > timeline.cycle / 2 else _BEHIND):
        return "wait"
    # An asset that sends in real time goes on doing so when its clock or counter is set. A burst is of late frames.
    if timeline.live and timeline.arrived > resumed and held[-1].arrived - held[-_BEHIND].arrived < timeline.step_s:
        return "wait"
    return "go on" if math.isnan(held[0].cycle) else "new life"
