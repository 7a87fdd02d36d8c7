"""Models by name."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from unitax.core.errors import UnitaxError
from unitax.core.names import choose, suggestion
from unitax.core.schema import validate
from unitax.models.base import SegmentationModel
from unitax.models.config import ModelConfig
from unitax.models.fcn import Fcn16s, Fcn32s
from unitax.models.swiftnet import swiftnet_pyramid

MODELS: dict[str, Callable[..., SegmentationModel]] = {
    "swiftnet_pyramid": swiftnet_pyramid,
    "fcn32s": Fcn32s,
    "fcn16s": Fcn16s,
}


def settings_of(name: str) -> list[str]:
    """What a model takes besides its classes, backbone and weights."""
    return list(inspect.signature(choose(name, MODELS, "model")).parameters)[3:]


def create_model(
    name: str,
    num_classes: int,
    backbone: str = "resnet18.tv_in1k",
    pretrained: bool | str | Path = True,
    checkpointing: bool = False,
    **settings: Any,
) -> SegmentationModel:
    """A new model.

    Args:
        backbone: a timm name with its weights' tag.
        pretrained: True for the backbone's published weights, a file that holds them, or False for random ones.
        checkpointing: recompute the backbone's blocks in the backward pass, to save memory.
        settings: for swiftnet_pyramid, `width`, `levels` and `stride`, and with a ViT `frozen_blocks`, `layer_decay`
            and `attention_window`.
    """
    if num_classes < 1:
        raise UnitaxError(f"A model needs at least one class, not {num_classes}.")
    known = settings_of(name)
    for key in settings:
        if key not in known:
            raise UnitaxError(f"{name} has no setting '{key}'. {suggestion(key, known)}")
    weights = {True: "imagenet", False: "none"}[pretrained] if isinstance(pretrained, bool) else str(pretrained)
    config = validate(ModelConfig, {"name": name, "backbone": backbone, "weights": weights, **settings}, "create_model")
    model = choose(name, MODELS, "model")(num_classes, backbone, pretrained, **settings)
    vars(model)["unitax_config"] = config  # what a run stores to rebuild it
    if checkpointing:
        model.encoder.enable_checkpointing()
    return model.to(memory_format=torch.channels_last)
