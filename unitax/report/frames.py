"""Pictures of the frames behind a stored score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import name_key
from unitax.data.colors import Color, overlay_color, shrink, tint
from unitax.data.dataset import Dataset, Frame
from unitax.data.scoring import right_shares
from unitax.evaluation.counting import ConfusionCounter
from unitax.inference.options import Options
from unitax.report.pages import picture_uri
from unitax.runs.run import Run
from unitax.runs.scores import Score, read_counts

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter

_PICTURE_PIXELS = 200_000  # enough to enlarge, at about 30 kB a picture
_DRIFT = 0.005  # another device or precision changes fewer of a frame's pixels than this


@dataclass(frozen=True)
class FrameView:
    """A frame and its prediction, small enough for a page. Rows are the card's."""

    image: np.ndarray
    truth: np.ndarray  # -1 where it is not scored
    predicted: np.ndarray
    ood: np.ndarray
    colors: list[Color]

    @property
    def wrong(self) -> np.ndarray:
        return (self.truth >= 0) & (self.truth != self.predicted)

    def tinted(self, rows: np.ndarray) -> str:
        return picture_uri(tint(self.image, rows, self.colors))


class ScoredFrames:
    """Predicts frames of a score again, and refuses unless they come out as they were counted."""

    def __init__(self, segmenter: "Segmenter", run: Run, score: Score, dataset: Dataset) -> None:
        self.segmenter, self.score, self.dataset = segmenter, score, dataset
        self.counter, self.options = ConfusionCounter(dataset.card), Options(**score.options)
        self.counts = read_counts(run.folder, score)
        self.colors = [overlay_color(entry.name, entry.color) for entry in dataset.card.table]
        self.legend = [(dataset.card.table[row].name, self.colors[row]) for row in self.counter.scored]
        if segmenter.step != score.step:
            raise UnitaxError(f"The score is of step {score.step}, and the weights of step {segmenter.step}.")
        if [name for name, _ in self.legend] != list(score.figures["iou"]):
            raise UnitaxError(f"The card of {dataset.name} has other classes than were scored.")

    @cached_property
    def _frames(self) -> dict[str, Frame]:
        return {frame.key: frame for frame in self.dataset.frames(self.score.split)}

    def view(self, key: str) -> FrameView:
        if key not in self._frames:
            raise UnitaxError(f"{self.dataset.root} no longer has the frame {key}.")
        image, truth = self.counter.reader.read(self._frames[key])
        labels = self.segmenter.labels(self.dataset.card, self.options)
        rows, ood = self.segmenter.segment(image, labels, self.options)
        predicted = self.counter.scored.astype(np.int16).take(rows)
        found = self.counter.count(self._frames[key], truth, predicted)[0].closed
        stored = self.counts["closed"][self.counts["key"] == key][0]
        if abs(right_shares(found) - right_shares(stored)) > _DRIFT:
            raise UnitaxError(f"The frame {key} no longer scores as it did: its files or meanings have changed.")
        truth = np.where(np.isin(truth, self.counter.scored), truth, -1).astype(np.int16)
        side = int(max(truth.shape) * (_PICTURE_PIXELS / truth.size) ** 0.5)
        image, truth, predicted, ood = (shrink(part, side) for part in (image, truth, predicted, ood.view(np.uint8)))
        return FrameView(image, truth, predicted, ood.astype(bool), self.colors)


def scored_dataset(run: Run, score: Score, at_hand: Sequence[Dataset] = ()) -> Dataset:
    """The dataset that a score was made on, or else the likeliest stand-in: it may have moved."""
    known = [dataset for dataset in at_hand if dataset.name == score.dataset]
    if name_key(score.dataset) in run.cards:
        known += run.datasets([score.dataset])
    if not known:
        raise UnitaxError(f"The run has no card of {score.dataset}. Give it to 'unitax report' with --datasets.")
    if score.root and Path(score.root).is_dir():
        return next((d for d in known if str(d.root) == score.root), Dataset(known[0].card, Path(score.root)))
    return next((dataset for dataset in reversed(known) if dataset.root.is_dir()), known[0])
