"""A plain vision transformer, such as DINOv2 or DINOv3, as an encoder for images of any size."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.backbones import Weights, create_backbone, load_backbone
from unitax.models.contract import ParameterGroup, cover, pad_to_multiple
from unitax.models.encoder import Encoder

TOKEN_STRIDE = 16  # the image is resized so that a token covers this many pixels, whatever the network's patch
_TAPS = 4
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


class VitEncoder(Encoder):
    """The tokens after each quarter of the blocks, normalised. All levels go through the one network.

    Args:
        frozen_blocks: how many of the first blocks keep their weights, and the embeddings with them. No gradient goes
            through those, so they cost a third of the others.
        layer_decay: each block learns at this factor of the rate of the next.
        attention_window: the most tokens along a side that attend to each other. A larger image is cut into equal
            windows, so that the time grows with its area, and each window is much like a training crop.
    """

    def __init__(
        self, name: str, weights: Weights, levels: int, frozen_blocks: int, layer_decay: float, attention_window: int
    ) -> None:
        options: dict[str, Any] = {"dynamic_img_size": True, "num_classes": 0}
        network = load_backbone(name, weights, **options) if weights else create_backbone(name, **options)
        if not hasattr(getattr(network, "patch_embed", None), "patch_size"):
            raise UnitaxError(f"'{name}' does not cut the image into patches. Choose a plain ViT, such as DINOv2.")
        network.prune_intermediate_layers(prune_norm=True, prune_head=True)
        for module in network.blocks.modules():
            if type(module) is nn.Linear:
                module.__class__ = _Linear
        super().__init__([network])
        depth = len(network.blocks)
        self.taps = sorted({cover(depth * tap, _TAPS) - 1 for tap in range(1, _TAPS + 1)})
        self.levels, self.strides = levels, [TOKEN_STRIDE] * len(self.taps)
        self.channels = [network.embed_dim] * len(self.taps)
        self.patch: int = network.patch_embed.patch_size[0]
        self.layer_decay, self.window = layer_decay, attention_window
        if frozen_blocks:
            network.requires_grad_(False)
            network.blocks[frozen_blocks:].requires_grad_(True)

    def forward(self, images: Tensor) -> list[list[Tensor]]:
        return [self._level(images, TOKEN_STRIDE << level) for level in range(self.levels)]

    def _level(self, images: Tensor, stride: int) -> list[Tensor]:
        network: Any = self[0]
        images = pad_to_multiple(images, stride, "replicate")
        height, width = images.shape[2] // stride, images.shape[3] // stride
        if stride > TOKEN_STRIDE:
            images = functional.avg_pool2d(images, stride // TOKEN_STRIDE)
        if self.patch != TOKEN_STRIDE:
            images = functional.interpolate(images, (height * self.patch, width * self.patch), mode="bilinear")
        rows, columns = cover(height, self.window), cover(width, self.window)
        windows = _split(images, rows, columns, cover(height, rows) * self.patch, cover(width, columns) * self.patch)
        taps = network.forward_intermediates(windows, self.taps, output_fmt="NLC", intermediates_only=True)
        maps = []
        for tokens in taps:
            tokens = functional.layer_norm(tokens, tokens.shape[2:])
            maps.append(_join(tokens, rows, columns, cover(height, rows), cover(width, columns)))
        return maps

    def parameter_groups(self) -> list[ParameterGroup]:
        network: Any = self[0]
        in_blocks = set(network.blocks.parameters())
        layers = {"embeddings": [p for p in network.parameters() if p not in in_blocks]}
        layers |= {f"block {number}": list(block.parameters()) for number, block in enumerate(network.blocks, 1)}
        return [
            ParameterGroup(name, parameters, pretrained=True, scale=self.layer_decay ** (len(layers) - 1 - index))
            for index, (name, parameters) in enumerate(layers.items())
            if any(p.requires_grad for p in parameters)
        ]

    def enable_checkpointing(self) -> None:
        network: Any = self[0]
        network.set_grad_checkpointing()


class _Linear(nn.Linear):
    """On a CPU, PyTorch gives float32 products to MKL, which is slower on AMD's than a 1x1 convolution in oneDNN."""

    def forward(self, tokens: Tensor) -> Tensor:
        plain = tokens.is_cpu and tokens.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if torch.compiler.is_compiling() or tokens.requires_grad or not (plain and _HAS_ONEDNN):
            return super().forward(tokens)
        column = tokens.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
        column = torch.mkldnn_convolution(column, self.weight[:, :, None, None], self.bias, (0, 0), (1, 1), (1, 1), 1)
        return column.permute(0, 2, 3, 1).reshape(*tokens.shape[:-1], self.out_features)


def _split(images: Tensor, rows: int, columns: int, height: int, width: int) -> Tensor:
    """[B, 3, H, W], extended as needed, to windows [B * rows * columns, 3, height, width]."""
    margins = (0, columns * width - images.shape[3], 0, rows * height - images.shape[2])
    grid = functional.pad(images, margins, "replicate").reshape(-1, 3, rows, height, columns, width)
    return grid.permute(0, 2, 4, 1, 3, 5).reshape(-1, 3, height, width)


def _join(tokens: Tensor, rows: int, columns: int, height: int, width: int) -> Tensor:
    """The windows' tokens [B * rows * columns, height * width, C] as maps [B, C, rows * height, columns * width]."""
    channels = tokens.shape[2]
    grid = tokens.reshape(-1, rows, columns, height, width, channels).transpose(2, 3)
    return grid.reshape(-1, rows * height, columns * width, channels).permute(0, 3, 1, 2)
