"""The model, its optimiser and one step. Nothing in a step waits for the device."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unitax.core.errors import UnitaxError
from unitax.models.base import SegmentationModel
from unitax.models.contract import load_tensors, parameter_groups, tensors_of
from unitax.models.machine import choose_precision
from unitax.ops.compiling import can_compile, compiles_by_default
from unitax.ops.loss import nll_plus
from unitax.runs.config import Config, Stage
from unitax.training.batches import Batch
from unitax.training.muon import Muon
from unitax.training.naming import NamingPrior
from unitax.training.ranks import Ranks

_FIRST_LOSS_SCALE = 2.0**12


class TrainStep:
    def __init__(
        self,
        model: nn.Module,
        membership: np.ndarray,
        config: Config,
        ranks: Ranks,
        label_weights: np.ndarray | None = None,
        narrowed: np.ndarray | None = None,
    ) -> None:
        """`label_weights` and `narrowed`, the table of the naming prior, have a row for each of `membership`."""
        device = ranks.device
        self.config, self.ranks = config, ranks
        self.precision = choose_precision(config.precision, device)
        self.compile = (
            compiles_by_default(device) if config.compile == "auto" else config.compile and can_compile(device)
        )
        self.model = model.to(device)
        if config.sync_norm and ranks.size > 1:
            self.model = _with_synchronised_norms(self.model, device)
        self.prior = None
        if config.naming_prior and narrowed is not None and (narrowed != membership).any():
            self.prior = NamingPrior(membership, narrowed, config.naming_prior, device)
        self.membership = self.prior.membership if self.prior else torch.as_tensor(membership, device=device)
        self.label_weights = None if label_weights is None else torch.as_tensor(label_weights, device=device)
        self.network: Any = self.model
        if ranks.size > 1:
            some_unused = not isinstance(model, SegmentationModel) or any(s.freeze_encoder for s in config.stages)
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch 2.11 lacks the new name
                self.network = nn.parallel.DistributedDataParallel(
                    self.model, broadcast_buffers=False, find_unused_parameters=some_unused
                )
        self.forward = self.network
        # On a CPU only the loss gains from compiling, and the compiler cannot trace how checkpointing holds statistics.
        if self.compile and device.type == "cuda" and not config.checkpointing:
            self.forward = torch.compile(self.network, dynamic=False)
        hidden = model.hidden_weights() if config.muon_factor and isinstance(model, SegmentationModel) else {}
        self.muon = Muon(hidden, config.weight_decay)
        self.optimizer = _adam(self.model, config, set(hidden.values()))
        self.scaler = torch.amp.GradScaler(device.type, _FIRST_LOSS_SCALE, enabled=self.precision == torch.float16)
        self.statistics = [
            buffer for name, buffer in self.model.named_buffers() if name.endswith(("running_mean", "running_var"))
        ]
        self.failures = torch.zeros((), device=device)  # steps in a row that were skipped

    def begin(self, stage: Stage) -> None:
        self.model.train()
        for module in self.model.modules():
            if stage.freeze_norm and isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        for group in self.optimizer.param_groups:
            for parameter in group["params"] if group["pretrained"] else ():
                parameter.requires_grad_(not stage.freeze_encoder)

    def __call__(self, batch: Batch, labelled: float, rate: float) -> tuple[Tensor, Tensor]:
        """Learn from one batch, which has `labelled` pixels over all processes.

        Returns this process's part of the loss, and its undivided sum for each dataset. A step that fails or is not
        finite changes neither the weights nor the batch-norm statistics.
        """
        before = torch.cat(self.statistics) if self.statistics else None
        finite = torch.zeros((), dtype=torch.bool, device=self.ranks.device)
        try:
            losses = self.backward(batch, labelled)
            finite = self._update(rate)
        finally:
            self.model.zero_grad()
            if before is not None:
                kept = torch.where(finite, torch.cat(self.statistics), before)
                torch._foreach_copy_(self.statistics, kept.split([len(buffer) for buffer in self.statistics]))
        self.failures.add_(1).mul_(~finite)
        return losses

    def backward(self, batch: Batch, labelled: float) -> tuple[Tensor, Tensor]:
        device = self.ranks.device
        total, by_dataset = torch.zeros((), device=device), torch.zeros(len(batch.labelled), device=device)
        for micro_batch in batch.micro_batches:
            images, labels, alpha, datasets = (_to_device(array, device) for array in micro_batch)
            if self.label_weights is not None:
                alpha = alpha * self.label_weights[labels.int()]
            if self.prior:
                labels = self.prior.relabel(labels)
            sums = torch.zeros(len(images), device=device)
            accumulates = self.ranks.size > 1 and micro_batch is not batch.micro_batches[-1]
            with self.network.no_sync() if accumulates else nullcontext():
                with torch.autocast(device.type, self.precision, enabled=self.precision != torch.float32):
                    logits = self.forward(images.permute(0, 3, 1, 2) / 255)
                loss = nll_plus(
                    logits,
                    labels,
                    self.membership,
                    alpha,
                    self.config.gamma,
                    labelled,
                    compile=self.compile,
                    check_labels=False,
                    sample_sums=sums,
                )
                # DDP averages the gradients, but the denominator already counts all processes.
                self.scaler.scale(loss * self.ranks.size).backward()
            total += loss.detach()
            by_dataset.index_add_(0, datasets, sums)
        return total, by_dataset

    def _update(self, rate: float) -> Tensor:
        """Returns whether the gradients were finite. If not, the fused optimiser skips the step by itself."""
        self.scaler.unscale_(self.optimizer)
        if self.muon.weights:
            self.scaler.unscale_(self.muon)
        gradients = [parameter.grad for parameter in self.model.parameters() if parameter.grad is not None]
        finite = nn.utils.get_total_norm(gradients, foreach=True).isfinite()
        self.optimizer.found_inf = (~finite).float()
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["factor"]
        self.optimizer.step()
        self.muon.update(rate * self.config.muon_factor, finite)
        self.scaler.update()
        return finite

    def trained_model(self) -> nn.Module:
        """The model that is scored, and stored for prediction."""
        return self.model

    def state_dict(self) -> dict[str, Tensor]:
        """All that the next step depends on. Adam's state goes by name, where its own `state_dict` goes by position."""
        state = {f"model/{name}": tensor for name, tensor in tensors_of(self.model).items()}
        for name, parameter in self.model.named_parameters():
            state |= {f"adam/{key}/{name}": value for key, value in self.optimizer.state.get(parameter, {}).items()}
        state |= {f"muon/{name}": momentum for name, momentum in self.muon.momenta.items()}
        if scaler := self.scaler.state_dict():
            state |= {
                "loss_scale": torch.tensor(scaler["scale"]),
                "loss_growth": torch.tensor(scaler["_growth_tracker"]),
            }
        return state

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        load_tensors(self.model, {name[6:]: tensor for name, tensor in state.items() if name.startswith("model/")})
        for name, parameter in self.model.named_parameters():
            if f"adam/step/{name}" in state:
                # The fused kernel needs the moments in the parameter's memory layout.
                moments = {
                    key: torch.empty_like(parameter).copy_(state[f"adam/{key}/{name}"])
                    for key in ("exp_avg", "exp_avg_sq")
                }
                steps = state[f"adam/step/{name}"].to(parameter.device, copy=True)
                self.optimizer.state[parameter] = {"step": steps, **moments}
        for name, momentum in self.muon.momenta.items():
            momentum.copy_(state[f"muon/{name}"])
        # Format 1 stores a scale of 1 where there was none.
        if (scale := float(state.get("loss_scale", 1))) != 1 and self.scaler.is_enabled():
            stored = {"scale": scale, "_growth_tracker": int(state.get("loss_growth", 0))}
            self.scaler.load_state_dict(self.scaler.state_dict() | stored)


def _to_device(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def _with_synchronised_norms(model: nn.Module, device: torch.device) -> nn.Module:
    """The model must be on its device already: moving it afterwards would untie the shared statistics."""
    from timm.layers import convert_sync_batchnorm

    if device.type != "cuda":
        raise UnitaxError("PyTorch synchronises batch norm on GPUs only. Use --set sync_norm=false.")
    return convert_sync_batchnorm(model)


def _adam(model: nn.Module, config: Config, left_out: set[nn.Parameter]) -> Any:
    groups = []
    for group in parameter_groups(model):
        pretrained = group.pretrained and config.model.weights.lower() != "none"
        factor = config.pretrained_factor if pretrained else 1
        learning = [p for p in group.parameters if p.requires_grad and p not in left_out]
        groups.append(
            {
                "params": learning,
                "factor": factor * group.scale,
                "weight_decay": config.weight_decay * factor,
                "pretrained": pretrained,
            }
        )
    if not any(group["params"] for group in groups):
        raise UnitaxError("The model has no parameter that requires a gradient, so there is nothing to train.")
    return torch.optim.Adam(groups, betas=(0.9, 0.99), decoupled_weight_decay=config.decoupled_decay, fused=True)
