"""What all models share: the contract, and a timm backbone with its weights."""

import copy
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.core.names import suggestion
from unitax.models.contract import ParameterGroup

STAGE_STRIDES = [4, 8, 16, 32]


class SegmentationModel(nn.Module):
    """Maps float RGB in [0, 1], [B, 3, H, W], to logits [B, C, ceil(H / stride), ceil(W / stride)], for any size."""

    stride: int
    backbones: nn.ModuleList
    mean: Tensor
    deviation: Tensor

    def __init__(self, backbones: list[Any], stride: int) -> None:
        super().__init__()
        self.stride = self.size_multiple = stride
        self.backbones = nn.ModuleList(backbones)
        settings = backbones[0].pretrained_cfg
        self.register_buffer("mean", torch.tensor(settings.get("mean", timm.data.IMAGENET_DEFAULT_MEAN)).view(3, 1, 1))
        self.register_buffer(
            "deviation", torch.tensor(settings.get("std", timm.data.IMAGENET_DEFAULT_STD)).view(3, 1, 1)
        )

    def normalise(self, images: Tensor) -> Tensor:
        if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
            raise UnitaxError(
                f"Expected float RGB in [0, 1] as [B, 3, H, W], but got {images.dtype} {[*images.shape]}."
            )
        images = (images - self.mean) / self.deviation
        # Batch norm cannot train on one value, which is all that a lone small image leaves in the coarsest map.
        coarsest = 16 << len(self.backbones)
        if self.training and len(images) == 1 and max(images.shape[2:]) <= coarsest and self._norms_learn():
            images = functional.pad(images, (0, coarsest + 1 - images.shape[3]))
        return images.contiguous(memory_format=torch.channels_last)

    def _norms_learn(self) -> bool:
        return any(isinstance(module, nn.BatchNorm2d) and module.training for module in self.modules())

    def per_class(self) -> list[str]:
        """The names of the parameters whose first axis counts the classes."""
        raise NotImplementedError

    def parameter_groups(self) -> list[ParameterGroup]:
        encoder = set(self.backbones.parameters())
        return [
            ParameterGroup("decoder", [p for p in self.parameters() if p not in encoder]),
            ParameterGroup("encoder", [p for p in self.parameters() if p in encoder], pretrained=True),
        ]


def create_backbone(name: str, pretrained: bool | str | Path) -> Any:
    """A timm network that returns its four stages, with weights from the hub (True), a file, or random (False)."""
    if not timm.is_model(name):
        raise UnitaxError(f"timm has no backbone '{name}'. {suggestion(name.partition('.')[0], timm.list_models())}")
    file = None if isinstance(pretrained, bool) else Path(pretrained).expanduser()
    if file and not file.is_file():
        raise UnitaxError(f"There is no weights file {file}. Give the backbone's weights, or --weights none.")
    options: dict[str, Any] = {"features_only": True, "out_indices": (-4, -3, -2, -1)}
    try:
        backbone: Any = timm.create_model(name, **options)
        strides = backbone.feature_info.reduction()
    except (RuntimeError, AssertionError, IndexError) as error:
        raise UnitaxError(f"timm cannot make a backbone of '{name}': {error}") from error
    if strides != STAGE_STRIDES:
        raise UnitaxError(f"'{name}' has stages at strides {strides}. Choose a backbone with {STAGE_STRIDES}.")
    if not pretrained:
        return backbone
    try:
        overlay = {"file": str(file), "custom_load": False} if file else None
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # the hub client, the unpickler and timm each have their own types
        reason = " ".join(str(error).split())[:200]
        if file:
            raise UnitaxError(f"{file} does not hold weights for {name}: {reason}") from error
        raise UnitaxError(
            f"Cannot download the ImageNet weights of {name} ({reason}). "
            "Give a local copy with --weights FILE, or start from random weights with --weights none."
        ) from error


def with_own_norms(backbone: nn.Module) -> nn.Module:
    """A twin that shares every weight with `backbone`, except for its batch norms. Shortcuts share theirs too."""
    shared: dict[int, Any] = {}
    for name, module in backbone.named_modules():
        if not isinstance(module, nn.BatchNorm2d):
            shared |= {id(tensor): tensor for tensor in module.parameters(recurse=False)}
        elif "downsample" in name.split("."):
            shared[id(module)] = module
    return copy.deepcopy(backbone, shared)
