"""Asking a model about labels: which of its classes a label allows, and its logits at chosen pixels."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unitax.core.names import name_key
from unitax.data.space import LabelSpace
from unitax.inference.tiling import Tile

Concepts = Sequence[str]


def class_concepts(space: LabelSpace) -> list[Concepts]:
    """The concepts of each of the model's classes, the main one first.

    A taxonomy that extends the model's may add concepts, such as a part of 'car'. Each belongs to the class that the
    same training labels hold, since that is what the model learned to call it.
    """
    holders: dict[str, set[str]] = {}
    for key in map(name_key, space.taxonomy.datasets):
        for held in space.meanings(space.cards[key]) if key in space.source.entries else ():
            for concept in held.ranks:
                holders.setdefault(concept, set()).add(held.title)
    own = [universal.concepts for universal in space.taxonomy.classes]
    added = sorted(holders.keys() - {concept for concepts in own for concept in concepts})
    return [[*concepts, *(new for new in added if holders[new] == holders.get(concepts[0]))] for concepts in own]


def allowed(classes: Sequence[Concepts], label: Iterable[str]) -> np.ndarray:
    """[C] booleans: which classes share a concept with a label."""
    concepts = set(label)
    return np.array([not concepts.isdisjoint(held) for held in classes])


def logits_at(tile: Tile, ys: np.ndarray, xs: np.ndarray, classes: np.ndarray | None = None) -> Tensor:
    """[C, N]: what upsampling the tile would give at N of the image's pixels, for all or some classes."""
    logits = tile.logits if classes is None else tile.logits[:, torch.as_tensor(classes)]
    grid = np.empty((len(ys), 2), np.float32)
    for axis, pixels in enumerate((ys, xs)):
        inside = pixels + (tile.inner[axis].start - tile.place[axis].start)
        grid[:, 1 - axis] = (2 * inside + 1) / tile.size[axis] - 1
    finite = logits.float().clamp(min=-1e30)  # a model may mask a class with -inf, which a weight of 0 turns into NaN
    points = torch.as_tensor(grid[None, None], device=logits.device)
    return functional.grid_sample(finite, points, padding_mode="border", align_corners=False)[0, :, 0]
