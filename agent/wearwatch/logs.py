"""Logs go to stderr: readable on a terminal, and JSON lines under a service manager."""

import os
import sys
from contextlib import suppress

import structlog


class _Stderr:
    """A log that cannot be written, as on a full disk, must not stop the alarms."""

    def info(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, line.encode(errors="replace") + b"\n")

    debug = warning = error = exception = info


def configure_logs(level: str = "info") -> None:
    terminal = sys.stderr.isatty()
    steps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if terminal else "iso", utc=not terminal),
        structlog.processors.format_exc_info,  # the plain traceback: the rich one shows local variables
        structlog.dev.ConsoleRenderer(repr_native_str=True, exception_formatter=structlog.dev.plain_traceback)
        if terminal
        else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=steps,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
    )
