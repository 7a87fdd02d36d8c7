"""Which frames are meant by names that come from elsewhere: a split list's lines, an annotation file's images."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from unitax.data.patterns import without_extension

_COLUMNS = (r"[\t,;|]", r"[\s,;|]")  # names may hold spaces, so those divide columns only if nothing else does
_ANNOTATION = re.compile(r"\.(json|txt|xml)$", re.IGNORECASE)


def plain_path(name: str) -> str:
    """With forward slashes and no image extension, and with accents stored one way, as macOS stores them another."""
    return unicodedata.normalize("NFC", without_extension(name.replace("\\", "/").removeprefix("./")))


class KeyFinder:
    """A name means the keys that end in it, or that it ends in: 'a' and 'C:/data/city/a.jpg' mean 'city/a'."""

    def __init__(self, keys: Iterable[str], files: Iterable[tuple[str, str]] = ()) -> None:
        """`files` are (key, path), and let a frame's files stand for it."""
        self._by_stem: dict[str, list[tuple[str, str]]] = defaultdict(list)
        names = [(key, unicodedata.normalize("NFC", key)) for key in keys]
        for key, name in names + [(key, _file_name(key, path)) for key, path in files]:
            self._by_stem[name.rpartition("/")[2].casefold()].append((key, name))

    def find(self, name: str, every: bool = False) -> list[str]:
        """The keys that fit best. An equal key wins unless `every`, and so does one in the same letter case."""
        path = plain_path(name)
        candidates = self._by_stem.get(path.rpartition("/")[2].casefold(), ())
        fits = [(path == other, _overlap(path, other), key) for key, other in candidates]
        if not any(overlap for _, overlap, _ in fits):
            fits = [(False, _overlap(path.casefold(), other.casefold()), key) for key, other in candidates]
        best = max(fits, default=(False, 0))
        return [*{key: None for same, overlap, key in fits if 0 < overlap == best[1] and (every or same == best[0])}]


def _file_name(key: str, path: str) -> str:
    """The end of the path that the key was made from."""
    return "/".join(plain_path(path).split("/")[-1 - key.count("/") :])


def _overlap(one: str, other: str) -> int:
    short, long = (one, other) if len(one) < len(other) else (other, one)
    return len(short) if short == long or long.endswith(f"/{short}") else 0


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
