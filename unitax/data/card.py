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
from unitax.data.pixels import Pixels, one_or_more

FORMAT = 1
MAX_CLASSES = 30_000  # rows are int16


def _hex_or_triple(value: Any) -> Any:
    return (
        list(bytes.fromhex(value[1:])) if isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value) else value
    )


Id = Annotated[int, Field(ge=0, le=65535)]
Byte = Annotated[int, Field(ge=0, le=255)]
Names = Annotated[tuple[str, ...], BeforeValidator(one_or_more)]
Encoding = Literal["ids", "train_ids", "colors", "panoptic", "coco", "cvat", "labelme", "yolo", "supervisely"]
SHARED_FILES = ("coco", "cvat")  # encodings in which one file holds the shapes of many frames
SHAPES = (*SHARED_FILES, "labelme", "yolo", "supervisely")


class ClassRow(Record):
    id: Annotated[tuple[Id, ...], BeforeValidator(one_or_more), Field(min_length=1)]
    name: str = Field(min_length=1)
    color: Annotated[tuple[Byte, Byte, Byte], BeforeValidator(_hex_or_triple)] | None = None
    scored: bool = True
    label: Names = ()  # what annotation files call the class, if not by its name
    drawn: bool = True  # if not, a YOLO shape with its id is of a class that came after the card
    train_id: Id | None = None
    category: str | None = None
    instance_size: float | None = None  # the benchmark's constant for iIoU


