import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.features.embedding import block_means, correlation_dimension, embedding_dimension


def henon(count):
    series = [0.1, 0.1]
    for _ in range(count + 100):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    return np.array(series[-count:])


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 5))
def test_block_means_are_means_of_the_past_less_the_newest_value(blocks, stride, spare):
    span = blocks * stride + spare
    series = np.random.default_rng(0).normal(size=span + 1)
    expected = series[-2::-1][: blocks * stride].reshape(blocks, stride).mean(axis=1) - series[-1]
    assert np.diff(series) @ block_means(blocks, stride, span) == pytest.approx(expected)


def test_the_henon_map_has_its_known_dimension():
    lags, dimension = embedding_dimension(henon(3000))
    assert dimension == pytest.approx(1.22, abs=0.1)
    assert lags == 4


def test_a_cycle_is_a_line_and_noise_fills_its_space():
    assert correlation_dimension(np.sin(0.37 * np.arange(3000)), 4) == pytest.approx(1, abs=0.1)
    assert correlation_dimension(np.random.default_rng(0).random(3000), 2) == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("series", [np.zeros(300), np.arange(300.0) % 2])
def test_a_series_that_hardly_varies_has_no_dimension(series):
    assert embedding_dimension(series) == (1, 0)
