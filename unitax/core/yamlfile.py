"""YAML in which every scalar is text and everything knows its line.

YAML's own typing would turn the class names `no`, `on` and `1` into booleans and numbers. Here the schema that
reads a value decides its type; only an empty value, `~` and `null` become None.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file

MAX_BYTES = 16 << 20
MAX_DEPTH = 32
MAX_VALUES = 1_000_000  # counted with aliases expanded


class Text(str):
    where: str


class Items(list[Any]):
    where: str


class Table(dict[Any, Any]):
    where: str


def where(value: object, default: object = "") -> str:
    """'file:line' for a value that came from a YAML file."""
    return str(getattr(value, "where", "") or default)


def read_yaml(path: Path) -> Table:
    """The mapping at the top of a file."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UnitaxError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a YAML file. Is it the right file?")
    top = parse_yaml(read_file(path), str(path))
    if not isinstance(top, Table):
        raise UnitaxError(f"{path}:1: expected lines of 'key: value'" + (", but it is empty." if top is None else "."))
    return top


def parse_yaml(content: str | bytes, origin: str = "") -> Any:
    """Without an `origin`, the values have no place of their own."""
    try:
        return _Reader(yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), origin).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise UnitaxError(
            f"{origin}:{line}: not valid YAML: {error.problem}{began}. "
            "Use plain spaces, not tabs or non-breaking ones, and quote names that hold any of : , # [ ] { } * &"
        ) from error
    except yaml.YAMLError as error:
        raise UnitaxError(f"{origin} is not UTF-8 text ({str(error).splitlines()[0]}). Save it as UTF-8.") from error


def dump_yaml(data: object) -> str:
    """Plain data as block YAML, with the innermost lists and mappings each on one line."""
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def inline_yaml(data: object) -> str:
    """Plain data as YAML on one line, quoted where it must be."""
    style = '"' if not str(data).isprintable() or "\\" in repr(data) else None
    line = yaml.safe_dump(
        [data], default_flow_style=True, default_style=style, sort_keys=False, allow_unicode=True, width=1 << 30
    )
    return line.strip()[1:-1]


class _Reader:
    """Builds values from parser events, which lets it refuse deep nesting and alias bombs as it meets them."""

    def __init__(self, events: Iterator[yaml.Event], origin: str) -> None:
        self.events = events
        self.origin = origin
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self.value(event, 0)
                if found is not None and value is not None:
                    raise UnitaxError(f"{where(value)}: a second YAML document starts here. Remove the '---' above.")
                found = value if found is None else found
        return found

    def value(self, event: Any, depth: int, is_key: bool = False) -> Any:
        place = f"{self.origin}:{event.start_mark.line + 1}" if self.origin else ""
        before = self.count
        self.count += 1
        if depth > MAX_DEPTH:
            raise UnitaxError(f"{place}: nested deeper than the limit of {MAX_DEPTH} levels.")
        if self.count > MAX_VALUES:
            raise UnitaxError(f"{place}: the file holds more than the limit of {MAX_VALUES:,} values.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise UnitaxError(
                    f"{place}: *{event.anchor} has no &{event.anchor} above it. Quote it if it is a name."
                )
            aliased, size = self.anchors[str(event.anchor)]
            self.count += size
            return aliased
        value: Text | Items | Table
        if isinstance(event, yaml.ScalarEvent):
            if not event.style and not is_key and event.value in ("", "~", "null"):
                return None
            value = Text(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = Items(self.value(item, depth + 1) for item in self.children())
        else:
            value = self.table(depth, place)
        value.where = place
        if event.anchor:
            self.anchors[event.anchor] = (value, self.count - before)
        return value

    def children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def table(self, depth: int, place: str) -> Table:
        table = Table()
        for event in self.children():
            key = self.value(event, depth + 1, is_key=True)
            if not isinstance(key, Text):
                raise UnitaxError(f"{place}: a key must be text. Quote names that hold brackets or braces.")
            if key in table:
                first = next(earlier for earlier in table if earlier == key)
                raise UnitaxError(f"{key.where}: duplicate key '{key}' (first at {first.where}). Keep one of them.")
            table[key] = self.value(next(self.events), depth + 1)
        if isinstance(table.get("<<"), Table):
            for key, value in table.pop("<<").items():
                table.setdefault(key, value)
        return table
