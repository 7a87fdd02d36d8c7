"""A dataset's labels in another format."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.outputs import Outputs
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset
from unitax.data.frame import Frame
from unitax.data.reader import Reader
from unitax.data.writers.base import Format, Writer
from unitax.data.writers.coco import CocoWriter
from unitax.data.writers.cvat import CvatWriter
from unitax.data.writers.guard import require_apart, require_unread
from unitax.data.writers.masks import MaskWriter

WRITERS: dict[Format, Callable[..., Writer]] = {"masks": MaskWriter, "coco": CocoWriter, "cvat": CvatWriter}


def labelled_frames(dataset: Dataset, progress: Progress = SILENT) -> dict[str, list[Frame]]:
    """By split, of those that are there."""
    indexes = {split: dataset.index(split) for split in dataset.labelled_splits()}
    raise_all(list(dict.fromkeys(fault for index in indexes.values() for fault in index.faults)))
    if not any(index.frames for index in indexes.values()):
        raise UnitaxError(dataset.absence(next(iter(indexes), "train")))
    for notice in (notice for index in indexes.values() for notice in index.notices):
        progress.notice(notice)
    return {split: index.frames for split, index in indexes.items() if index.frames}


def convert_all(
    datasets: Sequence[Dataset], out: Path, format: Format, force: bool, progress: Progress = SILENT
) -> Iterator[Path]:
    """Several datasets each get a folder in `out`, which must hold none of the others either."""
    folders = [out if len(datasets) == 1 else out / dataset.name for dataset in datasets]
    for dataset in datasets if len(datasets) > 1 and format != "cvat" else ():
        frames = list(chain(*labelled_frames(dataset).values()))
        require_unread((folder / f"{folder.name}.yaml" for folder in folders), dataset, ())
        for folder in folders:
            require_apart(folder, dataset, frames)
    for dataset, folder in zip(datasets, folders, strict=True):
        yield from convert(dataset, folder, format, force, progress)


def convert(
    dataset: Dataset, out: Path, format: Format = "masks", force: bool = False, progress: Progress = SILENT
) -> list[Path]:
    """Returns the card or the zip that it wrote."""
    frames, reader = labelled_frames(dataset, progress), Reader(dataset.card)
    writer = WRITERS[format](Outputs(out, "data convert", force), dataset.card, dataset, frames)

    def write(split: str, frame: Frame) -> None:
        writer.add(split, frame, reader.labels(frame))

    for split in frames:
        for _ in progress.map(f"Converting {dataset.name} {split}", partial(write, split), writer.pending(split)):
            pass
    return [writer.finish()]
