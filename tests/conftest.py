import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # the tests already run in parallel

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support")

ROOT = Path(__file__).parent.parent


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which may not be redistributed with the project."""
    folder = Path(os.environ.get("WEARWATCH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here; set WEARWATCH_DATA")
    return folder


def require(program, name):
    """Skip a test whose program is not installed, except in CI, where that is a fault."""
    if not program:
        (pytest.fail if os.environ.get("WEARWATCH_NO_SKIP") else pytest.skip)(f"{name} is not installed")
    return program


@pytest.fixture
def program():
    return lambda name: require(shutil.which(name), name)


@pytest.fixture
def start_mosquitto(tmp_path):
    from tests.support.brokers import PROGRAM, Mosquitto

    require(PROGRAM, "Mosquitto")
    with ExitStack() as stack:
        yield lambda *settings: stack.enter_context(Mosquitto(tmp_path, *settings))


@pytest.fixture
def mosquitto(start_mosquitto):
    return start_mosquitto()


@pytest.fixture
def new_site(tmp_path):
    """Makes a Site on a broker's URL, and checks afterwards that its agent met no fault of its own."""
    from tests.support.site import Site

    sites = []

    def make(url, *args, **kwargs):
        sites.append(Site(tmp_path, url, *args, **kwargs))
        return sites[-1]

    yield make
    for site in sites:
        site.close()
        assert site.process is None or "Traceback" not in site.log, site.log
