"""timm's networks with their weights: from the hub (True), from a file, or random (False)."""

import sys
from pathlib import Path
from typing import Any

import timm
import torch

from unitax.core.errors import UnitaxError
from unitax.core.names import suggestion

Weights = bool | str | Path


def is_vit(name: str) -> bool:
    """Whether the network keeps one grid of tokens throughout, as DINOv2 and DINOv3 do."""
    return timm.models.is_model_in_modules(name, ["vision_transformer", "eva", "deit"])


def create_backbone(name: str, **options: Any) -> Any:
    """A network with random weights. `options` are those of `timm.create_model`."""
    if not timm.is_model(name):
        raise UnitaxError(f"timm has no backbone '{name}'. {suggestion(name.partition('.')[0], timm.list_models())}")
    try:
        return timm.create_model(name, **options)
    except (RuntimeError, AssertionError, IndexError, TypeError) as error:
        raise UnitaxError(f"timm cannot make a backbone of '{name}': {error}") from error


def load_backbone(name: str, weights: Weights, **options: Any) -> Any:
    """A network with pretrained weights."""
    file = None if isinstance(weights, bool) else Path(weights).expanduser()
    if file and not file.is_file():
        raise UnitaxError(f"There is no weights file {file}. Give the backbone's weights, or --weights none.")
    try:
        if file:
            _require_fit(name, file)
        overlay = {"file": str(file), "custom_load": False} if file else None
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # the hub client, the unpickler and timm each have their own types
        reason = " ".join(str(error).split())[:200].rstrip(".")
        if file:
            raise UnitaxError(
                f"{file} does not hold weights for {name}: {reason}. Name its own network with --backbone."
            ) from error
        raise UnitaxError(
            f"Cannot download the pretrained weights of {name} ({reason}). "
            "Give a local copy with --weights FILE, or start from random weights with --weights none."
        ) from error


def _require_fit(name: str, file: Path) -> None:
    """timm checks the shapes of the tensors that it finds, but passes over missing and surplus ones."""
    with torch.random.fork_rng(devices=[]):
        network: Any = timm.create_model(name)
    stored = timm.models.load_state_dict(str(file))
    if rename := getattr(sys.modules[type(network).__module__], "checkpoint_filter_fn", None):
        stored = rename(stored, network)  # from the names in the authors' own files
    classifiers = network.pretrained_cfg.get("classifier") or ()
    heads = set(map(_part, [classifiers] if isinstance(classifiers, str) else classifiers))
    own = network.state_dict()
    body = set(map(_part, own)) - heads
    missing = [key for key in own if _part(key) in body and key not in stored and "num_batches_tracked" not in key]
    if missing:
        raise ValueError(f"it lacks {len(missing)} of the network's {len(own)} tensors, such as {missing[0]}")
    if surplus := [key for key in stored if _part(key) in body and key not in own]:
        raise ValueError(f"it has {len(surplus)} tensors for which the network has no place, such as {surplus[0]}")


def _part(key: str) -> str:
    return key.partition(".")[0]
