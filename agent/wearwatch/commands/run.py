"""`wearwatch run`: the service."""

import argparse
import signal
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=Path("wearwatch.toml"), metavar="FILE")


def main(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload asked for during start-up must not end the process
    # structlog would load rich, where it is installed, for tracebacks that the agent does not use: 5 MB.
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]

    from wearwatch.config import load_config
    from wearwatch.logs import configure_logs
    from wearwatch.service.broker import new_client
    from wearwatch.service.loop import Service

    config = load_config(args.config)
    configure_logs(config.agent.log_level)
    new_client(config.mqtt, "", v5=True, persistent=False)  # bad credentials are a fault to report, not to retry
    Service(args.config.absolute(), config).run()
    return 0
