"""The training loop."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from unitax.runs.config import Config
from unitax.training.batches import BatchStream
from unitax.training.schedule import TrainState, rate_at, stage_at
from unitax.training.step import TrainStep


class StepResult(NamedTuple):
    loss: Tensor  # this process's part, still on the device
    by_dataset: Tensor  # the same for each dataset, not divided by the pixels
    labelled: np.ndarray  # this process's pixels of each dataset
    rate: float
    waited: float  # seconds, for the batch


class Trainer:
    """Takes steps until the schedule is done. Logging, saving, validating and stopping are hooks after each step."""

    def __init__(self, config: Config, step: TrainStep, batches: BatchStream, state: TrainState) -> None:
        self.config, self.step, self.batches, self.state, self.ranks = config, step, batches, state, step.ranks

    def fit(self, hooks: Sequence[Callable[[StepResult], None]] = ()) -> None:
        config, state, ranks = self.config, self.state, self.ranks
        previous = None
        while not state.finished:
            stage = config.stages[stage_at(config, state.done)]
            if is_first := stage is not previous:
                self.step.begin(stage)
            previous = stage

            began = time.monotonic()
            batch = self.batches.get(stage, state.position)
            loaded = time.monotonic()
            (labelled,) = ranks.total(int(batch.labelled.sum()))
            rate = rate_at(config, state.done)
            ranks.seed(config.seed, state.step)
            loss, by_dataset = self.step(batch, labelled, rate)
            seconds = time.monotonic() - began

            # A stage's first step waits for workers to start and for the compiler. That is no training time.
            if is_first:
                seconds = 0 if self.step.compile else seconds - (loaded - began)
            state.advance(stage.batch_size, ranks.from_leader(seconds))
            for hook in hooks:
                hook(StepResult(loss, by_dataset, batch.labelled, rate, 0 if is_first else loaded - began))
