"""The working size. A network knows things at the sizes that it was trained on, so sharper frames are reduced."""

import cv2
import numpy as np

# A frame up to this much larger stays as it is. Training scales its crops by more than that anyway.
TOLERANCE = 1.25


def reduced_size(height: int, width: int, working_size: int | None) -> tuple[int, int]:
    """The size at which the network sees a frame. `working_size` is a length for its shorter side."""
    if working_size is None or min(height, width) <= TOLERANCE * working_size:
        return height, width
    short = min(height, width)
    return scaled(height, working_size, short), scaled(width, working_size, short)


def scaled(length: int, to: int, of: int) -> int:
    """length * to / of, rounded in integers, so that an ONNX file arrives at the same size."""
    return (2 * length * to + of) // (2 * of)


def reduce(picture: np.ndarray, working_size: int | None) -> np.ndarray:
    """RGB [H, W, 3] by averaging, or rows [H, W] by the nearest pixel."""
    height, width = reduced_size(picture.shape[0], picture.shape[1], working_size)
    if (height, width) == picture.shape[:2]:
        return picture
    method = cv2.INTER_AREA if picture.ndim == 3 else cv2.INTER_NEAREST_EXACT
    return cv2.resize(picture, (width, height), interpolation=method)
