"""What an operator can do to an asset and its alarms."""

from typing import Literal, Self

from pydantic import Field, model_validator

from wearwatch.engine.gate import Gate
from wearwatch.errors import WearwatchError, quote
from wearwatch.sections import Duration, Section
from wearwatch.times import iso

MAX_SHELF_S = 30 * 86400  # a shelf is temporary by definition; a lasting change belongs in the limits


class Action(Section):
    command: Literal["ack", "shelve", "unshelve", "reset"]
    monitor: str
    asset: str
    alarm: str | None = Field(None, description="Default: each of the asset's alarms that the command can apply to.")
    channel: str | None = Field(None, description="Default: every channel.")
    duration: Duration | None = Field(None, le=MAX_SHELF_S, description="shelve: for how long.")
    outcome: Literal["failed", "replaced"] | None = Field(None, description="reset: how the life ended.")
    life: Literal["current", "previous"] | None = Field(
        None, description="reset: `previous` gives its outcome to a life that a restarted counter has already ended."
    )
    retire: bool = Field(False, description="reset: stop watching the asset, until it publishes again.")

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if (self.command == "shelve") != (self.duration is not None):
            raise ValueError("shelve needs a duration, and no other command takes one")
        if self.command == "reset" and (self.outcome is None or self.alarm or self.channel):
            raise ValueError('reset needs an outcome, "failed" or "replaced", and takes no alarm or channel')
        if self.command != "reset" and (self.outcome or self.life or self.retire):
            raise ValueError("only reset takes an outcome, a life or retire")
        return self


def carry_out(action: Action, gate: Gate, now: float) -> str:
    fleet, book = gate.fleet, gate.fleet.outlets.alarms
    fleet.step()
    if action.asset not in fleet.assets and not book.of(fleet.name, action.asset):
        raise WearwatchError(f"monitor {fleet.name} has no asset named {quote(action.asset)}")
    if action.command == "reset":
        return _reset(action, gate, now)
    alarms = [
        alarm
        for alarm in book.of(fleet.name, action.asset)
        if action.alarm in (None, alarm.alarm) and action.channel in (None, alarm.channel)
    ]
    if action.duration is not None:
        until = now + action.duration
        moved = [alarm for alarm in alarms if (alarm.active or action.alarm) and book.shelve(alarm, until, now)]
        did, nothing = f"shelved until {iso(until)}", "to shelve"
    elif action.command == "unshelve":
        moved = [alarm for alarm in alarms if book.shelve(alarm, None, now)]
        did, nothing = "unshelved", "on the shelf"
    else:
        moved = [alarm for alarm in alarms if book.apply(alarm, "acknowledge", now)]
        did, nothing = "acknowledged", "to acknowledge"
    if not moved:
        raise WearwatchError(
            f"{action.asset} has no {quote(action.alarm) + ' ' if action.alarm else ''}alarm {nothing}"
        )
    names = (alarm.alarm + (f"/{alarm.channel}" if alarm.channel else "") for alarm in moved)
    return f"{action.asset}: {', '.join(names)} {did}"


def _reset(action: Action, gate: Gate, now: float) -> str:
    fleet, outlets = gate.fleet, gate.fleet.outlets
    asset, outcome = fleet.assets.get(action.asset), action.outcome or "unknown"
    unexplained = asset.unexplained_life if asset else None
    if action.life == "previous":
        if asset is None or unexplained is None or action.retire:
            raise WearwatchError(f"{action.asset} has no earlier life that awaits an outcome, or retire was asked too")
        outlets.recorder.end_life(unexplained, outcome)
        asset.unexplained_life = None
        outlets.recorder.changed(fleet, asset)
        return f"{action.asset}: its previous life is recorded as {outcome}"
    if unexplained is not None and action.life is None:
        # Guessing would teach the next model that a new engine failed at once.
        raise WearwatchError(
            f"{action.asset} already began a new life when its counter restarted; say which life {outcome}: "
            '"previous" or "current" (--life)'
        )
    gate.forget(action.asset)
    if asset is None:
        outlets.alarms.reset(fleet.name, action.asset, now)
    elif action.retire:
        fleet.retire(asset, outcome, now)
    else:
        fleet.renew(asset, outcome, now)
    if action.retire:
        outlets.recorder.retired(fleet, action.asset)
        outlets.alarms.forget(fleet.name, action.asset)
    return f"{action.asset}: life closed as {outcome}; {'no longer watched' if action.retire else 'a new life begins'}"
