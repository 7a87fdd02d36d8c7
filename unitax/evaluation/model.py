"""Scoring a trained model on a dataset."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import digest
from unitax.core.names import name_key
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame, SplitIndex
from unitax.evaluation.counting import ConfusionCounter, ImageCounts
from unitax.evaluation.metrics import Tally, score_of
from unitax.inference.options import PLAIN, Options
from unitax.inference.segmenter import Segmenter
from unitax.runs.scores import Score, write_score


def evaluate_all(
    segmenter: Segmenter,
    datasets: Sequence[Dataset],
    split: str = "val",
    options: Options = PLAIN,
    progress: Progress = SILENT,
    skip_absent: bool = False,
) -> list[Score]:
    """Score a split of each dataset, and store the scores in the run."""
    work = frames_of(datasets, split, progress, skip_absent)
    for dataset, _ in work:  # a missing meaning should not wait for the datasets before it
        segmenter.labels(dataset.card, options)
    return [
        record(
            segmenter, dataset, split, frames, options, count(segmenter, dataset, frames, options, progress), progress
        )
        for dataset, frames in work
    ]


def frames_of(
    datasets: Sequence[Dataset], split: str, progress: Progress, skip_absent: bool
) -> list[tuple[Dataset, list[Frame]]]:
    """With `skip_absent`, datasets that are there but lack the split are passed over, as long as any other has it."""
    absent = [d for d in datasets if skip_absent and d.root.is_dir() and d.index(split) == SplitIndex()]
    absent = absent if len(absent) < len(datasets) else []
    for dataset in absent:
        progress.notice(f"{dataset.name} has no {split} split, so it is skipped.")
    return [(dataset, dataset.labelled_frames(split, progress)) for dataset in datasets if dataset not in absent]


def count(
    segmenter: Segmenter, dataset: Dataset, frames: Sequence[Frame], options: Options, progress: Progress = SILENT
) -> Tally:
    counter, labels = ConfusionCounter(dataset.card), segmenter.labels(dataset.card, options)
    to_card = counter.scored.astype(np.int16)

    def counted(frame: Frame, image: np.ndarray, truth: np.ndarray) -> tuple[ImageCounts, np.ndarray]:
        rows, ood = segmenter.segment(image, labels, options)
        return counter.count(frame, truth, to_card.take(rows), ood)

    loaded = progress.map(f"Scoring {dataset.name}", counter.reader.read, frames, threads=segmenter.readers)
    return Tally.of(counter, (counted(frame, *pair) for pair, frame in zip(loaded, frames, strict=True)))


def record(
    segmenter: Segmenter,
    dataset: Dataset,
    split: str,
    frames: Sequence[Frame],
    options: Options,
    tally: Tally,
    progress: Progress = SILENT,
) -> Score:
    run, labels = segmenter.run, segmenter.labels(dataset.card, options)
    seen = next((facts for name, facts in run.seen.items() if name_key(name) == name_key(dataset.name)), None)
    meanings = f"{segmenter.source.path and segmenter.source.path.name} {digest(labels.membership.tolist())[:6]}"
    with suppress(UnitaxError):  # the run's own taxonomy may not know the dataset
        if np.array_equal(segmenter.labels(dataset.card, options, run.source).membership, labels.membership):
            meanings = ""
    score = replace(
        score_of(ConfusionCounter(dataset.card), tally, split),
        step=segmenter.step,
        options=options.changes(),
        meanings=meanings,
        trained_dataset=seen is not None,
        trained_split=(seen is not None and split in seen["splits"]) or run.has_seen(dataset, frames),
        unreachable=labels.unreachable,
    )
    try:
        write_score(run.folder, score, tally.arrays())
    except UnitaxError as error:  # someone else's run may be read-only, and the score still stands
        progress.notice(f"{error} The score is not stored.")
    return score