class Layout(Record):
    """One way in which the files may lie. See `unitax.data.patterns` for the patterns."""

    images: str
    masks: str
    encoding: Encoding = "ids"
    images_in: str | None = None  # where `images` starts, if elsewhere: absolute, or from the dataset's folder
    instances: str | None = None
    segments: str | None = None
    names: str | None = None  # a file beside each mask, whose lines name that mask's ids from 0
    subset: str | None = None  # of a CVAT file; may hold {split}
    splits: Names = ()  # the splits that lie this way and in no way that is for all

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.encoding == "panoptic") != (self.segments is not None):
            raise ValueError("'encoding: panoptic' and 'segments: FILE.json' go together.")
        if self.names and self.encoding != "ids":
            raise ValueError("'names' is for masks that hold ids.")
        if self.subset and self.encoding != "cvat":
            raise ValueError("'subset' is for 'encoding: cvat'.")
        for pattern in (self.images, "*" if self.encoding in SHARED_FILES else self.masks, self.instances or "*"):
            if pattern.rpartition("/")[2].count("*") > 1 or "*" not in pattern:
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
    listed_in: str | None = None  # a list like `only` that comes with the data, by its path in the dataset's folder
    partial: bool = False  # the list may name frames that are not there
    optional: bool = False  # a download of its own: with only its images or only its masks, it counts as absent
    skip: Names = ()  # as the card's, for this split alone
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
    pixels: Pixels | None = None
    void: Id | None = None
    nodata: Annotated[tuple[int, ...], BeforeValidator(one_or_more)] = ()  # further values that are void, such as -100
    threshold: Annotated[int, Field(ge=1, le=255)] | None = None  # masks are white (255) from this grey on, else 0
    alpha: Literal["ignore", "ids"] | None = None  # what a mask's alpha channel is
    transparent: Id | None = None  # the id of a mask's transparent pixels
    undrawn: str = "background"  # the class of pixels that no shape covers, or 'void'
    boxes: Literal["void", "fill"] = "void"
    no_mask: Literal["error", "skip", "background"] = "error"  # what an image without a mask is
    lenient: bool = False  # drop what `pixels`, `alpha`, `stray` and `partial` would have to account for
    stray: float = Field(default=0, ge=0, lt=1)
    hint: str = ""
    scoring: Literal["cityscapes", "ade20k", "vistas", "scannet", "bdd100k"] = "cityscapes"
    scored_flags: str | None = None
    instances: Instances | None = None
    submission: Submission | None = None
    classes: tuple[ClassRow, ...] = Field(min_length=1, max_length=MAX_CLASSES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.fullmatch(r"[^/\\,=.][^/\\,=]*", self.name):
            raise ValueError(f"the name '{self.name}' must not start with a dot, or hold a slash, ',' or '='.")
        owners: dict[Any, ClassRow] = {}
        by_color = self.layouts[0].encoding == "colors"
        for row in self.classes:
            if not name_key(row.name):
                raise ValueError(f"the class with id {row.id[0]} needs a name.")
            if by_color and row.color is None:
                raise ValueError(f"the masks hold colours, so class '{row.name}' needs a 'color'.")
            for key in [
                *(f"id {id}" for id in row.id),
                *(f"the label '{label}'" for label in row.label),
                *([f"colour {row.color}"] if by_color else []),
            ]:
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
        for layout in self.layouts:
            for name in layout.splits:
                if name not in self.splits:
                    raise ValueError(f"a layout is for an unknown split '{name}'. {suggestion(name, self.splits)}")
        if any(layout.instances for layout in self.layouts) and not self.instances:
            raise ValueError("a layout has instance files, so the card needs 'instances: {base: ...}'.")
        return self

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        owners = {id: row for row in self.classes for id in row.id}
        if taken := [value for value in self.nodata if value in owners]:
            raise ValueError(f"{taken[0]} is under 'nodata', but it is the id of '{owners[taken[0]].name}'.")
        if self.transparent not in (None, self.void, *owners):
            raise ValueError(f"'transparent' is {self.transparent}, which is neither a class's id nor the void id.")
        if self.threshold and not {0, 255} <= {self.void, *owners}:
            raise ValueError("'threshold' turns masks into 0 and 255, so the card needs both ids.")
        if self.no_mask == "background" or any(layout.encoding in SHAPES for layout in self.layouts):
            self.undrawn_row()
        return self

    def undrawn_row(self) -> int:
        """The row of pixels that no shape covers, and of all pixels of a frame without a mask. -1 is void."""
        rows = {name_key(entry.name): row for row, entry in enumerate(self.table)}
        if (name := name_key(self.undrawn)) in rows or name == "void":
            return rows.get(name, -1)
        if name == "background" and self.layouts[0].encoding not in SHAPES:  # then it is what a blank mask holds
            for row, entry in enumerate(self.table):
                if entry.color == (0, 0, 0) if self.layouts[0].encoding == "colors" else 0 in entry.ids:
                    return row
        raise ValueError(
            f"pixels that nobody drew on are '{self.undrawn}', and there is no such class. "
            "Add it, name another under 'undrawn', or set 'undrawn: void'."
        )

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
        keys = self.model_dump(mode="json", include={"classes", "void", "stray", "exif"})
        for row in keys["classes"]:
            if not row["label"]:
                del row["label"]
            if row["drawn"]:
                del row["drawn"]
        # Keys that are not set stay out, so that stored digests remain valid as cards gain keys.
        optional = {"pixels", "nodata", "threshold", "alpha", "transparent", "undrawn", "boxes"}
        return keys | self.model_dump(mode="json", include=optional, exclude_defaults=True)

    def changed(self, **keys: Any) -> "Card":
        return Card.model_validate(self.to_data() | keys)

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"format": FORMAT} | self.model_dump(mode="json", exclude_defaults=True)
        for row in data["classes"]:
            row["id"] = row["id"][0] if len(row["id"]) == 1 else row["id"]
        return data


def read_card(name: str | Path, stored: bool = False) -> Card:
    """The card with this bundled name or path, with its list files read in and its root made absolute.

    A `stored` card is one that unitax wrote, and may be of any size.
    """
    path = locate(name, "datasets")
    data = read_yaml(path, stored)
    require_format(data.get("format", FORMAT), FORMAT, path)
    data.setdefault("name", path.stem)
    if isinstance(data.get("root"), str):
        data["root"] = str((path.parent / Path(data["root"]).expanduser()).resolve())
    for split in data["splits"].values() if isinstance(data.get("splits"), dict) else ():
        if isinstance(split, dict) and isinstance(only := split.get("only"), str) and only.endswith(".txt"):
            split["only"] = [line.strip() for line in read_text(path.parent / only).splitlines() if line.strip()]
    return validate(Card, data, path)
