"""Supervisely: one JSON file for each image. Smaller shapes lie on top, as in the masks that it exports."""

import base64
import zlib
from pathlib import Path
from typing import Any

from unitax.data.frame import Frame
from unitax.data.sources.jsonfile import MAX_SHAPE_BYTES, read_frame_json
from unitax.data.sources.shapes import Drawing, blaming, frame_size


def read(frame: Frame) -> Drawing:
    data = read_frame_json(Path(frame.mask))
    with blaming(frame.mask):
        shapes = list(data["objects"])
        drawing = Drawing(frame.mask, frame_size(data["size"]["height"], data["size"]["width"]), outlined=True)
    room = 4 * MAX_SHAPE_BYTES  # for all bitmaps of the frame, which stay PNG until they are drawn
    for number, shape in drawing.numbered(shapes):
        with drawing.shape(f"object {number}"):
            drawing.label(shape["classTitle"])
            if shape.get("bitmap"):
                content = _inflated(shape["bitmap"]["data"], room)
                room -= len(content)
                drawing.bitmap(content, *shape["bitmap"]["origin"])
            else:
                _add(drawing, shape)
    return drawing


def _inflated(text: str, most: int) -> bytes:
    content = base64.b64decode(text)
    if content.startswith(b"\x89PNG"):
        return content
    try:
        content = zlib.decompressobj().decompress(content, max(most, 1))
    except zlib.error as error:
        raise ValueError("its bitmap is not compressed with zlib") from error
    if len(content) >= most:
        raise ValueError(f"its bitmap takes the frame over the limit of {4 * MAX_SHAPE_BYTES >> 20} MB")
    return content


def _add(drawing: Drawing, shape: dict[str, Any]) -> None:
    kind = shape.get("geometryType")
    if kind == "graph":
        return drawing.line([node["loc"] for node in shape["nodes"].values()], "point")
    if kind not in (None, "polygon", "rectangle", "line", "point"):
        raise ValueError(f"its geometryType '{kind}' cannot be read")
    outer = shape["points"]["exterior"]
    if kind == "rectangle" or (kind is None and len(outer) == 2):  # early exports name no type
        drawing.box(outer)
    elif kind in ("line", "point"):
        drawing.line(outer, kind)
    else:
        drawing.polygon([outer], shape["points"].get("interior") or ())
