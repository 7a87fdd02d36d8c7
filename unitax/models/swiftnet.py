"""SwiftNet with pyramidal fusion (Oršić and Šegvić)."""

from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.base import STAGE_STRIDES, SegmentationModel, create_backbone, with_own_norms
from unitax.models.contract import crop_to, pad_to_multiple


class SwiftNetPyramid(SegmentationModel):
    """One backbone sees the image at scales 1, 1/2, 1/4, ...; a light decoder fuses all their stages.

    Each level is a twin of the backbone with tied weights rather than one module with a switch, which would point at
    the wrong batch norms when gradient checkpointing recomputes. Features are taken after a stage's last ReLU, as
    timm returns them; the authors take them before it.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "resnet18.tv_in1k",
        pretrained: bool | str | Path = True,
        width: int = 128,
        levels: int = 3,
        stride: int = 4,
    ) -> None:
        if stride not in (4, 8) or levels < 1:
            raise UnitaxError(
                f"swiftnet_pyramid needs stride 4 or 8 and at least one level, not {stride} and {levels}."
            )
        first = create_backbone(backbone, pretrained)
        super().__init__([first, *(with_own_norms(first) for _ in range(levels - 1))], stride)
        stages = list(zip(STAGE_STRIDES, first.feature_info.channels(), strict=True))
        self.skips = nn.ModuleDict(
            {str(s): nn.Conv2d(channels, width, 1, bias=False) for s, channels in stages if s << levels - 1 >= stride}
        )
        steps = ((16 << levels) // stride).bit_length() - 1
        self.decoder = nn.ModuleList(_norm_relu_conv(width, width, 3, bias=False) for _ in range(steps))
        self.head = _norm_relu_conv(width, num_classes, 1, bias=True)

    def forward(self, images: Tensor) -> Tensor:
        wanted = images.shape[2:]
        images = self.normalise(images)
        size = images.shape[2:]
        skips: dict[int, Tensor] = {}
        for level, backbone in enumerate(self.backbones):
            scaled = images
            if level:
                scaled = pad_to_multiple(images, 1 << level)
                scaled = functional.interpolate(scaled, scale_factor=0.5**level, mode="bicubic")
            # With sizes that halve evenly, maps of equal stride line up exactly, whatever the backbone.
            for stage, features in zip(STAGE_STRIDES, backbone(pad_to_multiple(scaled, 32)), strict=True):
                if (stride := stage << level) >= self.stride:
                    skip = crop_to(self.skips[str(stage)](features), size, stride)
                    skips[stride] = skips[stride] + skip if stride in skips else skip
        stride = 16 << len(self.backbones)
        maps = skips.pop(stride)
        for step in self.decoder:
            stride //= 2
            maps = crop_to(functional.interpolate(maps, scale_factor=2.0, mode="bilinear"), size, stride)
            maps = step(skips.pop(stride) + maps)
        return crop_to(self.head(maps), wanted, self.stride)

    def per_class(self) -> list[str]:
        return ["head.2.weight", "head.2.bias"]


def _norm_relu_conv(inputs: int, outputs: int, kernel: int, bias: bool) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias)
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), convolution)
