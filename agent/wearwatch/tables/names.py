"""Column names, compared as a person would compare them."""

import re
import unicodedata
from collections.abc import Hashable, Iterable

from wearwatch.errors import WearwatchError, quote

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def words(name: str) -> list[str]:
    """Split a name into lower-case words without accents.

    >>> words("Température_moteur (°C)"), words("engineID")
    (['temperature', 'moteur', 'c'], ['engine', 'id'])
    """
    bare = "".join(char for char in unicodedata.normalize("NFKD", name) if not "\u0300" <= char <= "\u036f")
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())


def key(name: str) -> str:
    """What is left of a name without case, accents, spacing and punctuation."""
    return "".join(words(name)) or name


def stem(name: str) -> str:
    """The same, and without a unit in brackets."""
    return key(_BRACKETED.sub("", name) or name)


def match_column(columns: Iterable[Hashable], name: str) -> str | None:
    """The column that a name means, or None. "tbatt" finds "Tbatt (℃)", but "T (C)" never finds "T (F)"."""
    names = [str(column) for column in columns]
    if name in names:
        return name
    wanted = key(name)
    for simplify in (key, stem):
        found = [column for column in names if simplify(column) == wanted]
        if len(found) > 1:
            raise WearwatchError(f"{quote(name)} could be any of the columns {listed(found)}; spell it exactly")
        if found:
            return found[0]
    return None


def find_column(table: Iterable[Hashable], name: str) -> str:
    """The column that a name means, in a DataFrame or a list of names."""
    found = match_column(table, name)
    if found is None:
        raise WearwatchError(f"no column is named {quote(name)}; the table has {listed(table)}")
    return found


def listed(names: Iterable[Hashable], limit: int = 12) -> str:
    """Names for a message."""
    every = list(names)
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return ", ".join(quote(str(name)) for name in every[:limit]) + more
