"""SwiftNet with pyramidal fusion (Oršić and Šegvić)."""

from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.backbones import Weights, is_vit
from unitax.models.base import SegmentationModel
from unitax.models.contract import crop_to
from unitax.models.encoder import Encoder, StagedEncoder
from unitax.models.token_pyramid import TokenPyramid
from unitax.models.vit import VitEncoder


def swiftnet_pyramid(
    num_classes: int,
    backbone: str = "resnet18.tv_in1k",
    pretrained: Weights = True,
    width: int = 128,
    levels: int = 3,
    stride: int = 4,
    frozen_blocks: int = 0,
    layer_decay: float = 1,
    attention_window: int = 32,
) -> SegmentationModel:
    """One backbone sees the image at scales 1, 1/2, 1/4, ..., and a light decoder fuses what it finds.

    The last three settings are those of `VitEncoder`. Other backbones do without them.
    """
    if stride not in (4, 8):
        raise UnitaxError(f"swiftnet_pyramid needs stride 4 or 8, not {stride}.")
    if is_vit(backbone):
        encoder = VitEncoder(backbone, pretrained, levels, frozen_blocks, layer_decay, attention_window)
        return TokenPyramid(encoder, num_classes, width, stride)
    return SwiftNetPyramid(StagedEncoder(backbone, pretrained, levels), num_classes, width, stride)


class SwiftNetPyramid(SegmentationModel):
    """The authors' decoder: maps of equal stride are summed over the levels, and fused from coarse to fine.

    Features are taken after a stage's last ReLU, as timm returns them; the authors take them before it.
    """

    def __init__(self, encoder: Encoder, num_classes: int, width: int, stride: int) -> None:
        super().__init__(encoder, stride)
        self.skips = nn.ModuleDict()
        for stage, channels in zip(encoder.strides, encoder.channels, strict=True):
            if stage << encoder.levels - 1 >= stride:
                self.skips[str(stage)] = nn.Conv2d(channels, width, 1, bias=False)
        steps = (encoder.coarsest_stride // stride).bit_length() - 1
        self.decoder = nn.ModuleList(_norm_relu_conv(width, width, 3, bias=False) for _ in range(steps))
        self.head = _norm_relu_conv(width, num_classes, 1, bias=True)

    def decode(self, features: list[list[Tensor]], images: Tensor) -> Tensor:
        size = images.shape[2:]
        skips: dict[int, Tensor] = {}
        for level, stages in enumerate(features):
            for stage, maps in zip(self.encoder.strides, stages, strict=True):
                if (stride := stage << level) >= self.stride:
                    skip = crop_to(self.skips[str(stage)](maps), size, stride)
                    skips[stride] = skips[stride] + skip if stride in skips else skip
        stride = self.encoder.coarsest_stride
        maps = skips.pop(stride)
        for step in self.decoder:
            stride //= 2
            maps = crop_to(functional.interpolate(maps, scale_factor=2.0, mode="bilinear"), size, stride)
            maps = step(skips.pop(stride) + maps)
        return self.head(maps)

    def per_class(self) -> list[str]:
        return ["head.2.weight", "head.2.bias"]


def _norm_relu_conv(inputs: int, outputs: int, kernel: int, bias: bool) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias)
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), convolution)
