"""`wearwatch watch`: the fleet in the terminal, worst first."""

import argparse

from wearwatch.errors import WearwatchError
from wearwatch.service.desk import Desk, add_broker_arguments, broker_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", metavar="N", type=float, help="stop after this long (default: at Ctrl-C)")
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from wearwatch.tools.fleet_view import watch, watch_filters

    if args.seconds is not None and not args.seconds > 0:
        raise WearwatchError("--seconds must be above 0")
    mqtt = broker_settings(args).mqtt
    with Desk(mqtt, watch_filters(mqtt.prefix)) as desk:
        watch(desk, args.seconds, mqtt.url)
    return 0
