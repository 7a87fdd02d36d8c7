"""Bilinear upsampling as many small matrix products.

A *cell* is the block of output pixels that lie between the same four neighbouring logits, so its upsampled logits are
`taps [n, 4] @ corners [4, C]`. This holds at any ratio of sizes: where cells differ in size they are padded to n
slots. Cells do not depend on each other, so any number of them makes a tile.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unitax.core.errors import UnitaxError

# The operations work in base 2, because exp2 is up to four times faster than exp on CPUs.
LOG2_E = math.log2(math.e)
# Exponents are clamped here: low enough not to show in float32 sums, high enough to keep slow denormals away.
FLOOR = -86.0
# With less mass than this in a sum, that clamping could show in the result.
UNDERFLOW = 2.0 ** (FLOOR + 40)
_MOST_SLOTS = 8  # per axis; larger cells are cut up, so that a tile of one cell is small too
_TILE_VALUES = {"cpu": 1 << 21, "cuda": 1 << 26}


def tile_values(device: torch.device) -> int:
    return _TILE_VALUES.get(device.type, _TILE_VALUES["cuda"])


@dataclass(frozen=True)
class _Axis:
    corners: np.ndarray  # [cells, 2] indexes of logits; [cells, 1] where the size does not change
    taps: np.ndarray  # [cells, slots, 2] their weights for each slot
    pixels: np.ndarray  # [cells, slots] the output index in each slot, or the output size in an empty one
    slots: np.ndarray  # [output size] the inverse: cell * slots + slot


def _axis(source: int, target: int) -> _Axis:
    """As F.interpolate(align_corners=False) samples, in integer arithmetic."""
    pixel = np.arange(target)
    if source == target:
        return _Axis(pixel[:, None], np.ones((target, 1, 1)), pixel[:, None], pixel)
    left, remainder = np.divmod((2 * pixel + 1) * source - target, 2 * target)
    slot = (pixel - np.searchsorted(left, left)) % _MOST_SLOTS
    cell = np.cumsum(slot == 0) - 1
    shape = (cell[-1] + 1, slot.max() + 1)
    share, pixels = np.zeros(shape), np.full(shape, target)
    share[cell, slot], pixels[cell, slot] = remainder / (2 * target), pixel
    corners = (left[slot == 0, None] + [0, 1]).clip(0, source - 1)
    return _Axis(corners, np.stack([1 - share, share], -1), pixels, cell * shape[1] + slot)


class Cells:
    """The N cells of a batch: where their corners are, and the way between images and slots."""

    def __init__(
        self, batch: int, source: tuple[int, int], size: tuple[int, int], device: torch.device, dtype: torch.dtype
    ) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device, dtype=dtype if array.dtype.kind == "f" else torch.long)

        rows, columns = _axis(source[0], size[0]), _axis(source[1], size[1])
        self._shape = (batch, len(rows.pixels), len(columns.pixels), rows.pixels.shape[1], columns.pixels.shape[1])
        self._pixels = (tensor(rows.pixels.ravel()), tensor(columns.pixels.ravel()))
        self._slots = (tensor(rows.slots), tensor(columns.slots))
        self.slots = self._shape[3] * self._shape[4]
        self._sides = (rows.corners.shape[1], columns.corners.shape[1])
        self._shares = (tensor(rows.taps[..., -1].T.copy()), tensor(columns.taps[..., -1].T.copy()))  # of far corners

        corners = rows.corners[:, None, :, None] * source[1] + columns.corners[None, :, None, :]
        starts = np.arange(batch)[:, None, None] * source[0] * source[1]
        self.corners = tensor(starts + corners.reshape(-1, corners[0, 0].size)).flatten(0, 1)  # [N, 4]

        # Cells share a few patterns of taps: at an integer stride, one for the inside and one for each border.
        (row_taps, row_kind), (column_taps, column_kind) = (
            np.unique(axis.taps, axis=0, return_inverse=True) for axis in (rows, columns)
        )
        patterns = torch.einsum("aiu,bjv->abijuv", tensor(row_taps), tensor(column_taps))
        self._patterns = patterns.reshape(-1, self.slots, self.corners.shape[1])
        self._kinds = tensor((row_kind.reshape(-1, 1) * len(column_taps) + column_kind.ravel()).ravel()).repeat(batch)

    def __len__(self) -> int:
        return len(self.corners)

    def per_tile(self, classes: int) -> int:
        """How many cells fit the cache on a CPU, or the memory budget on a GPU."""
        return max(1, tile_values(self.corners.device) // (self.slots * max(classes, 16)))

    def load(self, flat: Tensor, which: slice | Tensor) -> tuple[Tensor, Tensor]:
        """The taps [T, n, 4] and corners [T, 4, C] of some cells, from logits [B * h * w, C]."""
        return self._patterns.index_select(0, self._kinds[which]), functional.embedding(self.corners[which], flat)

    def upsampler(self, which: Tensor, room: Tensor) -> Callable[[Tensor], Tensor]:
        """From any values [C, B * h * w] to [C, n, T] for some cells. With classes first, two blends beat bmm.

        Each result may lie in `room` and so replace the last. That spares asking the system for new pages each time.
        """
        _, rows, columns, tall, wide = self._shape
        corners, count = self.corners.index_select(0, which).T.flatten(), len(which)
        if self._sides[0] == 2:
            down = self._shares[0][:, None, which // columns % rows].expand(tall, wide, count).contiguous()
        if self._sides[1] == 2:
            across = self._shares[1][:, which % columns]

        def upsample(flat: Tensor) -> Tensor:
            values = flat.gather(1, corners.expand(len(flat), -1)).view(len(flat), *self._sides, count)
            if self._sides[1] == 2:
                values = torch.lerp(values[:, :, :1], values[:, :, 1:], across)
            if self._sides[0] == 2:
                out = room[: len(flat) * down.numel()].view(len(flat), *down.shape)
                values = torch.lerp(values[:, :1], values[:, 1:], down, out=out)
            return values.flatten(1, 2)

        return upsample

    def gather(self, image: Tensor, fill: float) -> Tensor:
        """[B, H, W] -> [N, n], with `fill` in empty slots."""
        if self.slots == 1:
            return image.reshape(-1, 1)
        batch, rows, columns, tall, wide = self._shape
        slots = _select(functional.pad(image, (0, 1, 0, 1), value=fill), *self._pixels)
        return slots.view(batch, rows, tall, columns, wide).transpose(2, 3).reshape(-1, self.slots)

    def scatter(self, values: Tensor) -> Tensor:
        """[N, n] -> [B, H, W]."""
        batch, rows, columns, tall, wide = self._shape
        if self.slots == 1:
            return values.view(batch, rows, columns)
        return _select(
            values.view(self._shape).transpose(2, 3).reshape(batch, rows * tall, columns * wide), *self._slots
        )


def _select(image: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    image = image.index_select(1, rows)
    return image.gather(2, columns.expand(*image.shape[:2], -1))


_cells = lru_cache(maxsize=4)(Cells)


def cells_for(logits: Tensor, size: tuple[int, int]) -> Cells:
    dtype = torch.promote_types(logits.dtype, torch.float32)
    # The cached tensors may serve any later caller, such as a training step, so this one's modes must not shape them.
    with torch.inference_mode(False), torch.autocast(logits.device.type, enabled=False):
        return _cells(len(logits), (logits.shape[2], logits.shape[3]), size, logits.device, dtype)


def flatten(logits: Tensor) -> Tensor:
    """[B, C, h, w] -> a new [B * h * w, C] of at least float32, in base 2, with each row's largest value at 0.

    Softmax ignores a shift that all classes share, and so does softmax after bilinear upsampling. A logit of -inf,
    which masks a class, becomes finite so that a tap of 0 cannot make it NaN.
    """
    last = logits.permute(0, 2, 3, 1)
    flat = last.new_empty(last.shape, dtype=torch.promote_types(logits.dtype, torch.float32))
    rows = max(1, tile_values(logits.device) // last[:, 0].numel())  # so that each pass finds the last in the cache
    for band, values in zip(flat.split(rows, 1), last.split(rows, 1), strict=True):
        band.copy_(values)
        band.sub_(band.amax(3, keepdim=True).clamp_(min=-1e30)).mul_(LOG2_E).clamp_(min=-1e30)
    return flat.flatten(0, 2)


def product(taps: Tensor, values: Tensor, out: Tensor | None = None) -> Tensor:
    """`taps @ values` for each cell, where one side of `taps` counts its corners."""
    if taps.shape[1:] == (1, 1):  # stride 1, for which bmm is several times slower
        return torch.mul(taps, values, out=out)
    if not torch.compiler.is_compiling():
        return torch.bmm(taps, values, out=out)
    # Written out corner by corner, it fuses with the passes around it, which a matrix product does not.
    if taps.shape[2] <= taps.shape[1]:
        return reduce(torch.add, [taps[:, :, k, None] * values[:, None, k] for k in range(taps.shape[2])])
    return torch.stack([(taps[:, k, :, None] * values).sum(1) for k in range(taps.shape[1])], 1)


def checked_membership(logits: Tensor, membership: Any) -> Tensor:
    """The table as booleans on the logits' device, once the shapes are known to fit."""
    table = torch.as_tensor(membership, device=logits.device).bool()
    if logits.ndim != 4 or table.ndim != 2 or table.shape[1] != logits.shape[1] or not table.numel():
        raise UnitaxError(
            f"Expected logits [B, C, h, w] and membership [K, C], but got {[*logits.shape]} and {[*table.shape]}."
        )
    return table
