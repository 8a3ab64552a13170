import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.features.trends import Trends

SPANS, BASELINE = (3.0, 20.0), 5.0


@given(st.integers(0, 2**32 - 1), st.integers(1, 29))
def test_averages_are_weighted_means_of_the_past_however_the_steps_are_cut(seed, cut):
    rng = np.random.default_rng(seed)
    values, gap = rng.normal(size=(30, 2, 4)), rng.integers(1, 5, (30, 2)).astype(float)
    seen = np.tile(np.arange(30.0)[:, None], 2)
    trends = Trends(SPANS, BASELINE, channels=4)
    first, state = trends.advance(np.stack([trends.start] * 2), values[:cut], gap[:cut], seen[:cut])
    averages = np.concatenate([first, trends.advance(state, values[cut:], gap[cut:], seen[cut:])[0]])

    time = gap[:, 1].cumsum()
    for step in range(30):
        past = slice(step + 1)
        weights = [*(np.exp((time[past] - time[step]) / span) for span in SPANS), np.exp(-seen[past, 1] / BASELINE)]
        expected = [np.average(values[past, 1], axis=0, weights=own) for own in weights]
        np.testing.assert_allclose(averages[step, 1], expected, atol=1e-5)


def test_after_an_endless_gap_only_the_baseline_remembers():
    trends = Trends(SPANS, BASELINE, channels=1)
    values, gap, seen = np.array([[[0.0]], [[8.0]]]), np.array([[1], [1e30]]), np.array([[0.0], [1]])
    fast, slow, baseline = trends.advance(trends.start[None], values, gap, seen)[0][-1].ravel()
    assert fast == slow == 8
    assert 3 < baseline < 4
