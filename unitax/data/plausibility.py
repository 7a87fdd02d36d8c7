"""Measures that tell labels from other pictures. Drafting and checking share them."""

from collections.abc import Sequence

import cv2
import numpy as np

_SIDE = 32
_FEWEST_ALIKE = 4  # fewer masks may be alike by chance
_ALIKE_IOU = 0.85  # a camera's field of view shifts a little from frame to frame


def miniature(values: np.ndarray) -> np.ndarray:
    """A map of any size, sampled on one small grid."""
    ys, xs = ((2 * np.arange(_SIDE) + 1) * size // (2 * _SIDE) for size in values.shape)
    return values[np.ix_(ys, xs)]


def all_alike(miniatures: Sequence[np.ndarray], present: Sequence[int] | np.ndarray) -> bool:
    """Whether each of the values that are `present` lies in the same place in all masks."""
    if len(miniatures) < _FEWEST_ALIKE:
        return False
    stack = np.stack(miniatures)
    for value in present:
        here = stack == value
        usual = here.mean(0) > 0.5
        if np.count_nonzero(here & usual) <= _ALIKE_IOU * np.count_nonzero(here | usual):
            return False
    return True


def relief(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a map is flat, and where it slopes: a pixel has a lower and a higher neighbour, as on a smoothed edge."""
    values = values if values.dtype in (np.uint8, np.uint16, np.int16) else values.astype(np.float64)
    lowest, highest = cv2.erode(values, np.ones((3, 3))), cv2.dilate(values, np.ones((3, 3)))
    return lowest == highest, (lowest < values) & (values < highest)


def steps(values: np.ndarray) -> tuple[int, int]:
    """Along the rows: how many pixels lie between a lower and a higher one, and how often the value changes."""
    signs = np.sign(np.diff(values.astype(np.int32), axis=1))
    return int(np.count_nonzero(signs[:, 1:] * signs[:, :-1] > 0)), int(np.count_nonzero(signs))
