"""NLL+: the focal negative log of the probability summed over a label's universal classes."""

import math
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.ops.cells import FLOOR, UNDERFLOW, cells_for, checked_membership, flatten, product, tile_values
from unitax.ops.compiling import can_compile, compiled, compiles_by_default

_LISTED_SHARE = 0.1  # up to this share of all classes, picking out a label's classes is faster than masking the others


class Sets(NamedTuple):
    """The classes in each of K labels: a mask over all classes, or over a short list of them for each label."""

    mask: Tensor  # [K, C] or [K, m], of 0 and 1
    listed: Tensor | None = None  # [K, m]

    @classmethod
    def of(cls, table: Tensor) -> "Sets":
        if table.is_cpu and (most := int(table.sum(1).max())) <= _LISTED_SHARE * table.shape[1]:
            return cls(*table.topk(most))
        return cls(table)


def plain_nll_plus(
    logits: Tensor, labels: Tensor, membership: Tensor, pixel_weights: Tensor | None = None, gamma: float = 0.5
) -> Tensor:
    """The loss as its formula reads. `nll_plus` gives the same in a fraction of the time and memory."""
    member = membership[labels.long().clamp(min=0)]  # [B, H, W, C]: the classes in each pixel's label
    labelled = (labels >= 0) & member.any(3)
    upsampled = functional.interpolate(logits, labels.shape[1:], mode="bilinear")
    log_softmax = upsampled.permute(0, 2, 3, 1)[labelled].log_softmax(1)
    log_p = log_softmax.masked_fill(~member[labelled], -math.inf).logsumexp(1)
    alpha = 1 if pixel_weights is None else pixel_weights[labelled]
    focus = torch.exp(gamma * (1 - log_p.detach().exp()))
    return -(alpha * focus * log_p).sum() / labelled.sum().clamp(min=1)


def nll_plus(
    logits: Tensor,
    labels: Tensor,
    membership: Tensor,
    pixel_weights: Tensor | None = None,
    gamma: float = 0.5,
    denominator: float | Tensor | None = None,
    *,
    compile: bool | None = None,
    check_labels: bool = True,
    sample_sums: Tensor | None = None,
) -> Tensor:
    """The sum of `-alpha * exp(gamma * (1 - p)) * log p` over labelled pixels, divided by `denominator`.

    p is the softmax mass of the classes in the pixel's label, after bilinear upsampling of the logits to the labels'
    size. The exponential factor passes no gradient. Full-size logits are never built.

    Args:
        logits: [B, C, h, w], of any size and floating type.
        labels: [B, H, W] of any type, each a row of `membership`. A negative label or an empty row is ignored.
        membership: [K, C] booleans.
        pixel_weights: alpha, [B, H, W]; see `boundary_weights`.
        denominator: by default the number of labelled pixels. Pass the count of the whole batch when this is one part.
        compile: whether tiles go through `torch.compile`. By default they do on CUDA only.
        check_labels: whether a label that is no row gets a message. For labels on a GPU that waits for the device, so
            a loop that is sure of its labels may turn it off.
        sample_sums: a tensor [B] that receives each image's sum, undivided and without a gradient.
    """
    membership = checked_membership(logits, membership)
    labels, pixel_weights = torch.as_tensor(labels), None if pixel_weights is None else torch.as_tensor(pixel_weights)
    if labels.ndim != 3 or len(labels) != len(logits) or not labels.numel():
        raise UnitaxError(f"Expected labels [{len(logits)}, H, W], but got {[*labels.shape]}.")
    if pixel_weights is not None and pixel_weights.shape != labels.shape:
        raise UnitaxError(f"pixel_weights are {[*pixel_weights.shape]}, but the labels are {[*labels.shape]}.")
    if check_labels:
        _require_rows(labels, len(membership))
    # Row 0 takes all ignored pixels. It and the empty rows get the first class, so that p is never 0.
    table = functional.pad(membership, (0, 0, 1, 0))
    counted = table.any(1)
    table[:, 0] |= ~counted
    rows = (labels.to(logits.device, torch.int32) + 1).clamp_(min=0)
    labelled = counted.index_select(0, rows.flatten()).view(rows.shape)
    alpha = labelled if pixel_weights is None else pixel_weights.detach().to(logits.device) * labelled
    wants_gradient = logits.requires_grad and torch.is_grad_enabled()
    compile = compiles_by_default(logits.device) if compile is None else compile and can_compile(logits.device)
    total, sums = _Sum.apply(logits, rows, table, alpha, gamma, wants_gradient, compile)
    if sample_sums is not None:
        sample_sums.copy_(sums)
    count = labelled.sum() if denominator is None else denominator
    return total / (count + (count == 0))


def _require_rows(labels: Tensor, rows: int) -> None:
    whole = labels.int()
    if labels.is_floating_point() and not torch.equal(whole.to(labels.dtype), labels):
        raise UnitaxError("Labels must be whole numbers. Resize masks by their nearest neighbour, and never rescale.")
    if (largest := int(whole.max())) >= rows:
        raise UnitaxError(
            f"Label {largest} is not a row of membership, which has {rows}. Pixels to ignore take a negative label."
        )


