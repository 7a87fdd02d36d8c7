"""CVAT for images 1.1. Shapes lie in the order of their `z_order`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import cv2
import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from unitax.core.errors import UnitaxError
from unitax.data.frame import Frame
from unitax.data.sources.index import Label, Picture, as_color, read_record
from unitax.data.sources.raster import Window
from unitax.data.sources.shapes import MAX_SHAPES, Drawing, as_points, blaming, frame_size, whole

_MAX_DEPTH = 32
_MAX_ELEMENTS = 10 * MAX_SHAPES  # in one image, with its shapes' attributes
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_NO_GEOMETRY = ("occluded", "source", "group_id", "id")


def parse(path: Path) -> tuple[list[Label], Iterator[Picture]]:
    """The labels are complete once the pictures have been read."""
    labels: list[Label] = []
    return labels, _pictures(path, labels)


def _pictures(path: Path, labels: list[Label]) -> Iterator[Picture]:
    for element in _parts(path):
        if element.tag == "meta":
            for label in element.iter("label"):
                if label.findtext("type", "any") in ("any", "polygon", "mask", "ellipse"):
                    labels.append(Label(label.findtext("name", ""), None, as_color(label.findtext("color"))))
        elif element.tag == "track":
            raise UnitaxError(f"{path} has tracks, so it is 'CVAT for video'. Export it as 'CVAT for images 1.1'.")
        elif element.tag == "image":
            image = element.attrib
            with blaming(f"{path}: image '{image.get('name', image.get('id'))}'"):
                size = frame_size(image["height"], image["width"])
                shapes = [_plain(shape) for shape in element if shape.tag != "tag"]
                picture = Picture(image["name"], image.get("subset", ""), size, shapes, [None] * len(shapes))
            yield picture


def _parts(path: Path) -> Iterator[Element]:
    """The children of the top element, one in memory at a time."""
    depth = count = 0
    try:
        with open(path, "rb") as file:
            for event, element in iterparse(file, ("start", "end")):
                depth += 1 if event == "start" else -1
                count += event == "start"
                if depth > _MAX_DEPTH or count > _MAX_ELEMENTS:
                    raise UnitaxError(
                        f"{path} is over the limit of {_MAX_DEPTH} levels or {_MAX_ELEMENTS:,} elements an image."
                    )
                if (event, depth) == ("start", 1):
                    top = element
                    if top.tag != "annotations":
                        raise UnitaxError(f"{path} is not CVAT's XML, which starts with <annotations>.")
                elif (event, depth) == ("end", 1):
                    yield element
                    top.clear()
                    count = 0
    except DefusedXmlException as error:
        raise UnitaxError(f"{path} declares XML entities, which are not read. CVAT writes none.") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two are for encodings
        raise UnitaxError(f"{path} is not valid XML: {error}. Export it again.") from error
    except OSError as error:
        raise UnitaxError(f"Cannot read {path}: {error.strerror}.") from error


def _plain(shape: Element) -> tuple[str, dict[str, str]]:
    keys = {key: value for key, value in sorted(shape.attrib.items()) if key not in _NO_GEOMETRY}
    if shape.tag == "skeleton":
        keys["points"] = ";".join(joint.get("points", "") for joint in shape.iter("points"))
    return shape.tag, keys


def read(frame: Frame) -> Drawing:
    name, size, shapes = read_record(frame)
    drawing = Drawing(name, size)
    for number, (_, (tag, keys)) in drawing.numbered(shapes):
        with drawing.shape(f"shape {number} (<{tag}>)"):
            drawing.label(keys["label"], whole(keys.get("z_order", 0)))
            _add(drawing, tag, keys)
    return drawing


def _add(drawing: Drawing, tag: str, keys: dict[str, Any]) -> None:
    degrees = float(keys.get("rotation", 0))
    if tag == "polygon":
        drawing.polygon([_points(keys)])
    elif tag == "mask":
        box = Window(*(whole(keys[key]) for key in ("top", "left", "height", "width")))
        drawing.runs(keys["rle"].split(","), box)
    elif tag == "ellipse":
        drawing.ellipse([keys["cx"], keys["cy"]], [keys["rx"], keys["ry"]], degrees)
    elif tag == "box":
        drawing.box([keys[key] for key in _CORNERS], degrees)
    elif tag == "cuboid":
        corners = [
            keys[f"{axis}{corner}{face}"] for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy"
        ]
        drawing.polygon([cv2.convexHull(as_points(corners).astype(np.float32))[:, 0]], kind="box")
    elif tag in ("polyline", "points", "skeleton"):
        drawing.line(_points(keys), "line" if tag == "polyline" else "point")
    else:
        raise ValueError("no such kind of shape is known")


def _points(keys: dict[str, Any]) -> list[list[str]]:
    return [pair.split(",") for pair in keys["points"].strip("; ").split(";")]
