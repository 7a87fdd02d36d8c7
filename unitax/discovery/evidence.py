"""How a model's universal classes fall into a dataset's labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card
from unitax.data.check import evenly
from unitax.data.dataset import Dataset, Frame
from unitax.data.images import run_lengths
from unitax.data.reader import Reader
from unitax.inference.segmenter import Segmenter
from unitax.taxonomy.compiler import Taxonomy

_EXAMPLES = 3


@dataclass(frozen=True)
class Evidence:
    card: Card
    taxonomy: Taxonomy  # the model's
    pixels: np.ndarray  # [R, C] by the card's row and the predicted universal class
    examples: np.ndarray  # [R, C, 3] the frames with most such pixels, as indexes into `images`; -1 for none
    images: list[str]


def gather_evidence(
    segmenter: Segmenter, dataset: Dataset, frames: Sequence[Frame], most: int, progress: Progress = SILENT
) -> Evidence:
    frames, labels = evenly(frames, most), segmenter.labels()
    rows, classes = len(dataset.card.table), len(labels.names)
    pixels = np.zeros(rows * classes, np.int64)
    record, examples = np.zeros((rows * classes, _EXAMPLES)), np.full((rows * classes, _EXAMPLES), -1)
    loaded = progress.map(f"Looking at {dataset.name}", Reader(dataset.card).read, frames, threads=segmenter.readers)
    for index, (image, truth) in enumerate(loaded):
        (true, seen), lengths = run_lengths(truth, segmenter.segment(image, labels, card=dataset.card)[0])
        counts = np.bincount((true.astype(int) + 1) * classes + seen, lengths, (rows + 1) * classes)[classes:]
        pixels += counts.astype(np.int64)
        weakest = record.argmin(1)
        better = np.flatnonzero(counts > record.min(1))
        record[better, weakest[better]], examples[better, weakest[better]] = counts[better], index
    ranked = np.take_along_axis(examples, np.argsort(-record, 1), 1).reshape(rows, classes, -1)
    return Evidence(
        dataset.card, segmenter.space.taxonomy, pixels.reshape(rows, classes), ranked, [f.image for f in frames]
    )
