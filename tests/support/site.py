"""A gateway: the agent as its own process, and a plain paho client that publishes to it and hears all it says."""

import os
import re
import secrets
import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.brokers import wait_for
from tests.support.frames import ALL_MONITORS, strict_json
from wearwatch.tools.publisher import encode_frame


def as_bytes(payload):
    return payload.encode() if isinstance(payload, str) else encode_frame(payload)


def memory_mb(pid, which="VmRSS"):
    return int(re.search(rf"{which}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


class Observer:
    def __init__(self, url, topic="wearwatch/#", prepare=lambda client: None):
        self.heard = []
        self.latest = {}
        self._subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, f"observer-{secrets.token_hex(4)}", clean_session=False)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = self._hear
        self.client.on_socket_open = lambda *args: args[2].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.reconnect_delay_set(0.05, 0.2)
        prepare(self.client)
        self.client.connect(urlsplit(url).hostname, urlsplit(url).port)
        self.client.loop_start()
        wait_for(self._subscribed.is_set, "the observer's subscription")

    def _hear(self, client, userdata, message):
        if "/command/" not in message.topic:
            payload = strict_json(message.payload) if message.payload else None
            self.heard.append((message.topic, payload))
            self.latest[message.topic] = payload

    def send(self, topic, payload, retain=False):
        return self.client.publish(topic, as_bytes(payload), 1, retain)

    def send_all(self, messages, wait=True):
        wait_for(self.client.is_connected, "the observer's connection")
        for count, (topic, payload) in enumerate(messages, 1):
            sent = self.send(topic, payload)
            if count % 5000 == 0:  # paho has only so many packet numbers
                sent.wait_for_publish(60)
        if wait:
            wait_for(lambda: sent.rc or sent.is_published(), "the broker to take the frames")

    def of(self, kind):
        return [payload for topic, payload in list(self.heard) if topic.startswith(f"wearwatch/{kind}")]

    def expect(self, topic, condition=lambda payload: True, **values):
        """Wait until the latest message on the topic has these values, and return it."""

        def found():
            payload = self.latest.get(f"wearwatch/{topic}")
            return payload and payload.items() >= values.items() and condition(payload) and payload

        return wait_for(found, lambda: f"{topic} with {values}; the latest is {self.latest.get(f'wearwatch/{topic}')}")

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Agent:
    def __init__(self, folder, url, monitors=ALL_MONITORS, agent="commit_every = 0.2", mqtt="", name="gw"):
        self.folder, self.name = Path(folder, name), name
        self.folder.mkdir(exist_ok=True)
        self.config, self.state = self.folder / "wearwatch.toml", self.folder / "state"
        self._head = f'[agent]\nname = "{name}"\nstate_dir = "state"\n{agent}\n[mqtt]\nurl = "{url}"\n{mqtt}\n'
        self.configure(monitors)
        self.python, self.process = sys.executable, None

    def configure(self, monitors):
        self.config.write_text(self._head + monitors)

    def start(self, launcher=("-m", "wearwatch"), **environment):
        with (self.folder / "log").open("ab") as log:
            command = [self.python, *launcher, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, cwd=self.folder, env=os.environ | environment)

    def run(self, *words):
        command = [sys.executable, "-m", "wearwatch", *map(str, words), "--config", self.config]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Site(Agent):
    def __init__(self, folder, url, *args, topic="wearwatch/#", prepare=lambda client: None, **kwargs):
        super().__init__(folder, url, *args, **kwargs)
        self.url = url
        self.observer = Observer(url, topic, prepare)
        self.send, self.send_all, self.expect = self.observer.send, self.observer.send_all, self.observer.expect

    def up(self, **options):
        """Start the agent, and wait until it says that it is online."""
        since = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}"
        self.start(**options)
        self.status(lambda status: status["started"] > since)
        return self

    def status(self, condition=lambda status: True):
        return self.expect(f"status/{self.name}", condition, state="online")

    def problem(self, text):
        return self.status(lambda status: any(text in problem for problem in status["problems"]))

    def command(self, **command):
        number = len(self.observer.heard)
        self.send(f"wearwatch/command/{self.name}", {"id": number, **command})
        return self.expect(f"reply/{self.name}", id=number)

    def close(self):
        self.kill()
        self.observer.close()
