"""From a recipe and the command line to a configuration."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import bundled, locate
from unitax.core.names import name_key
from unitax.core.schema import validate
from unitax.core.yamlfile import Text, parse_yaml, read_yaml, where
from unitax.runs.config import Config, Stage


def read_recipe(name: str | Path, above: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A recipe's keys over those of the one that it `extends`. Paths in it are relative to its file."""
    path = locate(name, "recipes", above[-1].parent if above else Path())
    if path.resolve() in above:
        raise UnitaxError(f"{path} ends up extending itself. Remove one 'extends'.")
    own = read_yaml(path)
    for key, kind in (("taxonomy", "taxonomies"), ("init", "runs")):
        if isinstance(value := own.get(key), str) and name_key(value) not in bundled(kind):
            own[key] = str(path.parent / Path(value).expanduser())
    if isinstance(own.get("datasets"), list):
        own["datasets"] = [str(path.parent / d) if str(d).endswith((".yaml", ".yml")) else d for d in own["datasets"]]
    if (parent := own.pop("extends", None)) is None:
        return own
    data = read_recipe(str(parent), (*above, path.resolve()))
    for key, value in own.items():
        both_tables = isinstance(value, dict) and isinstance(data.get(key), dict)
        _put(data, key, data[key] | value if both_tables else value)
    return data


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """`--set KEY=VALUE` arguments, with each value read as YAML."""
    changes = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise UnitaxError(f"--set takes KEY=VALUE, such as learning_rate=0.002, but got '{setting}'.")
        try:
            changes[key.strip()] = parse_yaml(value)
        except UnitaxError:
            raise UnitaxError(f"--set {setting}: the value is not valid YAML. Write lists as [1, 2].") from None
    return changes


def configure(data: dict[str, Any], changes: Mapping[str, Any]) -> Config:
    """A recipe with changes by dotted key. A stage's key on its own, such as `crop`, changes every stage."""
    if changes.get("steps") and changes.get("minutes"):
        raise UnitaxError("Give either --steps or --minutes, not both.")
    data.setdefault("stages", [{}])
    for dotted, value in changes.items():
        if dotted in ("steps", "minutes"):
            data.pop("steps", None)
            data.pop("minutes", None)
        if dotted in Stage.model_fields and dotted != "steps" and isinstance(data["stages"], list):
            for index in range(len(data["stages"])):
                _set(data, f"stages.{index}.{dotted}", value)
        else:
            _set(data, dotted, value)
    return validate(Config, data, "the command line")


def _set(data: Any, dotted: str, value: Any) -> None:
    *parents, last = dotted.split(".")
    try:
        for step in parents:
            data = data[int(step)] if isinstance(data, list) else data.setdefault(_typed(step), {})
        if isinstance(data, list):
            data[int(last)] = value
        else:
            _put(data, _typed(last), value)
    except (ValueError, IndexError, AttributeError, TypeError):
        raise UnitaxError(
            f"Cannot set '{dotted}': {where(data, 'the recipe')} has no such place. Stages count from 0."
        ) from None


def _put(table: dict[str, Any], key: str, value: Any) -> None:
    """Replaces the key too, so that an error points at where the value came from."""
    table.pop(key, None)
    table[key] = value


def _typed(key: str) -> Text:
    text = Text(key)
    text.where = "the command line"
    return text


def default_recipe(changes: Mapping[str, Any]) -> str:
    """The bundled recipe that suits the device on which the training will run."""
    if name_key(str(changes.get("model.name"))).startswith("fcn"):  # the baselines keep their ResNet-18
        return "fcn-kitti"
    device = changes.get("device", "auto")
    # Without NVIDIA's tools there is no GPU to ask torch about, and mistakes are reported seconds sooner.
    if device == "auto" and shutil.which("nvidia-smi"):
        import torch

        device = "cuda" if torch.cuda.is_available() else "cpu"
    return "default-gpu" if device == "cuda" else "default"
