import random
from itertools import accumulate

import pytest

from wearwatch.service.window import Window

COMMIT_EVERY_S = 5


def serve(arrivals, allowed):
    """Run against a broker that allows so many frames unacknowledged. Returns the commits, and each frame's wait."""
    window, owed, committed, now, commits, waits = Window(), 0, 0.0, 0.0, 0, []
    for arrived in arrivals:
        while True:
            due = window.commit_due(owed)
            due = min(committed + COMMIT_EVERY_S, float("inf") if due is None else due)
            if owed < allowed and max(now, arrived) < due:
                break
            now = committed = max(now, due)
            window.acknowledged(owed, now)
            commits, owed = commits + bool(owed), 0
        now, owed = max(now, arrived) + 1e-4, owed + 1
        window.heard(now)
        waits.append(now - arrived)
    return commits, waits


def poisson(rate, count):
    rng = random.Random(0)
    return list(accumulate(rng.expovariate(rate) for _ in range(count)))


@pytest.mark.parametrize("allowed", [1, 10, 20, 1000])
def test_it_keeps_up_with_any_broker_and_commits_no_more_than_it_must(allowed):
    commits, waits = serve(poisson(100, 20_000), allowed)
    assert max(waits[-10_000:]) < 0.1
    assert commits <= 1.1 * 20_000 / min(allowed, 250)


@pytest.mark.parametrize("rate", [0.2, 1, 2])
def test_a_trickle_is_committed_by_the_clock(rate):
    arrivals = poisson(rate, 20_000)
    commits, waits = serve(arrivals, 1000)
    assert commits <= 1.15 * arrivals[-1] / COMMIT_EVERY_S
    assert max(waits) < 0.01
