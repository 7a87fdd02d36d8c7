"""Samples, gathered into the batches of one process. Loader workers import this, and need no torch for it."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data.augment import Augmentation
from unitax.data.sampling import Sampler
from unitax.runs.config import Config, Stage
from unitax.training.processes import Child, children


class MicroBatch(NamedTuple):
    """As much of a batch as one device takes at once. It stays in 8 and 16 bits until it is there."""

    images: np.ndarray  # [B, S, S, 3]
    labels: np.ndarray  # [B, S, S]
    alpha: np.ndarray  # [B, S, S]
    datasets: np.ndarray  # [B]


class Batch(NamedTuple):
    """One process's part of a step's samples."""

    micro_batches: list[MicroBatch]
    labelled: np.ndarray  # [datasets] how many pixels count in the loss


def offsets_of(stage: Stage, rank: int, processes: int) -> list[list[int]]:
    """Which samples of a step are in each of a process's micro-batches."""
    if stage.batch_size < processes:
        raise UnitaxError(f"A batch of {stage.batch_size} is too small for {processes} devices. Raise --batch-size.")
    own = np.array_split(np.arange(stage.batch_size), processes)[rank]
    return [part.tolist() for part in np.array_split(own, -(-len(own) // (stage.device_batch or len(own))))]


class BatchMaker:
    """Makes a process's batch for any stage and position."""

    def __init__(self, sampler: Sampler, config: Config, rank: int = 0, processes: int = 1) -> None:
        self.sampler, self.config, self.rank, self.processes = sampler, config, rank, processes
        self.counts = np.append(sampler.space.table.any(1), False)  # label -1 takes the last

    def __call__(self, stage: Stage, position: int) -> Batch:
        how = Augmentation(stage.crop, stage.scale, self.config.flip, self.config.color_jitter)
        micro_batches, labelled = [], np.zeros(len(self.sampler.pools), np.int64)
        for offsets in offsets_of(stage, self.rank, self.processes):
            samples = [self.sampler.sample(position + offset, how) for offset in offsets]
            if len({sample.labels.shape for sample in samples}) > 1:
                raise UnitaxError("The transform gives crops of different sizes, and a batch needs one size.")
            for sample in samples:
                labelled[sample.dataset] += np.count_nonzero(self.counts.take(sample.labels))
            micro_batches.append(MicroBatch(*map(np.stack, zip(*samples, strict=True))))
        return Batch(micro_batches, labelled)

    def in_worker(self, stage: Stage, position: int) -> Batch:
        cv2.setNumThreads(1)
        return self(stage, position)


class BatchStream:
    """Batches in their order. Workers, if there are any, each keep two ready."""

    def __init__(self, make: BatchMaker, workers: list[tuple[Child, ThreadPoolExecutor]]) -> None:
        self.make, self.workers = make, workers
        self._ahead: deque[tuple[tuple[Stage, int], Future[Batch]]] = deque()
        self._asked = 0

    def get(self, stage: Stage, position: int) -> Batch:
        if not self.workers:
            return self.make(stage, position)
        while self._ahead and self._ahead[0][0] != (stage, position):  # made for the stage before
            self._ahead.popleft()[1].cancel()
        while len(self._ahead) < 2 * len(self.workers):
            request = (stage, position + len(self._ahead) * stage.batch_size)
            child, thread = self.workers[self._asked % len(self.workers)]
            self._ahead.append((request, thread.submit(child.call, *request)))
            self._asked += 1
        return self._ahead.popleft()[1].result()


@contextmanager
def batch_stream(make: BatchMaker, workers: int) -> Iterator[BatchStream]:
    with ExitStack() as stack:
        threads = [ThreadPoolExecutor(1) for _ in range(workers)]
        for thread in threads:  # ended after their children, which frees any that is waiting
            stack.callback(thread.shutdown, cancel_futures=True)
        started = stack.enter_context(children("Loader worker", workers, make.in_worker))
        yield BatchStream(make, list(zip(started, threads, strict=True)))
