"""Colours for classes, and masks painted with them."""

import colorsys
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

Color = tuple[int, int, int]


def color_for(name: str) -> Color:
    """A bright colour that depends on the name alone."""
    bits = zlib.crc32(name.encode()).to_bytes(4, "big")
    red, green, blue = colorsys.hsv_to_rgb(bits[0] / 256, 0.45 + bits[1] / 512, 0.6 + bits[2] / 640)
    return round(red * 255), round(green * 255), round(blue * 255)


def paint(rows: np.ndarray, colors: Sequence[Color]) -> np.ndarray:
    """[H, W] rows as RGB. Row -1 is black."""
    return np.array([*colors, (0, 0, 0)], np.uint8).take(rows, axis=0)


def blend(image: np.ndarray, painted: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(image, 0.4, painted, 0.6, 0)


def shrink(picture: np.ndarray, longest: int) -> np.ndarray:
    """An RGB picture, or a map of rows, with no side over `longest`."""
    scale = min(1, longest / max(picture.shape[:2]))
    size = (max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale)))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if picture.ndim == 3 else cv2.INTER_NEAREST_EXACT)
