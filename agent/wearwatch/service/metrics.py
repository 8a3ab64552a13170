"""The status, for Prometheus. Imported only if the configuration has a `[metrics]` table."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from wearwatch.config import MetricsConfig
from wearwatch.errors import WearwatchError
from wearwatch.service.status import COUNTERS


class Metrics:
    """Scrapes run on the server's thread, so they read only the snapshot that the loop last left in `status`."""

    def __init__(self, config: MetricsConfig, status: dict[str, Any]) -> None:
        self.status = status
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        try:
            start_http_server(config.port, config.address, registry)
        except OSError as error:
            raise WearwatchError(
                f"metrics: cannot listen on {config.address}:{config.port}: {error.strerror}"
            ) from None

    def collect(self) -> Iterator[Metric]:
        status = self.status
        for name, meaning in {**COUNTERS, "assets": "Assets watched"}.items():
            kind = GaugeMetricFamily if name == "assets" else CounterMetricFamily
            family = kind(f"wearwatch_{name}", meaning, labels=["monitor"])
            for monitor, figures in status["monitors"].items():
                family.add_metric([monitor], figures[name])
            yield family
        for name, meaning, value in (
            ("online", "1 while connected to the broker", status["state"] == "online"),
            ("problems", "Problems listed in the status", len(status["problems"])),
            ("assets_alarming", "Assets with an active alarm", status["alarms"]["assets_alarming"]),
            ("alarms_undelivered", "Alarm changes that the broker has not confirmed", status["alarms"]["undelivered"]),
            ("storage_ok", "1 while the state is being saved", status["storage"]["ok"]),
            ("history_bytes", "Size of the stored history", status["storage"]["history_bytes"]),
        ):
            yield GaugeMetricFamily(f"wearwatch_{name}", meaning, value=float(value))
