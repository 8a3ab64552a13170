from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import FrameError
from wearwatch.times import iso, parse_time


@given(st.integers(10**9, 4 * 10**9), st.integers(-12, 14))
def test_every_spelling_of_a_time_gives_the_same(seconds, hours):
    local = datetime.fromtimestamp(seconds, timezone(timedelta(hours=hours)))
    numbers = [float(seconds), *(seconds * 1000**power for power in range(4))]
    texts = [iso(seconds), iso(seconds).lower(), local.isoformat(), str(local), str(local.astimezone(UTC))[:-6]]
    for spelling in (*numbers, *map(str, numbers), *texts):
        assert parse_time(spelling) == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize("value", ["", "01/02/2026", "1969-01-01", -1, 1e30, 10**400, float("nan"), True, [1], "²"])
def test_anything_else_is_refused(value):
    with pytest.raises(FrameError, match="ISO 8601"):
        parse_time(value)
