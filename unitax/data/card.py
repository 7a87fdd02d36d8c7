"""A card: where a dataset's files are, how its masks encode classes, and how its benchmark scores."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from unitax.core.errors import require_format
from unitax.core.files import locate, read_text
from unitax.core.names import name_key, suggestion
from unitax.core.schema import Record, validate
from unitax.core.yamlfile import read_yaml
from unitax.data.colors import Color, color_for

FORMAT = 1


def _one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _hex_or_triple(value: Any) -> Any:
    return (
        list(bytes.fromhex(value[1:])) if isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value) else value
    )


Id = Annotated[int, Field(ge=0, le=65535)]
Byte = Annotated[int, Field(ge=0, le=255)]
Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_more)]
Encoding = Literal["ids", "train_ids", "colors", "panoptic"]


class ClassRow(Record):
    id: Annotated[tuple[Id, ...], BeforeValidator(_one_or_more), Field(min_length=1)]
    name: str = Field(min_length=1)
    color: Annotated[tuple[Byte, Byte, Byte], BeforeValidator(_hex_or_triple)] | None = None
    scored: bool = True
    train_id: Id | None = None
    category: str | None = None
    instance_size: float | None = None  # the benchmark's constant for iIoU


class Layout(Record):
    """One way in which the files may lie. See `unitax.data.patterns` for the patterns."""

    images: str
    masks: str
    encoding: Encoding = "ids"
    instances: str | None = None
    segments: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.encoding == "panoptic") != (self.segments is not None):
            raise ValueError("'encoding: panoptic' and 'segments: FILE.json' go together.")
        for pattern in (self.images, self.masks, self.instances or "*"):
            if pattern.rpartition("/")[2].count("*") != 1:
                raise ValueError(f"the last part of '{pattern}' needs one * for the stem, as in 'images/*'.")
        return self


class Numbers(Record):
    modulo: int = Field(gt=0)
    remainders: tuple[int, ...]


class Split(Record):
    folder: str | None = None  # what {split} stands for; by default the split's name
    images: Names = ()  # patterns of its own make a split unlabelled
    numbers: Numbers | None = None  # chooses frames by the first number in their stem
    only: Names | None = None  # frames or their folders
    without: Names = ()  # other splits


class Instances(Record):
    base: int = Field(gt=0)  # a pixel holds id * base + number
    first: int = 0  # lower numbers mean "no instance"


class Submission(Record):
    name: str = "{stem}.png"
    count: int | None = None


@dataclass(frozen=True)
class CardClass:
    """All rows of the table that share a name. The first id is the one that predictions use."""

    name: str
    ids: tuple[int, ...]
    color: Color
    scored: bool
    category: str | None
    instance_size: float | None


class Card(Record):
    format: int = FORMAT
    name: str
    title: str = ""
    homepage: str = "unknown"
    licence: str = "unknown"
    download: Names = ()
    root: str | None = None  # relative to the card
    folder: str | None = None  # without a root: its name under the data root, if not the card's
    layouts: tuple[Layout, ...] = Field(min_length=1)
    splits: dict[str, Split] = Field(default={"train": Split(), "val": Split()}, min_length=1)
    skip: Names = ()
    exif: Literal["viewer", "stored"] = "viewer"
    fixed_scale: bool = False  # a pixel has a fixed size in the world, so frames are never reduced to a working size
    labelled_by: str = ""  # the run that made the labels, where a model made them
    void: Id | None = None
    stray: float = Field(default=0, ge=0, lt=1)
    hint: str = ""
    scoring: Literal["cityscapes", "ade20k", "vistas", "scannet", "bdd100k"] = "cityscapes"
    scored_flags: str | None = None
    instances: Instances | None = None
    submission: Submission | None = None
    classes: tuple[ClassRow, ...] = Field(min_length=1, max_length=30_000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.fullmatch(r"[^/\\,=.][^/\\,=]*", self.name):
            raise ValueError(f"the name '{self.name}' must not start with a dot, or hold a slash, ',' or '='.")
        owners: dict[Any, ClassRow] = {}
        by_color = self.layouts[0].encoding == "colors"
        for row in self.classes:
            if by_color and row.color is None:
                raise ValueError(f"the masks hold colours, so class '{row.name}' needs a 'color'.")
            for key in [*(f"id {id}" for id in row.id), *([f"colour {row.color}"] if by_color else [])]:
                if name_key(owners.setdefault(key, row).name) != name_key(row.name):
                    raise ValueError(f"'{owners[key].name}' and '{row.name}' both have {key}. Change one.")
            if owners.setdefault(("name", name_key(row.name)), row).scored != row.scored:
                raise ValueError(f"the rows named '{row.name}' are one class, so 'scored' must agree.")
            if row.scored and self.void in row.id:
                raise ValueError(f"the void id {self.void} belongs to '{row.name}', which must have 'scored: false'.")
        if not any(row.scored for row in self.classes):
            raise ValueError("no class is scored. Set 'scored: true' on at least one.")
        for name, split in self.splits.items():
            for other in split.without:
                if other not in self.splits:
                    raise ValueError(
                        f"split '{name}' leaves out an unknown '{other}'. {suggestion(other, self.splits)}"
                    )
        if any(layout.instances for layout in self.layouts) and not self.instances:
            raise ValueError("a layout has instance files, so the card needs 'instances: {base: ...}'.")
        return self

    @cached_property
    def table(self) -> tuple[CardClass, ...]:
        """The classes. Everywhere else, a *row* is a position in this table."""
        named: dict[str, list[ClassRow]] = {}
        for row in self.classes:
            named.setdefault(name_key(row.name), []).append(row)
        return tuple(
            CardClass(
                first.name,
                tuple(id for row in (first, *others) for id in row.id),
                first.color or color_for(first.name),
                first.scored,
                first.category,
                first.instance_size,
            )
            for first, *others in named.values()
        )

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.table]

    @property
    def scored_rows(self) -> list[int]:
        return [row for row, entry in enumerate(self.table) if entry.scored]

    def decoding(self) -> dict[str, Any]:
        """The keys that decide which arrays a frame's files become. Caches and scores depend on them."""
        return self.model_dump(mode="json", include={"classes", "void", "stray", "exif"})

    def changed(self, **keys: Any) -> "Card":
        return Card.model_validate(self.to_data() | keys)

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"format": FORMAT} | self.model_dump(mode="json", exclude_defaults=True)
        for row in data["classes"]:
            row["id"] = row["id"][0] if len(row["id"]) == 1 else row["id"]
        return data


def read_card(name: str | Path) -> Card:
    """The card with this bundled name or path, with its list files read in and its root made absolute."""
    path = locate(name, "datasets")
    data = read_yaml(path)
    require_format(data.get("format", FORMAT), FORMAT, path)
    data.setdefault("name", path.stem)
    if isinstance(data.get("root"), str):
        data["root"] = str((path.parent / Path(data["root"]).expanduser()).resolve())
    for split in data["splits"].values() if isinstance(data.get("splits"), dict) else ():
        if isinstance(split, dict) and isinstance(only := split.get("only"), str) and only.endswith(".txt"):
            split["only"] = [line.strip() for line in read_text(path.parent / only).splitlines() if line.strip()]
    return validate(Card, data, path)
