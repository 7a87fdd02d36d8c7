"""What an encoder declares, and the encoder for networks with stages, such as ResNets, ConvNeXts and Swin."""

import copy
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.backbones import Weights, create_backbone, load_backbone
from unitax.models.contract import ParameterGroup, pad_to_multiple
from unitax.models.recompute import enable_checkpointing

STAGE_STRIDES = [4, 8, 16, 32]


class Encoder(nn.ModuleList):
    """Maps normalised images to feature maps, for each of `levels` sizes: the image, its half, its quarter, ...

    Each level gives one map for each of `strides` and `channels`. The strides count that level's own pixels, and a
    map may reach beyond the image's right and bottom edges. The list holds timm's networks.
    """

    levels: int
    strides: list[int]
    channels: list[int]

    @property
    def coarsest_stride(self) -> int:
        """In pixels of the image."""
        return self.strides[-1] << self.levels - 1

    def parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup("encoder", list(self.parameters()), pretrained=True)]

    def enable_checkpointing(self) -> None:
        """Keep only each block's input, and run the block again in the backward pass."""
        raise NotImplementedError


class StagedEncoder(Encoder):
    """The four stages of a network.

    Each level is a twin of the network with tied weights and batch norms of its own. One module with a switch would
    point at the wrong batch norms when gradient checkpointing recomputes.
    """

    def __init__(self, name: str, weights: Weights, levels: int = 1) -> None:
        options: dict[str, Any] = {"features_only": True, "out_indices": (-4, -3, -2, -1)}
        if timm.models.is_model_in_modules(name, ["swin_transformer", "swin_transformer_v2"]):
            options["strict_img_size"] = False
        network = create_backbone(name, **options)
        _require_stages(name, network)
        if weights:
            network = load_backbone(name, weights, **options)
        super().__init__([network, *(_with_own_norms(network) for _ in range(levels - 1))])
        self.levels, self.strides, self.channels = levels, STAGE_STRIDES, network.feature_info.channels()

    def forward(self, images: Tensor) -> list[list[Tensor]]:
        features = []
        for level, network in enumerate(self):
            scaled = images
            if level:
                scaled = pad_to_multiple(images, 1 << level)
                scaled = functional.interpolate(scaled, scale_factor=0.5**level, mode="bicubic")
            # With sizes that halve evenly, maps of equal stride line up exactly, whatever the network.
            features.append(_stages(network, pad_to_multiple(scaled, self.strides[-1])))
        return features

    def enable_checkpointing(self) -> None:
        enable_checkpointing(self)


def _stages(network: Any, images: Tensor) -> list[Tensor]:
    if getattr(network, "output_fmt", None) == "NHWC":
        return [maps.permute(0, 3, 1, 2) for maps in network(images)]
    return network(images)


def _require_stages(name: str, network: Any) -> None:
    """Try the network on a small image, since what it declares does not tell whether it takes any size."""
    strides, channels = network.feature_info.reduction(), network.feature_info.channels()
    if strides != STAGE_STRIDES:
        raise UnitaxError(
            f"'{name}' has stages at strides {strides}. Choose a backbone with {STAGE_STRIDES}, "
            "or a plain ViT for swiftnet_pyramid."
        )
    height, width = 32, 96
    refusal = f"'{name}' does not work at every image size. Choose another backbone, such as a ConvNeXt or a Swin."
    try:
        with torch.no_grad():
            shapes = [maps.shape[1:] for maps in _stages(network.eval(), torch.zeros(1, 3, height, width))]
    except (RuntimeError, AssertionError, ValueError) as error:
        raise UnitaxError(refusal) from error
    if shapes != [(count, height // stride, width // stride) for count, stride in zip(channels, strides, strict=True)]:
        raise UnitaxError(refusal)
    network.train()


def _with_own_norms(network: nn.Module) -> nn.Module:
    """A twin that shares every weight with `network`, except for its batch norms. Shortcuts share theirs too."""
    shared: dict[int, Any] = {}
    for name, module in network.named_modules():
        if not isinstance(module, nn.BatchNorm2d):
            shared |= {id(tensor): tensor for tensor in module.parameters(recurse=False)}
        elif "downsample" in name.split("."):
            shared[id(module)] = module
    return copy.deepcopy(network, shared)
