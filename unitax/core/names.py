"""Matching the names that people type."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import TypeVar

from unitax.core.errors import UnitaxError

T = TypeVar("T")
_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=1 << 17)
def name_key(name: str) -> str:
    """The form in which names are compared: without letter case, and with ' ', '-' and '_' alike."""
    return _SEPARATORS.sub("_", unicodedata.normalize("NFC", name).strip().casefold())


def join_names(names: Iterable[object], most: int = 12) -> str:
    """The names joined by commas, cut short after `most`."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    spellings = {name_key(option): option for option in known}
    nearest = get_close_matches(name_key(name), spellings, n=1)
    if nearest:
        return f"Did you mean '{spellings[nearest[0]]}'?"
    return f"Choose from: {join_names(sorted(spellings.values()))}." if spellings else "There are none to choose from."


def choose(name: str, options: Mapping[str, T], what: str) -> T:
    """The option that `name` matches."""
    for spelling, option in options.items():
        if name_key(spelling) == name_key(name):
            return option
    raise UnitaxError(f"Unknown {what} '{name}'. {suggestion(name, options)}")


def split_commas(names: str | Iterable[str]) -> list[str]:
    """'a, b' as ['a', 'b']. A list passes through."""
    parts = names.split(",") if isinstance(names, str) else names
    return [part.strip() for part in parts if part.strip()]


def printable(text: str, lines: bool = False) -> str:
    """With control characters spelt out, so that a name cannot steer a terminal or break a table's row."""
    return "".join(c if c.isprintable() or (lines and c == "\n") else c.encode("unicode_escape").decode() for c in text)


def percent(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{100 * fraction:.1f}"
