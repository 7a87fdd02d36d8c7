"""Colours for classes, and masks painted with them."""

import colorsys
import itertools
import zlib
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from unitax.core.words import is_background

Color = tuple[int, int, int]
BLACK: Color = (0, 0, 0)  # of void and backgrounds, which are not tinted

_APART = 28  # in CIELAB: at this distance two tints over a photo still read as different colours
_DARKEST, _GREYEST = 38, 30  # lightness and chroma below which a tint looks like a shadow or like no tint at all


def color_for(name: str) -> Color:
    """A bright colour that depends on the name alone."""
    bits = zlib.crc32(name.encode()).to_bytes(4, "big")
    red, green, blue = colorsys.hsv_to_rgb(bits[0] / 256, 0.45 + bits[1] / 512, 0.6 + bits[2] / 640)
    return round(red * 255), round(green * 255), round(blue * 255)


def distinct_colors(wishes: Sequence[Sequence[Color]], taken: Sequence[Color] = ()) -> list[Color]:
    """A colour for each class: the first of its wishes that is unlike all the others, else the most unlike there is.

    Every class's first wish goes before any second one. The colours also keep away from those that are `taken`.
    """
    chosen: dict[int, Color] = {}
    used = _lab([BLACK, *taken])
    for round_of_wishes in itertools.zip_longest(*wishes):
        for index, wish in enumerate(round_of_wishes):
            if wish and index not in chosen and np.linalg.norm(used - _lab([wish]), axis=1).min() >= _APART:
                chosen[index] = wish
                used = np.vstack([used, _lab([wish])])
    colors, places = _palette()
    gaps = np.linalg.norm(places[:, None] - used, axis=2).min(1)
    for index in range(len(wishes)):
        if index not in chosen:
            farthest = int(gaps.argmax()) if gaps.any() else index % len(colors)  # past thousands, colours repeat
            chosen[index] = colors[farthest]
            gaps = np.minimum(gaps, np.linalg.norm(places - places[farthest], axis=1))
    return [chosen[index] for index in range(len(wishes))]


def overlay_color(name: str, color: Color) -> Color:
    """A class's colour on a photo. A background has none, so that the things in front of it stand out."""
    return BLACK if is_background(name) else color


def marker_color(class_colors: Sequence[Color]) -> Color:
    """A colour for OOD pixels or errors that is unlike every class's: magenta, where that is free."""
    return distinct_colors([[(255, 0, 200)]], class_colors)[0]


@cache
def _palette() -> tuple[list[Color], np.ndarray]:
    """Colours that show as a tint, and their places in CIELAB."""
    levels = range(0, 256, 17)
    colors = list(itertools.product(levels, levels, levels))
    places = _lab(colors)
    visible = (places[:, 0] >= _DARKEST) & (np.hypot(places[:, 1], places[:, 2]) >= _GREYEST)
    return list(itertools.compress(colors, visible)), places[visible]


def _lab(colors: Sequence[Color]) -> np.ndarray:
    return cv2.cvtColor(np.array([colors], np.float32) / 255, cv2.COLOR_RGB2Lab)[0]


def paint(rows: np.ndarray, colors: Sequence[Color]) -> np.ndarray:
    """[H, W] rows as RGB. Row -1 is black."""
    return np.array([*colors, BLACK], np.uint8).take(rows, axis=0)


def tint(image: np.ndarray, rows: np.ndarray, colors: Sequence[Color]) -> np.ndarray:
    """The image in its classes' colours, without its own. Row -1 and black classes stay as they are."""
    tinted = cv2.addWeighted(grey(image), 0.4, paint(rows, colors), 0.6, 0)
    plain = np.array([not any(color) for color in (*colors, BLACK)], np.uint8).take(rows)
    return cv2.copyTo(image, plain, tinted)


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def highlight(image: np.ndarray, where: np.ndarray, color: Color) -> np.ndarray:
    """The image in grey, with the pixels that are true in `where` [H, W] in a colour."""
    return tint(grey(image), where.astype(bool).astype(np.int8) - 1, [color])


def shrink(picture: np.ndarray, longest: int) -> np.ndarray:
    """An RGB picture, or a map of rows, with no side over `longest`."""
    scale = min(1, longest / max(picture.shape[:2]))
    size = (max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale)))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if picture.ndim == 3 else cv2.INTER_NEAREST_EXACT)
