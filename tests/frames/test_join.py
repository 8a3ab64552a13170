from hypothesis import given
from hypothesis import strategies as st

from wearwatch.frames.join import Joiner


@given(st.lists(st.tuples(st.sampled_from("pq"), st.sampled_from("abc"), st.sampled_from([0, 0.5, 3]))))
def test_every_value_comes_out_once_and_with_its_own_asset(messages):
    joiner, now, frames = Joiner("abc", 2), 0, []
    for index, (asset, field, wait) in enumerate(messages):
        now += wait
        frames += joiner.add(asset, {field: (index, now)}, now)
    frames += joiner.expired(now + 2)
    values = sorted((index, frame.asset, field) for frame in frames for field, (index, _) in frame.fields.items())
    assert values == [(index, asset, field) for index, (asset, field, _) in enumerate(messages)]
    assert all(at - frame.began < 2 for frame in frames for _, at in frame.fields.values())


def test_a_complete_frame_does_not_wait():
    joiner = Joiner("ab", 2)
    assert not list(joiner.add("p", {"a": 1}, 0))
    assert [frame.fields for frame in joiner.add("p", {"b": 2}, 0.1)] == [{"a": 1, "b": 2}]
