"""The step loop, with what happens between steps: logging, saving, validating and stopping."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

import torch
from torch import Tensor, distributed

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.progress import Progress
from unitax.data.sampling import Sampler
from unitax.evaluation.metrics import Tally
from unitax.evaluation.model import count, record
from unitax.inference.options import PLAIN, Options
from unitax.inference.segmenter import Segmenter
from unitax.models.contract import tensors_of
from unitax.runs.run import Run
from unitax.runs.weights import write_tensors
from unitax.training.batches import STOP_SIGNALS, Shares
from unitax.training.job import Job
from unitax.training.journal import Journal
from unitax.training.learner import Learner
from unitax.training.schedule import Clock, rate_at, stage_at

_MOST_FAILURES = 30


class Stopped(UnitaxError):
    """A signal ended the training, after a checkpoint was written."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + number


class Trainer:
    def __init__(self, job: Job, run: Run, learner: Learner, clock: Clock, progress: Progress) -> None:
        self.job, self.run, self.learner, self.clock, self.progress = job, run, learner, clock, progress
        self.config, self.team = job.config, learner.team
        self.journal = Journal(run, clock.step) if self.team.leads else None
        self.losses: list[Tensor] = []
        self.logged = (clock.position, clock.seconds)
        self.status = ""
        self.saved_at = time.monotonic()
        self.signal = 0
        self.waited = 0.0

    def train(self, sampler: Sampler) -> None:
        config, clock, team = self.config, self.clock, self.team
        current = None
        with self.progress.task("Training") as show, self._catching_signals():
            while clock.done < 1:
                began = time.monotonic()
                if (index := stage_at(config, clock.done)) != current:
                    current, stage = index, config.stages[index]
                    self.learner.set_mode(stage.freeze_norm)
                    shares = Shares(sampler, self.job.membership(), config, stage, team.rank, team.size)
                    stream = shares.stream(
                        clock.position, team.loader_workers(config.workers), team.device.type == "cuda"
                    )
                share = next(stream)
                self._note_waiting(time.monotonic() - began)
                labelled, faults, signals = team.total(share.labelled, bool(share.fault), self.signal)
                if faults or signals:
                    self._stop(share.fault)

                self.losses.append(self.learner.step(share.parts, labelled, rate_at(config, clock.done)))

                # The leader's watch counts for everyone, so that all agree on the rate and on when to save.
                now = time.monotonic()
                seconds, unsaved = team.total(team.leads * (now - began), team.leads * (now - self.saved_at))
                clock.advance(stage.batch_size, seconds)
                if clock.step % config.log_every == 0 or clock.step == 1 or clock.done == 1:
                    self._log()
                show(clock.done, f"step {clock.step}  {self.status}")
                validating = clock.step % config.validate_every == 0 and clock.done < 1
                if validating or unsaved >= 60 * config.checkpoint_minutes or clock.done == 1:
                    self.save()
                if validating:
                    self.validate()

    def save(self) -> None:
        def write() -> None:
            if self.team.leads:  # the weights first: a checkpoint that says "done" must never be ahead of them
                write_tensors(self.run.weights, tensors_of(self.learner.model), {"step": self.clock.step})
                write_tensors(self.run.checkpoint, self.learner.tensors(), asdict(self.clock))

        self.team.together(write)
        self.saved_at = time.monotonic()

    def validate(self) -> None:
        """Score every dataset's val split, each process taking its share of the frames."""
        team, model = self.team, self.learner.model
        if team.size > 1:  # batch-norm statistics differ between processes, and the leader's are the ones saved
            for buffer in self.learner.statistics:
                distributed.broadcast(buffer, 0)
        segmenter = Segmenter(self.run, model, self.clock.step)
        ways = [PLAIN] if self.config.label_space == "universal" else [PLAIN, Options(logits="own")]
        for dataset in (dataset for dataset in self.job.datasets if dataset.name in self.job.val):
            frames = self.job.val[dataset.name][team.rank :: team.size]
            for options in ways:
                own = team.together(partial(count, segmenter, dataset, frames, options, self.progress))
                tally = Tally.merged(team.gather(own))
                if self.journal:
                    score = record(segmenter, dataset, "val", self.job.val[dataset.name], options, tally, self.progress)
                    if options is PLAIN:
                        self.journal.write(self.clock.step, {f"miou/{dataset.name}": score.figures["miou"]})

    def _log(self) -> None:
        """The only place that waits for the device."""
        clock, began = self.clock, time.monotonic()
        losses = torch.stack(self.losses).cpu()
        clock.seconds += self.team.total(self.team.leads * (time.monotonic() - began))[0]
        loss, skipped = self.team.total(losses.nanmean().item(), int((~losses.isfinite()).sum()))
        speed = (clock.position - self.logged[0]) / (clock.seconds - self.logged[1])
        self.losses, self.logged = [], (clock.position, clock.seconds)
        self.status = f"loss {loss:.3f}  {speed:.1f} images/s"
        if self.journal:
            rate = self.learner.optimizer.param_groups[0]["lr"]
            self.journal.write(clock.step, {"loss": loss, "learning_rate": rate, "images_per_second": speed})
        if skipped:
            self.progress.notice(f"Before step {clock.step}, a batch gave a loss that is not finite and was skipped.")
        if self.learner.failures >= _MOST_FAILURES:
            raise UnitaxError(
                f"The last {int(self.learner.failures)} steps were not finite, so the training has diverged. Its last "
                "checkpoint is untouched. Start again with a lower learning_rate, or with precision=float32."
            )

    def _note_waiting(self, seconds: float) -> None:
        """Once the caches are warm, say so if the loader is what holds the training back."""
        self.waited += seconds * (self.clock.step >= 50)
        if self.clock.step == 100 and (share := 2 * self.waited / self.clock.seconds) > 0.35:
            self.progress.notice(f"About {min(share, 1):.0%} of the time goes to reading. Try 'unitax data cache'.")

    def _stop(self, fault: str) -> None:
        self.save()
        faults, signals = zip(*self.team.gather((fault, self.signal)), strict=True)
        saved = f"Saved at step {self.clock.step}. Go on with: unitax train --resume {self.run.folder}"
        raise_all([f"{fault}\n{saved}" for fault in dict.fromkeys(faults) if fault])
        raise Stopped(f"Stopped by {signal.Signals(max(signals)).name}. {saved}", max(signals))

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """A signal only sets a flag, so that the step in progress ends whole. A second Ctrl-C does not wait."""

        def note(number: int, _: object) -> None:
            if number == self.signal == signal.SIGINT and self.team.size == 1:
                raise KeyboardInterrupt
            self.signal = number

        numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
