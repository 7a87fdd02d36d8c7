"""One image through the network: the working size, flips and scales, and windows that bound the memory."""

import math
from collections.abc import Iterator, Sequence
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
_CPU_BATCH_PIXELS = 250_000  # a CPU gains from a batch only as long as each call's overhead counts


class Tile(NamedTuple):
    """The logits of one window. Upsampled to `size` and cut to `inner`, they decide the image's pixels at `place`."""

    logits: Tensor  # [B, C, h, w]
    size: tuple[int, int]
    inner: tuple[slice, slice]
    place: tuple[slice, slice]


def segment(
    model: nn.Module,
    images: Sequence[np.ndarray],
    membership: np.ndarray,
    options: Options,
    working_size: int | None = None,
    confidence: bool = False,
) -> list[tuple[np.ndarray, ...]]:
    """For each uint8 RGB [H, W, 3], all of one size: the best rows of `membership`, OOD flags and any confidence."""
    table = torch.as_tensor(membership, device=device_of(model))
    kinds = (np.int16, bool, np.float32) if confidence else (np.int16, bool)
    results = [np.empty((len(images), *images[0].shape[:2]), kind) for kind in kinds]
    for tile in tiles(model, images, table.shape[1], options, working_size):
        for result, found in zip(results, decode(tile.logits, table, tile.size, confidence=confidence), strict=True):
            result[:, *tile.place] = found[:, *tile.inner].cpu().numpy()
    return list(zip(*results, strict=True))


def batch_pixels(model: nn.Module, classes: int, options: Options) -> float:
    """How many pixels a batch should have at most."""
    if _takes_whole_images(model):
        return 0
    fitting = _BUDGET / _bytes_per_pixel(model, classes, options)
    return min(fitting, _CPU_BATCH_PIXELS) if device_of(model).type == "cpu" else fitting


def tiles(
    model: nn.Module, images: Sequence[np.ndarray], classes: int, options: Options, working_size: int | None = None
) -> Iterator[Tile]:
    """The logits of whole images of one size. Scales that the options name take the place of the working size."""
    seen = torch.from_numpy(np.stack([reduce(image, None if options.scales else working_size) for image in images]))
    height, width = seen.shape[1:3]
    side = options.window or _automatic_window(model, classes, height * width, options) or max(height, width)
    for window_y, kept_y in _windows(height, side):
        for window_x, kept_x in _windows(width, side):
            window = seen[:, window_y, window_x].to(device_of(model))
            pixels = to_input(window, size_multiple(model))
            rows = _at_full_size(window_y.start, pixels.shape[2], kept_y, images[0].shape[0], height)
            columns = _at_full_size(window_x.start, pixels.shape[3], kept_x, images[0].shape[1], width)
            size, inner, place = (rows[0], columns[0]), (rows[1], columns[1]), (rows[2], columns[2])
            yield Tile(_logits(model, pixels, options), size, inner, place)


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
            logits = (model(view.flip(3)).flip(3) if mirrored else model(view)).float()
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
    fitting = _BUDGET / _bytes_per_pixel(model, classes, options)
    return None if pixels <= fitting or _takes_whole_images(model) else max(256, math.isqrt(int(fitting)))


def _bytes_per_pixel(model: nn.Module, classes: int, options: Options) -> float:
    scales = options.scales or [1]
    copies = 4 if options.flip or len(scales) > 1 else 2.5
    return (_NETWORK_BYTES_PER_PIXEL + copies * 4 * classes / stride_of(model) ** 2) * max(scales) ** 2


def _takes_whole_images(model: nn.Module) -> bool:
    """Such a model resizes its input, so its memory does not depend on the image's size."""
    return getattr(model, "whole_images", False)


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
