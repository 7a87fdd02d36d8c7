"""Which model a run has. Reading this needs no torch."""

from typing import Any

from pydantic import Field, PositiveInt

from unitax.core.schema import Record


class ModelConfig(Record):
    name: str = "swiftnet_pyramid"  # or "smp:NAME", "hf:REPO_OR_FOLDER" or "package.module:function"
    backbone: str = "resnet18.tv_in1k"
    weights: str = "imagenet"  # or "none", or a file
    width: PositiveInt = 128
    levels: int = Field(default=3, ge=1, le=6)
    stride: PositiveInt = 4
    settings: dict[str, Any] = Field(default={})  # all that rebuilds a model of another library
