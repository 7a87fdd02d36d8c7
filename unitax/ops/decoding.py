"""From universal logits to one dataset's classes: sum the probabilities in each class, then take the best."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from unitax.core.errors import UnitaxError
from unitax.ops.cells import FLOOR, UNDERFLOW, Cells, cells_for, checked_membership, flatten, product

_MARGIN = 0.01  # a lead, in bits, that rounding cannot undo
_CHUNK = 8192
_MOST_DENSE_ROWS = 80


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
    held = membership.any(0)
    if not held.any():
        raise UnitaxError("No row of membership holds any class, so there is nothing to decode to.")
    if size is not None and (isinstance(size, int) or len(size) != 2 or min(size) < 1):
        raise UnitaxError(f"size is (height, width), but got {size}.")
    height, width = logits.shape[2:] if size is None else size
    cells = cells_for(logits, (int(height), int(width)))

    # Rows and the OOD flag travel together as 2 * row + flag.
    codes = torch.empty(len(cells), cells.slots, dtype=torch.int32, device=logits.device)
    with torch.autocast(logits.device.type, enabled=False):
        decoder = _Decoder(logits, membership, held)
        step = cells.per_tile(decoder.scored.shape[1])
        shares = decoder.scored.new_empty(codes.shape) if confidence else None
        waiting = torch.arange(len(cells), device=logits.device)
        if cells.slots > 4 and shares is None:
            waiting = decoder.fill_settled(cells, codes, step * cells.slots)
        for start in range(0, len(waiting), step):
            which = waiting[start : start + step]
            codes[which] = decoder.tile(cells, which, shares)
    codes = cells.scatter(codes)
    found = (codes >> 1).long(), (codes & 1).bool()
    return found if shares is None else (*found, cells.scatter(shares))


class _Decoder:
    """The logits, split into the scored classes and the foreign ones, in units of the best scored class.

    Both shortcuts here rest on one fact: between corners a logit is linear, and the log of a sum of classes is convex.
    """

    def __init__(self, logits: Tensor, membership: Tensor, held: Tensor) -> None:
        count = int(held.sum())
        flat = flatten(logits, None if held[:count].all() else (~held).argsort(stable=True), count)
        self.scored, self.foreign = flat[:, :count].contiguous(), flat[:, count:]
        self.table = membership[:, held].to(flat.dtype)
        self.pairs = self.table.nonzero().T.contiguous()
        self.countdown = torch.arange(len(membership), 0, -1, dtype=flat.dtype, device=flat.device)[:, None]
        # Interpolated, these two bound the log of the foreign mass: from below by Jensen's inequality, and from above.
        self.bounds = flat.new_full((len(flat), 2), -1e30)
        if others := self.foreign.shape[1]:
            for bounds, part in zip(self.bounds.split(_CHUNK), self.foreign.split(_CHUNK), strict=True):
                top = part.amax(1, keepdim=True)
                bounds[:, 0] = part.mean(1).clamp_(min=-1e30) + math.log2(others)
                bounds[:, 1] = (part - top).clamp_(min=FLOOR).exp2_().sum(1).log2_() + top[:, 0]

    def best(self, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From scored logits [P, S], which it spends: each row's mass [K, P], the largest [P], and its row [P]."""
        powers = logits.clamp_(min=FLOOR).exp2_().T
        if len(self.table) <= _MOST_DENSE_ROWS or not powers.is_cpu:
            mass = self.table @ powers
        else:  # the table is nearly all zeros, and multiplying by them would take most of the time
            rows, classes = self.pairs
            mass = powers.new_zeros(len(self.table), len(logits)).index_add_(0, rows, powers.contiguous()[classes])
        largest = mass.amax(0)
        # As argmax, but several times faster along this axis: the first of the rows that reach the largest mass.
        row = len(mass) - torch.eq(mass, largest, out=torch.empty_like(mass)).mul_(self.countdown).amax(0).clamp_(min=1)
        return mass, largest, row.int()

    def tile(self, cells: Cells, which: Tensor, shares: Tensor | None) -> Tensor:
        """The codes [T, n] of some cells. Their best rows' probabilities go into `shares` [N, n]."""
        taps, corners = cells.load(self.scored, which)
        logits = product(taps, corners).flatten(0, 1)
        _, largest, row = self.best(logits)
        level = largest.log2()
        if largest.min() < UNDERFLOW:  # neighbours disagree so much that each pixel needs a unit of its own
            logits = product(taps, corners).flatten(0, 1)
            top = logits.amax(1)
            _, largest, row = self.best(logits.sub_(top[:, None]))
            level = largest.log2() + top
        row, level = row.view(len(which), -1), level.view(len(which), -1)
        if shares is not None:
            foreign = product(taps, self.foreign[cells.corners[which]]).sub_(level[..., None])
            foreign = foreign.clamp_(FLOOR, -FLOOR).exp2_().sum(2)
            shares[which] = ((logits.sum(1) / largest).view_as(foreign) + foreign).reciprocal_().clamp_(max=1)
            return 2 * row + (foreign > 1)
        if not self.foreign.shape[1]:
            return 2 * row

        # The foreign classes are upsampled only where their bounds leave the answer open.
        low, high = (self.bounds[cells.corners[which]].transpose(1, 2) @ taps.transpose(1, 2)).unbind(1)
        ood = low > level + _MARGIN
        unsure = (~ood & (high > level - _MARGIN)).any(1).nonzero().squeeze(1)
        for some in unsure.split(cells.per_tile(self.foreign.shape[1])):
            logits = product(taps[some], self.foreign[cells.corners[which[some]]])
            ood[some] = logits.sub_(level[some, :, None]).clamp_(FLOOR, 1).exp2_().sum(2) > 1
        return 2 * row + ood

    def fill_settled(self, cells: Cells, codes: Tensor, step: int) -> Tensor:
        """Decide the cells whose corners prove one answer for all their pixels, and return the indexes of the others.

        If one class alone outweighs every other row and the foreign mass at all four corners, it does so between them.
        """
        witnesses, rows = [], []
        for logits, bounds in zip(self.scored.split(step), self.bounds.split(step), strict=True):
            mass, _, row = self.best(logits.clone())
            rival = torch.maximum(mass.scatter_(0, row[None].long(), 0).amax(0).log2_(), bounds[:, 1])
            # The best class has the logit 0. If no other row reaches that, it lies in the best row.
            witnesses.append(torch.where(rival < -_MARGIN, logits.argmax(1), -1))
            rows.append(row)
        witness = torch.cat(witnesses)[cells.corners]
        codes.copy_(2 * torch.cat(rows)[cells.corners[:, :1]])
        return ((witness != witness[:, :1]).any(1) | (witness[:, 0] < 0)).nonzero().squeeze(1)
