from itertools import pairwise

from tests.support.frames import GYRO, START, assert_alike, final_estimates, interleaved, replayed, steady
from wearwatch.store.ledger import WHOLE_FRAMES

BUDGET = 300_000


def test_history_keeps_to_its_budget_and_loses_neither_end_nor_what_was_learnt(new_gateway):
    gateway, count = new_gateway(GYRO, BUDGET), 12_000
    messages = interleaved(steady("a", count), steady("b", count))
    gateway.feed(messages, size=200)
    assert gateway.store.history_bytes <= BUDGET
    for times in gateway.history("gyro").values():
        minutes = [round((ts - START) / 60) for ts in times]
        assert len(minutes) < count / 3
        assert minutes[:WHOLE_FRAMES] == list(range(WHOLE_FRAMES))
        assert minutes[-200:] == list(range(count - 200, count))
        assert all(0 < later - earlier < 500 for earlier, later in pairwise(minutes))
    gateway.crash()
    gateway.start()
    assert_alike(gateway.estimates(), final_estimates(replayed(messages, GYRO)))
