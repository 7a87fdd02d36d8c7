"""The processes that train together. A single one needs no communication."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.progress import cores
from unitax.models.machine import choose_device

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1
    local_size: int = 1  # on this machine

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def seed(self, seed: int, step: int) -> None:
        """Make a step's dropout depend on the step alone, so that a resumed run draws the same."""
        on_gpu = self.device.type == "cuda"
        generator = torch.cuda.default_generators[self.device.index] if on_gpu else torch.default_generator
        generator.manual_seed(hash((seed, step, self.rank)) % (1 << 63))

    def total(self, *numbers: float) -> list[float]:
        """Sums over the processes. They travel between the hosts' memories, so no GPU is waited for."""
        if self.size == 1:
            return list(numbers)
        sums = torch.tensor(numbers, dtype=torch.float64)
        distributed.all_reduce(sums)
        return sums.tolist()

    def from_leader(self, number: float) -> float:
        """The leader's watch counts for everyone, so that all agree on the rate and on the end."""
        return self.total(number if self.leads else 0)[0]

    def gather(self, value: T) -> list[T]:
        if self.size == 1:
            return [value]
        values: list[Any] = [None] * self.size
        distributed.all_gather_object(values, value)
        return values

    def on_all(self, work: Callable[[], T]) -> T:
        """`work` in every process. If it meets a user's mistake in any, all raise it, and none is left waiting."""
        try:
            result = work()
        except UnitaxError as error:
            self.gather(str(error))
            raise
        raise_all([fault for fault in dict.fromkeys(self.gather("")) if fault])
        return result

    def on_leader(self, work: Callable[[], T]) -> T | None:
        """`work` in the leader while the others wait. They get None, or its error."""
        return self.on_all(work if self.leads else lambda: None)

    def loader_workers(self, wanted: int | None) -> int:
        """By default none on a small CPU, where they would only take turns with the network."""
        if wanted is not None:
            return wanted
        own_cores = cores() // self.local_size
        return max(0, min(own_cores - 1, 12)) if self.device.type == "cuda" else own_cores // 8


@contextmanager
def joined(device: str, rank: int, size: int, local_rank: int, local_size: int, address: str) -> Iterator[Ranks]:
    chosen = choose_device(device, local_rank)
    threads = torch.get_num_threads()
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    if size == 1:
        yield Ranks(chosen)
        return
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, cores() // local_size))
    backend = "cpu:gloo,cuda:nccl" if chosen.type == "cuda" else "gloo"
    # The others wait while the leader counts the classes of a large dataset.
    distributed.init_process_group(backend, address, timedelta(hours=2), size, rank)
    try:
        yield Ranks(chosen, rank, size, local_size)
    finally:
        distributed.destroy_process_group()
        torch.set_num_threads(threads)
