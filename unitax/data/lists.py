"""Which frames are meant by names that come from elsewhere: a split list's lines, an annotation file's images."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from unitax.data.patterns import without_extension

_COLUMNS = (r"[\t,;|]", r"[\s,;|]")  # names may hold spaces, so those divide columns only if nothing else does
_ANNOTATION = re.compile(r"\.(json|txt|xml)$", re.IGNORECASE)
_Table = dict[str, dict[str, None]]  # the inner ones are sets that keep their order


def plain_path(name: str) -> str:
    """With forward slashes and no image extension, and with accents stored one way, as macOS stores them another."""
    return unicodedata.normalize("NFC", without_extension(name.replace("\\", "/").removeprefix("./")))


class KeyFinder:
    """A name means the keys that end in it, or that it ends in: 'a' and 'C:/data/city/a.jpg' mean 'city/a'."""

    def __init__(self, keys: Iterable[str], files: Iterable[tuple[str, str]] = ()) -> None:
        """`files` are (key, path), and let a frame's files stand for it."""
        self._names = [(key, unicodedata.normalize("NFC", key)) for key in keys]
        for key, path in files:
            parts = plain_path(path).split("/")
            self._names += [(key, "/".join(parts)), (key, "/".join(parts[-1 - key.count("/") :]))]
        self._tables: dict[bool, tuple[_Table, _Table]] = {}

    def find(self, name: str, every: bool = False) -> list[str]:
        """The keys that fit best. An equal key wins unless `every`, and so does one in the same letter case."""
        for folded in (False, True):
            path = plain_path(name).casefold() if folded else plain_path(name)
            equal, ending = self._table(folded)
            found = (None if every else equal.get(path)) or ending.get(path)
            if found := found or next(filter(None, map(equal.get, _endings(path))), None):
                return list(found)
        return []

    def _table(self, folded: bool) -> tuple[_Table, _Table]:
        """The keys by their names, and by each ending of those."""
        if folded not in self._tables:
            equal, ending = self._tables[folded] = defaultdict(dict), defaultdict(dict)
            for key, spelt in self._names:
                name = spelt.casefold() if folded else spelt
                equal[name][key] = None
                for end in _endings(name):
                    ending[end][key] = None
        return self._tables[folded]


def _endings(path: str) -> list[str]:
    """The longest first."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def match_lines(
    lines: Iterable[str], keys: Iterable[str], files: Iterable[tuple[str, str]] = ()
) -> tuple[set[str], list[str]]:
    """The keys that a split list means, and its lines that mean none, or that could mean several.

    A line is a key or a folder of keys, or a file's name or path in any of its columns.
    """
    known = set(keys)
    folders = defaultdict(list)
    for key in known:
        parts = key.split("/")
        for depth in range(1, len(parts)):
            folders["/".join(parts[:depth])].append(key)
    chosen: set[str] = set()
    unmatched, finder = [], None
    for line in lines:
        meant = [*folders.get(line.replace("\\", "/").strip("/"), ()), *([line] if line in known else ())]
        if not meant:
            finder = finder or KeyFinder(known, files)
            meant = _meant(line, finder)
        chosen.update(meant)
        if not meant and line.strip(" \t,;") and not line.startswith("#"):
            unmatched.append(line)
    return chosen, unmatched


def _meant(line: str, finder: KeyFinder) -> list[str]:
    """Of several columns, one with an image's extension counts, or else the first: others may be numbers or classes."""
    rows = [[column.strip().strip("\"'") for column in re.split(divider, line.strip())] for divider in _COLUMNS]
    images = [column for row in rows for column in row if without_extension(column) != column]
    for text in (line.strip().strip("\"'"), *(images or [row[0] for row in rows])):
        if keys := finder.find(_ANNOTATION.sub("", text)):
            return keys if len(keys) == 1 else []
    return []
