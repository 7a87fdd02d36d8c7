"""Five ways to spoil a mask, as people and scripts do. Each returns None where the frame offers no such fault."""

import cv2
import numpy as np

SHIFT = (0.02, 0.06)  # of the width: 10 to 29 pixels on CamVid
LEAST_CLASS = 0.01  # of the frame, for a class to be painted as another
LEAST_OBJECT = 0.003  # of the frame, for an object to go missing: 520 pixels on CamVid


def mirrored(rows, rng, **_):
    return rows[:, ::-1]


def shifted(rows, rng, **_):
    length, angle = rng.uniform(*SHIFT) * rows.shape[1], rng.uniform(0, 2 * np.pi)
    ys = (np.arange(rows.shape[0]) - round(length * np.sin(angle))).clip(0, rows.shape[0] - 1)
    xs = (np.arange(rows.shape[1]) - round(length * np.cos(angle))).clip(0, rows.shape[1] - 1)
    return rows[np.ix_(ys, xs)]


def of_another_frame(rows, rng, other, **_):
    return cv2.resize(other(), rows.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def class_as_another(rows, rng, classes, **_):
    large = [row for row in classes if (rows == row).mean() >= LEAST_CLASS]
    if not large:
        return None
    old = rng.choice(large)
    return np.where(rows == old, rng.choice([row for row in classes if row != old]), rows).astype(np.int16)


def missing_object(rows, rng, classes, objects, **_):
    """One connected piece of an object class takes the nearest labels of other classes."""
    pieces = []
    for row in objects:
        _, numbers, stats, _ = cv2.connectedComponentsWithStats((rows == row).view(np.uint8))
        pieces += [
            (row, numbers, n) for n in np.flatnonzero(stats[:, cv2.CC_STAT_AREA] >= LEAST_OBJECT * rows.size) if n
        ]
    if not pieces:
        return None
    row, numbers, number = pieces[rng.integers(len(pieces))]
    around = np.isin(rows, classes) & (rows != row)
    if not around.any():
        return None
    _, nearest = cv2.distanceTransformWithLabels(
        (~around).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.where(numbers == number, rows[around][nearest - 1], rows)


WAYS = [mirrored, shifted, of_another_frame, class_as_another, missing_object]
