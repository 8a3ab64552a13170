"""One asset's sense of time: which frames are in order, its cadence, and when its silence becomes `stale`.

Monitors get a clock that never steps back. It equals the frames' own time until that misbehaves, and then goes on
from where it was.
"""

import math
from dataclasses import dataclass
from typing import Literal

Order = Literal["next", "same", "behind", "ahead"]

_JUMP_STEPS = 100  # a leap of this many usual steps waits for a second frame to confirm it
_NEAR_STEPS = 10  # so does a counter's leap of this many, if too little time has passed for it
_CLOCK_SKEW_S = 300.0  # but not a leap to a time that the gateway's own clock has about reached
_STALE_GAPS = 5  # silence of this many of the longest recent gaps is stale
STALE_LEAST_S = 30.0  # shorter hiccups are ordinary on a network
_STALE_UNKNOWN_S = 7200.0  # after a single frame, when there is no cadence to go by; an hourly asset is in time
_FADE = 0.05  # a gap is forgotten after twenty times its length, so a night is remembered over a week
_FROZEN_FRAMES, _FROZEN_RUNS = 20, 10  # identical frames in a row: at least this many, and this many times the usual


@dataclass(slots=True)
class Timeline:
    frames: int = 0
    ts: float = math.nan
    clock_s: float = math.nan
    cycle: float = math.nan
    arrived: float = math.nan
    values: bytes = b""
    first: float = math.nan
    """The life's first cycle, or else its first time."""
    step_s: float = 0.0
    """The usual step of the clock; 0 until known. Likewise `step_cycles`."""
    step_cycles: float = 0.0
    last_step_s: float = 0.0
    live: bool = False
    """Frames are coming one by one in real time, and not in bursts."""
    stuck: bool = False
    """The last frame had the time of the one before, though time had passed."""
    leapt_from: float = math.nan
    """The cycle before the last, if cycles were skipped between them."""
    longest_gap_s: float = 0.0
    outage_s: float = 0.0
    """The last silence that was stale. A second like it is taken for the asset's habit."""
    backlog_s: float = 0.0
    """How much of the last silence a burst of untimed frames may still be spread over."""
    backlog_owed: bool = False
    """Whether the clock has yet to be told of that silence."""
    repeats: int = 0
    """Frames in a row with the values of the one before; and the most that have been normal, or -1 until known."""
    usual_repeats: int = -1
    previous_life: tuple[float, float] = (math.nan, math.nan)
    """Its first and last cycle, or time."""

    def order(self, ts: float, cycle: float, now: float) -> Order:
        """Where a frame falls, by its cycle if it has one and else by its own time."""
        if not math.isnan(cycle):
            leap = cycle - self.cycle
            steps = leap / (self.step_cycles or 10)
            far = steps > _NEAR_STEPS and (
                steps > _JUMP_STEPS or (self.live and now - self.arrived < steps * self.step_s / 2)
            )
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

    def clock_is_stuck(self, values: bytes, now: float, resumed: float) -> bool:
        """Whether a frame with the last one's time is a new one from a dead clock, which is then no use."""
        return values != self.values and (self.stuck or now - max(self.arrived, resumed) > _CLOCK_SKEW_S)

    @property
    def frozen(self) -> bool:
        """Whether readings that used to vary have been exactly the same for too long."""
        return self.usual_repeats >= 0 and self.repeats >= max(_FROZEN_FRAMES, _FROZEN_RUNS * self.usual_repeats)

    def ends_previous_life(self, key: float) -> bool:
        """Whether this life has yet to begin, and the cycle or time is from the latter half of the one before."""
        return not self.frames and sum(self.previous_life) / 2 < key <= self.previous_life[1]

    def origin(self, cycle: float) -> float:
        """The count at which a life began whose first frame has this cycle: 0, unless it goes on from the last."""
        ended = self.previous_life[1]
        return ended if 0 <= cycle - ended <= _NEAR_STEPS * (self.step_cycles or 1) else 0.0

    def note(
        self, ts: float, clock_s: float, cycle: float, arrived: float, values: bytes, resumed: float = -math.inf
    ) -> bool:
        """Move on to an accepted frame. Returns whether frames seem to be missing before it."""
        skipped = False
        if self.frames:
            step_s = clock_s - self.clock_s
            if math.isnan(cycle):
                skipped = step_s > 1.75 * self.step_s > 0
            elif (cycles := cycle - self.cycle) > 0:
                skipped = cycles > 1.75 * self.step_cycles > 0
                self.step_cycles = _usual(self.step_cycles, cycles)
            self.leapt_from = self.cycle if skipped else math.nan
            self.stuck = ts == self.ts and step_s > 0
            if step_s > 0:
                self.step_s = _usual(self.step_s, step_s)
            # The agent's own absence is not the asset's silence.
            self._note_gap(step_s, arrived - (self.arrived if self.arrived > resumed else resumed))
            if values == self.values:
                self.repeats += 1
            elif self.repeats or self.usual_repeats < 0:
                self.usual_repeats = max(self.usual_repeats, 0 if self.frozen else self.repeats)
                self.repeats = 0
        else:
            self.first = ts if math.isnan(cycle) else cycle
        if not math.isnan(cycle):
            self.cycle = cycle
        self.frames += 1
        self.ts, self.clock_s, self.arrived, self.values = ts, clock_s, arrived, values
        return skipped

    def _note_gap(self, step_s: float, waited_s: float) -> None:
        self.live = 2 * waited_s >= self.step_s >= 1
        # In a backlog only the frames' own steps show the cadence. One long step alone may be a clock being set.
        gap_s = step_s if step_s < self.last_step_s else self.last_step_s
        self.last_step_s = step_s
        if waited_s > gap_s:
            gap_s = waited_s
        if gap_s > self.longest_gap_s > 0 and gap_s > self.timeout_s():
            gap_s, self.outage_s = max(min(gap_s, self.outage_s), self.longest_gap_s), gap_s
        elif waited_s > 0:
            self.outage_s -= _FADE * waited_s
            self.longest_gap_s -= _FADE * waited_s
        if gap_s > self.longest_gap_s:
            self.longest_gap_s = gap_s

    def timeout_s(self) -> float:
        return max(_STALE_GAPS * self.longest_gap_s, STALE_LEAST_S) if self.longest_gap_s else _STALE_UNKNOWN_S

    def for_next_life(self, now: float) -> "Timeline":
        """A new life has no past, but its sensors keep their cadence."""
        last = self.ts if math.isnan(self.cycle) else self.cycle
        previous = (self.first, last) if self.frames else self.previous_life
        return Timeline(
            arrived=now, longest_gap_s=self.longest_gap_s, step_cycles=self.step_cycles, previous_life=previous
        )


def _usual(usual: float, step: float) -> float:
    """A running geometric mean that one wild step cannot move far."""
    if not usual or step == usual:
        return step
    return usual * math.pow(min(max(step / usual, 0.125), 8.0), 0.2)
