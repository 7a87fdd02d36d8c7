"""What the models of all other libraries need: normalisation, any input size, and parameter groups."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.config import ModelConfig
from unitax.models.contract import ParameterGroup


class Adapter(nn.Module):
    """Wraps `network`. The normalisation is kept in buffers, so a run stores it with the weights."""

    size_multiple = 32
    smallest_side = 32
    stride = 1
    mean: Tensor
    deviation: Tensor

    def __init__(self, network: Any, config: ModelConfig, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.network, self.unitax_config = network, config
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation, dtype=torch.float32).view(3, 1, 1))
        # The exporter cannot pool a map of unknown size into a grid, as pyramid pooling does.
        pools = [module for module in network.modules() if isinstance(module, nn.AdaptiveAvgPool2d)]
        self.needs_fixed_size = any(pool.output_size not in (1, (1, 1)) for pool in pools)

    @property
    def encoder(self) -> nn.Module:
        """The part of the network that is pretrained."""
        raise NotImplementedError

    def logits(self, pixels: Tensor) -> Tensor:
        """The network's own logits, before any upsampling, for normalised pixels of a size that it takes."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.run(self.fitted(images))

    def run(self, images: Tensor) -> Tensor:
        try:
            return self.logits((images - self.mean) / self.deviation)
        except ValueError as error:
            if "more than 1 value per channel" not in str(error):
                raise
            raise UnitaxError(
                f"The batch norms of {self.unitax_config.name} cannot train on one crop at a time. Give each device at "
                "least two, or pass --set freeze_norm=true."
            ) from error

    def fitted(self, images: Tensor) -> Tensor:
        """At the nearest size that the network takes. After padding, coarse logits would not end with the image."""
        if torch.compiler.is_exporting():  # an exported model pads to `size_multiple` itself
            return images
        multiple = self.size_multiple
        size = [max(self.smallest_side, round(side / multiple) * multiple) for side in images.shape[2:]]
        return resized(images, size)

    def parameter_groups(self) -> list[ParameterGroup]:
        encoder = set(self.encoder.parameters())
        return [
            ParameterGroup("decoder", [p for p in self.parameters() if p not in encoder]),
            ParameterGroup("encoder", [p for p in self.parameters() if p in encoder], pretrained=True),
        ]


def resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    return maps if [*maps.shape[2:]] == [*size] else functional.interpolate(maps, [*size], mode="bilinear")


def reason_of(error: Exception) -> str:
    """Another library's complaint, short enough to stand inside one of ours."""
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
