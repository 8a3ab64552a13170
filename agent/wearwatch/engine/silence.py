"""What a fleet's silences lead to: `stale`, and the conditions that wait for nothing more to come."""

import math
from typing import TYPE_CHECKING

from wearwatch.engine.asset import Asset
from wearwatch.engine.timeline import STALE_LEAST_S
from wearwatch.monitors.protocol import Condition
from wearwatch.times import span

if TYPE_CHECKING:
    from wearwatch.engine.fleet import Fleet

_LEAST_BETWEEN_S = 0.5  # between searches of the assets


class Silence:
    def __init__(self, fleet: "Fleet") -> None:
        self._fleet = fleet
        self.resumed = -math.inf
        """When the agent last began to listen."""
        self._least_timeout_s = STALE_LEAST_S
        self._next_search = -math.inf

    def reconsider(self) -> None:
        """A setting, or an asset's deadline, has changed."""
        fleet = self._fleet
        self._least_timeout_s = fleet.config.stale_after or max(STALE_LEAST_S, fleet.monitor.quiet_s)
        self._next_search = -math.inf

    def resume(self, now: float) -> None:
        """The agent has begun to listen again, or its clock has been set."""
        self.resumed, self._next_search = now, -math.inf
        for asset in self._fleet.assets.values():
            if not asset.timeline.arrived <= now:  # the gateway's clock has stepped back
                asset.timeline.arrived = now

    def heard(self, asset: Asset, arrived: float) -> None:
        if self._next_search > arrived + self._least_timeout_s:
            self._next_search = min(self._next_search, self._stale_at(asset))

    def tick(self, now: float) -> None:
        """Raise what is due. The assets are searched only when something can be."""
        if now >= self._next_search:
            deadlines = [due for asset in self._fleet.assets.values() if (due := self.check(asset, now)) is not None]
            self._next_search = max(min(deadlines, default=math.inf), now + _LEAST_BETWEEN_S)

    def check(self, asset: Asset, now: float) -> float | None:
        """Raise what the asset's silence calls for, and return when it next will, unless it is `stale`."""
        fleet, alarms = self._fleet, self._fleet.outlets.alarms
        due, heard = self._stale_at(asset), asset.timeline.arrived
        if now >= due or asset.pending:
            fleet.step()
        if asset.pending:
            confirmed = min(max(heard, self.resumed) + max(it.after_s for it in asset.pending), due)
            if now < confirmed:
                return confirmed
            for condition in asset.pending:
                alarms.hold(fleet.name, asset.name, condition, confirmed)
            asset.pending = ()
        if now < due:
            return due
        if not alarms.is_active(fleet.name, asset.name, "stale"):
            advice = f"no usable frame for {span(due - heard)}, so its health is unknown; check its power and network"
            figures = round(due - heard, 1), round(self._timeout_s(asset), 1)
            alarms.hold(fleet.name, asset.name, Condition("stale", "warning", heard, *figures, advice), due)
            fleet.announce(asset)
        return None

    def _timeout_s(self, asset: Asset) -> float:
        return self._fleet.config.stale_after or max(asset.timeline.timeout_s(), self._least_timeout_s)

    def _stale_at(self, asset: Asset) -> float:
        """After the agent's own absence an asset gets a third of its timeout, more than one cadence, to be heard."""
        timeout_s = self._timeout_s(asset)
        return max(asset.timeline.arrived + timeout_s, self.resumed + timeout_s / 3)
