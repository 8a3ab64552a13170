from hypothesis import given, settings
from hypothesis import strategies as st

from wearwatch.alarms import AlarmBook
from wearwatch.messages import Topics
from wearwatch.monitors.protocol import Condition


class Plant:
    """One alarm, driven by words."""

    def __init__(self):
        self.sent, self.now = [], 0.0
        self.book = AlarmBook(Topics("wearwatch", "gw"), lambda message: self.sent.append(message.payload))

    def do(self, *events):
        for event in events:
            self.now += 1
            alarm = next(iter(self.book), None)
            if event in ("warning", "critical"):
                self.book.settle("m", "a", [Condition("rul", event, self.now, 1.0, 2.0, "worn")], self.now)
            elif event == "healthy":
                self.book.settle("m", "a", [], self.now)
            elif event == "reset":
                self.book.reset("m", "a", self.now)
            elif event == "wait":
                self.now += 100
                self.book.expire_shelves(self.now)
            elif alarm and event == "shelve":
                self.book.shelve(alarm, self.now + 50, self.now)
            elif alarm:
                self.book.apply(alarm, "acknowledge", self.now)
        return self.sent[-1] if self.sent else None


def test_an_escalation_needs_a_new_acknowledgement_and_leaves_the_shelf():
    plant = Plant()
    quiet = plant.do("warning", "ack", "shelve")
    assert quiet["acknowledged"] and quiet["shelved_until"]
    loud = plant.do("critical")
    assert (loud["acknowledged"], loud["shelved_until"], loud["severity"]) == (False, None, "critical")


def test_an_alarm_that_clears_unseen_still_awaits_acknowledgement():
    plant = Plant()
    assert plant.do("warning", "healthy").items() >= {"active": False, "acknowledged": False}.items()
    assert plant.do("ack")["acknowledged"]


def test_a_shelf_outlasts_a_clear_but_not_its_time():
    plant = Plant()
    assert plant.do("warning", "shelve", "healthy", "warning")["shelved_until"]
    assert plant.do("wait")["shelved_until"] is None


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["warning", "critical", "healthy", "ack", "shelve", "wait", "reset"]), max_size=25))
def test_the_last_message_always_tells_the_truth_and_none_is_sent_without_a_change(events):
    plant, holding = Plant(), None
    for event in events:
        latest = plant.do(event)
        holding = {"warning": event, "critical": event, "healthy": None, "reset": None}.get(event, holding)
        assert (latest["severity"] if latest and latest["active"] else None) == holding
        assert bool(plant.book.alarming) == bool(holding)
        assert latest is None or plant.book.message(next(iter(plant.book))).payload == latest
    states = [[sent[key] for key in ("active", "severity", "acknowledged", "shelved_until")] for sent in plant.sent]
    assert all(states[index] != states[index - 1] for index in range(1, len(states)))
    assert len({sent["id"] for sent in plant.sent}) == len(plant.sent)


def test_a_channel_cannot_escape_its_topic_level():
    assert Topics("w", "gw").alarm("m", "a", "sensor", "l/min #+") == "w/alarm/m/a/sensor/l%2Fmin %23%2B"