def tile_loss(
    taps: Tensor,
    corners: Tensor,
    rows: Tensor,
    sets: Sets,
    alpha: Tensor,
    gamma: float,
    careful: bool,
    room: tuple[Tensor, Tensor] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's loss [T], its gradient at the corners [T, 4, C], and whether its p underflowed [T].

    A cell that underflowed gives zeros and must be redone with `careful`. That shifts each pixel's two sums by their
    own maximum, which makes log p a difference of log-sum-exps, and takes more passes. `room` is memory
    for the logits and the masks, which spares eager tiles from asking the system for new pages each time.
    """
    first, second = (None, None) if room is None else (room[0][: len(taps)], room[1][: rows.numel()])
    logits = product(taps, corners, first)  # [T, n, C]
    member = torch.index_select(sets.mask, 0, rows.flatten(), out=second).unflatten(0, rows.shape)
    listed = None if sets.listed is None else functional.embedding(rows, sets.listed)

    def candidates(values: Tensor) -> Tensor:
        return values if listed is None else values.gather(2, listed)

    if careful:
        chosen = candidates(logits).masked_fill(member == 0, -math.inf)
        top, chosen_top = logits.amax(2, keepdim=True), chosen.amax(2, keepdim=True)
        everything = (logits - top).clamp_(min=FLOOR).exp2_()
        inside = (chosen - chosen_top).clamp_(min=FLOOR).exp2_()
        shift = (chosen_top - top).squeeze(2)
    else:
        everything = logits.clamp_(min=FLOOR).exp2_()
        inside = member.mul_(candidates(everything))
        shift = logits.new_zeros(())
    total, mass = everything.sum(2), inside.sum(2)

    underflow = mass.masked_fill(alpha == 0, 1).amin(1) < UNDERFLOW

    log2_p = (mass / total).log2() + shift
    weight = (alpha * ~underflow[:, None]) * (gamma * math.log2(math.e) * (1 - log2_p.exp2())).exp2()
    loss = -math.log(2) * (weight * log2_p).sum(1)

    # d(-log p) = softmax over all classes - softmax over the label's. The common factor is folded into the taps.
    scale = (-total / mass)[..., None]
    if listed is None:
        difference = everything.addcmul_(inside, scale)
    else:
        difference = everything.scatter_add_(2, listed, inside.mul_(scale))
    gradient = product((taps * (weight / total)[..., None]).transpose(1, 2), difference)
    return loss, gradient, underflow


def _cell_losses(
    logits: Tensor, rows: Tensor, sets: Sets, alpha: Tensor, gamma: float, gradient: Tensor | None, compile: bool
) -> Tensor:
    """The loss in each cell of some images. Its gradient is added to `gradient` [B * h * w, C]."""
    classes, cells, flat = logits.shape[1], cells_for(logits, (rows.shape[1], rows.shape[2])), flatten(logits)
    rows, alpha, losses = cells.gather(rows, 0), cells.gather(alpha, 0), flat.new_empty(len(cells))

    def add(which: slice | Tensor, tile: Any, careful: bool) -> Tensor:
        inputs = (*cells.load(flat, which), rows[which], sets, alpha[which], gamma, careful)
        losses[which], corners, underflow = tile(*inputs)
        if gradient is not None:
            gradient.index_add_(0, cells.corners[which].flatten(), corners.flatten(0, 1))
        return underflow

    # Asking which cells underflowed would stall a GPU, and float64 deserves all its digits.
    careful = not logits.is_cpu or flat.dtype == torch.float64
    step = min(cells.per_tile(classes), len(cells))
    if compile:
        tile = compiled(tile_loss)
    else:
        room = flat.new_empty(step, cells.slots, classes), flat.new_empty(step * cells.slots, sets.mask.shape[1])
        tile = partial(tile_loss, room=room)
    left = torch.cat([add(slice(start, start + step), tile, careful) for start in range(0, len(cells), step)])
    if not careful and left.any():
        for which in left.nonzero().squeeze(1).split(step):
            add(which, tile_loss, True)
    if gradient is not None:  # what the floor left behind would turn into denormals in the network's backward pass
        torch.hardshrink(gradient, 2.0 ** (FLOOR + 20), out=gradient)
    return losses


class _Sum(torch.autograd.Function):
    """The summed loss, and each image's. The gradient is made in the same pass, and kept at the logits' size only."""

    @staticmethod
    def forward(
        ctx: Any,
        logits: Tensor,
        rows: Tensor,
        table: Tensor,
        alpha: Tensor,
        gamma: float,
        wants_gradient: bool,
        compile: bool,
    ) -> tuple[Tensor, Tensor]:
        dtype = torch.promote_types(logits.dtype, torch.float32)
        gradient = logits.new_zeros(logits.permute(0, 2, 3, 1).shape, dtype=dtype) if wants_gradient else None
        total, sums = logits.new_zeros((), dtype=dtype), logits.new_empty(len(logits), dtype=dtype)
        sets = Sets(table.to(dtype)) if compile else Sets.of(table.to(dtype))  # fused, the mask costs next to nothing
        images = max(1, tile_values(logits.device) // logits[0].numel())  # so that their working copy stays small
        with torch.autocast(logits.device.type, enabled=False):
            for some in (slice(start, start + images) for start in range(0, len(logits), images)):
                target = None if gradient is None else gradient[some].flatten(0, 2)
                losses = _cell_losses(logits[some], rows[some], sets, alpha[some].to(dtype), gamma, target, compile)
                total += losses.sum()
                sums[some] = losses.view(len(rows[some]), -1).sum(1)
        if gradient is not None:
            ctx.save_for_backward(gradient.permute(0, 3, 1, 2))
        ctx.mark_non_differentiable(sums)
        return total, sums

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, outer: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.saved_tensors[0] * outer, None, None, None, None, None, None
