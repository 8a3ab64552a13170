import pytest
from pydantic import ValidationError

from tests.support.temperatures import configured, watch


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"channels": ["t", "t"]}, "name each field once"),
        ({"inputs": ["ts"]}, "name each field once"),
        ({"limit": {"u": 70.0}}, "not one of `channels`"),
        ({"limit": True}, "valid number"),
        ({"rise_limit": 30.0}, "needs `ambient`"),
        ({"limit": 10.0, "low_limit": 9.0}, "must be below its limit"),
        ({"limit": 70.0, "valid": [0.0, 60.0]}, "could never alarm"),
        ({"valid": [60.0, 0.0]}, "lowest reading first"),
        ({"hold": "1m"}, "between 2 and 2,000 periods"),
        ({"horizons": [0]}, "greater than or equal to 1"),
        ({"learner": {"hidden": 0, "linear": False}}, "hidden must be"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        configured(**settings)


@pytest.mark.parametrize(("reading", "limits"), [(1310.0, {"limit": 1300.0}), (-255.0, {"low_limit": -250.0})])
def test_a_furnace_or_a_cryostat_needs_only_its_limit(reading, limits):
    assert [alarm["alarm"] for alarm in watch([reading] * 2, **limits).alarms] == ["temperature"]


def test_a_new_limit_keeps_what_was_learnt_and_a_new_period_does_not():
    fingerprint = configured(limit=70.0).build().fingerprint
    assert configured(limit=60.0, hysteresis=1.0).build().fingerprint == fingerprint
    assert configured(limit=70.0, period=30).build().fingerprint != fingerprint
