"""Upsampling that follows the edges of finer features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_EMBEDDING = 16
_SPREAD = 0.5  # of the Gaussian over the distance, in coarse cells


class GuidedUpsampler(nn.Module):
    """Each fine position averages the 3x3 coarse cells around it, by how near they are and how much they look like it.

    This is joint bilateral upsampling with a learned likeness. It is the same for all classes, so rare ones get the
    edges that it learned on common ones.
    """

    nearness: Tensor

    def __init__(self, guide_channels: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.embed = nn.Conv2d(guide_channels, _EMBEDDING, 1, bias=False)
        offsets = (torch.arange(factor) + 0.5) / factor - 0.5
        along = (offsets[:, None] - torch.arange(-1, 2)).square()
        squares = (along[:, None, :, None] + along[None, :, None, :]).reshape(factor**2, 9)
        self.register_buffer("nearness", -squares / (2 * _SPREAD**2))

    def forward(self, maps: Tensor, guide: Tensor) -> Tensor:
        """Maps [B, C, h, w] at the size of the guide, [B, G, factor * h, factor * w]."""
        f, (channels, height, width) = self.factor, maps.shape[1:]
        looks = self.embed(guide)
        with torch.autocast(maps.device.type, enabled=False):  # the distances are differences of large numbers
            looks = looks.to(self.nearness.dtype)
            keys = _neighbours(functional.avg_pool2d(looks, f))
            queries = looks.permute(0, 2, 3, 1).reshape(-1, height, f, width, f, _EMBEDDING)
            queries = queries.transpose(2, 3).flatten(3, 4)
            # -|query - key|^2 / 2, without the term that the softmax cancels
            likeness = queries @ keys.transpose(3, 4) - keys.square().sum(4).unsqueeze(3) / 2
            blocks = (likeness + self.nearness).softmax(4) @ _neighbours(maps.to(looks.dtype))
        blocks = blocks.reshape(-1, height, width, f, f, channels).transpose(2, 3)
        return blocks.reshape(-1, f * height, f * width, channels).permute(0, 3, 1, 2)


def _neighbours(maps: Tensor) -> Tensor:
    """[B, C, h, w] to each position's 3x3 neighbourhood, [B, h, w, 9, C]."""
    wide = functional.pad(maps, (1, 1, 1, 1), "replicate").permute(0, 2, 3, 1)
    shifts = (slice(None, -2), slice(1, -1), slice(2, None))
    return torch.stack([wide[:, rows, columns] for rows in shifts for columns in shifts], 3)
