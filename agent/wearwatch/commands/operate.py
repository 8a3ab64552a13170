"""`ack`, `shelve`, `unshelve`, `reset` and `reload`: send a command to a running agent, and print its reply."""

import argparse
import secrets
from typing import Any

from wearwatch.errors import FrameError, WearwatchError
from wearwatch.frames.jsontext import parse_json
from wearwatch.messages import Topics, encode
from wearwatch.service.desk import Desk, add_broker_arguments, broker_settings
from wearwatch.tools.display import printable

_KEYS = ("command", "monitor", "asset", "alarm", "channel", "duration", "outcome", "life", "retire")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    command = parser.get_default("command")
    if command != "reload":
        parser.add_argument("monitor", metavar="MONITOR")
        parser.add_argument("asset", metavar="ASSET")
    if command in ("ack", "shelve", "unshelve"):
        parser.add_argument("alarm", nargs="?", metavar="ALARM", help="default: each of the asset's alarms")
        parser.add_argument("channel", nargs="?", metavar="CHANNEL", help="default: every channel")
    if command == "shelve":
        parser.add_argument("--for", dest="duration", required=True, metavar="TIME", help="such as 30m, 8h or 7d")
    if command == "reset":
        parser.add_argument(
            "--outcome", required=True, choices=["failed", "replaced"], help="replaced: taken out before it failed"
        )
        parser.add_argument("--life", choices=["current", "previous"], help="needed if the counter has restarted")
        parser.add_argument("--retire", action="store_true", help="stop watching the asset")
    parser.add_argument("--agent", metavar="NAME", help="default: the one in the configuration")
    parser.add_argument("--wait", type=float, default=10, metavar="SECONDS", help="for the reply (default: 10)")
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> int:
    mqtt, config = broker_settings(args)
    agent = args.agent or (config and config.agent.name)
    if not agent or any(char in agent for char in "/+#"):
        raise WearwatchError("name the agent, with --agent or --config")
    topics = Topics(mqtt.prefix, agent)
    command = {key: getattr(args, key) for key in _KEYS if getattr(args, key, None)} | {"id": secrets.token_hex(8)}
    with Desk(mqtt, [topics.own("reply")]) as desk:
        desk.publish(topics.own("command"), encode(command))
        replies = (_parsed(message.payload) for message in desk.messages(args.wait))
        reply = next((reply for reply in replies if reply.get("id") == command["id"]), None)
    if reply is None:
        raise WearwatchError(f"agent {agent} did not reply; is it running? Commands are not kept for an absent agent")
    if not reply.get("ok"):
        raise WearwatchError(str(reply.get("message")))
    print(printable(str(reply.get("message"))))
    return 0


def _parsed(payload: bytes) -> dict[str, Any]:
    try:
        reply = parse_json(payload)
    except FrameError:
        return {}
    return reply if isinstance(reply, dict) else {}
