"""A frame's shapes, checked as they are added and drawn only when asked. Every source of shapes fills a `Drawing`."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data import images
from unitax.data.sources import raster
from unitax.data.sources.raster import Window

MAX_SHAPES = 100_000  # in one frame
MAX_POINTS = 100_000  # in one shape
MAX_COORDINATE = 1_000_000
MAX_OUTLINE = 2_000_000  # pixels around one shape; pycocotools takes 80 bytes for each
MAX_OUTLINES = 100_000_000  # around all shapes of a frame
MAX_DRAWN = 4_000_000_000  # pixels in the bounding boxes of all shapes of a frame
_MAX_RADIUS = 20_000  # Pillow keeps the diameter's fourth power in 64 bits
_KEPT = 200_000_000  # up to so many of those are kept between measuring and painting, and more are drawn twice
_ELLIPSE_CORNERS = 360  # within half a pixel of the curve up to a radius of 13,000
_SHARE = 1.05  # shares of an image stick out of it a little
T = TypeVar("T")


class Shape(NamedTuple):
    name: str  # for messages
    label: str | int  # YOLO has numbers
    kind: str  # 'mask', or what is none: 'box', 'line' or 'point'
    layer: float  # higher ones lie on top, and within one the smaller shape
    window: Window
    draw: Callable[[Window], np.ndarray]


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turns whatever goes wrong in picking apart a file's content into an error that names the place."""
    try:
        yield
    except KeyError as error:
        raise UnitaxError(f"{what} has no {error}. Export it again.") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise UnitaxError(f"{what} is malformed: {str(error)[:200]}. Correct or delete it.") from error


def whole(value: Any) -> int:
    """A whole number, which tools also write as 12.0 or '12'."""
    number = float(value)
    if not number.is_integer():
        raise ValueError(f"{number} is no whole number")
    return int(number)


def frame_size(height: Any, width: Any) -> tuple[int, int]:
    size = whole(height), whole(width)
    if min(size) < 1 or size[0] * size[1] > images.MAX_PIXELS or max(size) > MAX_COORDINATE:
        raise ValueError(f"its size is {size[1]}x{size[0]}, and the limit is 1 to {images.MAX_PIXELS:,} pixels")
    return size


def as_points(numbers: Any) -> np.ndarray:
    """[n, 2] of x and y, from pairs or from a flat list."""
    points = np.array(numbers, np.float64)
    if points.size % 2 or not points.size or points.shape[1:] not in ((), (2,)):
        raise ValueError(f"its {points.size} coordinates are no list of x, y pairs")
    if points.size > 2 * MAX_POINTS:
        raise ValueError(f"it has over {MAX_POINTS:,} points")
    if not np.abs(points).max() <= MAX_COORDINATE:
        raise ValueError(f"a coordinate is no number, or beyond {MAX_COORDINATE:,}")
    return points.reshape(-1, 2)


