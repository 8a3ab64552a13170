from html.parser import HTMLParser

import pytest

from wearwatch.errors import WearwatchError
from wearwatch.tools.page import Page

NASTY = '"><script>alert(1)</script> $\\frac{$ \x1b[2J\x00\u202e 彩虹 \ud800'


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.seen = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.seen.append((tag, [name for name, _ in attributes]))


def filled(text):
    page = Page(text, text)
    page.heading(text)
    page.text(text)
    page.facts({text: text})
    page.table([text, "n"], [[text, 1.5], [None, float("nan")]])
    with page.plot(text) as (axes,):
        axes.semilogy([1, 2], [1, 1000], label=text)
        axes.set(title=text, xticks=[1], xticklabels=[text])
        axes.legend()
    return page, axes


def test_text_stays_text_everywhere(tmp_path):
    page, axes = filled(NASTY)
    page.save(tmp_path / "new" / "report.html")
    written = (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    assert Tags(written).seen == Tags(filled("plain")[0].html()).seen
    assert written.replace("\n", "").isprintable()
    assert "$\\frac{$ \\x1b[2J" in axes.get_title("left")
    assert "100" in [label.get_text() for label in axes.get_yticklabels()]


def test_a_data_file_is_never_written_over(tmp_path):
    (tmp_path / "data.csv").write_text("precious")
    with pytest.raises(WearwatchError, match="not a report"):
        Page("x").save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "precious"
