"""One image through the network: the working size, flips and scales, and windows that bound the memory."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.data.scaling import reduce, scaled
from unitax.inference.options import Options
from unitax.models.contract import cover, device_of, pad_to_multiple, size_multiple, stride_of
from unitax.ops.decoding import decode

# An image that would need more than this goes through windows. The rule does not depend on the machine, so
# neither does a score.
_BUDGET = 2.5e9
_NETWORK_BYTES_PER_PIXEL = 300
_ALIGNMENT = 32


class Tile(NamedTuple):
    """The logits of one window. Upsampled to `size` and cut to `inner`, they decide the image's pixels at `place`."""

    logits: Tensor  # [1, C, h, w]
    size: tuple[int, int]
    inner: tuple[slice, slice]
    place: tuple[slice, slice]


def segment(
    model: nn.Module,
    image: np.ndarray,
    membership: np.ndarray,
    options: Options,
    working_size: int | None = None,
    confidence: bool = False,
) -> tuple[np.ndarray, ...]:
    """For uint8 RGB [H, W, 3]: each pixel's best row of `membership`, OOD flag and, if asked, confidence."""
    table = torch.as_tensor(membership, device=device_of(model))
    kinds = (np.int16, bool, np.float32) if confidence else (np.int16, bool)
    results = tuple(np.empty(image.shape[:2], kind) for kind in kinds)
    for tile in tiles(model, image, table.shape[1], options, working_size):
        for result, found in zip(results, decode(tile.logits, table, tile.size, confidence=confidence), strict=True):
            result[tile.place] = found[0][tile.inner].cpu().numpy()
    return results


def tiles(
    model: nn.Module, image: np.ndarray, classes: int, options: Options, working_size: int | None = None
) -> Iterator[Tile]:
    """The logits of a whole image. Scales that the options name take the place of the working size."""
    seen = reduce(image, None if options.scales else working_size)
    height, width = seen.shape[:2]
    side = options.window or _automatic_window(model, classes, height * width, options) or max(height, width)
    for window_y, kept_y in _windows(height, side):
        for window_x, kept_x in _windows(width, side):
            window = torch.tensor(seen[None, window_y, window_x], device=device_of(model))
            pixels = to_input(window, size_multiple(model))
            rows = _at_full_size(window_y.start, pixels.shape[2], kept_y, image.shape[0], height)
            columns = _at_full_size(window_x.start, pixels.shape[3], kept_x, image.shape[1], width)
            yield Tile(_logits(model, pixels, options), *zip(rows, columns, strict=True))


def to_input(images: Tensor, multiple: int) -> Tensor:
    """uint8 [B, H, W, 3] as the network's input, extended to a multiple so that the logits align exactly."""
    return pad_to_multiple(images.permute(0, 3, 1, 2).float() / 255, multiple, "replicate")


@torch.inference_mode()
def _logits(model: nn.Module, pixels: Tensor, options: Options) -> Tensor:
    """With several views, the log of their summed probabilities, on the grid of the finest."""
    multiple = size_multiple(model)
    sizes = [
        [cover(max(1, round(side * scale)), multiple) * multiple for side in pixels.shape[2:]]
        for scale in options.scales or [1]
    ]
    total = None
    for size in sorted(sizes, reverse=True):
        view = pixels
        if size != [*pixels.shape[2:]]:
            view = functional.interpolate(pixels, size, mode="bilinear", antialias=size[0] < pixels.shape[2])
        for mirrored in (False, True) if options.flip else (False,):
            logits = model(view.flip(3)).flip(3) if mirrored else model(view)
            if len(sizes) == 1 and not options.flip:
                return logits
            if total is None:
                total = logits.log_softmax(1)
            else:
                logits = functional.interpolate(logits, total.shape[2:], mode="bilinear")
                torch.logaddexp(total, logits.log_softmax(1), out=total)
    assert total is not None
    return total


def _automatic_window(model: nn.Module, classes: int, pixels: int, options: Options) -> int | None:
    if getattr(model, "whole_images", False):  # it resizes its input, so its memory does not grow with the image
        return None
    scales = options.scales or [1]
    copies = 4 if options.flip or len(scales) > 1 else 2.5
    per_pixel = (_NETWORK_BYTES_PER_PIXEL + copies * 4 * classes / stride_of(model) ** 2) * max(scales) ** 2
    return None if pixels * per_pixel <= _BUDGET else max(256, math.isqrt(int(_BUDGET / per_pixel)))


def _windows(size: int, side: int) -> Iterator[tuple[slice, slice]]:
    """Along one axis: what each window sees, and the part that it decides.

    Neighbours overlap, and each pixel is decided by a window in which it has at least `margin` pixels of context.
    """
    margin = cover(side // 8, _ALIGNMENT) * _ALIGNMENT
    count = 1 if size <= side else cover(size - 2 * margin, (side - 2 * margin) // _ALIGNMENT * _ALIGNMENT)
    pitch = cover(cover(size - 2 * margin, count), _ALIGNMENT) * _ALIGNMENT
    cuts = [0, *(margin + index * pitch for index in range(1, count)), size]
    for start, stop in pairwise(cuts):
        yield slice(max(0, start - margin), stop + margin), slice(start, stop)


def _at_full_size(start: int, length: int, kept: slice, full: int, seen: int) -> tuple[int, slice, slice]:
    """Along one axis: a tile's `size`, `inner` and `place`, from its window in the `seen` pixels of `full`."""
    places = (start, start + length, kept.start, kept.stop)
    first, last, kept_first, kept_last = (scaled(place, full, seen) for place in places)
    return last - first, slice(kept_first - first, kept_last - first), slice(kept_first, kept_last)
