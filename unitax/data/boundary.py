"""The loss's weight alpha, which grows towards label boundaries."""

import cv2
import numpy as np

# By the distance to the nearest edge pixel, in whole pixels; the nearest pixel of another label is one further.
_ALPHA = np.array([8] * 15 + [4] * 48 + [2] * 64 + [1] * 129, np.uint8)


def boundary_alpha(labels: np.ndarray) -> np.ndarray:
    """uint8 [H, W]: 8, 4, 2 or 1 where the nearest pixel with another label is under 16, 64, 128 or further away.

    One Euclidean distance transform from the pixels on both sides of every edge serves all labels. That is exact
    across horizontal and vertical edges, and overstates the distance by less than one pixel elsewhere.
    """
    inside = np.ones(labels.shape, bool)
    same = labels[1:] == labels[:-1]
    inside[1:] = same
    inside[:-1] &= same
    same = labels[:, 1:] == labels[:, :-1]
    inside[:, 1:] &= same
    inside[:, :-1] &= same
    if inside.all():
        return np.ones(labels.shape, np.uint8)
    distance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return cv2.LUT(np.minimum(distance, 255, out=distance).astype(np.uint8), _ALPHA)
