"""Trying every stage of a plan before committing days to it."""

import sys
import time
from dataclasses import dataclass

import torch

from unitax.core.errors import UnitaxError
from unitax.core.progress import SILENT, Progress
from unitax.models.machine import choose_device
from unitax.runs.config import Stage
from unitax.training.batches import BatchMaker, offsets_of
from unitax.training.checkpoints import starting_point
from unitax.training.plan import Plan
from unitax.training.ranks import Ranks
from unitax.training.step import TrainStep


@dataclass(frozen=True)
class Trial:
    stage: Stage
    steps: int
    accumulation: int
    seconds_per_step: float
    peak_bytes: int


def try_stages(plan: Plan, devices: int = 1, progress: Progress = SILENT) -> list[Trial]:
    """Run two steps of each stage as one of `devices` would, and time the second. No run folder is written.

    Of a step's micro-batches only one is made, as they all cost the same.
    """
    config = plan.config
    ranks = Ranks(choose_device(config.device))
    step = TrainStep(starting_point(plan, progress).model, plan.space.table, config, ranks)
    make = BatchMaker(plan.sampler(keep_frames=False, progress=progress), config)
    trials = []
    with progress.task("Trying each stage") as show:
        for index, stage in enumerate(config.stages):
            parts = offsets_of(stage, 0, devices)
            one_part = stage.model_copy(update={"batch_size": len(parts[0])})
            step.begin(stage)
            for position in (0, stage.batch_size):
                began = time.monotonic()
                batch = make(one_part, position)
                loading = 0 if ranks.loader_workers(config.workers) else time.monotonic() - began
                # With a second micro-batch the gradients of the first are in memory too.
                made = batch._replace(micro_batches=batch.micro_batches * (min(2, len(parts)) if position == 0 else 1))
                began = time.monotonic()
                try:
                    step(made, int(batch.labelled.sum()), config.final_learning_rate)[0].item()
                except torch.OutOfMemoryError:
                    raise UnitaxError(
                        f"Stage {index} ({len(parts[0])} crops of {stage.crop} at once) runs out of memory. "
                        f"Try a smaller --set stages.{index}.device_batch=N, or --set checkpointing=true."
                    ) from None
            seconds = (time.monotonic() - began + loading) * len(parts)
            fraction = stage.steps / sum(other.steps for other in config.stages)
            steps = fraction * (config.total_steps or 60 * (config.minutes or 0) / seconds)
            trials.append(Trial(stage, round(steps), len(parts), seconds, _peak_bytes(ranks.device)))
            show((index + 1) / len(config.stages), "")
    return trials


def _peak_bytes(device: torch.device) -> int:
    """The most memory held so far: on the GPU, or by the whole process."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
