"""The configuration file."""

import ipaddress
import re
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, field_validator, model_validator

from wearwatch.errors import WearwatchError, explain, quote
from wearwatch.frames.topics import TopicPattern
from wearwatch.messages import Topics
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.sections import Duration, FilePath, Name, Section

MAX_CONFIG_BYTES = 2**20


class AgentConfig(Section):
    name: Name = Field(
        default_factory=lambda: re.sub(r"[^\w-]", "-", socket.gethostname().split(".")[0]),
        description="Unique among the broker's agents. Default: the host's name.",
    )
    state_dir: FilePath = Field(Path("/var/lib/wearwatch"), description="Holds the database.")
    history_mb: float = Field(1000, gt=0, description="History is thinned to stay within this many megabytes.")
    commit_every: Duration = Field(5.0, le=60, description="The longest that a frame waits to be written to disk.")
    log_level: Literal["debug", "info", "warning", "error"] = "info"


class MqttConfig(Section):
    url: str = Field("mqtt://localhost:1883", description="mqtt://host:port, or mqtts:// for TLS.")
    prefix: str = Field("wearwatch", description="The start of every topic that the agent publishes.")
    protocol: Literal["auto", "5", "3.1.1"] = Field("auto", description="auto tries MQTT 5, then 3.1.1.")
    keepalive: Duration = Field(30.0, ge=1, le=65535, description="A silent broker is given up after twice this.")
    username: str | None = None
    password_file: FilePath | None = Field(
        None, description="Holds the password. Default: the systemd credential mqtt-password, if there is one."
    )
    ca_file: FilePath | None = Field(None, description="Authorities to trust. Default: the system's.")
    cert_file: FilePath | None = Field(None, description="This agent's client certificate.")
    key_file: FilePath | None = Field(
        None, description="Its key. Default: the systemd credential mqtt-key, or else inside cert_file."
    )
    allow_cleartext_password: bool = Field(False, description="Send the password to another host without TLS.")

    @field_validator("url")
    @classmethod
    def _broker_url(cls, url: str) -> str:
        # No message repeats the URL: it might hold a password.
        if "@" in url:
            raise ValueError("keep credentials out of the URL; use username and password_file")
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or parts.path.strip("/") or parts.query:
            raise ValueError("expected mqtt://host:port or mqtts://host:port")
        return url

    @field_validator("prefix")
    @classmethod
    def _plain_levels(cls, prefix: str) -> str:
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", prefix):
            raise ValueError(f"{quote(prefix)} must be topic levels of letters, digits, '.', '_' or '-'")
        return prefix

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("certificates are set, but the URL is not mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password_file and not self.username:
            raise ValueError("password_file needs username")
        return self

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or (8883 if self.tls else 1883)

    @property
    def on_this_host(self) -> bool:
        try:
            return self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False


class MetricsConfig(Section):
    """Prometheus metrics. The agent listens on no port unless this table is present."""

    port: int = Field(9464, ge=1, le=65535)
    address: str = "127.0.0.1"


AnyMonitorConfig = Annotated[RulConfig | BearingConfig | TemperatureConfig, Field(discriminator="kind")]


class Config(Section):
    agent: AgentConfig = Field(default_factory=AgentConfig)
    mqtt: MqttConfig = Field(default_factory=MqttConfig)
    metrics: MetricsConfig | None = None
    monitor: list[AnyMonitorConfig] = Field(min_length=1, max_length=64)

    @model_validator(mode="after")
    def _monitors_are_distinct(self) -> Self:
        names = [monitor.name for monitor in self.monitor]
        for monitor in self.monitor:
            if names.count(monitor.name) > 1:
                raise ValueError(f"two monitors are named {quote(monitor.name)}")
            if TopicPattern(monitor.topic).filter.startswith(self.mqtt.prefix + "/estimate/"):
                raise ValueError(f"monitor {quote(monitor.name)} would read the agent's own estimates")
        return self

    @property
    def topics(self) -> Topics:
        return Topics(self.mqtt.prefix, self.agent.name)

    def named(self, name: str) -> AnyMonitorConfig:
        for monitor in self.monitor:
            if monitor.name == name:
                return monitor
        raise WearwatchError(
            f"no monitor is named {quote(name)}; there is {', '.join(monitor.name for monitor in self.monitor)}"
        )


def load_config(path: str | Path) -> Config:
    path = Path(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
        if len(text) > MAX_CONFIG_BYTES:
            raise WearwatchError(f"{path}: larger than a configuration's limit of 1 MB")
        return Config.model_validate(tomllib.loads(text), context={"folder": path.absolute().parent})
    except OSError as error:
        raise WearwatchError(f"{path}: {error.strerror}; `wearwatch init` writes a configuration") from None
    except ValidationError as error:
        raise WearwatchError(f"{path}: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise WearwatchError(f"{path}: not valid TOML in UTF-8: {error}") from None
