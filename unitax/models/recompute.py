"""Gradient checkpointing that leaves batch-norm statistics as they would be without it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class _Recomputed(nn.Sequential):
    """A stage that keeps only each block's input, and runs the block again in the backward pass."""

    def forward(self, maps: Tensor) -> Tensor:
        for block in self:
            if torch.is_grad_enabled():
                maps = checkpoint(block, maps, use_reentrant=False, context_fn=partial(_contexts, block))
            else:
                maps = block(maps)
        return maps


def enable_checkpointing(module: nn.Module) -> None:
    """Make every sequence of blocks below `module` recompute them. The names of the weights stay the same."""
    for name, child in module.named_children():
        blocks = list(child.children())
        if type(child) is nn.Sequential and all(
            type(b) is not nn.Sequential and any(b.named_children()) for b in blocks
        ):
            stage = _Recomputed()
            for block_name, block in child.named_children():
                stage.add_module(block_name, block)
            module.add_module(name, stage)
        else:
            enable_checkpointing(child)


def _contexts(block: nn.Module) -> tuple[Any, Any]:
    return nullcontext(), _statistics_held(block)


@contextmanager
def _statistics_held(block: nn.Module) -> Iterator[None]:
    """The second run of a block must not count its batch a second time."""
    norms = [module for module in block.modules() if isinstance(module, nn.modules.batchnorm._BatchNorm)]
    before: list[tuple[Any, Any]] = [(norm.momentum, norm.num_batches_tracked) for norm in norms]
    for norm, (_, count) in zip(norms, before, strict=True):
        norm.momentum, norm.num_batches_tracked = 0.0, count.clone()
    try:
        yield
    finally:
        for norm, (momentum, count) in zip(norms, before, strict=True):
            norm.momentum, norm.num_batches_tracked = momentum, count
