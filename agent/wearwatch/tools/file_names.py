"""Names for assets, from files and from a table's cells."""

import re
from collections.abc import Container, Iterable
from pathlib import Path

from wearwatch.frames.topics import MAX_ASSET_CHARS
from wearwatch.tools.display import printable


def file_stem(path: Path) -> str:
    """A file's name without ".csv", ".csv.gz" or the like."""
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def asset_names(units: Iterable[str], taken: Container[str] = ()) -> list[str]:
    """Make each name one topic level, and keep them distinct.

    >>> asset_names(["e17#2", "e17/2", "pump 7"])
    ['e17_2', 'e17_2~2', 'pump 7']
    """
    names: dict[str, None] = {}
    for unit in units:
        name = plain = re.sub("[/+#]", "_", printable(unit, MAX_ASSET_CHARS - 10)).strip() or "_"
        number = len(names)
        while name in names or name in taken:
            number += 1
            name = f"{plain}~{number}"
        names[name] = None
    return list(names)
