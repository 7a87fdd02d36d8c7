"""YAML in which every scalar is text and everything knows its line.

YAML's own typing would turn the class names `no`, `on` and `1` into booleans and numbers. Here the schema that
reads a value decides its type; only an empty value, `~` and `null` become None.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file

# All three count a file as it would be with its aliases written out.
MAX_BYTES = 16 << 20
MAX_DEPTH = 32
MAX_VALUES = 1_000_000


class Text(str):
    where: str


class Items(list[Any]):
    where: str


class Table(dict[Any, Any]):
    where: str


def where(value: object, default: object = "") -> str:
    """'file:line' for a value that came from a YAML file."""
    return str(getattr(value, "where", "") or default)


def read_yaml(path: Path, stored: bool = False) -> Table:
    """The mapping at the top of a file.

    Args:
        stored: unitax wrote it, perhaps out of several files, so it may have any size. Aliases stay limited.
    """
    if not stored and path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UnitaxError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a YAML file. Is it the right file?")
    top = parse_yaml(read_file(path), str(path), stored)
    if not isinstance(top, Table):
        raise UnitaxError(f"{path}:1: expected lines of 'key: value'" + (", but it is empty." if top is None else "."))
    return top


def parse_yaml(content: str | bytes, origin: str = "", stored: bool = False) -> Any:
    """Without an `origin`, the values have no place of their own."""
    try:
        events = yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return _Reader(events, origin, len(content) if stored else 0).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise UnitaxError(
            f"{origin}:{line}: not valid YAML: {error.problem}{began}. "
            "Use plain spaces, not tabs or non-breaking ones, remove any ``` lines, "
            "and quote names that hold any of : , # [ ] { } * &"
        ) from error
    except yaml.YAMLError as error:
        raise UnitaxError(f"{origin} is not UTF-8 text ({str(error).splitlines()[0]}). Save it as UTF-8.") from error


def dump_yaml(data: object) -> str:
    """Plain data as block YAML, with the innermost lists and mappings each on one line."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def inline_yaml(data: object) -> str:
    """Plain data as YAML on one line, quoted where it must be."""
    line = yaml.dump(
        [data], Dumper=_Dumper, sort_keys=False, default_flow_style=True, allow_unicode=True, width=1 << 30
    )
    return line.strip()[1:-1]


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        """Only double quotes keep every kind of line break as it is."""
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Text, _Dumper.represent_text)


class _Anchored(NamedTuple):
    """A value with what each alias of it adds to the document."""

    value: Any
    values: int
    characters: int
    levels: int


class _Reader:
    """Builds values from parser events, which lets it refuse deep nesting and alias bombs as it meets them.

    `yaml.compose` would build the whole tree, at any size, before a limit could be checked or a line named.
    """

    def __init__(self, events: Iterator[yaml.Event], origin: str, least_room: int) -> None:
        self.events = events
        self.origin = origin
        self.most_values, self.most_characters = max(MAX_VALUES, least_room), max(MAX_BYTES, least_room)
        self.anchors: dict[str, _Anchored] = {}
        self.values = self.characters = 0
        self.deepest = 0  # inside the value that is being read

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self.value(event, 0)
                if found is not None and value is not None:
                    raise UnitaxError(f"{where(value)}: a second YAML document starts here. Remove the '---' above.")
                found = value if found is None else found
        return found

    def count(self, place: str, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise UnitaxError(f"{place}: nested deeper than the limit of {MAX_DEPTH} levels.")
        if self.values > self.most_values:
            raise UnitaxError(f"{place}: the file holds more than the limit of {self.most_values:,} values.")
        if self.characters > self.most_characters:
            raise UnitaxError(
                f"{place}: with its aliases written out, the file is over the limit of {self.most_characters >> 20} MB."
            )

    def value(self, event: Any, depth: int, is_key: bool = False) -> Any:
        place = f"{self.origin}:{event.start_mark.line + 1}" if self.origin else ""
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise UnitaxError(
                    f"{place}: *{event.anchor} has no &{event.anchor} above it. Quote it if it is a name."
                )
            anchored = self.anchors[str(event.anchor)]
            self.count(place, anchored.values, anchored.characters, depth + anchored.levels)
            return anchored.value
        if not event.anchor:
            return self.build(event, depth, place, is_key)
        values, characters, deepest = self.values, self.characters, self.deepest
        self.deepest = depth
        value = self.build(event, depth, place, is_key)
        self.anchors[event.anchor] = _Anchored(
            value, self.values - values, self.characters - characters, self.deepest - depth
        )
        self.deepest = max(self.deepest, deepest)
        return value

    def build(self, event: Any, depth: int, place: str, is_key: bool) -> Any:
        self.count(place, 1, len(getattr(event, "value", "")), depth)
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
        return value

    def children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def table(self, depth: int, place: str) -> Table:
        table = Table()
        merged: list[tuple[Any, Any]] = []
        for event in self.children():
            key = self.value(event, depth + 1, is_key=True)
            if not isinstance(key, Text):
                raise UnitaxError(f"{place}: a key must be text. Quote names that hold brackets or braces.")
            if key in table:
                first = next(earlier for earlier in table if earlier == key)
                raise UnitaxError(f"{key.where}: duplicate key '{key}' (first at {first.where}). Keep one of them.")
            value = self.value(next(self.events), depth + 1)
            if key == "<<" and not getattr(event, "style", None) and isinstance(value, Table):  # quoted, it is a name
                merged += value.items()
            else:
                table[key] = value
        for key, value in merged:
            table.setdefault(key, value)
        return table
