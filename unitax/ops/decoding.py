"""From universal logits to one dataset's classes: sum the probabilities in each class, then take the best.

Here classes lie along the first axis, so that every sum and maximum runs over whole vectors of pixels. A *level* is
the base-2 log of a mass. A row of one class needs no exponential, since its level is its logit.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.ops.cells import FLOOR, LOG2_E, UNDERFLOW, Cells, cells_for, checked_membership, tile_values

_MARGIN = 0.01  # a lead, in bits, that rounding cannot undo
_MASKED = -1e30  # stands for a logit of -inf, which a weight of 0 would turn into NaN
_LEAST_SETTLED = 0.1  # with a smaller share of cells to spare, looking for them costs more than it saves


@torch.no_grad()
def decode(
    logits: Tensor, membership: Tensor, size: Sequence[int] | None = None, *, confidence: bool = False
) -> tuple[Tensor, ...]:
    """Each pixel's best row of `membership`, and whether it is out of distribution (OOD); both [B, H, W].

    A pixel is OOD when the mass of the classes that no row holds beats that of every row. Logits [B, C, h, w] are
    upsampled bilinearly to `size` (by default they keep theirs), but never built at that size.

    Args:
        membership: [K, C] booleans: the scored classes of one dataset.
        confidence: adds a third result, the best row's probability as float [B, H, W].
    """
    membership = checked_membership(logits, membership)
    if not membership.any():
        raise UnitaxError("No row of membership holds any class, so there is nothing to decode to.")
    if size is not None and (isinstance(size, int) or len(size) != 2 or min(size) < 1):
        raise UnitaxError(f"size is (height, width), but got {size}.")
    height, width = logits.shape[2:] if size is None else size
    cells = cells_for(logits, (int(height), int(width)))

    # Rows and the OOD flag travel together as 2 * row + flag.
    codes = torch.empty(len(cells), cells.slots, dtype=torch.int32, device=logits.device)
    with torch.autocast(logits.device.type, enabled=False):
        decoder = _Decoder(logits, membership, cells)
        shares = decoder.scored.new_empty(codes.shape) if confidence else None
        waiting = torch.arange(len(cells), device=logits.device)
        if cells.slots > 4 and shares is None:
            waiting = decoder.fill_settled(codes)
        for start in range(0, len(waiting), decoder.per_tile):
            which = waiting[start : start + decoder.per_tile]
            codes.index_copy_(0, which, decoder.tile(which, shares).T)
    codes = cells.scatter(codes)
    found = (codes >> 1).long(), (codes & 1).bool()
    return found if shares is None else (*found, cells.scatter(shares))


class _Rows:
    """The rows of a table, largest first, with the classes in an order that makes their sums cheap."""

    def __init__(self, membership: Tensor) -> None:
        sizes, order = membership.sum(1).sort(descending=True, stable=True)
        self.numbers = order[sizes > 0].int()  # in `membership`
        table, held = membership[self.numbers], membership.any(0)
        self.classes, self.foreign = table.nonzero()[:, 1], (~held).nonzero()[:, 0]
        self.overlapping: Tensor | None = None
        if len(self.classes) > held.sum():
            self.classes, self.overlapping = held.nonzero()[:, 0], table[:, held]
        lengths, counts = sizes[sizes > 1].unique_consecutive(return_counts=True)
        self.blocks = list(zip(counts.tolist(), lengths.tolist(), strict=True))  # so many rows of so many classes

    def levels(self, logits: Tensor) -> Tensor:
        """Each row's level [K, ...] from the logits of `classes` [S, ...], which it spends."""
        if self.overlapping is not None:
            powers = logits.clamp_(min=FLOOR).exp2_()
            return torch.tensordot(self.overlapping.to(logits.dtype), powers, 1).log2_()
        if not self.blocks:
            return logits
        lengths = [rows * classes for rows, classes in self.blocks]
        parts = logits[: sum(lengths)].clamp_(min=FLOOR).exp2_().split(lengths)
        mass = torch.cat([part.unflatten(0, block).sum(1) for part, block in zip(parts, self.blocks, strict=True)])
        levels = logits[-len(self.numbers) :]  # the rows of one class are in their place already
        torch.log2(mass, out=levels[: len(mass)])
        return levels


