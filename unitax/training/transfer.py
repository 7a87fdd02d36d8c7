"""Starting from another run's weights, with the head carried over by concept."""

import math
from collections import Counter
from typing import Any

import numpy as np
from torch import nn

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.progress import Progress
from unitax.models.build import build_model
from unitax.models.contract import load_tensors, tensors_of
from unitax.runs.run import Run
from unitax.runs.weights import read_tensors
from unitax.taxonomy.compiler import Taxonomy
from unitax.training.plan import Plan


def predecessors(old: Taxonomy, new: Taxonomy) -> dict[int, int]:
    """For each new class that has one, the old class that is the same, or else that held its first known concept."""
    owner = {concept: row for row, held in reversed([*enumerate(old.classes)]) for concept in held.concepts}
    same = {(held.name, held.concepts): row for row, held in enumerate(old.classes)}
    found = {}
    for row, held in enumerate(new.classes):
        if known := [owner[concept] for concept in held.concepts if concept in owner]:
            found[row] = same.get((held.name, held.concepts), known[0])
    return found


def lost_classes(parent: Run, taxonomy: Taxonomy) -> list[str]:
    """The classes of the parent, and of the runs before it, that no class of `taxonomy` goes on with."""
    kept = set(predecessors(parent.taxonomy, taxonomy).values())
    lost = [name for row, name in enumerate(parent.taxonomy.names) if row not in kept]
    return sorted({*lost, *(name for name in parent.lost_classes if name not in taxonomy.names)})


def carry_over(parent: Run, model: nn.Module, plan: Plan, progress: Progress) -> None:
    """Load the parent's weights into `model`. Classes that come from the same old one share its probability."""
    taxonomy = plan.space.taxonomy
    sources = predecessors(parent.taxonomy, taxonomy)
    heirs = Counter(sources.values())
    stored, fresh = read_tensors(parent.weights)[0], tensors_of(model)
    per_class = [] if taxonomy.classes == parent.taxonomy.classes else _per_class(model, plan)
    biases = [name for name in per_class if name.endswith("bias")]
    for name in per_class:
        if name not in stored or stored[name].shape[1:] != fresh[name].shape[1:]:
            raise UnitaxError(f"The classes of {parent.folder} cannot be carried over: {name} does not fit.")
        rows = fresh[name].clone()
        for row, source in sources.items():
            rows[row] = stored[name][source] - (math.log(heirs[source]) / len(biases) if name in biases else 0)
        stored[name] = rows
    load_tensors(model, stored)

    old = parent.taxonomy.names
    progress.notice(
        f"The model is the {plan.config.model.name} of {parent.folder}. {len(heirs)} of its {len(old)} classes go on."
    )
    if lost := lost_classes(parent, taxonomy):
        progress.notice(
            f"These classes are lost: {join_names(lost, 40)}. To keep them, give a --taxonomy that extends "
            f"{parent.folder / 'taxonomy.yaml'}."
        )
    if unheld := [taxonomy.names[row] for row in np.flatnonzero(~plan.space.table.any(0))]:
        progress.notice(
            f"No label of the new datasets allows these classes, so they fade as training goes on: "
            f"{join_names(unheld, 40)}. To keep them, add the old datasets to --datasets."
        )


def _per_class(model: Any, plan: Plan) -> list[str]:
    """The tensors whose first axis counts the classes: as the model says, or those that grow with one more class."""
    if hasattr(model, "per_class"):
        return model.per_class()
    larger = tensors_of(build_model(plan.config.model, len(plan.space.classes) + 1, False, code=plan.code))
    return [name for name, tensor in tensors_of(model).items() if tensor.shape != larger[name].shape]
