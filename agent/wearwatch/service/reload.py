"""Move to a new configuration or new models without dropping a frame.

Everything is loaded and checked before anything is changed. A monitor whose state still fits switches at once.
Otherwise the old one goes on serving while the new one is warmed from history, between the loop's other work.
"""

import time
from pathlib import Path

import structlog

from wearwatch.config import Config, load_config
from wearwatch.engine.fleet import fingerprint_of
from wearwatch.engine.gate import Gate
from wearwatch.engine.warmup import Warmup
from wearwatch.errors import WearwatchError
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor
from wearwatch.store.store import Store

log = structlog.get_logger()


class Reloader:
    def __init__(self, store: Store, path: Path, config: Config) -> None:
        self._store, self._path, self.config = store, path, config
        self.warmups: dict[str, Warmup] = {}
        self.problem: str | None = None
        self._settle()

    def reload(self) -> str:
        """Raises WearwatchError, having changed nothing, if the file or a model is bad."""
        try:
            config = load_config(self._path)
            for table in ("agent", "mqtt", "metrics"):
                if getattr(config, table) != getattr(self.config, table):
                    raise WearwatchError(f"[{table}] has changed, which needs a restart")
            monitors = {monitor.name: (monitor, monitor.build()) for monitor in config.monitor}
            for name in self._store.engine.gates.keys() - monitors.keys():
                self._store.remove_monitor(name)
                self.warmups.pop(name, None)
        except WearwatchError as error:
            self.problem = f"the reload was refused, and the old configuration goes on: {error}"
            raise WearwatchError(self.problem) from None
        self.config, self.problem = config, None
        for name, (monitor_config, monitor) in monitors.items():
            if gate := self._store.engine.gates.get(name):
                self._change(gate, monitor_config, monitor)
            else:
                self._store.add_monitor(monitor_config, monitor)
        self._settle()
        return f"reloaded; warming {', '.join(self.warmups)} from history" if self.warmups else "reloaded"

    def advance(self) -> None:
        """Warm each new monitor a little, and switch to those that have caught up."""
        for name, warmup in list(self.warmups.items()):
            gate = self._store.engine.gates[name]
            gate.fleet.step()
            try:
                if warmup.advance():
                    continue
            except Exception as error:  # history or the model is at fault; neither may stop the other monitors
                log.exception("warming failed", monitor=name)
                self.problem = f"monitor {name} could not be warmed from history: {error}"
                if not gate.fleet.cold:
                    gate.fleet.tap = None
                    del self.warmups[name]
                    continue
            del self.warmups[name]
            warmup.finish()
            gate.configure()
            log.info("switched", monitor=name, model=warmup.monitor.model)

    def _change(self, gate: Gate, config: MonitorConfig, monitor: Monitor) -> None:
        fleet = gate.fleet
        fleet.step()
        if fingerprint_of(config, monitor) != fleet.fingerprint:
            self._warm(gate, config, monitor)
            return
        self.warmups.pop(fleet.name, None)
        fleet.tap = None
        if config != fleet.config or monitor.model != fleet.monitor.model:
            monitor.state.take_over(fleet.monitor.state)
            fleet.use(config, monitor)
            gate.configure()
            for asset in fleet.assets.values():  # or recovery would judge earlier frames by the new limits
                self._store.changed(fleet, asset)

    def _warm(self, gate: Gate, config: MonitorConfig, monitor: Monitor) -> None:
        log.info("warming from history", monitor=config.name, model=monitor.model, assets=len(gate.fleet.assets))
        self.warmups[config.name] = Warmup(gate.fleet, config, monitor, self._store.past(gate.fleet, config))

    def _settle(self) -> None:
        """Warm the monitors whose saved state did not fit, and clear up after those that are gone."""
        engine = self._store.engine
        for name, gate in engine.gates.items():
            if gate.fleet.cold and name not in self.warmups:
                self._warm(gate, gate.fleet.config, gate.fleet.monitor)
        self._store.withdraw_estimates()
        for alarm in list(engine.alarms):
            if alarm.monitor not in engine.gates:
                engine.alarms.apply(alarm, "reset", time.time())
