"""LabelMe: one JSON file for each image. Later shapes lie on top."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from unitax.data.frame import Frame
from unitax.data.images import image_size
from unitax.data.sources.jsonfile import read_frame_json
from unitax.data.sources.shapes import Drawing, as_points, blaming, frame_size


def read(frame: Frame) -> Drawing:
    data = read_frame_json(Path(frame.mask))
    with blaming(frame.mask):
        shapes = list(data["shapes"])
        if data.get("imageHeight") is None:  # as before version 3.6
            size = image_size(frame.image or frame.mask, as_viewed=True)
        else:
            size = frame_size(data["imageHeight"], data["imageWidth"])
    drawing = Drawing(frame.mask, size, outlined=True)
    for number, shape in drawing.numbered(shapes):
        with drawing.shape(f"shape {number}"):
            drawing.label(shape["label"], layer=number)
            _add(drawing, shape.get("shape_type") or "polygon", as_points(shape["points"]), shape)
    return drawing


def _add(drawing: Drawing, kind: str, points: np.ndarray, shape: dict[str, Any]) -> None:
    if kind == "polygon":
        drawing.polygon([points])
    elif kind == "circle":
        centre, rim = points
        drawing.circle(centre, np.hypot(*(rim - centre)))
    elif kind == "mask":
        drawing.bitmap(base64.b64decode(shape["mask"]), *points.min(0).astype(int))
    elif kind == "rectangle" and len(points) == 2:
        drawing.box(points)
    elif kind in ("rectangle", "oriented_rectangle", "rotation"):  # X-AnyLabeling gives four corners
        drawing.polygon([points], kind="box")
    elif kind in ("line", "linestrip", "point", "points"):
        drawing.line(points, "line" if kind.startswith("line") else "point")
    else:
        raise ValueError(f"its shape_type '{kind}' is unknown")
