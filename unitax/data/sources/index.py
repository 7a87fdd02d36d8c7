"""A file that holds the shapes of many frames is parsed once, into an index in the cache.

A frame then only points into the index, so opening is quick, and loader workers share it through the system's page
cache. The index is one record for each image, then a table of them, then the table's offset.
"""

import gc
import hashlib
import marshal
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from unitax.core.errors import UnitaxError
from unitax.core.files import cache_folder, digest, replacing
from unitax.data.frame import Frame

MAX_BYTES = 4 << 30  # of one annotation file; COCO's largest has 0.5 GB
_VERSION = 1
_MARSHAL = 2  # the last format whose bytes depend on the value alone
_UNUSED_SECONDS = 14 * 86400  # the index of a file that has changed since is kept so long, for jobs that still run


class Picture(NamedTuple):
    """One image as a parser finds it."""

    name: str
    subset: str
    size: tuple[int, int]
    shapes: list[Any]  # plain data
    numbers: list[Any]  # the ids that the file gives them, for messages


class Label(NamedTuple):
    name: str
    id: int | None = None
    color: list[int] | None = None


class Index(NamedTuple):
    path: str
    labels: list[Label]
    entries: list[tuple[str, str, str, int, int]]  # the image's name and subset, a digest, an offset and a length


Parser = Callable[[Path], tuple[list[Label], Iterable[Picture]]]


def as_color(value: Any) -> list[int] | None:
    """From '#rrggbb' or three bytes. A colour is only for show, so anything else is none."""
    if isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value):
        return list(bytes.fromhex(value[1:]))
    is_triple = isinstance(value, list) and len(value) == 3
    return value if is_triple and all(type(part) is int and 0 <= part < 256 for part in value) else None


def packed(shape: Any) -> bytes:
    """Plain data in a fifth of the memory that it takes as Python objects."""
    return marshal.dumps(shape, _MARSHAL)


def unpacked(content: bytes) -> Any:
    return marshal.loads(content)


def open_index(source: Path, parse: Parser) -> Index:
    try:
        state = source.stat()
    except OSError as error:
        raise UnitaxError(f"Cannot read {source}: {error.strerror}.") from error
    if state.st_size > MAX_BYTES:
        raise UnitaxError(f"{source} is over the limit of {MAX_BYTES >> 30} GB. Divide it into several files.")
    stamp = digest([_VERSION, parse.__module__, state.st_size, state.st_mtime_ns, state.st_ctime_ns])
    path = cache_folder() / "shapes" / f"{digest(os.path.realpath(source))}-{stamp}"
    with suppress(OSError, ValueError, EOFError, TypeError):  # none yet, or a damaged one
        return _load(path)
    with _collector_paused():
        _write(path, *parse(source))
    for other in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                other.unlink()
    return _load(path)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would search the parser's millions of objects for cycles again and again, for a fifth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _write(path: Path, labels: list[Label], pictures: Iterable[Picture]) -> None:
    entries = []
    with replacing(path) as temporary, open(temporary, "wb") as file:
        for name, subset, size, shapes, numbers in pictures:
            content = packed((size, shapes))
            record = packed((name, numbers, content))
            entries.append((name, subset, hashlib.sha256(content).hexdigest()[:16], file.tell(), len(record)))
            file.write(record)
        start = file.tell()
        file.write(packed(([tuple(label) for label in labels], entries)) + start.to_bytes(8))


def _load(path: Path) -> Index:
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(int.from_bytes(file.read(8), signed=True))
        labels, entries = unpacked(file.read())
    with suppress(OSError):  # the cache may be read-only
        os.utime(path)
    return Index(str(path), [Label(*label) for label in labels], entries)


def read_record(frame: Frame) -> tuple[str, tuple[int, int], list[tuple[Any, Any]]]:
    """A name for messages, the frame's size, and its shapes with their numbers."""
    assert frame.place
    path, offset, length = frame.place
    try:
        with open(path, "rb", buffering=0) as file:
            file.seek(offset)
            name, numbers, content = unpacked(file.read(length))
        if hashlib.sha256(content).hexdigest()[:16] != frame.shapes_digest:
            raise ValueError("checksum")
    except (OSError, ValueError, EOFError, TypeError) as error:
        with suppress(OSError):
            os.unlink(path)
        raise UnitaxError(f"The cached index of {frame.mask} is gone or damaged. Run the command again.") from error
    size, shapes = unpacked(content)
    return f"{frame.mask}, image '{name}'", size, list(zip(numbers, shapes, strict=True))
