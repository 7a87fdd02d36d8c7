"""Which model a run has. Reading this needs no torch."""

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from unitax.core.schema import Record


class ModelConfig(Record):
    name: str = "swiftnet_pyramid"  # or "smp:NAME", "hf:REPO_OR_FOLDER" or "package.module:function"
    backbone: str = "resnet18.tv_in1k"
    weights: str = "imagenet"  # timm's for the backbone, whatever it learned from; "none"; or a file
    width: PositiveInt = 128
    levels: int = Field(default=3, ge=1, le=6)
    stride: PositiveInt = 4
    frozen_blocks: NonNegativeInt = 0  # this and the next two are for a ViT
    layer_decay: float = Field(default=1, gt=0, le=1)
    attention_window: PositiveInt = 32
    settings: dict[str, Any] = Field(default={})  # all that rebuilds a model of another library

    @model_validator(mode="before")
    @classmethod
    def _random_weights_learn(cls, data: Any) -> Any:
        """A recipe holds blocks back to keep what they know. With `--weights none` they know nothing."""
        if isinstance(data, dict) and str(data.get("weights", "")).strip().lower() == "none":
            return {key: value for key, value in data.items() if key not in ("frozen_blocks", "layer_decay")}
        return data
