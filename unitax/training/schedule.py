"""Where a run stands, and the stage and learning rate that go with that."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from unitax.runs.config import Config


@dataclass
class TrainState:
    """All that a checkpoint must know besides tensors."""

    step: int = 0
    position: int = 0  # samples drawn so far, over all devices
    seconds: float = 0  # of training, without validation and saving
    done: float = 0  # the share of the schedule
    # When the run's length changes, what is left of the schedule is stretched from here, so the rate never jumps.
    start_step: int = 0
    start_seconds: float = 0
    start_done: float = 0
    steps: int | None = None  # the length that `done` was last measured against
    minutes: float | None = None

    @property
    def finished(self) -> bool:
        return self.done >= 1

    def state_dict(self) -> dict[str, Any]:
        return asdict(self)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        vars(self).update({key: state[key] for key in vars(self)})

    def advance(self, samples: int, seconds: float) -> None:
        self.step += 1
        self.position += samples
        self.seconds += seconds
        if self.minutes:
            share = (self.seconds - self.start_seconds) / (60 * self.minutes - self.start_seconds)
        else:
            share = (self.step - self.start_step) / ((self.steps or 0) - self.start_step)
        self.done = 1 if share >= 1 else self.start_done + (1 - self.start_done) * share

    def set_length(self, config: Config) -> bool:
        """Returns whether that changed the schedule of a run that had begun."""
        if (self.steps, self.minutes) == (config.total_steps, config.minutes):
            return False
        self.steps, self.minutes = config.total_steps, config.minutes
        self.start_step, self.start_seconds, self.start_done = self.step, self.seconds, self.done
        if self.seconds >= 60 * (self.minutes or math.inf) or self.step >= (self.steps or math.inf):
            self.done = 1
        return self.step > 0


def stage_at(config: Config, done: float) -> int:
    """The stages share the run in proportion to their steps."""
    ends = list(accumulate(stage.steps for stage in config.stages))
    return next((index for index, end in enumerate(ends) if done * ends[-1] < end - 1e-6), len(ends) - 1)


def rate_at(config: Config, done: float) -> float:
    """Cosine annealing after the plateau, under a linear ramp during the warm-up."""
    annealed = max(0, done - config.plateau) / (1 - config.plateau)
    cosine = (1 + math.cos(math.pi * annealed)) / 2
    rate = config.final_learning_rate + (config.learning_rate - config.final_learning_rate) * cosine
    rate *= config.fine_tuning_factor
    return rate * min(1, 0.05 + done / config.warmup) if config.warmup else rate
