"""What unitax asks of a model: any `nn.Module` from float RGB in [0, 1], [B, 3, H, W], to logits [B, C, h, w].

The logits cover the whole image, at any resolution. A model may also declare the following, and needs none of it:

- `size_multiple`: the sides of its input are extended to a multiple of this. By default 32.
- `stride`: how many pixels a logit covers, to estimate the memory that an image needs. By default 1.
- `parameter_groups()`: which parameters are pretrained, and which learn more slowly. By default all are new.
- `per_class()`: the names of the parameters whose first axis counts the classes, so that `--init` can carry them over.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from unitax.core.errors import UnitaxError


@dataclass(frozen=True)
class ParameterGroup:
    name: str
    parameters: list[nn.Parameter]
    pretrained: bool = False  # learns at the recipe's `pretrained_factor`
    scale: float = 1  # a further factor on the rate, as in layer-wise decay


def size_multiple(model: nn.Module) -> int:
    return getattr(model, "size_multiple", 32)


def stride_of(model: nn.Module) -> int:
    stride = getattr(model, "stride", 1)
    return stride if isinstance(stride, int) else 1  # a bare convolution has a pair


def device_of(model: nn.Module) -> torch.device:
    return next(chain(model.parameters(), model.buffers()), torch.empty(0)).device


def parameter_groups(model: Any) -> list[ParameterGroup]:
    if hasattr(model, "parameter_groups"):
        return model.parameter_groups()
    return [ParameterGroup("model", list(model.parameters()))]


def check_logits(model: nn.Module, classes: int, side: int = 64) -> None:
    """Try the model on one image, so that a module which does not keep the contract is refused by name."""
    was_training = model.training
    with torch.no_grad():
        try:
            logits = model.eval()(torch.zeros(1, 3, side, side, device=device_of(model)))
        except RuntimeError as error:
            raise UnitaxError(
                f"The model fails on an image of {side}x{side}: {error} Does it need sides that are a multiple of 32?"
            ) from error
        finally:
            model.train(was_training)
    if not isinstance(logits, Tensor) or logits.ndim != 4 or logits.shape[1] != classes:
        found = [*logits.shape] if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise UnitaxError(f"The model must return logits [B, {classes}, h, w], but for one image it returns {found}.")


def tensors_of(model: nn.Module) -> dict[str, Tensor]:
    """Parameters and buffers by name. Unlike `state_dict`, it lists tied ones once, as safetensors demands."""
    return {name: tensor.detach() for name, tensor in chain(model.named_parameters(), model.named_buffers())}


def load_tensors(model: nn.Module, stored: Mapping[str, Tensor]) -> None:
    own = tensors_of(model)
    odd = sorted(own.keys() ^ stored.keys()) or [name for name in own if own[name].shape != stored[name].shape]
    if odd:
        raise UnitaxError(f"The stored weights do not fit this model: {len(odd)} tensors differ, such as {odd[0]}.")
    for name, tensor in own.items():
        tensor.copy_(stored[name])


def cover(size: int, stride: int) -> int:
    """How many steps of `stride` cover `size` pixels."""
    return (size + stride - 1) // stride


def pad_to_multiple(images: Tensor, multiple: int, mode: str = "constant") -> Tensor:
    """Extends the right and bottom edges."""
    below, right = (cover(size, multiple) * multiple - size for size in images.shape[2:])
    if not torch.compiler.is_exporting() and below == right == 0:
        return images
    return nn.functional.pad(images, (0, right, 0, below), mode)


def crop_to(maps: Tensor, size: torch.Size, stride: int) -> Tensor:
    """The part of maps at this stride that covers an image of `size`."""
    height, width = cover(size[0], stride), cover(size[1], stride)
    if torch.compiler.is_exporting():  # a slice would make the exporter reason about clamped sizes
        return nn.functional.pad(maps, (0, width - maps.shape[3], 0, height - maps.shape[2]))
    return maps if maps.shape[2:] == (height, width) else maps[:, :, :height, :width]
