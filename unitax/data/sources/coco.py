"""COCO JSON: polygons and RLE. It has no drawing order."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file
from unitax.data.frame import Frame
from unitax.data.sources.index import Label, Picture, as_color, packed, read_record, unpacked
from unitax.data.sources.raster import Window, rle_lengths
from unitax.data.sources.shapes import Drawing, as_points, blaming, frame_size, whole


class _Annotation(NamedTuple):
    id: Any
    image: str
    category: str
    geometry: bytes


def parse(path: Path) -> tuple[list[Label], Iterator[Picture]]:
    try:
        data = json.loads(_text(path), object_hook=_compact)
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
    content = read_file(path)  # freed on return, which `json.loads` of bytes would not do
    return content.decode(json.detect_encoding(content))


def _compact(entry: dict[str, Any]) -> Any:
    """Annotations are packed as the parser meets them, or COCO's own would take 3 GB."""
    if "image_id" not in entry or "category_id" not in entry:
        return entry
    segmentation = entry.get("segmentation")
    geometry = ("segmentation", segmentation) if segmentation else ("bbox", entry.get("bbox"))
    return _Annotation(entry.get("id"), _id(entry["image_id"]), _id(entry["category_id"]), packed(geometry))


def _id(value: Any) -> str:
    """Ids are numbers or text, and some tools write 7 in one place and '7' or 7.0 in another."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _pictures(path: Path, data: dict[str, Any], names: dict[str, str]) -> Iterator[Picture]:
    pictures: dict[str, tuple[Picture, list[_Annotation]]] = {}
    for number, image in enumerate(data["images"], 1):
        with blaming(f"{path}: image number {number}"):
            name = image["file_name"] if "coco_url" not in image else image.get("file_name") or image["coco_url"]
            picture = Picture(str(name), "", frame_size(image["height"], image["width"]), [], [])
            if (first := pictures.setdefault(_id(image["id"]), (picture, []))[0]) != picture:
                raise ValueError(f"'{first.name}' and '{name}' both have id {image['id']}")
    with blaming(f"{path}: its list of annotations"):
        annotations = list(data.get("annotations") or ())
    for number, entry in enumerate(annotations, 1):
        if not isinstance(entry, _Annotation):
            if isinstance(entry, dict) and "segments_info" in entry:
                raise UnitaxError(f"{path} is panoptic JSON. Read it with 'encoding: panoptic' and 'segments'.")
            raise UnitaxError(f"{path}: annotation number {number} has no 'image_id' or no 'category_id'.")
        if entry.id is None:
            entry = entry._replace(id=f"number {number}")
        if entry.image not in pictures or entry.category not in names:
            lacking = f"category {entry.category}" if entry.image in pictures else f"image {entry.image}"
            raise UnitaxError(f"{path}: annotation {entry.id} is for {lacking}, which the file does not list.")
        pictures[entry.image][1].append(entry)
    for picture, entries in pictures.values():
        shapes = [packed((names[entry.category], entry.geometry)) for entry in entries]
        yield picture._replace(shapes=shapes, numbers=[str(entry.id) for entry in entries])


def read(frame: Frame) -> Drawing:
    name, size, shapes = read_record(frame)
    drawing = Drawing(name, size)
    for number, (label, geometry) in shapes:
        with drawing.shape(f"annotation {number}"):
            drawing.label(label)
            _add(drawing, *unpacked(geometry))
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
