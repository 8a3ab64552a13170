"""Commands that arrive over MQTT, and the replies to them."""

import hashlib
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from wearwatch.engine import Engine
from wearwatch.engine.actions import Action
from wearwatch.errors import WearwatchError, explain, quote
from wearwatch.frames.jsontext import parse_json

MAX_COMMAND_BYTES = 4096
_REMEMBERED = 64


class Control:
    def __init__(self, engine: Engine, reload: Callable[[], str], done: dict[str, str]) -> None:
        """`done` holds what recent commands led to, by their digests, and is kept through restarts."""
        self._engine, self._reload = engine, reload
        self._done = done

    def answer(self, payload: bytes, retained: bool, now: float) -> dict[str, Any]:
        """Carry out a command, unless it is one with an `id` that has just been carried out."""
        reply: dict[str, Any] = {"agent": self._engine.topics.agent, "id": None, "ok": False}
        try:
            if len(payload) > MAX_COMMAND_BYTES:
                raise WearwatchError(f"a command is at most {MAX_COMMAND_BYTES} bytes")
            command = parse_json(payload)
            if not isinstance(command, dict) or not isinstance(command.get("id"), str | int | None):
                raise WearwatchError(f"a command is a JSON object, with text as its id, not {quote(payload)}")
            reply["id"] = command.pop("id", None)
            if retained:
                raise WearwatchError("a retained command would run again at every start; send it without retain")
            if (key := hashlib.sha256(payload).hexdigest()[:24]) in self._done:
                return reply | {"ok": True, "message": self._done[key]}
            if command == {"command": "reload"}:
                message = self._reload()
            else:
                message = self._engine.act(Action.model_validate(command), now)
        except ValidationError as error:
            return reply | {"message": explain(error)}
        except WearwatchError as error:
            return reply | {"message": str(error)}
        reply |= {"ok": True, "message": message}
        if reply["id"] is not None and command != {"command": "reload"}:  # a second reload does no harm
            self._done[key] = message
            if len(self._done) > _REMEMBERED:
                del self._done[next(iter(self._done))]
        return reply
