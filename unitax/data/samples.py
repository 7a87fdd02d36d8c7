"""Crops of several datasets as one torch `Dataset`, for a training loop of one's own."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unitax.core.errors import UnitaxError
from unitax.data.augment import Augmentation
from unitax.data.sampling import Sampler, dataset_weights, open_pools
from unitax.data.space import LabelSpace
from unitax.data.transform import Transform, check_transform


class Samples(torch.utils.data.Dataset[dict[str, Any]]):
    """Each item is a dictionary:

    - `image`: float RGB in [0, 1], [3, S, S];
    - `labels`: int64 [S, S], rows of `space.membership`, or -1 for void;
    - `alpha`: float [S, S], the loss's weights, which grow towards boundaries;
    - `dataset`: the index of its dataset in `space.datasets`.

    A pass has about one crop for each frame, and new crops every time. They follow torch's random seed.

    Args:
        datasets: as `--datasets`.
        taxonomy: a bundled taxonomy or a file.
        crop: the side of the crops. None gives every frame once, whole and without augmentation.
        transform: a function of (image, mask) that returns both, or an Albumentations pipeline. It follows the crop.
        scale, flip, color_jitter, rare_crops, size_power, working_size: as the keys of a recipe.
    """

    def __init__(
        self,
        datasets: str | Path | Sequence[str | Path],
        taxonomy: str | Path = "all",
        split: str = "train",
        crop: int | None = 256,
        transform: Transform | None = None,
        data_root: str | Path | None = None,
        *,
        scale: tuple[float, float] = (0.75, 1.33),
        flip: bool = True,
        color_jitter: float = 0,
        rare_crops: float = 0,
        size_power: float = 0.5,
        working_size: int | None = None,
    ) -> None:
        if crop is not None and (not isinstance(crop, int) or crop < 1):
            raise UnitaxError(f"crop is the side of a square in pixels, or None for whole frames, but it is {crop!r}.")
        if transform:
            check_transform(transform)
        self.space = LabelSpace.compile(datasets, taxonomy, data_root, splits=[split])
        frames = {dataset.name: dataset.labelled_frames(split) for dataset in self.space.datasets}
        sizes = {name: len(own) for name, own in frames.items()}
        weights = list(dataset_weights(sizes, size_power if crop else 1).values())
        pools = open_pools(self.space, frames, working_size, count_classes=rare_crops > 0)
        self._sampler = Sampler(self.space, pools, weights, rare_crops=rare_crops, transform=transform)
        self._how = Augmentation(crop, scale, flip, color_jitter) if crop else None
        self._starts = [0, *accumulate(max(1, round(weight * sum(sizes.values()))) for weight in weights)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        dataset = bisect_right(self._starts, index) - 1
        # A DataLoader seeds torch anew in each worker and on each pass.
        random = np.random.default_rng(int(torch.randint(1 << 62, ())))
        # A dataset's items share its frames out evenly. Where they are as many, each item has its own frame.
        items, frames = self._starts[dataset + 1] - self._starts[dataset], len(self._sampler.pools[dataset])
        frame = ((index - self._starts[dataset]) * frames + int(random.integers(frames))) // items
        sample = self._sampler.make(dataset, frame, self._how, random)
        return {
            "image": torch.tensor(sample.image).permute(2, 0, 1) / 255,
            "labels": torch.from_numpy(sample.labels).long(),
            "alpha": torch.from_numpy(sample.alpha).float(),
            "dataset": dataset,
        }
