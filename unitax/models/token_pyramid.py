"""The pyramid's decoder for a ViT, whose tokens know what things are but cover 16 pixels each."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.models.base import SegmentationModel
from unitax.models.contract import crop_to, pad_to_multiple
from unitax.models.encoder import Encoder
from unitax.models.upsampling import GuidedUpsampler
from unitax.models.vit import TOKEN_STRIDE

# Adam moves every weight at the same rate, so a classifier on this many channels would overshoot without it.
_CLASSIFIER_GAIN = 0.3
_STATISTICS_STEPS = 50  # how many steps the tokens' running statistics remember


class TokenPyramid(SegmentationModel):
    """The logits are the sum of two paths.

    - Linear classifiers on the tokens of each level, which learn within a few steps, upsampled along the image's edges.
    - SwiftNet's ladder from stride 8, which fuses the tokens with a few convolutions on the image, for thin things.

    The first level gives all its maps, and the coarser ones their last.
    """

    def __init__(self, encoder: Encoder, num_classes: int, width: int, stride: int) -> None:
        super().__init__(encoder, stride)
        channels = [sum(encoder.channels), *[encoder.channels[-1]] * (encoder.levels - 1)]
        fine = max(1, width // 2)
        self.norms = nn.ModuleList(_Standardise(count) for count in channels)
        self.classifiers = nn.ModuleList(nn.Conv2d(count, num_classes, 1, bias=False) for count in channels)
        for weight in self.classifiers.parameters():
            nn.init.zeros_(weight)
        # Each token of the first level is unfolded into 2x2 positions.
        self.skips = nn.ModuleList(
            nn.Conv2d(count, width if level else 4 * width, 1, bias=False) for level, count in enumerate(channels)
        )
        self.detail4 = nn.Sequential(_conv_norm_relu(3, 16, stride=2), _conv_norm_relu(16, 32, stride=2))
        self.detail8 = _conv_norm_relu(32, width, stride=2)
        self.fuse8 = nn.Sequential(
            nn.BatchNorm2d(width), nn.ReLU(inplace=True), _conv_norm_relu(width, width), nn.Conv2d(width, fine, 1)
        )
        if stride == 4:
            self.skip4 = nn.Conv2d(32, fine, 1, bias=False)
            self.fuse4 = _conv_norm_relu(fine, fine)
        self.head = nn.Conv2d(fine, num_classes, 1)
        self.upsample = GuidedUpsampler(fine, TOKEN_STRIDE // stride)

    def decode(self, features: list[list[Tensor]], images: Tensor) -> Tensor:
        images = pad_to_multiple(images, TOKEN_STRIDE, "replicate")
        size = images.shape[2:]
        detail = self.detail4(images)
        tokens = self.norms[0](crop_to(torch.cat(features[0], 1), size, TOKEN_STRIDE))
        scores = self.classifiers[0](tokens)
        maps = functional.pixel_shuffle(self.skips[0](tokens), 2) + self.detail8(detail)
        for level in range(1, len(features)):
            tokens = self.norms[level](crop_to(features[level][-1], size, TOKEN_STRIDE << level))
            scores = scores + crop_to(_enlarge(self.classifiers[level](tokens), 1 << level), size, TOKEN_STRIDE)
            maps = maps + crop_to(_enlarge(self.skips[level](tokens), 2 << level), size, 8)
        maps = self.fuse8(maps)
        if self.stride == 4:
            maps = self.fuse4(_enlarge(maps, 2) + self.skip4(detail))
        return self.head(maps) + self.upsample(_CLASSIFIER_GAIN * scores, maps)

    def per_class(self) -> list[str]:
        return [name for name, _ in self.named_parameters() if name.startswith(("classifiers.", "head."))]


class _Standardise(nn.Module):
    """Evens out the channels, of which a ViT has a few huge ones, by running statistics even in training.

    A batch's own mean, which batch norm takes away, is much of what a few crops show.
    """

    running_mean: Tensor
    running_var: Tensor
    steps: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:
            with torch.no_grad():
                share = 1 / self.steps.add_(1).clamp(max=_STATISTICS_STEPS)
                self.running_mean.lerp_(maps.mean((0, 2, 3), dtype=share.dtype), share)
                self.running_var.lerp_((maps - self.running_mean[:, None, None]).square().mean((0, 2, 3)), share)
        # The copies let the statistics move on before this pass's gradient is taken.
        return functional.batch_norm(maps, self.running_mean.clone(), self.running_var.clone())


def _enlarge(maps: Tensor, factor: int) -> Tensor:
    return functional.interpolate(maps, scale_factor=float(factor), mode="bilinear")


def _conv_norm_relu(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """At stride 2 the kernel is 4, which keeps each output centred on its 2x2 inputs."""
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
