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
from unitax.models.names import is_outside, library_of, require_library
from unitax.models.outside.hf_settings import for_fine_tuning
from unitax.runs.config import MACHINE_SETTINGS, Config, Stage
from unitax.runs.run import Run
from unitax.training.trackers import require_trackers

_FINE_TUNING_FACTOR = 0.1
# Which keys of `model` apply to a model of each library, and to one of the user's own.
_OUTSIDE_SETTINGS = {"smp": ("name", "backbone", "weights"), "hf": ("name", "weights"), None: ("name",)}
# What belongs to one training and its data, and not to the way in which a model learns well.
_NOT_INHERITED = (
    "dataset_weights",
    "datasets",
    "fine_tuning_factor",
    "init",
    "label_space",
    "minutes",
    "own_transform",
    "seed",
    "splits",
    "steps",
    "taxonomy",
)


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


def starting_recipe(name: str | Path | None, changes: Mapping[str, Any]) -> tuple[dict[str, Any], Run | None]:
    """The keys to which a new training's changes apply, and the run that it starts from, if any.

    Fine-tuning keeps that run's model and, unless a recipe is named, the way in which it was trained last. Starting
    again at the full rate would undo much of what the model knows, so the rate is lowered unless the user sets one.
    """
    data = read_recipe(name) if name else {}
    init = changes.get("init") or data.get("init")
    if not init:
        data = data if name else read_recipe(default_recipe(changes))
        _suit_to_outside_model(data, changes)
        return data, None
    parent = Run(str(init))
    if not parent.weights.exists():
        raise UnitaxError(f"{parent.folder} has no weights to start from.")
    config = parent.config
    own_rate = "learning_rate" in changes or _is_users(data.get("learning_rate"))
    if not name and parent.has_recipe:
        data = config.model_dump(mode="json", exclude={*_NOT_INHERITED, *MACHINE_SETTINGS})
        data["stages"] = [data["stages"][-1] | {"steps": sum(stage.steps for stage in config.stages)}]
    elif not name:
        data = read_recipe(default_recipe({**changes, "model.name": config.model.name}))
    data["model"] = (
        for_fine_tuning(config.model) if library_of(config.model.name) == "hf" else config.model
    ).model_dump()
    data.setdefault("taxonomy", str(parent.folder / "taxonomy.yaml"))
    data.setdefault("fine_tuning_factor", 1 if own_rate else _FINE_TUNING_FACTOR)
    return data, parent


def _suit_to_outside_model(data: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """Drop the recipe's settings of our own models, and refuse those that the user gave for one that lacks them."""
    table = data.get("model", {})
    if not isinstance(table, dict) or not is_outside(name := str(changes.get("model.name", table.get("name")))):
        return
    require_library(name)
    takes = _OUTSIDE_SETTINGS[library_of(name)]
    given = [key.split(".")[1] for key in changes if key.startswith("model.")]
    given += [key for key, value in table.items() if _is_users(value) and table.get("name", name) == name]
    if odd := [key for key in given if key not in takes]:
        raise UnitaxError(
            f"{name} takes no '{odd[0]}'. Leave it out: other choices belong in a function that builds the model, "
            "given as --model package.module:function."
        )
    # A recipe's backbone and weights belong together, and only smp builds on a backbone.
    kept = {key: value for key, value in table.items() if key in given or ("backbone" in takes and key in takes)}
    data["model"] = {"name": name, **({} if "backbone" in takes else {"backbone": ""}), **kept}


def _is_users(value: Any) -> bool:
    """Whether a value was written in a recipe that is not one of the bundled ones."""
    return value is not None and Path(where(value).rpartition(":")[0]) not in bundled("recipes").values()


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
    if any(key.startswith("model.settings") for key in changes):
        raise UnitaxError("model.settings is read from a checkpoint, and cannot be set. Leave it out.")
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
    config = validate(Config, data, "the command line")
    require_trackers(config.log)
    return config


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
    """The bundled recipe that suits the model, and the device on which the training will run."""
    model, backbone = str(changes.get("model.name")), changes.get("model.backbone")
    if is_outside(model):
        recipe = "outside"
    elif name_key(model).startswith("fcn"):  # the baselines keep their ResNet-18
        return "fcn-kitti"
    else:  # the default's rates and frozen blocks are for a ViT
        recipe = "fast" if backbone and not _is_vit(str(backbone)) else "default"
    return f"{recipe}-gpu" if _has_gpu(changes.get("device", "auto")) else recipe


def _is_vit(backbone: str) -> bool:
    from unitax.models.backbones import is_vit  # brings torch along, which the other choices do without

    return is_vit(backbone)


def _has_gpu(device: str) -> bool:
    # Without NVIDIA's tools there is no GPU to ask torch about, and mistakes are reported seconds sooner.
    if device == "auto" and shutil.which("nvidia-smi"):
        import torch

        return torch.cuda.is_available()
    return device == "cuda"
