"""Boundary weights for a batch of labels that is already a tensor."""

import numpy as np
import torch
from torch import Tensor

from unitax.core.errors import UnitaxError
from unitax.data.boundary import boundary_alpha


def boundary_weights(labels: Tensor) -> Tensor:
    """alpha for labels [B, H, W] or [H, W], as float32 of the same shape on the same device.

    It is 8, 4, 2 or 1 where the nearest pixel with another label (ignored ones too) is under 16, 64, 128 or further
    away. The work is done on the CPU, so with a GPU call this in the data loader.
    """
    labels = torch.as_tensor(labels)
    if labels.ndim not in (2, 3) or not labels.numel():
        raise UnitaxError(f"Expected labels [B, H, W] or [H, W], but got {[*labels.shape]}.")
    images = labels.cpu().numpy().reshape(-1, *labels.shape[-2:])
    alpha = torch.from_numpy(np.stack([boundary_alpha(image) for image in images]))
    return alpha.view(labels.shape).to(labels.device, torch.float32)
