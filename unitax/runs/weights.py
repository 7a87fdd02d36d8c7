"""A run's model to and from safetensors files, which hold no code."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from unitax.core.errors import UnitaxError, require_format
from unitax.core.files import write_file
from unitax.models.base import SegmentationModel
from unitax.models.config import ModelConfig
from unitax.models.contract import load_tensors
from unitax.models.registry import create_model, settings_of
from unitax.runs.run import Run

FORMAT = 1


def build_model(config: ModelConfig, classes: int, pretrained: bool, checkpointing: bool = False) -> SegmentationModel:
    """The configured model; unless `pretrained`, with random weights whatever the configuration says."""
    weights = {"imagenet": True, "none": False}.get(config.weights.lower(), config.weights)
    settings = config.model_dump(include=set(settings_of(config.name)))
    return create_model(config.name, classes, config.backbone, pretrained and weights, checkpointing, **settings)


def load_model(run: Run) -> tuple[SegmentationModel, int]:
    """The run's model and the step at which it was saved."""
    if not run.weights.exists():
        raise UnitaxError(f"{run.folder} has no weights yet. Train on with: unitax train --resume {run.folder}")
    tensors, facts = read_tensors(run.weights)
    model = build_model(run.config.model, len(run.taxonomy.classes), pretrained=False)
    load_tensors(model, tensors)
    return model, facts["step"]


def write_tensors(path: Path, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_file(path, save(plain, {"unitax": json.dumps({"format": FORMAT, **facts})}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get("unitax", "{}"))
            require_format(facts.pop("format", None), FORMAT, path)
            return {name: file.get_tensor(name) for name in file.keys()}, facts  # noqa: SIM118 (not a dict)
    except (SafetensorError, OSError) as error:
        raise UnitaxError(f"Cannot read {path}: {error}. Was it copied whole?") from error