class Drawing:
    """`outlined` is for tools whose coordinates name pixels, so that a shape includes its outline. In the others,
    (0, 0) is the image's corner, and a shape has the pixels whose centres it holds. `scaled` is for those
    whose coordinates were shares of the image, and are known to be pixels by now."""

    def __init__(self, name: str, size: tuple[int, int], outlined: bool = False, scaled: bool = False) -> None:
        self.name, self.size, self.outlined, self.scaled = name, size, outlined, scaled
        self.shapes: list[Shape] = []
        self._current: tuple[str, str | int, float] = (name, "", 0)
        self._drawn = self._outlines = 0.0

    def numbered(self, shapes: Sequence[T]) -> Iterator[tuple[int, T]]:
        if len(shapes) > MAX_SHAPES:
            raise UnitaxError(f"{self.name} is over the limit of {MAX_SHAPES:,} shapes a frame. Cut it into tiles.")
        return enumerate(shapes, 1)

    @contextmanager
    def shape(self, number: object) -> Iterator[None]:
        """Around the reading of one shape, which calls `label` and then one of the methods below it."""
        self._current = (f"{self.name}: {number}", "", 0)
        with blaming(self._current[0]):
            yield

    def label(self, label: str | int, layer: float = 0, is_id: bool = False) -> None:
        if not isinstance(label, str | int) or not str(label).strip():
            raise ValueError("its label is empty or no text")
        self._current = (self._current[0], label if is_id else str(label), layer)

    def polygon(self, parts: Sequence[Any], holes: Sequence[Any] = (), kind: str = "mask") -> None:
        """The union of the parts. With under three corners they have no area, and count as a line or a point."""
        rings = [as_points(part) for part in parts]
        solid = [ring for ring in rings if len(ring) > 2]
        if not solid:
            return self.line(rings[0], "line" if len(rings[0]) > 1 else "point")
        corners = np.concatenate(solid)
        if kind == "mask" and not self.scaled and corners.max() <= _SHARE and _are_shares(corners):
            raise UnitaxError(
                f"{self._current[0]} has coordinates from 0 to 1, which are shares of the image, but this format's "
                "are pixels. Multiply them by the image's width and height."
            )
        cut = [ring for hole in holes if len(ring := as_points(hole)) > 2]
        self._measure([*solid, *cut])
        draw = partial(raster.outlined, solid, cut) if self.outlined else partial(raster.centred, solid)
        self._add(kind, raster.window_around(corners, 0, self.size), draw)

    def box(self, corners: Any, degrees: float = 0) -> None:
        """From two opposite corners, turned clockwise about its centre."""
        first, second = as_points(corners)
        self.polygon(
            [_placed([[-1, -1], [1, -1], [1, 1], [-1, 1]], (first + second) / 2, (second - first) / 2, degrees)],
            kind="box",
        )

    def ellipse(self, centre: Any, radii: Any, degrees: float = 0) -> None:
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
        circle = np.stack([np.cos(angles), np.sin(angles)], 1)
        self.polygon([_placed(circle, as_points(centre), as_points(radii), degrees)])

    def circle(self, centre: np.ndarray, radius: float) -> None:
        """With its outline."""
        if radius > _MAX_RADIUS:
            raise ValueError(f"its radius is over {_MAX_RADIUS:,} pixels")
        corners = np.array([centre - radius, centre + radius])
        self._add("mask", raster.window_around(corners, 0, self.size), partial(raster.disc, corners))

    def line(self, numbers: Any, kind: str = "line") -> None:
        """A chain of lines, or with the kind 'point' a dot at each point."""
        points = as_points(numbers)
        self._measure([points])
        window = raster.window_around(points, raster.LINE_WIDTH, self.size)
        self._add(kind, window, partial(raster.line if kind == "line" else raster.dots, points))

    def runs(self, counts: Any, box: Window, by_columns: bool = False) -> None:
        """Lengths of stretches inside the box that are outside and inside the shape by turns."""
        lengths = np.array(counts, np.float64)
        if lengths.ndim != 1 or (lengths < 0).any() or (lengths != np.floor(lengths)).any():
            raise ValueError("its RLE holds something other than whole, positive lengths")
        if lengths.sum() != box.area:
            raise ValueError(f"its RLE covers {lengths.sum():,.0f} pixels, but its size is {box.width}x{box.height}")
        box, draw = raster.from_runs(lengths.astype(np.int64), self._inside(box), by_columns)
        self._add("mask", box.within(self.size), draw)

    def bitmap(self, content: bytes, left: Any, top: Any) -> None:
        """An image file's content, with its place."""
        name = self._current[0]
        with images.opened(f"the bitmap of {name}", content) as (picture, _):
            height, width = picture.height, picture.width
        box = self._inside(Window(whole(top), whole(left), height, width))
        self._add("mask", box.within(self.size), partial(raster.bitmap, f"the bitmap of {name}", content, box))

    def _inside(self, box: Window) -> Window:
        """Tools let a mask's box stick out by a pixel or so. By more than that, it belongs to another image."""
        height, width = self.size
        margin = 2 + max(self.size) // 100
        beyond = max(-box.top, -box.left, box.top + box.height - height, box.left + box.width - width)
        if min(box.height, box.width) < 1 or beyond > margin:
            raise ValueError(
                f"its mask of {box.width}x{box.height} at ({box.left}, {box.top}) does not fit {width}x{height}"
            )
        return box

    def _measure(self, rings: list[np.ndarray]) -> None:
        length = sum(cv2.arcLength(ring.astype(np.float32), True) for ring in rings)
        self._outlines += length
        if length > MAX_OUTLINE or self._outlines > MAX_OUTLINES:
            raise ValueError(f"outlines are limited to {MAX_OUTLINE:,} pixels a shape and {MAX_OUTLINES:,} a frame")

    def _add(self, kind: str, window: Window, draw: Callable[[Window], np.ndarray]) -> None:
        name, label, layer = self._current
        self.shapes.append(Shape(name, label, kind, layer, window, draw))
        self._drawn += window.area
        if self._drawn > MAX_DRAWN:
            raise UnitaxError(
                f"{name} takes the frame over the limit of {MAX_DRAWN:,} pixels in its shapes' bounding boxes. "
                "Cut the image into tiles."
            )

    def paint(self, row_of: Callable[[Shape], int | None], undrawn: int, fill_boxes: bool = False) -> np.ndarray:
        """int16 rows [H, W]. What is no mask becomes void (-1), except on masks of its own class.

        `row_of` is None for a label that is no class.
        """
        shapes = [shape for shape in self.shapes if shape.window.area]
        kept, areas = {}, []
        for index, shape in enumerate(shapes):
            patch = shape.draw(shape.window)
            areas.append(np.count_nonzero(patch))
            if self._drawn <= _KEPT:
                kept[index] = patch
        canvas = np.full(self.size, undrawn, np.int16)
        for index in sorted(range(len(shapes)), key=lambda index: (shapes[index].layer, -areas[index])):
            shape, row = shapes[index], row_of(shapes[index])
            patch = kept[index] if kept else shape.draw(shape.window)
            below = canvas[shape.window.slices]
            if row is not None and (shape.kind == "mask" or (shape.kind == "box" and fill_boxes)):
                np.copyto(below, row, where=patch)
            else:
                np.copyto(below, -1, where=patch if row in (None, undrawn) else patch & (below != row))
        return canvas


def _are_shares(corners: np.ndarray) -> bool:
    """Unlike a shape that lies outside the image, or has shrunk to its first pixel."""
    return bool(corners.min() >= 1 - _SHARE and (corners % 1).any())


def _placed(unit: Any, centre: np.ndarray, half_sides: np.ndarray, degrees: float) -> np.ndarray:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (unit * half_sides) @ np.array([[cos, sin], [-sin, cos]]) + centre
