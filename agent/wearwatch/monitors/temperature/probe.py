"""Decides which of a probe's readings to believe."""

import math
from dataclasses import dataclass

from wearwatch.monitors.temperature.grid import Grid

BELIEVABLE_LEAP = 60.0  # degrees: the most that is believed on one reading's word, when no other is coming
_DISCONNECTED = -127.0  # what DS18B20 drivers report for a probe that does not answer
_UNUSUAL = 8.0  # a jump is this many times the probe's recent mean change
_READINGS_TO_KNOW = 5  # before this many, a jump may only be a noisy probe's usual change
_ABRUPT = 0.4  # an unusual change waits from this share of `jump`, but is no fault: a coarse probe may flicker so
_LIKELY = 2.0  # jumps up to this many times `jump` were real in 9 of 12 cases in the public recordings
_RECENT = 0.05  # the share of each new reading in the means of its change and its interval
_LASTING = 0.002  # the same for the mean of its change over the long run, which a burst of noise hardly moves
_FAILING = 3.5  # faults, each fading by _FAULT_KEEP a reading: four in a row, or more than one in about sixteen
_FAULT_KEEP = 0.98
_RECOVERY = 20  # good readings in a row
# A reading is stuck once it has stayed the same for 30 times as long as it ever did of late, within these bounds in
# periods. Chosen so that nine years of a coarse reaction-wheel probe, flat for up to 4,194 periods, never are.
_STUCK_FACTOR, _STUCK_LEAST, _STUCK_MOST = 30.0, 120.0, 5000.0
_FLAT_KEEP = 0.9998  # per period
_STUCK_UNKNOWN, _CHANGES_TO_KNOW = 1000.0, 30.0  # the least, until the probe has changed this often


@dataclass(slots=True, frozen=True)
class Rules:
    lowest: float
    highest: float
    jump: float
    period_s: float
    hold_s: float
    stuck_after_s: float | None


