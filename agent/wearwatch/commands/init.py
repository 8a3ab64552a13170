"""`wearwatch init`: write a commented configuration."""

import argparse
import sys
from pathlib import Path

from wearwatch.config import AgentConfig, Config, load_config
from wearwatch.errors import WearwatchError

EXAMPLE = Path(__file__).parent.parent / "example.toml"


def example_config() -> Config:
    return load_config(EXAMPLE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=Path("wearwatch.toml"), metavar="FILE", help="the file to write")
    parser.add_argument(
        "--service", action="store_true", help="keep the state in /var/lib/wearwatch, not beside the file"
    )


def main(args: argparse.Namespace) -> int:
    text = EXAMPLE.read_text(encoding="utf-8").replace('"gateway-1"'.ljust(29), f'"{AgentConfig().name}"'.ljust(29))
    if not args.service:
        text = text.replace('"/var/lib/wearwatch"', '"wearwatch-state"   ')
    args.config.parent.mkdir(parents=True, exist_ok=True)
    try:
        with args.config.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise WearwatchError(f"{args.config} already exists; move it, or choose another --config") from None
    print(f"wrote {args.config}; edit it, then run: wearwatch check --config {args.config}", file=sys.stderr)
    return 0
