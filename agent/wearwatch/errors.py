"""The errors that a user can cause, and so must be able to read."""

from pydantic import ValidationError


class WearwatchError(Exception):
    """A fault in the user's input. The command line prints it as one message, with no traceback."""


class FrameError(WearwatchError):
    """A frame that cannot be used. The agent reports it and carries on."""


def quote(value: object, limit: int = 40) -> str:
    """Show outside text in a message: short, and with control characters escaped."""
    text = repr(value[: limit + 1] if isinstance(value, str | bytes) else value)
    if isinstance(value, str):
        text = f'"{text[1:-1]}"'
    return text if len(text) <= limit + 2 else text[:limit] + "..."


def explain(error: ValidationError) -> str:
    """Put pydantic's findings on one line, each with the key that it concerns."""
    findings = []
    for found in error.errors(include_url=False)[:5]:
        where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in found["loc"])
        what = {"extra_forbidden": "unknown key", "missing": "this key is required"}.get(
            found["type"], found["msg"].removeprefix("Value error, ")
        )
        findings.append(f"{quote(where, 80)[1:-1]}: {what}" if where else what)
    return "; ".join(findings)
