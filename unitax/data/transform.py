"""A user's own augmentation, as a function or an Albumentations pipeline."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data.reader import VOID

Transform = Callable[..., Any]
_FORM = "A transform takes (image, mask) and returns both: uint8 RGB [H, W, 3] and integer labels [H, W]."


def check_transform(transform: Transform) -> None:
    try:
        inspect.signature(transform).bind("image", "mask")
    except TypeError:
        raise UnitaxError(f"{_FORM} Got {transform!r}.") from None


def apply_transform(
    transform: Transform, image: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Whatever the transform adds to the mask, such as the corners of a rotation, becomes void."""
    if any(kind.__module__.startswith("albumentations") for kind in type(transform).__mro__):
        if hasattr(transform, "set_random_seed"):  # or each loader process would repeat the draws of the others
            transform.set_random_seed(int(random.integers(1 << 31)))
        # It fills masks with 0, so for the call that must mean void and not the first label.
        result = transform(image=image.copy(), mask=(labels + 1).astype(np.uint16))
        new_image, new_labels = np.asarray(result["image"]), np.asarray(result["mask"]).astype(np.int32) - 1
    else:
        result = transform(image.copy(), labels.copy())
        pair = (result.get("image"), result.get("mask")) if isinstance(result, Mapping) else result
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UnitaxError(f"{_FORM} It returned a {type(result).__name__}.")
        new_image, new_labels = map(np.asarray, pair)
    if new_image.dtype != np.uint8 or new_image.shape != (*new_labels.shape, 3) or new_labels.dtype.kind not in "iu":
        raise UnitaxError(
            f"{_FORM} It returned {new_image.dtype} {[*new_image.shape]} and {new_labels.dtype} "
            f"{[*new_labels.shape]}. Leave out normalising and converting to tensors: the model gets RGB in [0, 1]."
        )
    new_labels = np.where(np.isin(new_labels, np.unique(labels)), new_labels.astype(np.int16), np.int16(VOID))
    return np.ascontiguousarray(new_image), np.ascontiguousarray(new_labels)
