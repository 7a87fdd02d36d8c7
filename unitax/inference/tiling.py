"""One image through the network: flips and scales, and windows that bound the memory."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unitax.inference.options import Options
from unitax.models.base import SegmentationModel
from unitax.models.contract import cover, pad_to_multiple
from unitax.ops.decoding import decode

# An image that would need more than this goes through windows. The rule does not depend on the machine, so
# neither does a score.
_BUDGET = 2.5e9
_NETWORK_BYTES_PER_PIXEL = 300
_ALIGNMENT = 32


@torch.inference_mode()
def segment(
    model: SegmentationModel, image: np.ndarray, membership: np.ndarray, options: Options
) -> tuple[np.ndarray, np.ndarray]:
    """The best row of `membership` as int16, and the OOD flag, for each pixel of uint8 RGB [H, W, 3]."""
    device, (height, width) = model.mean.device, image.shape[:2]
    table = torch.as_tensor(membership, device=device)
    side = options.window or _automatic_window(model, table.shape[1], height * width, options) or max(height, width)
    rows, ood = np.empty((height, width), np.int16), np.empty((height, width), bool)
    for seen_y, kept_y, inner_y in _windows(height, side):
        for seen_x, kept_x, inner_x in _windows(width, side):
            pixels = to_input(torch.tensor(image[None, seen_y, seen_x], device=device), model.stride)
            found = decode(_logits(model, pixels, options), table, pixels.shape[2:])
            rows[kept_y, kept_x], ood[kept_y, kept_x] = (part[0, inner_y, inner_x].cpu().numpy() for part in found)
    return rows, ood


def to_input(images: Tensor, stride: int) -> Tensor:
    """uint8 [B, H, W, 3] as the network's input, extended to a multiple of the stride so that logits align exactly."""
    return pad_to_multiple(images.permute(0, 3, 1, 2).float() / 255, stride, "replicate")


def _logits(model: SegmentationModel, pixels: Tensor, options: Options) -> Tensor:
    """With several views, the log of their summed probabilities, on the grid of the finest."""
    stride = model.stride
    sizes = [
        [cover(max(1, round(side * scale)), stride) * stride for side in pixels.shape[2:]] for scale in options.scales
    ]
    total = None
    for size in sorted(sizes, reverse=True):
        scaled = pixels
        if size != [*pixels.shape[2:]]:
            scaled = functional.interpolate(pixels, size, mode="bilinear", antialias=size[0] < pixels.shape[2])
        for mirrored in (False, True) if options.flip else (False,):
            logits = model(scaled.flip(3)).flip(3) if mirrored else model(scaled)
            if len(sizes) == 1 and not options.flip:
                return logits
            if total is None:
                total = logits.log_softmax(1)
            else:
                logits = functional.interpolate(logits, total.shape[2:], mode="bilinear")
                torch.logaddexp(total, logits.log_softmax(1), out=total)
    assert total is not None
    return total


def _automatic_window(model: SegmentationModel, classes: int, pixels: int, options: Options) -> int | None:
    copies = 4 if options.flip or len(options.scales) > 1 else 2.5
    per_pixel = (_NETWORK_BYTES_PER_PIXEL + copies * 4 * classes / model.stride**2) * max(options.scales) ** 2
    return None if pixels * per_pixel <= _BUDGET else max(256, math.isqrt(int(_BUDGET / per_pixel)))


def _windows(size: int, side: int) -> Iterator[tuple[slice, slice, slice]]:
    """Along one axis: what each window sees, the part that it decides, and where that part lies inside it.

    Neighbours overlap, and each pixel is decided by a window in which it has at least `margin` pixels of context.
    """
    margin = cover(side // 8, _ALIGNMENT) * _ALIGNMENT
    count = 1 if size <= side else cover(size - 2 * margin, (side - 2 * margin) // _ALIGNMENT * _ALIGNMENT)
    pitch = cover(cover(size - 2 * margin, count), _ALIGNMENT) * _ALIGNMENT
    cuts = [0, *(margin + index * pitch for index in range(1, count)), size]
    for start, stop in pairwise(cuts):
        first = max(0, start - margin)
        yield slice(first, stop + margin), slice(start, stop), slice(start - first, stop - first)
