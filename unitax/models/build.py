"""From a run's settings to a model. Nothing that those settings name is ever imported."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from torch import nn

from unitax.core.errors import UnitaxError
from unitax.models.config import ModelConfig
from unitax.models.names import name_of, needs_code

# How the user names a model of their own: 'package.module:function', such a function itself, or the finished module.
ModelCode = str | Callable[..., nn.Module]


def build_model(
    config: ModelConfig, classes: int, pretrained: bool, checkpointing: bool = False, code: ModelCode | None = None
) -> nn.Module:
    """The configured model; unless `pretrained`, with random weights whatever the configuration says."""
    if needs_code(config.name):
        return _from_code(config, classes, code)
    from unitax.models.registry import create_model, settings_of

    weights = {"imagenet": True, "none": False}.get(config.weights.lower(), config.weights)
    settings = config.model_dump(include=set(settings_of(config.name)))
    model = create_model(config.name, classes, config.backbone, pretrained and weights, checkpointing, **settings)
    vars(model)["unitax_config"] = config
    return model


def config_of(model: nn.Module) -> ModelConfig:
    """What a run stores about a model: the settings that rebuild it or, for the user's own, the name of its class."""
    return getattr(model, "unitax_config", None) or ModelConfig(name=name_of(model))


def _from_code(config: ModelConfig, classes: int, code: ModelCode | None) -> nn.Module:
    if code is None:
        raise UnitaxError(
            f"This run's model comes from the code '{config.name}', and opening a run never imports code. If you "
            "trust that code, name the function that builds the model again: --model package.module:function, or "
            "unitax.load(RUN, model=...) in Python. The function gets the number of classes."
        )
    if isinstance(code, nn.Module):
        return code
    model = (_imported(code) if isinstance(code, str) else code)(classes)
    if not isinstance(model, nn.Module):
        raise UnitaxError(f"{name_of(code)}({classes}) must return a torch.nn.Module, not a {type(model).__name__}.")
    vars(model)["unitax_config"] = config
    return model


def _imported(name: str) -> Callable[..., nn.Module]:
    """Also looks in the current folder, as `python -m` does."""
    sys.path.append(here := str(Path.cwd()))
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UnitaxError(f"Cannot import the model '{name}': {error}. Write it as package.module:function.") from error
    finally:
        with suppress(ValueError):
            sys.path.remove(here)
    if not callable(function):
        raise UnitaxError(f"'{name}' is a {type(function).__name__}. Name a function of the number of classes.")
    return function
