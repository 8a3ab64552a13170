"""Real installs, outside the checkout. They fetch the base packages' wheels once, from pip's index."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.brokers import DEPLOY
from tests.support.frames import ENGINE, life
from wearwatch.tools.embedded_broker import embedded_broker

pytestmark = pytest.mark.linux

OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
OUTSIDE |= {"PYTHON": sys.executable, "PIP_COMPILE": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


def call(*words, cwd, fails=False):
    done = subprocess.run(words, cwd=cwd, env=OUTSIDE, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the project, with the wheels that an offline install needs."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("agent", "training", "export", "deploy"):
        shutil.copytree(DEPLOY.parent / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "constraints.txt"):
        shutil.copy(DEPLOY.parent / name, folder)
    pip = [sys.executable, "-m", "pip", "wheel", "--constraint", "constraints.txt"]
    call(*pip, ".", "hatchling", "--wheel-dir", "wheels", cwd=folder)
    return folder


def assert_does_the_job(python, new_site):
    with embedded_broker() as url:
        site = new_site(url, ENGINE)
        site.python = python
        site.up(PYTHONPATH="").send_all(life("engine", 1))
        site.expect("alarm/engine/a1/rul", severity="critical")
        assert site.stop() == 0
        site.close()


def test_the_script_installs_upgrades_and_removes_from_wheels(source, tmp_path, new_site):
    root = tmp_path / "root"
    script = [source / "deploy" / "install.sh", "--root", root]
    command, config = root / "usr/local/bin/wearwatch", root / "etc/wearwatch/wearwatch.toml"
    call(*script, "install", "--wheels", source / "wheels", cwd=tmp_path)
    python = root / "opt/wearwatch/current/bin/python"
    assert_does_the_job(python, new_site)
    installed = call(python, "-m", "pip", "list", cwd=tmp_path).lower()
    assert "onnxruntime" in installed
    assert not any(name in installed for name in ("torch", "scipy", "pandas"))
    assert "pip install '.[train]'" in call(
        command, "train", "rul", "data.csv", "--out", "run", cwd=tmp_path, fails=True
    )

    first = python.parent.parent.resolve()
    config.write_text(ENGINE + "limt = 1")
    assert "unknown key" in call(*script, "upgrade", "--wheels", source / "wheels", cwd=tmp_path, fails=True)
    assert list(first.parent.glob("release-*")) == [first] == [python.parent.parent.resolve()]
    config.write_text(ENGINE)
    call(*script, "upgrade", "--wheels", source / "wheels", cwd=tmp_path)
    assert python.parent.parent.resolve() != first
    assert "wearwatch" in call(command, "--version", cwd=tmp_path)

    for _ in range(2):
        call(*script, "remove", cwd=tmp_path)
    assert [path for path in root.rglob("*") if not path.is_dir()] == [config]
    assert config.read_text() == ENGINE


def test_an_install_from_a_git_url_does_the_job(source, tmp_path, new_site, program):
    git = [
        program("git"),
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in (["init"], ["add", "--", ".", ":!wheels"], ["commit", "--message", "Copy"]):
        call(*git, *words, cwd=source)
    call(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--find-links", source / "wheels"]
    call(*pip, f"git+{source.as_uri()}", cwd=tmp_path)
    assert_does_the_job(python, new_site)
