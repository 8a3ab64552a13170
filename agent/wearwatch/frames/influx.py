"""Influx line protocol: `measurement,tag=text field=1.5,count=3i 1767225600000000000`."""

import re
from collections.abc import Iterator
from typing import Any

from wearwatch.errors import FrameError, quote

_WORD = r"(?:[^,= \\]++|\\.)++"
_VALUE = r'"(?:[^"\\]++|\\.)*+"|[^, "]++'
_PAIR = rf"{_WORD}=(?:{_VALUE})"
_LINE = re.compile(rf"((?:[^, \\]++|\\.)++)((?:,{_WORD}={_WORD})*+) ++({_PAIR}(?:,{_PAIR})*+)(?: ++(-?\d++))?")
_TAG = re.compile(rf",({_WORD})=({_WORD})")
_FIELD = re.compile(rf"({_WORD})=({_VALUE})")
_ESCAPE = re.compile(r'\\([,= "\\])')


def influx_records(payload: bytes) -> Iterator[dict[str, Any] | FrameError]:
    """A record per line: its fields, with `measurement`, `tags` and `ts` beside them."""
    for raw in payload.decode("utf-8-sig", "replace").split("\n"):
        line = raw.strip()
        if not line or line.startswith("#"):
            continue
        found = _LINE.fullmatch(line)
        if found is None:
            yield FrameError(f"not Influx line protocol: {quote(line)}")
            continue
        record: dict[str, Any] = {"measurement": _plain(found[1]), "ts": found[4]}
        record["tags"] = {_plain(key): _plain(text) for key, text in _TAG.findall(found[2])}
        yield record | {_plain(key): _value(text) for key, text in _FIELD.findall(found[3])}


def _plain(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _value(text: str) -> float | str:
    if text.startswith('"'):
        return _plain(text[1:-1])
    try:
        return int(text[:-1]) if text[-1] in "iu" else float(text)
    except ValueError:
        return text  # a boolean, or rubbish: either way reported if the monitor needs this field
