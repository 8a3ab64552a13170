"""Bring a monitor's state up to date from stored frames, publishing nothing."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from wearwatch.engine.asset import Asset, withheld
from wearwatch.engine.fleet import Fleet, layout_of
from wearwatch.engine.records import Layout, Records, as_batch
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor

SLICE_FRAMES = 512  # a step of this many keeps the loop away for well under a second


def restep(monitor: Monitor, records: Records, assets: list[Asset]) -> Iterator[tuple[Asset, dict[str, Any], float]]:
    """Step frames that were applied before, and yield each estimate with its asset and time."""
    batch = as_batch(records, assets)
    for asset, ts, outcome in zip(assets, batch.ts.tolist(), monitor.step(batch), strict=True):
        if outcome.estimate is not None:
            yield asset, outcome.estimate, ts


class Warmup:
    """Warms a new monitor a slice at a time, while the fleet goes on with its old one.

    It goes through `past` and then through whatever the fleet has applied meanwhile, so at the switch both monitors
    have seen the same frames.
    """

    def __init__(self, fleet: Fleet, config: MonitorConfig, monitor: Monitor, past: Iterable[tuple[Layout, bytes]]):
        self.fleet, self.config, self.monitor = fleet, config, monitor
        self._layout = layout_of(config, monitor)
        self._past = iter(past)
        self._meanwhile: deque[tuple[Layout, bytes]] = deque()
        self._rest: Records = self._layout.view(b"")
        self._lives = {asset.life: asset for asset in fleet.assets.values()}
        self._row_lives: dict[int, int] = {}
        self._estimates: dict[int, tuple[dict[str, Any], float]] = {}
        self._fleet_frames = fleet.counters["frames"]
        fleet.tap = lambda layout, packed: self._meanwhile.append((layout, packed))

    def advance(self) -> bool:
        """Step one slice, large enough to gain on the fleet. Returns whether any is left."""
        parts, count = [self._rest], len(self._rest)
        size = SLICE_FRAMES + 2 * (self.fleet.counters["frames"] - self._fleet_frames)
        self._fleet_frames = self.fleet.counters["frames"]
        while count < size and (run := next(self._past, None) or self._newer()):
            parts.append(self._layout.adopt(run[0].view(run[1]), run[0]))
            count += len(parts[-1])
        records = parts[0] if len(parts) == 1 else np.concatenate(parts)
        records, self._rest = records[:size], records[size:]
        lives = records["life"].tolist()
        current = [index for index, life in enumerate(lives) if life in self._lives and self._lives[life].life == life]
        if current:
            assets = [self._lives[lives[index]] for index in current]
            self._claim_rows(assets)
            for asset, estimate, ts in restep(self.monitor, records[current], assets):
                self._estimates[asset.life] = estimate, ts
        return count >= size

    def _newer(self) -> tuple[Layout, bytes] | None:
        if not self._meanwhile:
            return None
        run = self._meanwhile.popleft()
        if not self._lives.keys() >= set(run[0].view(run[1])["life"].tolist()):
            self._lives = {asset.life: asset for asset in self.fleet.assets.values()}
        return run

    def _claim_rows(self, assets: Iterable[Asset]) -> None:
        """Give each asset the row that it has in the fleet, cleared if another life had it."""
        state = self.monitor.state
        state.reserve(self.fleet.monitor.state.rows)
        while state.rows < self.fleet.monitor.state.rows:
            state.add()
        for asset in assets:
            if self._row_lives.setdefault(asset.row, asset.life) != asset.life:
                self._row_lives[asset.row] = asset.life
                state.clear(asset.row)

    def finish(self) -> None:
        """Switch the fleet over, once `advance` has nothing left."""
        fleet = self.fleet
        self._claim_rows(fleet.assets.values())
        for row in set(self._row_lives) - {asset.row for asset in fleet.assets.values()}:
            self.monitor.state.clear(row)
        if self._layout.counter != fleet.layout.counter:
            for asset in fleet.assets.values():
                asset.forget_cycles()
        fleet.tap = None
        fleet.use(self.config, self.monitor)
        for asset in fleet.assets.values():
            if asset.life in self._estimates:
                fleet.remember(asset, *self._estimates[asset.life])
            elif asset.estimate:
                asset.estimate = withheld(asset.estimate, "learning", "the new model has seen no frame of it yet")
            fleet.outlets.recorder.changed(fleet, asset)
            fleet.announce(asset)
