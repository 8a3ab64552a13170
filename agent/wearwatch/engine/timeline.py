"""One asset's sense of time: which frames are in order, its cadence, and when its silence becomes `stale`.

Monitors get a clock that never steps back. It equals the frames' own time until that misbehaves, and then goes on
from where it was.
"""

import math
from dataclasses import dataclass
from typing import Literal

Order = Literal["next", "same", "behind", "ahead"]

_JUMP_STEPS = 100  # a leap of this many usual steps waits for a second frame to confirm it
_CLOCK_SKEW_S = 300.0  # but not a leap to a time that the gateway's own clock has about reached
_STALE_GAPS = 5  # silence of this many of the longest recent gaps is stale
STALE_LEAST_S = 30.0  # shorter hiccups are ordinary on a network
_STALE_UNKNOWN_S = 3600.0  # after a single frame, when there is no cadence to go by
_FADE = 0.005  # per frame: a long gap is half forgotten 140 frames later


@dataclass(slots=True)
class Timeline:
    frames: int = 0
    ts: float = math.nan
    clock_s: float = math.nan
    cycle: float = math.nan
    arrived: float = math.nan
    step_s: float = 0.0
    """The usual step of the clock; 0 until known. Likewise `step_cycles`."""
    step_cycles: float = 0.0
    longest_gap_s: float = 0.0
    outage_s: float = 0.0
    """The last silence that was stale. A second like it is taken for the asset's habit."""
    backlog_s: float = 0.0
    """How much of the last silence a burst of untimed frames may still be spread over."""
    backlog_owed: bool = False
    """Whether the clock has yet to be told of that silence."""

    def order(self, ts: float, cycle: float, now: float) -> Order:
        """Where a frame falls, by its cycle if it has one and else by its own time."""
        if not math.isnan(cycle):
            leap = cycle - self.cycle
            far = leap > (_JUMP_STEPS * self.step_cycles or 1000)
        else:
            leap = ts - self.ts
            far = ts > now + _CLOCK_SKEW_S and leap > max(_JUMP_STEPS * self.step_s or 86400, _CLOCK_SKEW_S)
        return "ahead" if far else "behind" if leap < 0 else "same" if leap == 0 else "next"

    def clock(self, ts: float) -> float:
        """The monitor's clock for a frame with this time."""
        if not self.frames:
            return ts
        if ts < self.ts:
            return self.clock_s + self.step_s
        return max(ts + (self.clock_s - self.ts), self.clock_s)

    def untimed_clock(self, now: float, resumed: float) -> float:
        """The clock for a frame that has only its arrival. A burst after a silence is a backlog, and is spread out."""
        gap, step = now - self.arrived, self.step_s
        if not step:
            return self.clock(now)
        if gap < step / 10 and self.backlog_s > 0:
            advance = min(step, self.backlog_s)
            self.backlog_s -= advance
            return self.clock_s + advance
        owed = self.backlog_s if self.backlog_owed else 0.0
        self.backlog_s = gap - step if gap > 2 * step else 0.0
        # If the agent was away, this frame is the oldest that the broker kept, and belongs at the silence's start.
        self.backlog_owed = self.backlog_s > 0 and self.arrived < resumed
        return (self.clock_s + step if self.backlog_owed else self.clock(now)) + owed

    def note(self, ts: float, clock_s: float, cycle: float, arrived: float) -> bool:
        """Move on to an accepted frame. Returns whether frames seem to be missing before it."""
        skipped = False
        if self.frames:
            step_s, waited_s = clock_s - self.clock_s, arrived - self.arrived
            if math.isnan(cycle):
                skipped = step_s > 1.75 * self.step_s > 0
            elif (cycles := cycle - self.cycle) > 0:
                skipped = cycles > 1.75 * self.step_cycles > 0
                self.step_cycles = _usual(self.step_cycles, cycles)
            if step_s > 0:
                self.step_s = _usual(self.step_s, step_s)
            self._note_gap(max(step_s, waited_s), waited_s)
        if not math.isnan(cycle):
            self.cycle = cycle
        self.frames += 1
        self.ts, self.clock_s, self.arrived = ts, clock_s, arrived
        return skipped

    def _note_gap(self, gap_s: float, waited_s: float) -> None:
        if waited_s > 0:  # a burst says nothing about cadence, so it makes nothing fade
            fade = 1 - _FADE * min(waited_s, 1.0)
            self.longest_gap_s *= fade
            self.outage_s *= fade
        if gap_s > self.longest_gap_s:
            if self.longest_gap_s and gap_s > self.timeout_s():
                gap_s, self.outage_s = min(gap_s, self.outage_s), gap_s
            self.longest_gap_s = max(self.longest_gap_s, gap_s)

    def timeout_s(self) -> float:
        return max(_STALE_GAPS * self.longest_gap_s, STALE_LEAST_S) if self.longest_gap_s else _STALE_UNKNOWN_S

    def forget_cycles(self) -> None:
        """The monitor now counts by another field."""
        self.cycle, self.step_cycles = math.nan, 0.0

    def for_next_life(self, now: float) -> "Timeline":
        """A new life has no past, but its sensors keep their cadence."""
        return Timeline(arrived=now, longest_gap_s=self.longest_gap_s)


def _usual(usual: float, step: float) -> float:
    """A running geometric mean that one wild step cannot move far."""
    if not usual or step == usual:
        return step
    return usual * math.pow(min(max(step / usual, 0.125), 8.0), 0.2)
