"""The model, its optimiser and one step. Nothing in a step waits for the device."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from timm.layers import convert_sync_batchnorm
from torch import Tensor, nn

from unitax.core.errors import UnitaxError
from unitax.models.base import SegmentationModel
from unitax.models.contract import load_tensors, tensors_of
from unitax.models.machine import choose_precision
from unitax.ops.cells import compiles_by_default
from unitax.ops.loss import nll_plus
from unitax.runs.config import Config
from unitax.training.batches import Part
from unitax.training.team import Team


class Learner:
    def __init__(
        self,
        model: SegmentationModel,
        membership: np.ndarray,
        config: Config,
        team: Team,
        label_weights: np.ndarray | None = None,
    ) -> None:
        device = team.device
        self.config, self.team = config, team
        self.precision = choose_precision(config.precision, device)
        self.compile = compiles_by_default(device) if config.compile == "auto" else config.compile
        self.model = model.to(device)
        if config.sync_norm and team.size > 1:
            if device.type != "cuda":
                raise UnitaxError("PyTorch synchronises batch norm on GPUs only. Use --set sync_norm=false.")
            self.model = convert_sync_batchnorm(self.model)  # only now: moving would untie the shared statistics
        self.membership = torch.as_tensor(membership, device=device)
        self.label_weights = None if label_weights is None else torch.as_tensor(label_weights, device=device)
        self.network: Any = self.model
        if team.size > 1:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch 2.11 lacks the new name
                self.network = nn.parallel.DistributedDataParallel(self.model, broadcast_buffers=False)
        self.forward = self.network
        # On a CPU only the loss gains from compiling, and the compiler cannot trace how checkpointing holds statistics.
        if self.compile and device.type == "cuda" and not config.checkpointing:
            self.forward = torch.compile(self.network, dynamic=False)
        self.optimizer = _adam(self.model, config)
        self.statistics = [buffer for name, buffer in self.model.named_buffers() if ".running_" in name]
        self.loss_scale = torch.full((), 2.0**12 if self.precision == torch.float16 else 1, device=device)
        self.failures = torch.zeros((), device=device)  # steps in a row that were skipped

    def set_mode(self, freeze_norm: bool) -> None:
        self.model.train()
        for module in self.model.modules():
            if freeze_norm and isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()

    def step(self, parts: Sequence[Part], labelled: float, rate: float) -> Tensor:
        """Learn from one batch with `labelled` pixels over all processes. Returns this process's part of its loss."""
        before = torch.cat(self.statistics) if self.statistics else None
        loss = self.backward(parts, labelled)

        # A step that is not finite is skipped by the optimiser itself, and the statistics are put back.
        gradients = [parameter.grad for parameter in self.model.parameters() if parameter.grad is not None]
        finite = nn.utils.get_total_norm(gradients, foreach=True).isfinite()
        self.optimizer.found_inf = (~finite).float()
        if self.precision == torch.float16:
            self.optimizer.grad_scale = self.loss_scale.clone()
            self.loss_scale.mul_(torch.where(finite, 2 ** (1 / 2000), 0.5))
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["factor"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        if before is not None:
            kept = torch.where(finite, torch.cat(self.statistics), before)
            torch._foreach_copy_(self.statistics, kept.split([len(buffer) for buffer in self.statistics]))
        self.failures.add_(1).mul_(~finite)
        return loss

    def backward(self, parts: Sequence[Part], labelled: float) -> Tensor:
        device, total = self.team.device, torch.zeros((), device=self.team.device)
        for index, part in enumerate(parts):
            images, labels, alpha = (tensor.to(device, non_blocking=True) for tensor in part)
            if self.label_weights is not None:
                alpha = alpha * self.label_weights[labels.int()]
            with self.network.no_sync() if self.team.size > 1 and index < len(parts) - 1 else nullcontext():
                with torch.autocast(device.type, self.precision, enabled=self.precision != torch.float32):
                    logits = self.forward(images.permute(0, 3, 1, 2) / 255)
                loss = nll_plus(
                    logits, labels, self.membership, alpha, self.config.gamma, labelled, compile=self.compile
                )
                # DDP averages the gradients, but the denominator already counts all processes.
                (loss * self.team.size * self.loss_scale).backward()
            total += loss.detach()
        return total

    def tensors(self) -> dict[str, Tensor]:
        """Everything that the next step depends on."""
        state = {f"model/{name}": tensor for name, tensor in tensors_of(self.model).items()}
        for name, parameter in self.model.named_parameters():
            state |= {f"adam/{key}/{name}": value for key, value in self.optimizer.state.get(parameter, {}).items()}
        return state | {"loss_scale": self.loss_scale}

    def load_tensors(self, state: dict[str, Tensor]) -> None:
        load_tensors(self.model, {name[6:]: tensor for name, tensor in state.items() if name.startswith("model/")})
        for name, parameter in self.model.named_parameters():
            if f"adam/step/{name}" in state:
                # The fused kernel needs the moments in the parameter's memory layout.
                moments = {
                    key: torch.empty_like(parameter).copy_(state[f"adam/{key}/{name}"])
                    for key in ("exp_avg", "exp_avg_sq")
                }
                self.optimizer.state[parameter] = {
                    "step": state[f"adam/step/{name}"].to(parameter.device, copy=True),
                    **moments,
                }
        if self.precision == torch.float16:
            self.loss_scale.copy_(state["loss_scale"])


def _adam(model: SegmentationModel, config: Config) -> Any:
    pretrained = set(model.backbones.parameters()) if config.model.weights.lower() != "none" else set()
    groups = [
        {
            "params": [p for p in model.parameters() if (p in pretrained) == old],
            "factor": factor,
            "weight_decay": config.weight_decay * factor,
        }
        for old, factor in ((False, 1), (True, config.pretrained_factor))
    ]
    return torch.optim.Adam(groups, betas=(0.9, 0.99), decoupled_weight_decay=config.decoupled_decay, fused=True)
