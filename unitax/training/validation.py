"""Scoring a training's val splits, with each process taking its share of the frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from torch import distributed

from unitax.core.progress import Progress
from unitax.data.dataset import Dataset
from unitax.evaluation.counting import ConfusionCounter
from unitax.evaluation.metrics import Tally
from unitax.evaluation.model import content_of, count, judge, store
from unitax.inference.options import PLAIN, Options
from unitax.inference.segmenter import Segmenter
from unitax.runs.run import Run
from unitax.runs.scores import latest_scores
from unitax.training.checkpoints import Saver
from unitax.training.metrics import Callback
from unitax.training.plan import Plan
from unitax.training.trainer import StepResult, Trainer

T = TypeVar("T")


@dataclass
class Validator:
    """The hook that validates every `validate_every` steps."""

    trainer: Trainer
    plan: Plan
    run: Run
    saver: Saver
    callbacks: Sequence[Callback]
    check_signals: Callable[[], None]
    progress: Progress

    def __call__(self, _: StepResult) -> None:
        state = self.trainer.state
        if state.step % self.plan.config.validate_every == 0 and not state.finished:
            self.saver.save()  # a stored score always belongs to stored weights
            self.validate(self.segmenter(), self.unscored())

    def segmenter(self) -> Segmenter:
        step, state = self.trainer.step, self.trainer.state
        if step.ranks.size > 1:  # batch-norm statistics differ between processes, and the leader's are the ones saved
            for buffer in step.statistics:
                distributed.broadcast(buffer, 0)
        return Segmenter.of_run(self.run, step.trained_model(), state.step, state.done)

    def unscored(self) -> list[Dataset]:
        """The datasets whose val frames, as they are now, have no score at this step."""
        ranks, val = self.trainer.ranks, self.plan.val
        names = []
        if ranks.leads:
            scores = [score for score in latest_scores(self.run.folder) if score.step == self.trainer.state.step]
            for dataset in (dataset for dataset in self.plan.space.datasets if dataset.name in val):
                content = content_of(dataset, val[dataset.name], self.progress)
                ways = [s.options for s in scores if (s.dataset, s.split, s.content) == (dataset.name, "val", content)]
                if any(options.changes() not in ways for options in self._ways()):
                    names.append(dataset.name)
        names = ranks.gather(names)[0]
        return [dataset for dataset in self.plan.space.datasets if dataset.name in names]

    def validate(self, segmenter: Segmenter, datasets: Sequence[Dataset]) -> None:
        ranks = self.trainer.ranks
        for dataset in datasets:
            frames = self.plan.val[dataset.name]
            for options in self._ways():
                counts = count(segmenter, dataset, frames[ranks.rank :: ranks.size], options, self.progress)
                own = Tally.of(ConfusionCounter(dataset.card), self._in_step(counts, len(frames) // ranks.size + 2))
                tally = Tally.merged(ranks.gather(own))
                if not ranks.leads:
                    continue
                result = judge(segmenter, dataset, "val", frames, options, tally, self.progress)
                store(self.run, result, self.progress)
                for callback in self.callbacks if options is PLAIN else ():
                    callback({"step": segmenter.step, f"miou/{dataset.name}": result.score.figures["miou"]})

    def _ways(self) -> list[Options]:
        return [PLAIN] if self.plan.config.label_space == "universal" else [PLAIN, Options(logits="own")]

    def _in_step(self, items: Iterator[T], rounds: int) -> Iterator[T]:
        """All processes look for signals equally often, though some have a frame more than others."""
        for _ in range(rounds):
            self.check_signals()
            if (item := next(items, None)) is not None:
                yield item
