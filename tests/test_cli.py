import json
import subprocess
import sys
import tomllib

import pytest
from jsonschema import Draft202012Validator

from tests.support.frames import life, replayed
from wearwatch.cli import COMMANDS, main
from wearwatch.commands.init import EXAMPLE
from wearwatch.commands.schema import MODELS
from wearwatch.config import load_config


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0
    assert f"usage: wearwatch {command}" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "wearwatch", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "wearwatch.cli" in imported
    assert "numpy" not in imported and "pydantic" not in imported


def test_init_writes_a_configuration_that_passes_check_and_overwrites_none(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert [main(["init"]), main(["check", "--offline"]), main(["init"])] == [0, 0, 1]
    assert "already exists" in capsys.readouterr().err
    assert load_config("wearwatch.toml").agent.state_dir.parent == tmp_path


def test_a_fault_is_one_line_with_no_traceback(tmp_path, capsys):
    assert main(["check", "--config", str(tmp_path / "\x1b[2J.toml")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable() and "wearwatch init" in line


def test_the_schemas_take_what_is_right_and_refuse_what_is_not(capsys):
    validators = {}
    for name in MODELS:
        assert main(["schema", name]) == 0
        schema = json.loads(capsys.readouterr().out)
        Draft202012Validator.check_schema(schema)
        validators[name] = Draft202012Validator(schema)
    example = tomllib.loads(EXAMPLE.read_text(encoding="utf-8"))
    validators["config"].validate(example)
    assert not validators["config"].is_valid(example | {"mqt": {}})
    validators["command"].validate({"command": "shelve", "monitor": "m", "asset": "a", "duration": "8h", "id": 1})
    assert not validators["command"].is_valid({"command": "ack"})
    for kind, payload in {message.kind: message.payload for message in replayed(life("engine", 1))}.items():
        validators[kind].validate(payload)
        assert not validators[kind].is_valid(payload | {"asset": None})
