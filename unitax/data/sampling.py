"""The stream of training samples. Each depends on the seed and its position alone, so any process can make any one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unitax.data.augment import Augmentation, random_crop
from unitax.data.boundary import boundary_alpha
from unitax.data.cache import FrameStore
from unitax.data.dataset import Frame

_RAREST = 0.002  # rarer classes get no more weight than one of this frequency
_CYCLE = 8192  # positions after which the order of datasets repeats


@dataclass(frozen=True)
class Pool:
    """One dataset's training frames."""

    store: FrameStore
    frames: Sequence[Frame]
    share: float
    first_label: int  # where its rows start in the joint membership table
    class_pixels: np.ndarray | None = None  # [frames, rows]; needed to favour rare classes


class Sampler:
    def __init__(self, pools: Sequence[Pool], seed: int, rare_crops: float = 0, boundary_weights: bool = True) -> None:
        self.pools, self.seed, self.rare_crops, self.boundary_weights = pools, seed, rare_crops, boundary_weights
        # Each dataset's turns are spread evenly over a cycle, so even a small batch mixes them in proportion.
        self._turns = [max(1, round(pool.share * _CYCLE)) for pool in pools]
        spread = [((k + 0.5) / turns, index, k) for index, turns in enumerate(self._turns) for k in range(turns)]
        self._cycle = [(index, k) for _, index, k in sorted(spread)]
        self._rare = [
            []
            if pool.class_pixels is None
            else [r for r in pool.store.dataset.card.scored_rows if pool.class_pixels[:, r].any()]
            for pool in pools
        ]

    def label_weights(self, power: float) -> np.ndarray | None:
        """For each row of the joint table, its frequency to the power of -`power`, with a mean of 1 over a pool."""
        if not power:
            return None
        weights = []
        for pool in self.pools:
            assert pool.class_pixels is not None
            pixels = pool.class_pixels.sum(0) + 1
            frequency = pixels / pixels.sum()
            raw = np.maximum(frequency, _RAREST) ** -power
            weights.append(raw / (raw @ frequency))
        return np.concatenate(weights).astype(np.float32)

    def choose(self, position: int, random: np.random.Generator) -> tuple[Pool, Frame, int | None]:
        """The frame for a position, and the row that its crop should show, if any."""
        cycle, offset = divmod(position, len(self._cycle))
        index, turn = self._cycle[offset]
        pool = self.pools[index]
        if pool.class_pixels is not None and self._rare[index] and random.random() < self.rare_crops:
            # Every scored class is as likely as any other, however few pixels it has.
            row = int(random.choice(self._rare[index]))
            weights = np.sqrt(pool.class_pixels[:, row], dtype=float)
            return pool, pool.frames[random.choice(len(weights), p=weights / weights.sum())], row
        epoch, place = divmod(cycle * self._turns[index] + turn, len(pool.frames))
        return pool, pool.frames[_shuffled(self.seed, index, epoch, len(pool.frames))[place]], None

    def sample(self, position: int, how: Augmentation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A uint8 image [S, S, 3], its int16 labels [S, S] as rows of the joint table or -1, and their uint8 alpha."""
        random = np.random.default_rng([self.seed, 0, position])
        pool, frame, focus = self.choose(position, random)
        image, rows = random_crop(*pool.store.read(frame), how, random, focus)
        alpha = boundary_alpha(rows) if self.boundary_weights else np.ones(rows.shape, np.uint8)
        if pool.first_label:
            rows += (rows >= 0) * np.int16(pool.first_label)
        return image, rows, alpha


@lru_cache(maxsize=128)
def _shuffled(seed: int, dataset: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 1, dataset, epoch]).permutation(count)
