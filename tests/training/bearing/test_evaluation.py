import numpy as np
import pytest

from wearwatch_training.bearing.evaluation import life_score, warning_share


def test_the_life_score_is_a_log_ratio_and_a_missing_estimate_counts_as_three():
    assert life_score(np.array([60, 0, np.nan]), np.array([0, 60, 5])) == pytest.approx((2 * np.log(2) + 3) / 3)


@pytest.mark.parametrize(("alarm_s", "share"), [(None, 0), (599, 0), (600, 1), (900, 0.25)])
def test_an_early_or_missed_onset_has_no_warning_share(alarm_s, share):
    assert warning_share(alarm_s, 600, 1000) == share
