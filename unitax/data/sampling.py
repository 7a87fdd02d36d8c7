"""The stream of training samples. Each depends on the seed and its position alone, so any process can make any one."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import choose, join_names
from unitax.core.progress import SILENT, Progress
from unitax.data.augment import Augmentation, random_crop
from unitax.data.boundary import boundary_alpha
from unitax.data.cache import FrameStore
from unitax.data.dataset import Frame
from unitax.data.space import LabelSpace
from unitax.data.transform import Transform, apply_transform

_RAREST = 0.002  # rarer classes get no more weight than one of this frequency
_CYCLE = 8192  # positions after which the order of datasets repeats


class Sample(NamedTuple):
    image: np.ndarray  # uint8 [S, S, 3]
    labels: np.ndarray  # int16 [S, S], rows of the joint table or -1
    alpha: np.ndarray  # uint8 [S, S]
    dataset: int


class Pool:
    """One dataset's training frames. All that grows with their number is in arrays, which processes can share."""

    def __init__(self, store: FrameStore, frames: Sequence[Frame], class_pixels: np.ndarray | None = None) -> None:
        """`class_pixels`, [frames, rows], is needed to favour rare classes."""
        self.store = store
        records = [pickle.dumps(frame) for frame in frames]
        self._records = np.frombuffer(b"".join(records), np.uint8)
        self._starts = np.cumsum([0, *map(len, records)])
        self.totals = None if class_pixels is None else class_pixels.sum(0)
        # For each scored row, the frames that show it and their cumulative chances.
        self.showing: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for row in store.dataset.card.scored_rows:
            if class_pixels is not None and len(shown := np.flatnonzero(class_pixels[:, row])):
                chances = np.sqrt(class_pixels[shown, row], dtype=float).cumsum()
                self.showing[row] = (shown.astype(np.int32), chances / chances[-1])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> Frame:
        return pickle.loads(self._records[self._starts[index] : self._starts[index + 1]].data)

    def rare_frame(self, random: np.random.Generator) -> tuple[Frame, int]:
        """A frame and a row that it shows. Every scored class is as likely as any other, however small it is."""
        row = int(random.choice(list(self.showing)))
        frames, chances = self.showing[row]
        return self[frames[chances.searchsorted(random.random(), side="right")]], row


def dataset_weights(
    sizes: Mapping[str, int], size_power: float, given: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Each dataset's share of the samples: as `given`, or by its number of frames to a power."""
    weights = {name: size**size_power for name, size in sizes.items()}
    if given:
        names = {name: name for name in sizes}
        weights = {choose(key, names, "dataset in dataset_weights"): weight for key, weight in given.items()}
        if missing := names.keys() - weights.keys():
            raise UnitaxError(f"dataset_weights has no weight for {join_names(sorted(missing))}. Give all or none.")
    return {name: weights[name] / sum(weights.values()) for name in sizes}


def open_pools(
    space: LabelSpace,
    frames: Mapping[str, Sequence[Frame]],
    working_size: int | None = None,
    memory: int = 0,
    count_classes: bool = False,
    progress: Progress = SILENT,
) -> list[Pool]:
    """A pool for each of the space's datasets. Together they keep up to `memory` bytes of decoded frames."""
    pools = []
    for dataset in space.datasets:
        # A card's lists of frames can be long, and a pool has its frames already.
        unsplit = replace(dataset, card=dataset.card.model_copy(update={"splits": {}}))
        store, own = FrameStore(unsplit, memory // len(space.datasets), working_size), frames[dataset.name]
        pools.append(Pool(store, own, store.class_pixels(own, progress) if count_classes else None))
    return pools


class Sampler:
    def __init__(
        self,
        space: LabelSpace,
        pools: Sequence[Pool],
        weights: Sequence[float],
        seed: int = 0,
        rare_crops: float = 0,
        boundary_weights: bool = True,
        transform: Transform | None = None,
    ) -> None:
        self.space = replace(space, datasets=tuple(pool.store.dataset for pool in pools))
        self.pools, self.seed, self.transform = pools, seed, transform
        self.rare_crops, self.boundary_weights = rare_crops, boundary_weights
        # Each dataset's turns are spread evenly over a cycle, so even a small batch mixes them in proportion.
        self._turns = [max(1, round(weight * _CYCLE)) for weight in weights]
        spread = [((k + 0.5) / turns, index, k) for index, turns in enumerate(self._turns) for k in range(turns)]
        self._cycle = [(index, k) for _, index, k in sorted(spread)]

    def label_weights(self, power: float) -> np.ndarray | None:
        """For each row of the joint table, its frequency to the power of -`power`, with a mean of 1 over a pool."""
        if not power:
            return None
        weights = []
        for pool in self.pools:
            assert pool.totals is not None
            frequency = (pool.totals + 1) / (pool.totals + 1).sum()
            raw = np.maximum(frequency, _RAREST) ** -power
            weights.append(raw / (raw @ frequency))
        return np.concatenate(weights).astype(np.float32)

    def choose(self, position: int) -> tuple[int, int]:
        """The dataset and the frame whose turn it is."""
        cycle, offset = divmod(position, len(self._cycle))
        dataset, turn = self._cycle[offset]
        epoch, place = divmod(cycle * self._turns[dataset] + turn, len(self.pools[dataset]))
        return dataset, _shuffled(self.seed, dataset, epoch, len(self.pools[dataset]))[place]

    def sample(self, position: int, how: Augmentation) -> Sample:
        return self.make(*self.choose(position), how, np.random.default_rng([self.seed, 0, position]))

    def make(self, dataset: int, index: int, how: Augmentation | None, random: np.random.Generator) -> Sample:
        """A crop of a frame, which now and then gives way to one of a rare class. Without `how`, the whole frame."""
        pool = self.pools[dataset]
        is_rare = how and pool.showing and random.random() < self.rare_crops
        frame, focus = pool.rare_frame(random) if is_rare else (pool[index], None)
        image, rows = pool.store.read(frame)
        if how:
            image, rows = random_crop(image, rows, how, random, focus)
        labels = self.space.to_joint(dataset, rows)
        if self.transform:
            image, labels = apply_transform(self.transform, image, labels, random)
        alpha = boundary_alpha(labels) if self.boundary_weights else np.ones(labels.shape, np.uint8)
        return Sample(image, labels, alpha, dataset)


@lru_cache(maxsize=128)
def _shuffled(seed: int, dataset: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 1, dataset, epoch]).permutation(count)
