"""What a training reports: the metrics log, the progress bar, and users' callbacks."""

import json
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from unitax.core.errors import UnitaxError
from unitax.core.files import write_file
from unitax.core.progress import Progress
from unitax.runs.run import Run
from unitax.training.trainer import StepResult, Trainer

# Gets {"step": ..., "loss": ..., "loss/kitti": ...} every `log_every` steps, and {"step": ..., "miou/kitti": ...}.
Callback = Callable[[dict[str, float]], Any]

_MOST_FAILURES = 30
_MOST_WAITING = 0.35  # of the time; beyond that, reading is what holds the training back


class Diverged(UnitaxError):
    """The weights are not worth saving."""


class MetricsLog:
    """The callback that writes a run's metrics.jsonl and its TensorBoard curves.

    TensorBoard's own writer works in a thread, where a full disk would end in a traceback. We use its formats.
    """

    def __init__(self, run: Run, step: int, progress: Progress) -> None:
        """Forgets what was logged after `step`: those steps were lost, and will be made again."""
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog

        self.run, self.progress = run, progress
        self.events = run.folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        write_file(run.metrics, "".join(json.dumps(r) + "\n" for r in run.read_metrics() if r["step"] <= step))
        write_file(self.events, b"")
        self._append(Event(wall_time=time.time(), file_version="brain.Event:2"))
        self._append(Event(wall_time=time.time(), step=step + 1, session_log=SessionLog(status=SessionLog.START)))

    def __call__(self, values: dict[str, float]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event

        finite = {name: value for name, value in values.items() if math.isfinite(value)}
        event = Event(wall_time=time.time(), step=int(values["step"]))
        for name in finite.keys() - {"step"}:
            event.summary.value.add(tag=name, simple_value=finite[name])
        self._append(event, json.dumps(finite) + "\n")

    def _append(self, event: Any, line: str = "") -> None:
        from tensorboard.summary.writer.record_writer import RecordWriter

        try:
            with open(self.run.metrics, "a") as text, open(self.events, "ab") as binary:
                text.write(line)
                RecordWriter(binary).write(event.SerializeToString())
        except OSError as error:
            self.progress.notice(f"Cannot write the log in {self.run.folder}: {error.strerror}. Training goes on.")


class Reporter:
    """The hook that sums steps up for the callbacks. It is the only place that waits for the device."""

    def __init__(
        self,
        trainer: Trainer,
        datasets: Sequence[str],
        callbacks: Sequence[Callback],
        progress: Progress,
        show: Callable[[float, str], None],
    ) -> None:
        self.trainer, self.state, self.ranks = trainer, trainer.state, trainer.ranks
        self.datasets, self.callbacks, self.progress, self.show = datasets, callbacks, progress, show
        self.results: list[StepResult] = []
        self.logged = (self.state.position, self.state.seconds)
        self.status = ""
        self.waited = 0.0

    def __call__(self, result: StepResult) -> None:
        state = self.state
        self.results.append(result)
        self._note_waiting(result.waited)
        if state.step % self.trainer.config.log_every == 0 or state.step == 1 or state.finished:
            values = self._summary()
            self.status = f"loss {values['loss']:.3f}  {values['images_per_second']:.1f} images/s"
            for callback in self.callbacks:
                callback(dict(values))
            self._require_progress()
        self.show(state.done, f"step {state.step}  {self.status}")

    def _summary(self) -> dict[str, float]:
        state, results, began = self.state, self.results, time.monotonic()
        losses = torch.stack([result.loss for result in results]).cpu()
        waited = self.ranks.from_leader(time.monotonic() - began)
        state.seconds += waited
        finite = losses.isfinite()
        sums = torch.stack([result.by_dataset for result in results]).cpu()[finite].sum(0)
        pixels = np.stack([result.labelled for result in results])[finite.numpy()].sum(0)
        loss, skipped, *totals = self.ranks.total(
            losses.nanmean().item(), int((~finite).sum()), *sums.tolist(), *pixels
        )
        if skipped:
            self.progress.notice(f"Before step {state.step}, a batch gave a loss that is not finite and was skipped.")
        seconds = state.seconds - self.logged[1]  # only the wait above, if the one step was spent on compiling
        speed = (state.position - self.logged[0]) / seconds if seconds > 2 * waited or len(results) > 1 else math.nan
        self.results, self.logged = [], (state.position, state.seconds)
        count = len(self.datasets)
        each = zip(self.datasets, totals[:count], totals[count:], strict=True)
        return {
            "step": state.step,
            "loss": loss,
            **{f"loss/{name}": float(total / labelled) for name, total, labelled in each if labelled},
            "learning_rate": results[-1].rate,
            "images_per_second": speed,
        }

    def _require_progress(self) -> None:
        if (failures := int(self.trainer.step.failures)) >= _MOST_FAILURES:
            raise Diverged(
                f"The last {failures} steps were not finite, so the training has diverged. Its last checkpoint is "
                "untouched. Start again with a lower learning_rate, or with precision=float32."
            )

    def _note_waiting(self, seconds: float) -> None:
        """Steps 50 to 100 are measured, when the caches are warm."""
        self.waited += seconds * (self.state.step > 50)
        if self.state.step == 100 and (share := 2 * self.waited / self.state.seconds) > _MOST_WAITING:
            self.progress.notice(f"About {min(share, 1):.0%} of the time goes to reading. Try 'unitax data cache'.")