class _Decoder:
    """The logits as [classes, B * h * w], split into scored and foreign ones, in units of the best scored class.

    Both shortcuts here rest on one fact: between corners a logit is linear, and the log of a sum of classes is convex.
    """

    def __init__(self, logits: Tensor, membership: Tensor, cells: Cells) -> None:
        self.cells, self.rows = cells, _Rows(membership)
        self.most_values = tile_values(logits.device) // 4  # in a pass over the logits themselves
        order, count = torch.cat([self.rows.classes, self.rows.foreign]), len(self.rows.classes)
        first = logits.transpose(0, 1)
        values = first.new_empty(first.shape, dtype=torch.promote_types(logits.dtype, torch.float32))
        lines = max(1, self.most_values // first[:, :, 0].numel())  # so that each pass finds the last in the cache
        for target, source in zip(values.split(lines, 2), first.split(lines, 2), strict=True):
            band = source.contiguous().index_select(0, order).to(values.dtype)
            band.sub_(band[:count].amax(0).clamp_(min=_MASKED)).mul_(LOG2_E)
            torch.clamp(band, _MASKED, -_MASKED, out=target)
        self.scored, self.foreign = values.flatten(1).tensor_split([count])
        widest = max(count, len(self.foreign), 2)
        self.per_tile = min(cells.per_tile(widest), len(cells))
        self.room = values.new_empty(widest * cells.slots * self.per_tile)

        # Interpolated, these two bound the foreign level: from below by Jensen's inequality, and from above.
        self.bounds = values.new_full((2, self.scored.shape[1]), _MASKED)
        if others := len(self.foreign):
            step = max(1, self.most_values // others)
            for bounds, part in zip(self.bounds.split(step, 1), self.foreign.split(step, 1), strict=True):
                top = part.amax(0)
                bounds[0] = part.mean(0) + math.log2(others)
                bounds[1] = _mass(part.clone(), top).log2_() + top

    def tile(self, which: Tensor, shares: Tensor | None) -> Tensor:
        """The codes [n, T] of some cells. Their best rows' probabilities go into `shares` [N, n]."""
        upsample = self.cells.upsampler(which, self.room)
        logits = upsample(self.scored)
        levels = self.rows.levels(logits)
        best, row = _largest(levels)
        level = best
        if best.min() < math.log2(UNDERFLOW):  # neighbours disagree so much that each pixel needs a unit of its own
            logits = upsample(self.scored)
            unit = logits.amax(0)
            levels = self.rows.levels(logits.sub_(unit))
            best, row = _largest(levels)
            level = best + unit
        codes = 2 * self.rows.numbers.index_select(0, row.flatten()).view_as(row)

        if shares is not None:
            scored = _mass(levels, best) if self.rows.overlapping is None else logits.sum(0) / best.exp2()
            foreign = _mass(upsample(self.foreign), level)
            shares.index_copy_(0, which, (scored + foreign).reciprocal_().clamp_(max=1).T)
            return codes + (foreign > 1)
        if not len(self.foreign):
            return codes

        # The foreign classes are upsampled only where their bounds leave the answer open.
        low, high = upsample(self.bounds)
        ood = low > level + _MARGIN
        unsure = (~ood & (high > level - _MARGIN)).any(0).nonzero().squeeze(1)
        if len(unsure):
            foreign = self.cells.upsampler(which[unsure], self.room)(self.foreign)
            ood[:, unsure] = _mass(foreign, level[:, unsure]) > 1
        return codes + ood

    def fill_settled(self, codes: Tensor) -> Tensor:
        """Decide the cells whose corners prove one answer for all their pixels, and return the indexes of the others.

        If one class alone outweighs every other row and the foreign mass at all four corners, it does so between them.
        """
        corners, step = self.cells.corners, max(1, self.most_values // len(self.scored))
        best_class = _largest(self.scored)[1][corners]
        alike = (best_class == best_class[:, :1]).all(1)
        if alike.sum() < _LEAST_SETTLED * len(alike):
            return torch.arange(len(alike), device=alike.device)
        leads, rows = [], []
        for part, bounds in zip(self.scored.split(step, 1), self.bounds.split(step, 1), strict=True):
            levels = self.rows.levels(part.clone(memory_format=torch.contiguous_format))
            row = _largest(levels)[1]
            rival = torch.maximum(levels.scatter_(0, row[None], _MASKED).amax(0), bounds[1])
            # The best class has the logit 0. If no other row reaches that, it lies in the best row.
            leads.append(rival < -_MARGIN)
            rows.append(self.rows.numbers[row])
        codes.copy_(2 * torch.cat(rows)[corners[:, :1]])
        return (~(alike & torch.cat(leads)[corners].all(1))).nonzero().squeeze(1)


def _mass(levels: Tensor, unit: Tensor) -> Tensor:
    """The summed mass of `levels` [C, ...], which it spends, as a multiple of the level `unit` [...]."""
    return levels.sub_(unit).clamp_(FLOOR, -FLOOR).exp2_().sum(0)


def _largest(values: Tensor) -> tuple[Tensor, Tensor]:
    """As `values.max(0)`, which a CPU does not vectorise. It does vectorise pooling, with the pixels as channels."""
    if not values.is_cpu:
        return values.max(0)
    pixels = values.shape[1:]
    columns = math.gcd(pixels.numel(), 16)  # threads share the work by columns
    image = values.reshape(1, len(values), columns, -1).permute(0, 3, 1, 2)
    largest, index = functional.max_pool2d(image, (len(values), 1), return_indices=True)
    index = index.permute(0, 2, 3, 1).reshape(pixels) >> columns.bit_length() - 1
    return largest.permute(0, 2, 3, 1).reshape(pixels), index
