"""The manual's examples work, and its reference is complete."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from wearwatch.cli import COMMANDS, main
from wearwatch.commands.schema import MODELS, json_schema
from wearwatch.config import Config

ROOT = Path(__file__).parent.parent
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in sorted(PAGES) if blocks(page, language)])


@pages_with("toml")
def test_each_configuration_is_valid(page):
    for block in blocks(page, "toml"):
        assert Config.model_validate(tomllib.loads(block)).monitor


@pages_with("python")
def test_each_program_prints_what_the_page_says(page, tmp_path):
    for program, output in zip(blocks(page, "python"), blocks(page, "text"), strict=True):
        printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
        assert (printed.stderr, printed.stdout) == ("", output)


@pages_with("sh")
def test_each_command_has_the_flags_that_it_is_shown_with(page, capsys):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "")
    for line in re.findall(r"\bwearwatch ([a-z]+\b[^|;#>\n]*)", lines):
        words = shlex.split(line)
        with pytest.raises(SystemExit):
            main([*words[: 1 + (words[0] == "train")], "--help"])
        offered = capsys.readouterr().out
        assert words[0] in COMMANDS
        assert [word for word in words if word.startswith("--") and word.partition("=")[0] not in offered] == []


def test_the_messages_shown_fit_their_schemas():
    found = re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", PAGES["docs/topics.md"], re.DOTALL | re.MULTILINE)
    sections = {title.lower(): text for title, text in found}
    for name in MODELS.keys() - {"config"}:
        examples = re.findall(r"```json\n(.*?)```", sections[name], re.DOTALL)
        assert examples
        for example in examples:
            TypeAdapter(MODELS[name]).validate_python(json.loads(example), extra="forbid")


def test_every_key_and_command_is_in_the_manual():
    manual = "".join(PAGES.values())
    keys = {key for table in json_schema("config")["$defs"].values() for key in table.get("properties", ())}
    assert {key for key in keys if not re.search(rf"`(\[?\w+\.)?{key}\]?[` ]", manual)} == set()
    assert {name for name in COMMANDS if f"`{name}`" not in PAGES["docs/getting-started.md"]} == set()


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], (target, heading)
