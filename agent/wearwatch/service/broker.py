"""How to reach the broker: TLS, credentials and protocol version."""

import os
import socket
import ssl
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from wearwatch.config import MqttConfig
from wearwatch.errors import WearwatchError


def versions(config: MqttConfig) -> list[bool]:
    """Whether to speak MQTT 5, for each attempt in turn."""
    return {"auto": [True, False], "5": [True], "3.1.1": [False]}[config.protocol]


def new_client(config: MqttConfig, client_id: str, v5: bool, persistent: bool) -> Client:
    """A client ready to connect. Secrets are read anew each time, so that they can be rotated."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if v5 else not persistent,
        protocol=MQTTv5 if v5 else MQTTv311,
        reconnect_on_failure=False,
        manual_ack=persistent,
    )
    if config.username is not None:
        client.username_pw_set(config.username, _password(config))
    if config.tls:
        client.tls_set_context(_tls_context(config))
    client.on_socket_open = _no_delay
    return client


def _no_delay(client: Client, userdata: Any, sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else Nagle and delayed ACKs add 40 ms a hop


def _credential(name: str) -> Path | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def _password(config: MqttConfig) -> str | None:
    path = config.password_file or _credential("mqtt-password")
    if path is None:
        return None
    if not (config.tls or config.on_this_host or config.allow_cleartext_password):
        raise WearwatchError(
            f"refusing to send a password to {config.host} in clear; use mqtts://, or set mqtt.allow_cleartext_password"
        )
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise WearwatchError(f"{path}: cannot read the password: {error.strerror}") from None
    except UnicodeDecodeError:
        raise WearwatchError(f"{path}: the password is not UTF-8 text") from None


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    reading = config.ca_file
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if reading := config.cert_file:
            # An empty passphrase makes an encrypted key an error, where OpenSSL would wait at a prompt.
            context.load_cert_chain(config.cert_file, config.key_file or _credential("mqtt-key"), password="")
    except OSError as error:
        raise WearwatchError(f"{reading}: cannot load the certificate, or its key: {error.strerror}") from None
    return context
