"""From universal logits to one dataset's classes: sum the probabilities in each class, then take the best."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unitax.core.errors import UnitaxError
from unitax.ops.cells import FLOOR, Cells, cells_for, checked_membership, flatten

_SAFETY = 1.001  # a lead that rounding cannot undo


@torch.no_grad()
def decode(logits: Tensor, membership: Tensor, size: Sequence[int] | None = None) -> tuple[Tensor, Tensor]:
    """Each pixel's best row of `membership`, and whether it is out of distribution (OOD); both [B, H, W].

    A pixel is OOD when the mass of the classes that no row holds beats that of every row. Logits [B, C, h, w] are
    upsampled bilinearly to `size` (by default they keep theirs), but never built at that size.

    Args:
        membership: [K, C] booleans: the scored classes of one dataset.
    """
    membership = checked_membership(logits, membership)
    held = membership.any(0)
    if not held.any():
        raise UnitaxError("No row of membership holds any class, so there is nothing to decode to.")
    height, width = logits.shape[2:] if size is None else size
    cells = cells_for(logits, (int(height), int(width)))
    flat = flatten(logits)
    table = torch.cat([membership, ~held[None]]).to(flat.dtype)  # the last row collects the foreign mass
    scored = held.nonzero().squeeze(1)

    # Rows and the OOD flag travel together as 2 * row + flag.
    codes = torch.empty(len(cells), cells.slots, dtype=torch.int32, device=flat.device)
    step = cells.per_tile(logits.shape[1])
    with torch.autocast(logits.device.type, enabled=False):
        if cells.slots > 4:
            open_cells = _fill_settled(codes, cells, flat, table, scored)
        else:
            open_cells = torch.arange(len(cells), device=flat.device)
        for which in open_cells.split(step) if len(open_cells) else ():
            taps, corners = cells.load(flat, which)
            mass, _ = _masses((taps @ corners).flatten(0, 1), table, scored)
            codes[which] = _codes(mass).view(len(which), -1)
    codes = cells.scatter(codes)
    return (codes >> 1).long(), (codes & 1).bool()


def _masses(logits: Tensor, table: Tensor, scored: Tensor) -> tuple[Tensor, Tensor]:
    """The mass of each row [P, K + 1] and of each class [P, C], in units of the best scored class. Spends `logits`.

    In those units the scored classes cannot all underflow, however far a foreign one leads.
    """
    top = (logits if len(scored) == logits.shape[1] else logits.index_select(1, scored)).amax(1, keepdim=True)
    powers = logits.sub_(top).clamp_(FLOOR, -FLOOR).exp2_()
    return powers @ table.T, powers


def _codes(mass: Tensor) -> Tensor:
    best, row = mass[:, :-1].max(1)
    return (2 * row + (mass[:, -1] > best)).int()


def _fill_settled(codes: Tensor, cells: Cells, flat: Tensor, table: Tensor, scored: Tensor) -> Tensor:
    """Decide the cells that provably have one answer from their corners alone, and return the indexes of the others.

    The log of a row's mass is convex in the logits, and one class's logit is linear. So if one class alone outweighs
    another row at all four corners, it does so everywhere between them. A cell is settled when the same class does
    that to every other scored row, and the foreign mass either loses to it or wins with one class alone likewise.
    """
    foreign = table[-1].nonzero().squeeze(1)
    classes = flat.shape[1]
    verdicts, low_codes = [], []
    for chunk in flat.split(cells.per_tile(classes) * cells.slots):
        mass, powers = _masses(chunk.clone(), table, scored)
        code = _codes(mass)
        row, ood = (code >> 1).long()[:, None], (code & 1).bool()
        best, outside = mass.gather(1, row).squeeze(1), mass[:, -1].clone()
        rival = mass.scatter_(1, row, 0)[:, :-1].amax(1)
        lead, witness = (powers * table.index_select(0, row.squeeze(1))).max(1)
        settled = lead > _SAFETY * torch.where(ood, rival, torch.maximum(rival, outside))
        if ood.any():
            foreign_lead, foreign_witness = powers.index_select(1, foreign).max(1)
            settled &= ~ood | (foreign_lead > _SAFETY * best)
            witness = witness + classes * ood * (1 + foreign_witness)
        verdicts.append(torch.where(settled, witness, -1))
        low_codes.append(code)
    verdict = torch.cat(verdicts)[cells.corners]
    codes.copy_(torch.cat(low_codes)[cells.corners[:, :1]])
    return ((verdict != verdict[:, :1]).any(1) | (verdict[:, 0] < 0)).nonzero().squeeze(1)
