"""One training crop from one frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from unitax.data.reader import VOID

_PADDING = (124, 116, 104)  # ImageNet's mean colour
_LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Augmentation:
    crop: int
    scale: tuple[float, float] = (0.75, 1.33)
    flip: bool = True
    color_jitter: float = 0


def random_crop(
    image: np.ndarray, rows: np.ndarray, how: Augmentation, random: np.random.Generator, focus: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A scaled, perhaps flipped square, padded with void where the frame is too small.

    The window is cut first and only that is resized. With `focus`, it holds a pixel of that row.
    """
    scale = math.exp(random.uniform(*np.log(how.scale)))
    side = max(1, round(how.crop / scale))
    point = None if focus is None else _pixel_of(rows, focus, random)
    window, inside = [], []
    for axis, size in enumerate(rows.shape):
        taken = min(side, size)
        if point is None:
            start = int(random.integers(size - taken + 1))
        else:
            start = min(max(point[axis] - int(taken * random.uniform(0.15, 0.85)), 0), size - taken)
        window.append(slice(start, start + taken))
        inside.append(max(1, round(taken * how.crop / side)))
    image = cv2.resize(image[tuple(window)], inside[::-1], interpolation=cv2.INTER_LINEAR)
    rows = cv2.resize(rows[tuple(window)], inside[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if how.color_jitter:
        image = cv2.transform(image, _color_matrix(how.color_jitter, random))
    if inside != [how.crop, how.crop]:
        top, left = (int(random.integers(how.crop - size + 1)) for size in inside)
        margins = (top, how.crop - inside[0] - top, left, how.crop - inside[1] - left)
        image = cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=_PADDING)
        rows = cv2.copyMakeBorder(rows, *margins, cv2.BORDER_CONSTANT, value=[VOID])
    if how.flip and random.random() < 0.5:
        image, rows = cv2.flip(image, 1), cv2.flip(rows, 1)
    return image, rows


def _pixel_of(rows: np.ndarray, row: int, random: np.random.Generator) -> tuple[int, int] | None:
    for step in (4, 1):  # a coarse look is nearly always enough
        coarse = rows[::step, ::step]
        if len(found := np.flatnonzero(coarse == row)):
            y, x = divmod(int(random.choice(found)), coarse.shape[1])
            return y * step, x * step
    return None


def _color_matrix(strength: float, random: np.random.Generator) -> np.ndarray:
    """Brightness, contrast, saturation and tint as one affine map [3, 4]."""
    brightness, contrast, saturation = np.exp(random.uniform(-strength, strength, 3))
    gain = brightness * np.exp(random.uniform(-strength, strength, (3, 1)) / 4)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    return gain * np.hstack([contrast * mix, np.full((3, 1), (1 - contrast) * 110)])
