"""Scoring a model on datasets. Only `store` writes anything."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import digest
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card
from unitax.data.dataset import Dataset, Frame, SplitIndex
from unitax.data.fingerprints import fingerprints
from unitax.evaluation.counting import ConfusionCounter, ImageCounts
from unitax.evaluation.metrics import Tally, score_of
from unitax.inference.options import PLAIN, Options
from unitax.inference.segmenter import Segmenter
from unitax.runs.run import Run
from unitax.runs.scores import Score, write_score


class Result(NamedTuple):
    dataset: Dataset
    score: Score
    tally: Tally


def evaluate_all(
    segmenter: Segmenter,
    datasets: Sequence[Dataset],
    split: str = "val",
    options: Options = PLAIN,
    progress: Progress = SILENT,
    skip_absent: bool = False,
) -> Iterator[Result]:
    """Score a split of each dataset."""
    work = frames_of(datasets, split, progress, skip_absent)
    for dataset, _ in work:  # a missing meaning should not wait for the datasets before it
        segmenter.labels(dataset.card, options)
    for dataset, frames in work:
        tally = Tally.of(ConfusionCounter(dataset.card), count(segmenter, dataset, frames, options, progress))
        yield judge(segmenter, dataset, split, frames, options, tally, progress)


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
) -> Iterator[tuple[ImageCounts, np.ndarray]]:
    """Each frame's counts and confusion matrix."""
    counter, labels = ConfusionCounter(dataset.card), segmenter.labels(dataset.card, options)
    to_card = counter.scored.astype(np.int16)
    loaded = progress.map(f"Scoring {dataset.name}", counter.reader.read, frames, threads=segmenter.readers)
    for (image, truth), frame in zip(loaded, frames, strict=True):
        rows, ood = segmenter.segment(image, labels, options)
        yield counter.count(frame, truth, to_card.take(rows), ood)


def judge(
    segmenter: Segmenter,
    dataset: Dataset,
    split: str,
    frames: Sequence[Frame],
    options: Options,
    tally: Tally,
    progress: Progress = SILENT,
) -> Result:
    """The score of these counts, with all that a reader must know to compare it."""
    card, provenance = dataset.card, segmenter.provenance
    if options.scales == (1,) and segmenter.working_size(card) is None:  # the same as no scales
        options = options.model_copy(update={"scales": None})
    trained_splits = provenance.splits_of(dataset.name)
    score = replace(
        score_of(ConfusionCounter(card), tally, split),
        step=segmenter.step,
        done=segmenter.done,
        options=options.changes(),
        meanings=_other_meanings(segmenter, card, options),
        trained_dataset=trained_splits is not None,
        trained_split=split in (trained_splits or ()) or bool(provenance.trained_frames(dataset, frames, progress)),
        unreachable=segmenter.labels(card, options).unreachable,
        content=content_of(dataset, frames, progress),
        root=str(dataset.root),
        labelled_by=card.labelled_by,
    )
    return Result(dataset, score, tally)


def content_of(dataset: Dataset, frames: Sequence[Frame], progress: Progress = SILENT) -> str:
    """A digest of the frames' files, and of the card's keys that change how they are seen."""
    card = dataset.card
    reading = card.model_dump(mode="json", include={"exif", "fixed_scale", "pixels"}, exclude_defaults=True)
    return digest([fingerprints(dataset, frames, progress).digest(), reading])


def store(run: Run, result: Result, progress: Progress = SILENT) -> None:
    if run.pack:
        progress.notice(f"{run.pack} is a pack, which is never changed, so the score is not stored.")
        return
    try:
        write_score(run.folder, result.score, result.tally.arrays())
    except UnitaxError as error:  # someone else's run may be read-only, and the score still stands
        progress.notice(f"{error} The score is not stored.")


def _other_meanings(segmenter: Segmenter, card: Card, options: Options) -> str:
    """The taxonomy that was given in place of the run's, where that makes a difference."""
    if segmenter.run is None:
        return ""
    membership, path = segmenter.labels(card, options).membership, segmenter.source.path
    with suppress(UnitaxError):  # the run's own taxonomy may not know the dataset
        if np.array_equal(segmenter.run.space.labels(card, options.logits == "own").membership, membership):
            return ""
    return f"{path and path.name} {digest(membership.tolist())[:6]}"
