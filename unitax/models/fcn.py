"""The FCN baselines (Long, Shelhamer and Darrell), with a ResNet in place of VGG."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.models.backbones import Weights
from unitax.models.base import SegmentationModel
from unitax.models.encoder import StagedEncoder


class Upsampler(nn.Module):
    """A learned transposed convolution per class, of stride s and kernel 2s, that starts as bilinear upsampling.

    The borders are extended first and the result is cropped, so [h, w] becomes an aligned [s * h, s * w].
    """

    def __init__(self, classes: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        ramp = 1 - (torch.arange(2 * stride) + 0.5 - stride).abs() / stride
        self.weight = nn.Parameter(torch.outer(ramp, ramp).repeat(classes, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        # Each s x s block of the output mixes four inputs. As a matrix product that is far faster than
        # conv_transpose2d with such a kernel, and gives the same numbers.
        s = self.stride
        batch, classes, height, width = maps.shape
        wide = functional.pad(maps, (1, 1, 1, 1), "replicate")
        four = torch.stack([wide[..., 1:, 1:], wide[..., 1:, :-1], wide[..., :-1, 1:], wide[..., :-1, :-1]], -1)
        kernel = self.weight.reshape(classes, 2, s, 2, s).transpose(2, 3).reshape(classes, 4, s * s)
        blocks = (four.flatten(2, 3) @ kernel).view(batch, classes, height + 1, width + 1, s, s)
        full = blocks.transpose(3, 4).reshape(batch, classes, (height + 1) * s, (width + 1) * s)
        return functional.pad(full, [-(s // 2)] * 4)


class Fcn32s(SegmentationModel):
    """A 7x7 average pool over the last stage, a 1x1 classifier, and learned upsampling by 32."""

    upsampling = 32

    def __init__(self, num_classes: int, backbone: str = "resnet18.tv_in1k", pretrained: Weights = True):
        super().__init__(StagedEncoder(backbone, pretrained), stride=1)
        self.classifier = nn.Conv2d(self.encoder.channels[3], num_classes, 1)
        self.upsample = Upsampler(num_classes, self.upsampling)

    def decode(self, features: list[list[Tensor]], images: Tensor) -> Tensor:
        return self.upsample(self.score(features[0]))

    def score(self, stages: list[Tensor]) -> Tensor:
        # The pool has no padding, so the borders are extended to keep the map's size and position.
        extended = functional.pad(stages[3], (3, 3, 3, 3), "replicate")
        return self.classifier(functional.avg_pool2d(extended, 7, stride=1))

    def per_class(self) -> list[str]:
        return [name for name, _ in self.named_parameters() if not name.startswith("backbones.")]


class Fcn16s(Fcn32s):
    """The coarse scores are upsampled by 2 and added to scores of the stage before, then upsampled by 16."""

    upsampling = 16

    def __init__(self, num_classes: int, backbone: str = "resnet18.tv_in1k", pretrained: Weights = True):
        super().__init__(num_classes, backbone, pretrained)
        self.upsample_twice = Upsampler(num_classes, 2)
        self.skip = nn.Conv2d(self.encoder.channels[2], num_classes, 1)

    def score(self, stages: list[Tensor]) -> Tensor:
        return self.upsample_twice(super().score(stages)) + self.skip(stages[2])
