"""JSON as devices write it, and paths into it."""

import re
from typing import Any

from pydantic_core import from_json

from wearwatch.errors import FrameError, quote

# Firmware prints a failed reading as C does: `nan`, `-nan` or `inf`. The first branch steps over strings.
_BARE_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|-?\b(?:nan|inf)\b', re.IGNORECASE | re.DOTALL)


def parse_json(payload: bytes) -> Any:
    """The parser refuses nesting deeper than 200."""
    try:
        return from_json(payload, cache_strings="keys")
    except ValueError as error:
        problem = error
    try:
        return from_json(_BARE_NAN.sub(lambda found: found[1] or b"NaN", payload.removeprefix(b"\xef\xbb\xbf")))
    except ValueError:
        raise FrameError(f"the payload is not JSON ({problem}): {quote(payload)}") from None


def follow(record: Any, path: str) -> Any:
    """The value at a dotted path, or None. A key may itself contain dots, and a number indexes a list.

    >>> follow({"probes": [{"t.max": 61.2}]}, "probes.0.t.max")
    61.2
    """
    if isinstance(record, dict) and path in record:
        return record[path]
    head, dot, rest = path.partition(".")
    if isinstance(record, list) and head.isdecimal() and int(head) < len(record):
        return follow(record[int(head)], rest) if dot else record[int(head)]
    while dot and isinstance(record, dict):
        if head in record:
            return follow(record[head], rest)
        step, dot, rest = rest.partition(".")
        head = f"{head}.{step}"
    return None
