"""From one dataset's classes to another's, without letting any pixel leave its old label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from unitax.data.labels import Labels
from unitax.discovery.opinions import Concepts, allowed, logits_at
from unitax.inference.tiling import Tile

VOID = -1
_MOST_VALUES = 1 << 20  # logits that are sampled at a time


@dataclass(frozen=True)
class Choice:
    """What the pixels of one old label may become."""

    targets: np.ndarray  # [T] rows of the new card
    classes: np.ndarray  # [C] the model's classes that the label allows
    membership: np.ndarray  # [T, C] booleans: which of those count for each target
    unreachable: tuple[int, ...] = ()  # further rows that share a concept with it, but that the model cannot find

    @property
    def needs_model(self) -> bool:
        return len(self.targets) > 1

    @property
    def is_exact(self) -> bool:
        return not self.needs_model and not self.unreachable

    def to_data(self) -> list[object]:
        return [self.targets.tolist(), self.classes.tolist(), self.membership.tolist()]


def choices_for(old: Sequence[Concepts], new: Sequence[Concepts], classes: Sequence[Concepts]) -> list[Choice]:
    """For each old label, from the concepts of the old labels, the new ones and the model's classes."""
    owner = {concept: row for row, concepts in enumerate(new) for concept in concepts}
    choices = []
    for label in old:
        shared = {concept: owner[concept] for concept in label if concept in owner}
        inside = np.flatnonzero(allowed(classes, label))
        # A class that straddles two targets counts for that of its foremost concept within the old label.
        votes = [next((shared[c] for c in classes[index] if c in shared), VOID) for index in inside.tolist()]
        possible = set(shared.values())
        found = possible if len(possible) == 1 else possible & set(votes)
        targets = np.array(sorted(found), int)
        choices.append(Choice(targets, inside, np.equal.outer(targets, votes), tuple(sorted(possible - found))))
    return choices


def free_choice(labels: Labels, rows: Sequence[int]) -> Choice:
    """For pixels without a label, which become what `predict` makes of them. `rows` are those of `labels` in a card."""
    return Choice(np.array(rows, int), np.arange(labels.membership.shape[1]), labels.membership)


def translate(old: np.ndarray, choices: Sequence[Choice], tiles: Iterable[Tile]) -> tuple[np.ndarray, np.ndarray]:
    """The new rows [H, W] for old ones, and each pixel's confidence. The last choice is for void.

    Confidence is the target's share of the probability within the old label, and 1 where there is no choice.
    """
    rows = np.array([choice.targets[0] if len(choice.targets) else VOID for choice in choices], np.int16).take(old)
    confidence = np.ones(old.shape, np.float32)
    is_open = np.array([choice.needs_model for choice in choices])
    for tile in tiles:
        part = old[tile.place]
        ys, xs = np.nonzero(is_open.take(part))
        labels = part[ys, xs]
        ys, xs = ys + tile.place[0].start, xs + tile.place[1].start
        for label in (np.flatnonzero(np.bincount(labels + 1)) - 1).tolist():
            choice, pixels = choices[label], np.flatnonzero(labels == label)
            step = max(1, _MOST_VALUES // len(choice.classes))
            for start in range(0, len(pixels), step):
                y, x = ys[pixels[start : start + step]], xs[pixels[start : start + step]]
                rows[y, x], confidence[y, x] = _choose(logits_at(tile, y, x, choice.classes), choice)
    return rows, confidence


def _choose(logits: torch.Tensor, choice: Choice) -> tuple[np.ndarray, np.ndarray]:
    """The best target and its probability, from logits [C, N] of the choice's classes."""
    membership = torch.as_tensor(choice.membership, dtype=logits.dtype, device=logits.device)
    share, best = (membership @ logits.softmax(0)).max(0)
    return choice.targets[best.cpu().numpy()], share.clamp(max=1).cpu().numpy()
