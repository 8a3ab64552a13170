"""Frames in, messages out. Nothing in this package touches a socket, a file or a clock."""

from wearwatch.engine.actions import Action
from wearwatch.engine.core import Engine

__all__ = ["Action", "Engine"]
