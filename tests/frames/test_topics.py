import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from wearwatch.errors import FrameError
from wearwatch.frames.topics import TopicPattern, asset_name

literals = st.sampled_from(["a", "a.b", "", "(x"])


@settings(max_examples=300)
@given(st.lists(literals | st.just("+"), max_size=2), st.booleans(), st.lists(literals, min_size=1, max_size=4))
def test_a_pattern_matches_what_its_filter_would_be_sent(before, open_ended, levels):
    pattern = TopicPattern("/".join([*before, "{asset}", *["#"] * open_ended]))
    topic = "/".join(levels)
    expected = (levels[len(before)], None) if topic_matches_sub(pattern.filter, topic) else None
    assert pattern.match(topic) == expected


@pytest.mark.parametrize("text", ["", "a/{assets}", "a/x{asset}", "#/a", "a+/b", "{asset}/{asset}", "$share/g/{asset}"])
def test_a_bad_pattern_is_refused(text):
    with pytest.raises(ValueError):
        TopicPattern(text)


@pytest.mark.parametrize(
    "name", ["", " ", "a/b", "+", "a#", "a\0", "\x1b[2J", "a\u202e", "x" * 129, 1.5, True, None, []]
)
def test_a_name_that_could_escape_is_refused(name):
    with pytest.raises(FrameError):
        asset_name(name)


def test_ordinary_names_are_kept():
    assert [asset_name(name) for name in ("Pumpe Süd", "urn:dev:1", 17)] == ["Pumpe Süd", "urn:dev:1", "17"]
