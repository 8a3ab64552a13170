"""Join fields that arrive in separate messages into one frame."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Partial(NamedTuple):
    asset: str
    began: float
    fields: dict[str, Any]


class Joiner:
    """A frame ends when it has every field, when a field or a new time comes again, or when its time is up."""

    def __init__(self, names: Sequence[str], within_s: float) -> None:
        self._names = tuple(dict.fromkeys(name for name in names if name != "ts"))
        self._within_s = within_s
        self.partials: dict[str, Partial] = {}  # oldest first

    def add(self, asset: str, fields: dict[str, Any], now: float) -> Iterator[Partial]:
        """Take one message's fields and yield the frames that it ends."""
        new = {name: fields[name] for name in (*self._names, "ts") if fields.get(name) is not None}
        if not new:
            return
        partial = self.partials.get(asset)
        if partial is not None and (
            abs(now - partial.began) >= self._within_s
            or any(name in partial.fields and (name != "ts" or partial.fields[name] != new[name]) for name in new)
        ):
            yield self.partials.pop(asset)
        partial = self.partials.setdefault(asset, Partial(asset, now, {}))
        partial.fields.update(new)
        if all(name in partial.fields for name in self._names):
            yield self.partials.pop(asset)

    def expired(self, now: float) -> Iterator[Partial]:
        while self.partials and abs(now - (oldest := next(iter(self.partials.values()))).began) >= self._within_s:
            yield self.partials.pop(oldest.asset)
