"""Each form that docs/payloads.md shows, taken from that page and sent through a real broker."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.support.frames import SPINDLE, assert_alike, final_estimates, life, replayed
from wearwatch.frames.values import waveform

PAGE = (Path(__file__).parents[2] / "docs" / "payloads.md").read_text()
FORMS = re.findall(
    r"^### ([^\n]+)\n(?:(?!###).)*?```text\n(.*?)```\s+```toml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE
)


def test_the_page_has_every_form():
    assert len(FORMS) >= 8


@pytest.mark.parametrize(("lines", "monitor"), [form[1:] for form in FORMS], ids=[form[0] for form in FORMS])
def test_a_form_gives_p1_a_temperature_of_61_2(mosquitto, new_site, lines, monitor):
    site = new_site(mosquitto.url, monitor).up()
    site.send_all(line.split(" ", 1) for line in lines.splitlines())
    (table,) = tomllib.loads(monitor)["monitor"]
    channels = site.expect(f"estimate/{table['name']}/p1")["channels"]
    assert channels["temp"]["value"] == pytest.approx(61.2, abs=0.01)
    assert all(channel["value"] is not None for channel in channels.values())


@pytest.mark.parametrize("form", ["array", "base64", "binary"])
def test_a_waveform_is_the_same_in_any_form(mosquitto, new_site, form):
    site = new_site(mosquitto.url, SPINDLE + '[monitor.payload]\nformat = "binary"' * (form == "binary")).up()
    topic, frame = life("spindle", 1)[0]
    x, y = waveform(frame, "x"), waveform(frame, "y")
    payloads = {
        "array": {"x": x.tolist(), "y": y.tolist()},
        "base64": frame,
        "binary": np.array([x, y], "<f4").tobytes(),
    }
    site.send(topic, payloads[form])
    (expected,) = final_estimates(replayed([(topic, frame)])).values()
    assert expected["velocity_mm_s"] > 0
    assert_alike(site.expect("estimate/spindle/a1") | {"ts": None}, expected | {"ts": None})
