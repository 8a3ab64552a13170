"""How many frames the broker lets go unacknowledged, and so when a commit can wait no longer.

No broker says, so this goes by what it sees. Waiting too long stalls the frames; committing too soon wears the disk.
Times are monotonic.
"""

import math

from wearwatch.service.link import RECEIVE_MAXIMUM

MOST = RECEIVE_MAXIMUM // 2  # so that the broker can be sending the other half meanwhile
_USUAL = 16  # most brokers allow at least this many
_LINGER_S = 0.05  # at a full window, to see whether more come
_LINGER_EVERY = 200  # commits, after a wait that brought nothing
_IDLE_S, _PROMPT_S = 1.0, 0.1  # silence before an acknowledgement, and a frame straight after it, suggest a stall
_SMALL_FOR_S = 600.0  # then a window below the usual is doubted again, as it may have been chance


class Window:
    def __init__(self) -> None:
        self.frames = _USUAL
        self._heard = 0.0
        self._commits_to_linger = 0
        self._small_until = math.inf
        self._released: tuple[int, float] | None = None
        self._stalled_at = 0

    def heard(self, now: float) -> None:
        """Frames have come."""
        if self._released:
            owed, when = self._released
            prompt = now - when < _PROMPT_S
            if prompt and owed == self._stalled_at:  # twice in a row, and at the same count
                self.frames, self._small_until = owed, now + _SMALL_FOR_S
            self._stalled_at, self._released = owed * prompt, None
        if now > self._small_until:
            self.frames, self._small_until = max(self.frames, _USUAL), math.inf
        self._heard = now

    def commit_due(self, owed: int) -> float | None:
        """When these unacknowledged frames must be committed, or None if the broker can still send more."""
        if owed < self.frames:
            return None
        return 0.0 if self._commits_to_linger or owed >= MOST else self._heard + _LINGER_S

    def acknowledged(self, owed: int, now: float) -> None:
        if owed >= self.frames:
            if self._commits_to_linger or owed == self.frames:
                self._commits_to_linger = (self._commits_to_linger or _LINGER_EVERY) - 1
            self.frames = min(owed, MOST)
        elif owed and now - self._heard > _IDLE_S:
            self._released = owed, now
