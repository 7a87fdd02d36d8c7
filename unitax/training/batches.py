"""Samples, gathered into the batches of one process."""

import itertools
import signal
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from unitax.core.errors import UnitaxError
from unitax.core.memory import keep_freed_memory
from unitax.data.augment import Augmentation
from unitax.data.sampling import Sampler
from unitax.runs.config import Config, Stage

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


class Part(NamedTuple):
    """As much of a batch as one device takes at once. It stays in 8 and 16 bits until it is there."""

    images: Tensor  # [B, S, S, 3]
    labels: Tensor  # [B, S, S]
    alpha: Tensor  # [B, S, S]


class Share(NamedTuple):
    """One process's share of a batch, or why there is none."""

    parts: list[Part]
    labelled: int
    fault: str = ""


def offsets_of(stage: Stage, rank: int, processes: int) -> list[list[int]]:
    """Which samples of a batch are in each of a process's parts."""
    if stage.batch_size < processes:
        raise UnitaxError(f"A batch of {stage.batch_size} is too small for {processes} devices. Raise --batch-size.")
    own = np.array_split(np.arange(stage.batch_size), processes)[rank]
    return [part.tolist() for part in np.array_split(own, -(-len(own) // (stage.device_batch or len(own))))]


class Shares(torch.utils.data.Dataset[Share]):
    """A process's share of the batch that starts at any position."""

    def __init__(
        self, sampler: Sampler, membership: np.ndarray, config: Config, stage: Stage, rank: int = 0, processes: int = 1
    ) -> None:
        self.sampler, self.stage = sampler, stage
        self.how = Augmentation(stage.crop, stage.scale, config.flip, config.color_jitter)
        self.offsets = offsets_of(stage, rank, processes)
        self.counted = np.append(membership.any(1), False)  # label -1 takes the last

    def __getitem__(self, position: int) -> Share:
        try:
            samples = [[self.sampler.sample(position + offset, self.how) for offset in part] for part in self.offsets]
        except UnitaxError as error:  # returned, so that all processes can stop together and save
            return Share([], 0, str(error))
        arrays = [[np.stack(field) for field in zip(*part, strict=True)] for part in samples]
        labelled = sum(int(np.count_nonzero(self.counted.take(labels))) for _, labels, _ in arrays)
        return Share([Part(*map(torch.from_numpy, fields)) for fields in arrays], labelled)

    def stream(self, position: int, workers: int, pinned: bool) -> Iterator[Share]:
        loader: Any = DataLoader(
            self,
            batch_size=None,
            sampler=itertools.count(position, self.stage.batch_size),
            num_workers=workers,
            pin_memory=pinned,
            worker_init_fn=_start_worker,
            multiprocessing_context="spawn" if workers else None,  # a fork would inherit the run's lock
        )
        return iter(loader)


def _start_worker(_: int) -> None:
    cv2.setNumThreads(1)
    keep_freed_memory()
    for number in STOP_SIGNALS:  # a terminal or a scheduler signals the whole group; the trainer decides
        signal.signal(number, signal.SIG_IGN)
