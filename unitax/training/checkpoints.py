"""Saving a training, and finding out where a run stands."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import torch
from torch import Tensor, nn

from unitax.core.errors import UnitaxError
from unitax.core.progress import Progress
from unitax.models.build import build_model
from unitax.models.contract import tensors_of
from unitax.models.names import needs_code
from unitax.runs.run import Run
from unitax.runs.weights import load_model, read_facts, read_tensors, write_tensors
from unitax.training.metrics import Diverged
from unitax.training.plan import Plan
from unitax.training.schedule import TrainState
from unitax.training.trainer import StepResult, Trainer
from unitax.training.transfer import carry_over


class Start(NamedTuple):
    model: nn.Module
    state: TrainState
    checkpoint: dict[str, Tensor]  # empty where there is none


def starting_point(plan: Plan, progress: Progress) -> Start:
    config, classes = plan.config, len(plan.space.classes)
    run = Run(plan.folder) if plan.resumes else None
    if run is None or not run.has_saved:
        torch.manual_seed(config.seed)
        model = build_model(config.model, classes, not config.init, config.checkpointing, plan.code)
        if config.init:
            carry_over(Run(config.init), model, plan, progress)
        state = TrainState()
        state.set_length(config)
        return Start(model, state, {})

    if run.checkpoint.exists():
        tensors, facts = read_tensors(run.checkpoint)
        start = Start(
            build_model(run.config.model, classes, False, config.checkpointing, plan.code), TrainState(), tensors
        )
        start.state.load_state_dict(facts)
    else:  # deleted to save space, which is fine once the run is finished
        model, step, done = load_model(run, plan.code if needs_code(config.model.name) else None)
        if done < 1:
            raise UnitaxError(
                f"{run.folder} stopped at step {step} and its checkpoint is gone, so it cannot go on. Its weights are "
                f"kept: start a new run from them with --init {run.folder}."
            )
        start = Start(model, TrainState(step, done=1, steps=run.config.total_steps, minutes=run.config.minutes), {})
    _change_length(start.state, plan, progress)
    return start


def _change_length(state: TrainState, plan: Plan, progress: Progress) -> None:
    was_finished = state.finished
    if not state.set_length(plan.config):
        return
    if was_finished:
        raise UnitaxError(f"{plan.folder} has annealed to its end. To train on, start a run with --init {plan.folder}.")
    if state.finished:
        raise UnitaxError(f"{plan.folder} is already past that length, at step {state.step}. Give a greater one.")
    progress.notice("The schedule has changed: what is left of it now spans the new length, from the same rate.")


class Saver:
    """The hook that saves on a timer and at the end. Only the leader writes, and it needs nobody else for that."""

    def __init__(self, trainer: Trainer, run: Run) -> None:
        self.trainer, self.state, self.run = trainer, trainer.state, run
        self.saved_step, self.saved_at = trainer.state.step, time.monotonic()

    def __call__(self, _: StepResult) -> None:
        if self.state.finished or time.monotonic() - self.saved_at >= 60 * self.trainer.config.checkpoint_minutes:
            self.save()

    def save(self) -> None:
        if self.trainer.ranks.leads and self.saved_step != self.state.step:
            # The checkpoint comes first, because the weights can be restored from it.
            write_tensors(self.run.checkpoint, self.trainer.step.state_dict(), self.state.state_dict())
            self._save_weights()
        self.saved_step, self.saved_at = self.state.step, time.monotonic()

    def restore_weights(self, progress: Progress) -> None:
        """Write them again if they are missing, damaged or behind the checkpoint."""
        with suppress(UnitaxError):
            if read_facts(self.run.weights)["step"] == self.state.step:
                return
        if self.trainer.ranks.leads and self.state.step:
            self._save_weights()
            progress.notice(f"{self.run.weights} was restored from the checkpoint.")

    @contextmanager
    def saving_on_failure(self) -> Iterator[None]:
        """Whatever ends the training early, the steps so far are kept, and the error says how to go on."""
        try:
            yield
        except Diverged:
            raise
        except Exception as error:
            with suppress(Exception):  # the disk may be full or the device lost, and the first error tells more
                self.save()
            saved = f"Saved at step {self.saved_step}. Go on with: unitax train --resume {self.run.folder}"
            advice = saved if self.saved_step else "Nothing was trained yet."
            if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error):
                raise UnitaxError(
                    "The step ran out of memory. Try a smaller --set device_batch=N or --crop, or "
                    f"--set checkpointing=true.\n{advice}"
                ) from error
            if isinstance(error, UnitaxError):
                error.args = (f"{error} {advice}",)
            else:
                error.add_note(advice)
            raise

    def _save_weights(self) -> None:
        facts = {"step": self.state.step, "done": self.state.done}
        write_tensors(self.run.weights, tensors_of(self.trainer.step.trained_model()), facts)
