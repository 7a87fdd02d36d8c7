"""A run's model to and from safetensors files, which hold no code."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from unitax.core.errors import UnitaxError, require_format
from unitax.core.files import write_file
from unitax.models.build import ModelCode, build_model
from unitax.models.contract import load_tensors
from unitax.models.names import needs_code
from unitax.runs.old_scores import done_in_format_1
from unitax.runs.run import Run

FORMAT = 2


def load_model(run: Run, code: ModelCode | None = None) -> tuple[nn.Module, int, float]:
    """The run's model, the step at which it was saved, and the share of its schedule that was done by then."""
    config = run.config.model
    if code is not None and not needs_code(config.name):
        raise UnitaxError(f"{run.folder} holds a {config.name}, which needs no code. Leave out --model.")
    model = build_model(config, len(run.taxonomy.classes), pretrained=False, code=code)
    if not run.weights.exists():
        raise UnitaxError(f"{run.folder} has no weights yet. Train on with: unitax train --resume {run.folder}")
    try:
        tensors, facts = read_tensors(run.weights)
    except UnitaxError as error:
        repair = f" To restore it from the checkpoint: unitax train --resume {run.folder}"
        raise UnitaxError(f"{error}{repair if run.checkpoint.exists() else ''}") from error
    load_tensors(model, tensors)
    return model, facts["step"], facts["done"] if "done" in facts else done_in_format_1(run.folder, facts["step"])


def write_tensors(path: Path, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_file(path, save(plain, {"unitax": json.dumps({"format": FORMAT, **facts})}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    facts = read_facts(path)
    return load_file(path), facts


def read_facts(path: Path) -> dict[str, Any]:
    """Reads only the header, which also shows whether the file is whole."""
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get("unitax", "{}"))
    except (SafetensorError, OSError) as error:
        raise UnitaxError(f"Cannot read {path}: {error}. Was it copied whole?") from error
    require_format(facts.pop("format", None), FORMAT, path)
    return facts