@dataclass(slots=True)
class Probe:
    """One field of one asset. Every attribute is a float, so that it can be kept as a row of an array.

    A reading that jumps waits for the next. If that is also far from the old value, on the same side, the change is
    real and is late by one reading; if not, the first was a glitch.
    """

    value: float = math.nan
    """The last reading believed."""
    believed: float = 0
    """How many readings have been believed."""
    believed_s: float = -math.inf
    interval_s: float = 0
    change: float = 0
    lone: float = False
    """The value is the first, and nothing has confirmed it."""
    usual_change: float = 0
    lasting_change: float = 0
    doubted: float = math.nan
    """The latest reading, if it is waiting for confirmation."""
    read_s: float = 0
    """When the latest possible reading came."""
    faults: float = 0
    good: float = 0
    failing: float = False
    changed_s: float = 0
    changes: float = 0
    longest_flat: float = 0
    """In periods."""
    stuck: float = False
    lost: float = False
    """It fell silent while its asset went on sending."""
    sampled: float = math.nan
    """The value at the end of the last period; NaN if the series has broken off since."""
    unbroken: float = 0
    """Periods sampled since the series last broke off."""
    periods: float = 0
    """Periods sampled in all."""

    def read(self, reading: float, clock_s: float, rules: Rules) -> None:
        """Take a frame's reading, which is NaN if the frame has none for this probe."""
        waiting = self.doubted == self.doubted
        if reading != reading:
            # A probe that reports on change confirms a jump by saying no more.
            if clock_s - self.read_s > self.patience_s(rules):
                self.lone = False
                if self.silence_confirms:
                    self._believe(self.doubted, self.read_s, rules)
            return
        if not rules.lowest <= reading <= rules.highest or reading == _DISCONNECTED:
            self._fault()
            return
        change = reading - self.value
        size = abs(change)
        jumped = size > _ABRUPT * rules.jump and size > _UNUSUAL * self.usual_change and size > 2.0 * abs(self.change)
        self.read_s = clock_s
        if waiting:
            doubted_change = self.doubted - self.value
            if change * doubted_change > 0 and (jumped or size > abs(doubted_change) / 2):
                if self.believed == 1:  # the glitch was the first reading, so there was no change to learn from
                    self.sampled, self.value = math.nan, self.doubted
                jumped = False
            elif self.believed >= _READINGS_TO_KNOW and abs(doubted_change) > rules.jump:
                self._fault()
        if jumped:
            self.doubted = reading
        else:
            self._believe(reading, clock_s, rules)

    def patience_s(self, rules: Rules) -> float:
        """How long the next reading is waited for."""
        return 3 * max(rules.period_s, self.interval_s)

    @property
    def silence_confirms(self) -> bool:
        """Whether a reading waits that will be believed if no other comes."""
        return self.faults < 1 and abs(self.doubted - self.value) <= BELIEVABLE_LEAP

    def jump_is_likely(self, rules: Rules) -> bool:
        """Whether the reading that waits is more probably real than not."""
        return not self.faults and abs(self.doubted - self.value) <= _LIKELY * rules.jump

    def _fault(self) -> None:
        self.faults += 1
        self.good = 0
        if self.faults >= _FAILING:
            self.failing = True

    def _believe(self, reading: float, clock_s: float, rules: Rules) -> None:
        self.doubted, self.lone = math.nan, not self.believed
        self.believed += 1.0
        silence_s = clock_s - self.believed_s
        if silence_s > rules.hold_s:
            self.sampled, self.lost = math.nan, False
            self.changed_s = self.changed_s + silence_s if self.believed > 1.0 else clock_s
            silence_s = rules.hold_s
        spiked = False
        if self.believed > 1.0:
            before, self.change = self.change, reading - self.value
            size = abs(self.change)
            if size > rules.jump:
                # A loose contact soon makes jumps usual, so they pass; but it goes up and down, as heat does not.
                back = -before if self.change > 0 else before
                spiked = min(size, back) > max(rules.jump, _UNUSUAL * self.lasting_change)
                # One step must not make the next glitch look usual.
                size = min(size, max(rules.jump, _UNUSUAL * self.usual_change))
            share = 1.0 / (self.believed - 1.0)
            gain = share if share > _RECENT else _RECENT
            self.usual_change += gain * (size - self.usual_change)
            self.lasting_change += (share if share > _LASTING else _LASTING) * (size - self.lasting_change)
            self.interval_s += gain * (silence_s - self.interval_s)
            self._watch_flat((clock_s - self.changed_s) / rules.period_s, clock_s, rules)
        self.value, self.believed_s = reading, clock_s
        if spiked:
            self._fault()
        elif self.faults:
            self.faults *= _FAULT_KEEP
            self.good += 1
            if self.good >= _RECOVERY and (self.failing or self.faults < 0.1):
                self.faults = self.failing = False

    def _watch_flat(self, flat: float, clock_s: float, rules: Rules) -> None:
        if self.change:
            self.longest_flat = flat if flat > self.longest_flat else self.longest_flat * _FLAT_KEEP**flat
            self.changes += 1.0
            if self.stuck:  # the change is from a value that was long out of date
                self.sampled = math.nan
            self.changed_s, self.stuck = clock_s, False
        elif rules.stuck_after_s is not None:
            self.stuck = flat * rules.period_s > rules.stuck_after_s
        else:
            least = _STUCK_LEAST if self.changes >= _CHANGES_TO_KNOW else _STUCK_UNKNOWN
            self.stuck = flat > least and flat > min(_STUCK_FACTOR * self.longest_flat, _STUCK_MOST)

    def sample(self, periods: int, held: float, grid: Grid) -> list[float]:
        """The change in each period that has just closed. Before this frame, the value was `held`."""
        if self.sampled != self.sampled:
            changes, self.unbroken = [0.0], 0.0
        elif periods == 1:
            changes = [self.value - self.sampled]
        elif grid.punctual and abs(self.value - held) > 2.0 * self.usual_change:  # more than one step of the probe
            changes = [(self.value - self.sampled) / periods] * periods
        else:
            changes = [held - self.sampled, *[0.0] * (periods - 2), self.value - held]
        self.sampled = self.value
        count = float(len(changes))
        self.unbroken += count
        self.periods += count
        return changes
