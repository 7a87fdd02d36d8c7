"""Finding image files by a card's patterns.

A pattern is a path whose last part holds one `*` for the stem, and usually no extension: `gtFine/train/**/*_labelIds`.
A folder part may hold `*`, or be `**` for any depth. A file's *key* is the folders that wildcards matched and its
stem, joined by '/'. Images and masks pair by key. Letter case in a pattern does not matter. Where each frame has a
folder, the last part needs no `*`.
"""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from unitax.core.errors import UnitaxError

EXTENSIONS = ("png", "jpg", "jpeg", "bmp", "tif", "tiff", "webp", "gif", "ppm", "pgm", "pnm", "jfif", "avif", "jp2")
_ENDINGS, _FLAGS = "|".join(EXTENSIONS), re.IGNORECASE | re.DOTALL
_IMAGE = re.compile(rf"(.+)\.({_ENDINGS})", _FLAGS)


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """A folder's content by name, without hidden files and what archivers and file servers leave behind."""
    try:
        with os.scandir(folder) as found:
            kept = [entry for entry in found if entry.name[0] != "." and entry.name not in ("__MACOSX", "@eaDir")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise UnitaxError(f"Cannot list {folder}: {error.strerror}.") from error
    return sorted(kept, key=lambda entry: entry.name)


def match(base: str | Path, pattern: str, extension: str = "") -> Iterator[tuple[str | None, str]]:
    """The (key, path) of the images in the pattern's folders. The key is None where the name does not fit.

    With an `extension`, of those files instead. Their names may keep the image's, as in 'a.jpg.json'.
    """
    *folders, last = (part for part in pattern.split("/") if part not in ("", "."))
    kind = re.compile(rf"(.+?)(?:\.(?:{_ENDINGS}))?\.({extension})", _FLAGS) if extension else _IMAGE
    own = kind.fullmatch(last)
    wanted = own[2].lower() if own else None
    stem = re.compile("(.+)".join(map(re.escape, (own[1] if own else last).split("*"))), _FLAGS)
    for prefix, content in _folders(str(base), folders, "", frozenset()):
        for entry in content:
            if (name := kind.fullmatch(entry.name)) and not entry.is_dir():
                found = stem.fullmatch(name[1]) if wanted in (None, name[2].lower()) else None
                yield found and (prefix + found[1] if stem.groups else prefix[:-1]), entry.path


def files_like(base: str | Path, pattern: str) -> list[str]:
    """The files of any kind whose path fits."""
    *folders, last = [part for part in pattern.split("/") if part not in ("", ".")] or [""]
    if "*" not in pattern and os.path.isfile(exact := os.path.join(base, pattern)):
        return [exact]
    contents = _folders(str(base), folders, "", frozenset())
    name = re.compile(".*".join(map(re.escape, last.split("*"))), _FLAGS)
    return [
        entry.path for _, content in contents for entry in content if name.fullmatch(entry.name) and entry.is_file()
    ]


def files_named(root: Path, pattern: str) -> list[str]:
    """Those files from the shallowest top folders that have any."""
    for level in tops(root):
        if paths := [path for base in level for path in files_like(base, pattern)]:
            return paths
    return []


def without_extension(name: str) -> str:
    """Only an image's, as names such as 'frame.001' have dots of their own."""
    stem, _, ending = name.rpartition(".")
    return stem if stem and ending.lower() in EXTENSIONS else name


def files_below(folder: str | Path) -> list[Path]:
    """With broken links, so that whoever reads them can name them."""
    contents = _folders(str(folder), ["**"], "", frozenset())
    return [Path(entry.path) for _, content in contents for entry in content if not entry.is_dir()]


def is_image(path: Path) -> bool:
    return bool(_IMAGE.fullmatch(path.name))


def images_below(folder: str | Path) -> list[Path]:
    return list(filter(is_image, files_below(folder)))


def tops(root: Path) -> Iterator[list[str]]:
    """Where a download may start: the root, else its folders, else theirs. Archives often unpack into their own."""
    level = [str(root)]
    for _ in range(2):
        yield level
        level = [entry.path for folder in level for entry in entries(folder) if entry.is_dir()]
    yield level


def _folders(
    folder: str, parts: list[str], prefix: str, above: frozenset[str]
) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    if not parts:
        yield prefix, entries(folder)
    elif parts[0] == "**":
        if (real := os.path.realpath(folder)) not in above:  # a link may lead back up
            yield from _folders(folder, parts[1:], prefix, above)
            for entry in entries(folder):
                if entry.is_dir():
                    yield from _folders(entry.path, parts, f"{prefix}{entry.name}/", above | {real})
    elif "*" not in parts[0] and os.path.isdir(exact := os.path.join(folder, parts[0])):
        yield from _folders(exact, parts[1:], prefix, above)
    else:
        wanted = re.sub(r"([\[?])", r"[\1]", parts[0].casefold())
        for entry in entries(folder):
            if entry.is_dir() and fnmatchcase(entry.name.casefold(), wanted):
                yield from _folders(entry.path, parts[1:], f"{prefix}{entry.name}/" if "*" in wanted else prefix, above)
