"""COCO JSON: polygons and RLE. It has no drawing order."""

import json
import re
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file
from unitax.data.frame import Frame
from unitax.data.sources.index import Label, Picture, as_color, packed, read_record, unpacked
from unitax.data.sources.raster import Window, rle_lengths
from unitax.data.sources.shapes import Drawing, as_points, blaming, frame_size, whole

# Parsing the polygons' numbers takes most of the time, so they are turned into text that waits until its frame is read.
_POLYGONS = re.compile(r'"segmentation"\s*:\s*(\[\s*\[\s*[-0-9][-+0-9eE.,\[\] \t\r\n]*\])')
_UNPARSED = "unparsed segmentation"


def parse(path: Path) -> tuple[list[Label], list[Picture]]:
    try:
        data = json.loads(_text(path), object_hook=_compact, strict=False)
    except (ValueError, RecursionError) as error:
        raise UnitaxError(f"{path} is not valid JSON in UTF-8: {error}.") from error
    if not isinstance(data, dict) or not all(isinstance(data.get(k), list) for k in ("images", "categories")):
        raise UnitaxError(f"{path} is not COCO JSON, which has lists of 'images', 'annotations' and 'categories'.")
    names: dict[str, str] = {}
    labels = []
    for number, category in enumerate(data["categories"], 1):
        with blaming(f"{path}: category number {number}"):
            id, name = _id(category["id"]), str(category["name"])
            if names.setdefault(id, name) != name:
                raise ValueError(f"'{names[id]}' and '{name}' both have id {id}")
            if id == "0" and category.get("supercategory") == "none":  # Roboflow's parent of all classes
                continue
            labels.append(Label(name, int(id) if id.isdecimal() else None, as_color(category.get("color"))))
    return labels, _pictures(path, data, names)


def _text(path: Path) -> str:
    content = read_file(path)
    text = content.decode(json.detect_encoding(content))
    del content  # each copy is half a gigabyte
    pieces = _POLYGONS.split(text)
    del text
    pieces[1::2] = [f'"{_UNPARSED}":"{polygons}"' for polygons in pieces[1::2]]
    return "".join(pieces)


def _compact(entry: dict[str, Any]) -> Any:
    """An annotation becomes a tuple as the parser meets it: the ids of its image, category and self, its geometry."""
    if "image_id" not in entry or "category_id" not in entry:
        return entry
    if not (geometry := entry.get(_UNPARSED)):
        key = "bbox" if entry.get("segmentation") in (None, [], [[]], {}, "") else "segmentation"
        geometry = packed((key, entry.get(key)))
    return _id(entry["image_id"]), _id(entry["category_id"]), entry.get("id"), geometry


def _id(value: Any) -> str:
    """Ids are numbers or text, and some tools write 7 in one place and '7' or 7.0 in another."""
    return str(value).removesuffix(".0") if type(value) is float else str(value)


def _pictures(path: Path, data: dict[str, Any], names: dict[str, str]) -> list[Picture]:
    pictures: dict[str, Picture] = {}
    for number, image in enumerate(data["images"], 1):
        with blaming(f"{path}: image number {number}"):
            name = image["file_name"] if "coco_url" not in image else image.get("file_name") or image["coco_url"]
            picture = Picture(str(name), "", frame_size(image["height"], image["width"]), [], [])
            if (first := pictures.setdefault(_id(image["id"]), picture)) != picture:
                raise ValueError(f"'{first.name}' and '{name}' both have id {image['id']}")
    with blaming(f"{path}: its list of annotations"):
        annotations = list(data.get("annotations") or ())
    for number, entry in enumerate(annotations, 1):
        if not isinstance(entry, tuple):
            if isinstance(entry, dict) and "segments_info" in entry:
                raise UnitaxError(f"{path} is panoptic JSON. Read it with 'encoding: panoptic' and 'segments'.")
            raise UnitaxError(f"{path}: annotation number {number} has no 'image_id' or no 'category_id'.")
        image, category, id, geometry = entry
        id = f"number {number}" if id is None else id
        if image not in pictures or category not in names:
            lacking = f"category {category}" if image in pictures else f"image {image}"
            raise UnitaxError(f"{path}: annotation {id} is for {lacking}, which the file does not list.")
        pictures[image].shapes.append((names[category], geometry))
        pictures[image].numbers.append(id)
    return list(pictures.values())


def read(frame: Frame) -> Drawing:
    return _drawing(*read_record(frame))


def kinds(frame: Frame) -> list[tuple[str, str | int]]:
    """The kind and label of each shape, much sooner than from `read`, as polygons stay unchecked."""
    name, size, shapes = read_record(frame)
    found: list[tuple[str, str | int]] = []
    others = []
    for number, (label, geometry) in shapes:
        if isinstance(geometry, str) and geometry.count(",") >= 5:  # three corners
            found.append(("mask", label))
        else:
            others.append((number, (label, geometry)))
    return found + [(shape.kind, shape.label) for shape in _drawing(name, size, others).shapes]


def _drawing(name: str, size: tuple[int, int], shapes: list[tuple[Any, Any]]) -> Drawing:
    drawing = Drawing(name, size)
    for _, (number, (label, geometry)) in drawing.numbered(shapes):
        with drawing.shape(f"annotation {number}"):
            drawing.label(label)
            key, value = unpacked(geometry) if isinstance(geometry, bytes) else ("segmentation", json.loads(geometry))
            _add(drawing, key, value)
    return drawing


def _add(drawing: Drawing, key: str, value: Any) -> None:
    if key == "bbox":
        if not value:
            raise ValueError("it has neither a 'segmentation' nor a 'bbox'")
        corner, sides = as_points(value[:4])
        drawing.box([corner, corner + sides])
    elif isinstance(value, dict):
        height, width = map(whole, value["size"])
        if (height, width) != drawing.size:
            raise ValueError(f"its RLE is for {width}x{height}, but the image is {drawing.size[1]}x{drawing.size[0]}")
        counts = rle_lengths(value["counts"].encode()) if isinstance(value["counts"], str) else value["counts"]
        drawing.runs(counts, Window(0, 0, height, width), by_columns=True)
    elif not isinstance(value, list):
        raise ValueError("its 'segmentation' is neither a list of polygons nor RLE")
    else:
        flat = not isinstance(value[0], list) or (len(value) > 2 and all(len(part) == 2 for part in value))
        drawing.polygon([value] if flat else [part for part in value if part != []])
