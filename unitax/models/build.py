"""From a run's settings to a model. Nothing that those settings name is ever imported."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from torch import nn

from unitax.core.errors import UnitaxError
from unitax.models.config import ModelConfig
from unitax.models.names import library_of, name_of, needs_code, require_library
from unitax.models.recompute import enable_checkpointing

# How the user names a model of their own: 'package.module:function', such a function itself, or the finished module.
ModelCode = str | Callable[..., nn.Module]


def build_model(
    config: ModelConfig, classes: int, pretrained: bool, checkpointing: bool = False, code: ModelCode | None = None
) -> nn.Module:
    """The configured model; unless `pretrained`, with random weights whatever the configuration says."""
    model: Any
    if needs_code(config.name):
        model = _from_code(config, classes, code)
        if checkpointing:
            _recompute_blocks(model, config.name)
        return model
    weights: bool | str = {"imagenet": True, "none": False}.get(config.weights.lower(), config.weights)
    require_library(config.name)
    if library_of(config.name) == "smp":
        from unitax.models.outside.smp import create_smp

        model = create_smp(config, classes, pretrained and weights)
        if checkpointing:
            _recompute_blocks(model.encoder, config.backbone)
        return model
    if library_of(config.name) == "hf":
        from unitax.models.outside.hf import create_hf

        return create_hf(config, classes, pretrained, checkpointing)
    from unitax.models.registry import create_model, settings_of

    settings = config.model_dump(include=set(settings_of(config.name)))
    model = create_model(config.name, classes, config.backbone, pretrained and weights, checkpointing, **settings)
    vars(model)["unitax_config"] = config
    return model


def config_of(model: nn.Module) -> ModelConfig:
    """What a run stores about a model: the settings that rebuild it or, for the user's own, the name of its class."""
    return getattr(model, "unitax_config", None) or ModelConfig(name=name_of(model), backbone="")


def _from_code(config: ModelConfig, classes: int, code: ModelCode | None) -> nn.Module:
    if code is None:
        raise UnitaxError(
            f"This run's model comes from the code '{config.name}', and opening a run never imports code. If you "
            "trust that code, name the function that builds the model again: --model package.module:function, or "
            "unitax.load(RUN, model=...) in Python. The function gets the number of classes."
        )
    if isinstance(code, nn.Module):
        return code
    with _current_folder_importable():
        function = _imported(code) if isinstance(code, str) else code
        try:
            model = function(classes)
        except TypeError as error:
            raise UnitaxError(
                f"{name_of(code)}({classes}) fails: {error}. It must be a function of the number of classes alone."
            ) from error
    if not isinstance(model, nn.Module):
        raise UnitaxError(f"{name_of(code)}({classes}) must return a torch.nn.Module, not a {type(model).__name__}.")
    vars(model)["unitax_config"] = config
    return model


def _imported(name: str) -> Callable[..., nn.Module]:
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UnitaxError(
            f"Cannot import the model '{name}': {error}. Write it as package.module:function, such as nets:build for "
            "the function build in ./nets.py."
        ) from error
    if not callable(function):
        raise UnitaxError(f"'{name}' is a {type(function).__name__}. Name a function of the number of classes.")
    return function


@contextmanager
def _current_folder_importable() -> Iterator[None]:
    """It comes last, so that no file in it takes the place of an installed package."""
    here = str(Path.cwd())
    if is_added := here not in sys.path:
        sys.path.append(here)
    try:
        yield
    finally:
        if is_added and here in sys.path:
            sys.path.remove(here)


def _recompute_blocks(module: nn.Module, name: str) -> None:
    before = set(module.modules())
    enable_checkpointing(module)
    if set(module.modules()) == before:
        raise UnitaxError(f"{name} has no nn.Sequential of blocks to recompute. Pass --set checkpointing=false.")
