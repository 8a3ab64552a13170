"""What a fleet's alarms would have done, had each unit been taken out of service when its alarm was raised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wearwatch.monitors.protocol import Severity
from wearwatch_training.rul.evaluation import Track


class AlarmOutcome(NamedTuple):
    """Times are in the model's unit. Only units whose time of failure is known count, but for the last two figures."""

    warnings: list[float]
    """The true life left at each alarm that came before failure."""
    failures: int
    """Units recorded up to their failure."""
    missed: int
    """Failures with no alarm before the last frame."""
    overdue: int
    """Records that stop short of failure, with no alarm yet and under half of the alarm's level truly left."""
    early: int
    """Alarms with more than twice the alarm's level truly left."""
    thrown_away: float | None
    """The life left at the alarms, as a share of the lives of the units that had one."""
    censored: int
    """Units that are not known to have failed."""
    censored_alarms: int

    @property
    def median_warning(self) -> float | None:
        return float(np.median(self.warnings)) if self.warnings else None


def warning_given(track: Track, severity: Severity) -> float | None:
    """The true life left when the alarm was raised; None if it never was, or if nobody knows."""
    raised_at = _raised_at(track, severity)
    if raised_at is None or np.isnan(track.truth[-1]):
        return None
    return float(track.truth[-1] + track.time[-1] - raised_at)


def alarm_outcome(tracks: Sequence[Track], severity: Severity, level: float) -> AlarmOutcome:
    censored = [track for track in tracks if np.isnan(track.truth[-1])]
    given = [(track, warning_given(track, severity)) for track in tracks if not np.isnan(track.truth[-1])]
    warned = [(track, left) for track, left in given if left]
    silent = [track for track, left in given if not left]
    warnings = [left for _, left in warned]
    return AlarmOutcome(
        warnings=warnings,
        failures=sum(track.failed for track in tracks),
        missed=sum(track.failed for track in silent),
        overdue=sum(bool(0 < track.truth[-1] < level / 2) for track in silent),
        early=sum(left > 2 * level for left in warnings),
        thrown_away=sum(warnings) / sum(float(track.truth[0]) for track, _ in warned) if warned else None,
        censored=len(censored),
        censored_alarms=sum(_raised_at(track, severity) is not None for track in censored),
    )


def thrown_away_by_schedule(tracks: Sequence[Track]) -> float | None:
    """The share of life lost by replacing every unit at the age of the earliest failure, known in hindsight."""
    lives = [float(track.truth[0]) for track in tracks if track.failed and track.truth[0] > 0]
    return 1 - min(lives) / float(np.mean(lives)) if len(lives) > 1 else None


def _raised_at(track: Track, severity: Severity) -> float | None:
    return track.critical_at if severity == "critical" else track.warning_at
