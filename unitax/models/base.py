"""What our models share: an encoder between the image's normalisation and a decoder."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.contract import ParameterGroup, crop_to
from unitax.models.encoder import Encoder


class SegmentationModel(nn.Module):
    """Maps float RGB in [0, 1], [B, 3, H, W], to logits [B, C, ceil(H / stride), ceil(W / stride)], for any size.

    A subclass is the decoder: it adds its layers and gives `decode`.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, encoder: Encoder, stride: int) -> None:
        super().__init__()
        self.stride = self.size_multiple = stride
        self.backbones = encoder  # the name under which runs store it
        settings: Any = encoder[0].pretrained_cfg
        self.register_buffer("mean", torch.tensor(settings.get("mean", timm.data.IMAGENET_DEFAULT_MEAN)).view(3, 1, 1))
        self.register_buffer(
            "deviation", torch.tensor(settings.get("std", timm.data.IMAGENET_DEFAULT_STD)).view(3, 1, 1)
        )

    @property
    def encoder(self) -> Encoder:
        return self.backbones

    def forward(self, images: Tensor) -> Tensor:
        normalised = self.normalise(images)
        return crop_to(self.decode(self.encoder(normalised), normalised), images.shape[2:], self.stride)

    def decode(self, features: list[list[Tensor]], images: Tensor) -> Tensor:
        """Logits that cover the normalised images, from the encoder's maps of each level."""
        raise NotImplementedError

    def per_class(self) -> list[str]:
        """The names of the parameters whose first axis counts the classes."""
        raise NotImplementedError

    def parameter_groups(self) -> list[ParameterGroup]:
        encoder = set(self.encoder.parameters())
        decoder = ParameterGroup("decoder", [p for p in self.parameters() if p not in encoder])
        return [decoder, *self.encoder.parameter_groups()]

    def hidden_weights(self) -> dict[str, nn.Parameter]:
        """The weights of the decoder's convolutions, but for those that give the logits."""
        return {
            name: parameter
            for name, parameter in self.named_parameters()
            if parameter.ndim == 4 and not name.startswith("backbones.") and name not in self.per_class()
        }

    def normalise(self, images: Tensor) -> Tensor:
        if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
            raise UnitaxError(
                f"Expected float RGB in [0, 1] as [B, 3, H, W], but got {images.dtype} {[*images.shape]}."
            )
        images = (images - self.mean) / self.deviation
        # Batch norm cannot train on one value, which is all that a lone small image leaves in the coarsest map.
        coarsest = self.encoder.coarsest_stride
        if self.training and len(images) == 1 and max(images.shape[2:]) <= coarsest and self._norms_learn():
            images = functional.pad(images, (0, coarsest + 1 - images.shape[3]))
        return images.contiguous(memory_format=torch.channels_last)

    def _norms_learn(self) -> bool:
        return any(isinstance(module, nn.BatchNorm2d) and module.training for module in self.modules())
