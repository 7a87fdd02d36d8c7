"""YOLO segmentation: one text file for each image, and a line for each shape. It has no drawing order."""

from pathlib import Path

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data.card import MAX_CLASSES
from unitax.data.frame import Frame
from unitax.data.sources.jsonfile import MAX_SHAPE_BYTES, read_limited
from unitax.data.sources.shapes import Drawing, as_points, whole

_MOST_OVERSHOOT = 0.5  # shapes do stick out of their image, but coordinates far beyond it are in pixels


def read(frame: Frame, size: tuple[int, int]) -> Drawing:
    """The file does not say what `size` the image has."""
    content = read_limited(Path(frame.mask), MAX_SHAPE_BYTES)
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnitaxError(f"{frame.mask} is not text. Export it again.") from error
    drawing = Drawing(frame.mask, size, scaled=True)
    for number, line in drawing.numbered(text.splitlines()):
        if words := line.split():
            with drawing.shape(f"line {number}"):
                if not 0 <= whole(words[0]) < MAX_CLASSES:
                    raise ValueError(f"its class is not from 0 to {MAX_CLASSES - 1:,}")
                drawing.label(whole(words[0]), is_id=True)
                if other := _other_format(words[1:]):
                    raise UnitaxError(f"{frame.mask}: line {number} {other}")
                _add(drawing, words[1:])
    return drawing


def _other_format(numbers: list[str]) -> str:
    """A pose is a box and then x, y and a visibility of 0, 1 or 2 for each keypoint. Only the 2 is no coordinate."""
    is_odd = len(numbers) % 2
    if len(numbers) < 7:
        return ""
    thirds = set(map(float, numbers[6::3])) if len(numbers) % 3 == 1 else set()
    if thirds and thirds <= {0, 1, 2} and (is_odd or 2 in thirds):
        return "is YOLO pose: a box with keypoints, which are not masks. Export polygons."
    if is_odd and 0 <= float(numbers[-1]) <= 1:
        return (
            "is a polygon with one number too many, such as the confidence in YOLO's predictions. "
            "Save those without 'save_conf', or remove the last number of each line."
        )
    return ""


def _add(drawing: Drawing, numbers: list[str]) -> None:
    is_box = len(numbers) in (4, 5)  # the fifth is a confidence
    shares = as_points(numbers[:4] if is_box else numbers)
    if np.abs(shares - 0.5).max() > 0.5 + _MOST_OVERSHOOT:
        raise ValueError("its coordinates are not shares of the image, from 0 to 1")
    points = shares * drawing.size[::-1]
    if is_box:
        centre, sides = points
        drawing.box([centre - sides / 2, centre + sides / 2])
    else:
        drawing.polygon([points])
