import shutil

import pytest

from tests.support.frames import ALL_MONITORS, START, config_of
from wearwatch.service.reload import Reloader
from wearwatch.store import database
from wearwatch.store.history import stored_lives
from wearwatch.store.store import Store


class Gateway:
    """A store driven as the service drives it, with no broker."""

    def __init__(self, folder, monitors=ALL_MONITORS, budget_bytes=10**9):
        self.folder, self.budget_bytes = folder, budget_bytes
        self.path, self.said = folder / "state" / database.FILE, []
        self.start(monitors)

    def start(self, monitors=None):
        if monitors:
            self.configure(monitors)
        self.store = Store(self.path.parent, self.budget_bytes, self.config.topics, self.config.monitor)
        self.reloader = Reloader(self.store, self.folder / "wearwatch.toml", self.config)
        self.warm()

    def configure(self, monitors):
        self.config = config_of(monitors)
        (self.folder / "wearwatch.toml").write_text(f'[agent]\nname = "gw"\n{monitors}')

    def warm(self):
        while self.reloader.warmups:
            self.reloader.advance()

    def feed(self, messages, size=25, commit=True, redelivered=False):
        for start in range(0, len(messages), size):
            for topic, payload in messages[start : start + size]:
                for gate in self.store.engine.gates.values():
                    gate.receive(topic, payload, START, redelivered)
            self.said += self.store.engine.flush()
            while commit and self.store.commit() and self.store.trim():
                pass

    def crash(self):
        """Leave the files as a killed process would."""
        left = shutil.copytree(self.path.parent, self.folder / "left")
        self.store.close()
        shutil.rmtree(self.path.parent)
        left.rename(self.path.parent)

    def estimates(self):
        return {topic: payload for _, topic, payload in self.store.engine.estimates()}

    def history(self, monitor, field="ts"):
        """Each life's stored times or cycles, by asset and number."""
        db = database.open_to_read(self.path)
        try:
            return {
                (life.asset, life.number): [value for layout, run in runs for value in layout.view(run)[field].tolist()]
                for life, runs in stored_lives(db, monitor)
            }
        finally:
            db.close()


@pytest.fixture
def new_gateway(tmp_path):
    return lambda *args, **kwargs: Gateway(tmp_path, *args, **kwargs)
