import os
import re
import subprocess
import sys


def test_the_demo_shows_each_kind_of_alarm_and_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-m", "wearwatch", "demo"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    shown = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stdout
    last = shown[shown.rindex("demo: synthetic machines") :]
    for monitor in ("engine", "spindle", "gyro"):
        assert re.search(rf"synthetic-1 +{monitor} +critical", last), last
        assert re.search(rf"synthetic-3 +{monitor} +ok", last), last
    assert list(tmp_path.iterdir()) == []
