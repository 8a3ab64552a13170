import re
import subprocess
import sys

import pytest

from tests.support.brokers import DEPLOY
from tests.support.frames import MONITORS, interleaved, life

pytestmark = pytest.mark.linux


@pytest.fixture
def analyze(program, tmp_path):
    def run(*words, more=""):
        text = (DEPLOY / "wearwatch.service").read_text().replace("/opt/wearwatch/current/bin/python", sys.executable)
        (unit := tmp_path / "wearwatch.service").write_text(text.replace("[Service]\n", f"[Service]\n{more}"))
        return subprocess.run([program("systemd-analyze"), *words, unit], capture_output=True, text=True)

    return run


def test_the_unit_verifies_where_a_misspelt_one_does_not(analyze):
    assert analyze("verify", "--recursive-errors=no").returncode == 0
    assert analyze("verify", "--recursive-errors=no", more="Restrat=always\n").returncode != 0


def test_its_exposure_is_low(analyze):
    assert float(re.search(r"exposure level.*: (\d+\.\d)", analyze("security", "--offline=true").stdout)[1]) <= 2.0


def test_the_agent_runs_where_no_memory_may_become_executable(mosquitto, new_site):
    """As under the unit's MemoryDenyWriteExecute, which systemd sets with the same prctl."""
    deny = "import ctypes, sys; sys.exit(ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) and 77"
    if subprocess.run([sys.executable, "-c", deny + ")"]).returncode:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    site = new_site(mosquitto.url).up(launcher=("-c", deny + " or __import__('wearwatch.cli').cli.main())"))
    site.send_all(interleaved(*(life(name, 1) for name in MONITORS)))
    site.expect("alarm/engine/a1/rul")
    site.expect("alarm/spindle/a1/onset")
    site.expect("alarm/gyro/a1/temperature/bearing")


def test_the_scripts_pass_shellcheck(program):
    subprocess.run([program("shellcheck"), DEPLOY / "install.sh", DEPLOY.parent / ".ci" / "run"], check=True)
