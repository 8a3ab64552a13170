"""Topic patterns, and the names that may go into a topic."""

import re

from wearwatch.errors import FrameError, quote

MAX_ASSET_CHARS = 128  # a URN or a UUID fits several times over
_LEVELS = {"{asset}": "(?P<asset>[^/]*)", "{field}": "(?P<field>[^/]*)", "+": "[^/]*"}


class TopicPattern:
    """An MQTT filter in which `{asset}` and `{field}` each capture one level.

    >>> pattern = TopicPattern("plant/{asset}/{field}")
    >>> pattern.filter, pattern.match("plant/p1/temp")
    ('plant/+/+', ('p1', 'temp'))
    """

    def __init__(self, text: str) -> None:
        levels = text.split("/")
        if not text or not text.isprintable():
            raise ValueError(f"{quote(text)} is not a topic")
        if levels[0] == "$share":
            raise ValueError("a shared subscription would split an asset's frames; give each agent its own topics")
        for index, level in enumerate(levels):
            special = level in _LEVELS or (level == "#" and index == len(levels) - 1)
            if not special and re.search(r"[{}+#]", level):
                raise ValueError(f"bad level {quote(level)}: {{asset}}, {{field}}, + and a final # each fill a level")
            if level.startswith("{") and levels.count(level) > 1:
                raise ValueError(f"{level} appears twice")
        self.text = text
        self.has_asset = "{asset}" in levels
        self.has_field = "{field}" in levels
        self.filter = "/".join("+" if level in _LEVELS else level for level in levels)
        rest = ""
        if levels[-1] == "#":  # it also matches the parent level (MQTT 5, 4.7.1.2)
            levels.pop()
            rest = "(?:/.*)?" if levels else ".*"
        self._regex = re.compile("/".join(_LEVELS.get(level, re.escape(level)) for level in levels) + rest, re.DOTALL)

    def match(self, topic: str) -> tuple[str | None, str | None] | None:
        """The asset and the field that a topic names, or None if it does not match."""
        found = self._regex.fullmatch(topic)
        if found is None:
            return None
        return found["asset"] if self.has_asset else None, found["field"] if self.has_field else None


def asset_name(value: object) -> str:
    """Check that a name is one harmless topic level, since it is written into topics, logs and terminals."""
    name = str(value) if type(value) is int else value
    if not isinstance(name, str) or not name.strip():
        raise FrameError(f"the asset's name is {quote(value)}; it must be text or a whole number")
    if len(name) > MAX_ASSET_CHARS or not name.isprintable() or "/" in name or "+" in name or "#" in name:
        raise FrameError(
            f"asset name {quote(name)} is refused: at most {MAX_ASSET_CHARS} printable characters, without / + or #"
        )
    return name
