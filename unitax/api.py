"""`unitax.train` and `unitax.evaluate`: what the commands do, for Python."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unitax.core.bars import Bars
from unitax.core.errors import UnitaxError
from unitax.core.names import split_commas
from unitax.core.progress import SILENT, Progress
from unitax.core.schema import validate
from unitax.data.space import dataset_specs
from unitax.data.transform import Transform, check_transform
from unitax.inference.options import Options
from unitax.models.names import name_of
from unitax.training.plan import Plan, new_plan, resumed_plan

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter
    from unitax.models.build import ModelCode
    from unitax.training.metrics import Callback

Datasets = str | Path | Sequence[str | Path]
_MODEL_OPTIONS = {"model": "model.name", "backbone": "model.backbone", "weights": "model.weights"}


def train(
    datasets: Datasets | None = None,
    *,
    out: str | Path | None = None,
    recipe: str | Path | None = None,
    resume: str | Path | None = None,
    data_root: str | Path | None = None,
    devices: int = 1,
    force: bool = False,
    transform: Transform | None = None,
    callbacks: "Sequence[Callback] | Callback" = (),
    progress: bool | Progress = True,
    **settings: Any,
) -> "Segmenter":
    """Train one model on several datasets, score it, and return it. The run is stored as `unitax train` stores it.

    Args:
        datasets: names or cards, as a list or comma-separated.
        out, recipe, resume, data_root, devices, force: as the options of the command.
        transform: a function of (image, mask) that returns both, or an Albumentations pipeline. It follows the crop.
        callbacks: each is called with a dictionary of the step and its metrics, whenever those are logged.
        progress: whether to show progress and notices.
        settings: any other option of the command or key of a recipe, such as `minutes=4`, `model="smp:Unet"`,
            `learning_rate=1e-3` or `**{"model.width": 96}`. `model` may also be a function of the number of classes.
    """
    shown = _progress(progress)
    plan = plan_training(datasets, out, recipe, resume, data_root, force, transform, shown, settings)
    from unitax.training import launch  # only now, so that mistakes do not wait for torch

    return launch.train(plan, devices, shown, [callbacks] if callable(callbacks) else callbacks)


def plan_training(
    datasets: Datasets | None,
    out: str | Path | None,
    recipe: str | Path | None,
    resume: str | Path | None,
    data_root: str | Path | None,
    force: bool,
    transform: Transform | None,
    progress: Progress,
    settings: Mapping[str, Any],
) -> Plan:
    """All of `train` that comes before the model."""
    changes = _changes(settings)
    if datasets is not None:
        changes["datasets"] = split_commas(dataset_specs(datasets))
    code = changes.get("model.name")
    if callable(code):
        changes["model.name"] = name_of(code)
    if transform:
        check_transform(transform)
        changes["own_transform"] = True
    root = _path(data_root)
    if resume is None:
        plan = new_plan(recipe, changes, _path(out), root, progress, force)
    elif recipe or out:
        raise UnitaxError("A resumed run keeps its recipe and its folder. Leave out --recipe and --out.")
    else:
        plan = resumed_plan(Path(resume), changes, root, progress, force)
    return replace(plan, transform=transform, code=code if callable(code) else plan.code)


def evaluate(
    segmenter: "Segmenter | str | Path",
    datasets: Datasets | None = None,
    split: str = "val",
    data_root: str | Path | None = None,
    *,
    flip: bool = False,
    scales: Sequence[float] | None = None,
    window: int | None = None,
    logits: str = "concept",
    taxonomy: str | Path | None = None,
    device: str = "auto",
    model: "ModelCode | None" = None,
    progress: bool | Progress = True,
) -> dict[str, dict[str, Any]]:
    """Each dataset's scores, as `unitax evaluate --json` prints them. Nothing is written.

    Args:
        segmenter: a `Segmenter`, or the path of a run. `device` and `model` are for opening a run, as in `load`.
        datasets: by default those that the model was trained on.
        taxonomy: a file that extends the model's, for datasets that it lacks.
        flip, scales, window, logits: as the options of the command.
    """
    from unitax.evaluation.model import evaluate_all
    from unitax.inference.segmenter import load

    options = validate(Options, {"flip": flip, "scales": scales, "window": window, "logits": logits}, "evaluate")
    opened = load(segmenter, device, model=model) if isinstance(segmenter, str | Path) else segmenter
    opened = opened.with_taxonomy(taxonomy) if taxonomy else opened
    chosen = opened.space.open(None if datasets is None else dataset_specs(datasets), data_root)
    results = evaluate_all(opened, chosen, split, options, _progress(progress), skip_absent=datasets is None)
    return json.loads(json.dumps({result.score.dataset: result.score.summary() for result in results}))


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments as changes to a recipe, by dotted key."""
    changes: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "model" and isinstance(value, Mapping):
            changes |= _changes({f"model.{inner}": setting for inner, setting in value.items()})
        elif value is not None or key not in (*_MODEL_OPTIONS, "taxonomy", "init", "steps", "minutes"):
            changes[_MODEL_OPTIONS.get(key, key)] = str(value) if isinstance(value, Path) else value
    return changes


def _path(given: str | Path | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def _progress(wanted: bool | Progress) -> Progress:
    return Bars() if wanted is True else wanted or SILENT
