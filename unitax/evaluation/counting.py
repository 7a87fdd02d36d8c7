"""From pixels to counts. Nothing but counts is kept from one image to the next."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from unitax.core.errors import UnitaxError
from unitax.data.card import Card
from unitax.data.dataset import Frame
from unitax.data.images import run_lengths
from unitax.data.reader import Reader
from unitax.data.scoring import RULES


@dataclass(frozen=True)
class ImageCounts:
    """One image's counts for the K scored classes."""

    key: str
    closed: np.ndarray  # [3, K] true positives, false positives, false negatives
    open: np.ndarray  # [3, K] the same where an OOD pixel is a miss
    pixels: int
    ood: int
    instances: np.ndarray | None  # [3, K] by true class: weighted hits of the class and of its category, and the whole


class ConfusionCounter:
    """Counts for one card. In a confusion matrix [R + 1, R + 1] over its rows (truth first), the last one is void."""

    def __init__(self, card: Card) -> None:
        self.card, self.rule, self.reader = card, RULES[card.scoring], Reader(card)
        self.scored = np.array(card.scored_rows)
        self.side = len(card.table) + 1
        self.categories = np.unique([entry.category or "" for entry in card.table] + [""], return_inverse=True)[1]

    def count(
        self, frame: Frame, truth: np.ndarray, predicted: np.ndarray, ood: np.ndarray | None = None
    ) -> tuple[ImageCounts, np.ndarray]:
        """The counts and the confusion matrix of one image, from rows [H, W] and OOD flags [H, W]."""
        pixels, ood_pixels = predicted.size, 0 if ood is None else int(np.count_nonzero(ood))
        maps = [truth, predicted] + ([ood] if ood is not None and ood_pixels else [])
        if self.rule.size:
            maps = [_resized(values, self.rule.size) for values in maps]
        with_instances = bool(frame.instances) and not self.rule.size
        if with_instances:
            maps.append(self.reader.instances(frame, truth.shape))
        stretches, lengths = run_lengths(*maps)
        pairs = stretches[0].astype(np.int64) % self.side * self.side + stretches[1] % self.side
        confusion = self._matrix(pairs, lengths)
        closed = self.outcomes(confusion)
        opened = closed
        if ood_pixels:
            flagged = self._matrix(pairs, lengths * stretches[2])
            opened = self.outcomes(confusion - flagged)
            opened[2] += flagged[self.scored].sum(1)
        instances = self._weighted(frame, stretches[-1], stretches[1], lengths) if with_instances else None
        return ImageCounts(frame.key, closed, opened, pixels, ood_pixels, instances), confusion

    def outcomes(self, confusion: np.ndarray) -> np.ndarray:
        """[3, K] true positives, false positives and false negatives."""
        true = confusion[self.scored]
        square = true[:, self.scored]
        hits = square.diagonal()
        return np.stack([hits, square.sum(0) - hits, (true if self.rule.void_is_miss else square).sum(1) - hits])

    def _matrix(self, pairs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return np.bincount(pairs, lengths, self.side**2).astype(np.int64).reshape(self.side, self.side)

    def _weighted(self, frame: Frame, instances: np.ndarray, predicted: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each instance counts as if it had its class's constant size."""
        assert self.card.instances
        values, which = np.unique(instances, return_inverse=True)
        ids, numbers = np.divmod(values.astype(np.int64), self.card.instances.base)
        known = self.reader.rows["ids"]
        if unknown := set(ids.tolist()) - known.keys():
            raise UnitaxError(f"{frame.instances} has instances of id {min(unknown)}, which {self.card.name} lacks.")
        rows = np.array([known[id] for id in ids.tolist()])
        sizes = np.array([self.card.table[row].instance_size or 0 for row in rows]) * (
            numbers >= self.card.instances.first
        )
        weights = (sizes / np.bincount(which, lengths))[which] * lengths
        true = rows[which] % self.side
        hits = (predicted == true, self.categories[predicted] == self.categories[true], True)
        return np.stack([np.bincount(true, weights * hit, self.side)[self.scored] for hit in hits])


def _resized(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """By Pillow's nearest neighbour, as the official scorer does. OpenCV's picks other pixels."""
    return np.asarray(Image.fromarray(values.astype(np.int32)).resize(size, Image.Resampling.NEAREST))
