"""Reading whole datasets, to find every fault at once and to ask whether the labels make sense."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.progress import SILENT, Progress
from unitax.data.colors import shrink, tint
from unitax.data.copies import Picture, copies
from unitax.data.dataset import Dataset, Frame
from unitax.data.plausibility import all_alike, miniature, relief, steps
from unitax.data.reader import Reader, pixels_per_row
from unitax.data.sheet import TILE, contact_sheet

T = TypeVar("T")
_SHEET_FRAMES = 12  # of each split
_FEW_GREYS = 16  # an image with a smaller range looks flat, to the network too
_MANY_STEPS = 0.12  # of a mask's edges. Real masks have under 0.04, and 0.19 or more once resized with smoothing
_MANY_EDGE_CLASSES = 8  # real label sets have a few thin classes, but not this many that lie only between others


@dataclass
class Findings:
    dataset: Dataset
    pixels: dict[str, np.ndarray] = field(default_factory=dict)  # by split: [frames, rows]
    overlays: list[tuple[str, np.ndarray]] = field(default_factory=list)
    shown: set[int] = field(default_factory=set)  # the rows in the overlays
    warnings: list[str] = field(default_factory=list)  # what may be right, but changes what a score means

    def contact_sheet(self) -> bytes:
        return contact_sheet(self.overlays, [self.dataset.card.table[row] for row in sorted(self.shown)])


@dataclass
class _Inspection:
    """What was learnt of one frame. The last three are only made for the frames of the contact sheet."""

    faults: list[str] = field(default_factory=list)
    picture: Picture | None = None
    contrast: int | None = None
    pixels: np.ndarray | None = None  # by row
    miniature: np.ndarray | None = None
    overlay: np.ndarray | None = None
    edge_pixels: np.ndarray | None = None  # by row: those between a lower and a higher row
    steps: tuple[int, int] = (0, 0)


def check_datasets(datasets: Sequence[Dataset], progress: Progress = SILENT) -> tuple[list[Findings], list[str]]:
    """What each dataset holds, and all faults."""
    findings: list[Findings] = []
    faults: list[str] = []
    trained: list[Picture] = []
    held_out: list[Picture] = []
    for dataset in datasets:
        found, splits = Findings(dataset), _inspect_splits(dataset, faults, progress)
        for split, frames in splits.items():
            if split in dataset.labelled_splits():
                (trained if split == "train" else held_out).extend(f.picture for f in frames.values() if f.picture)
            if counts := [frame.pixels for frame in frames.values() if frame.pixels is not None]:
                found.pixels[split] = np.stack(counts)
            for key, frame in frames.items():
                if frame.overlay is not None and frame.pixels is not None:
                    found.overlays.append((f"{split} {key}", frame.overlay))
                    found.shown.update(np.flatnonzero(frame.pixels).tolist())
        everything = [frame for frames in splits.values() for frame in frames.values()]
        faults += _implausible(dataset, everything)
        found.warnings = _absent_classes(found) + _flat_images(dataset, everything) + _blended_ids(dataset, everything)
        findings.append(found)
    for seen, unseen, how in copies(trained, held_out):
        faults.append(f"{unseen} is held out, but {how} {seen} in a train split. That is a leak: remove or skip one.")
    return findings, list(dict.fromkeys(faults))


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most so many, from first to last."""
    count = min(most, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _inspect_splits(dataset: Dataset, faults: list[str], progress: Progress) -> dict[str, dict[str, _Inspection]]:
    reader, splits = Reader(dataset.card), {}
    indexes = {split: dataset.index(split) for split in dataset.card.splits}
    if not any(index.frames or index.faults for index in indexes.values()):
        faults.append(dataset.absence(next(iter(indexes), "train")))
    for split, index in indexes.items():
        for notice in index.notices:
            progress.notice(notice)
        shown = {frame.key for frame in evenly(index.frames, _SHEET_FRAMES)}
        inspect = partial(_inspect, reader, split in dataset.labelled_splits(), shown)
        results = list(progress.map(f"Reading {dataset.name} {split}", inspect, index.frames))
        faults += index.faults + [fault for result in results for fault in result.faults]
        splits[split] = {frame.key: result for frame, result in zip(index.frames, results, strict=True)}
    return splits


def _inspect(reader: Reader, labelled: bool, shown: set[str], frame: Frame) -> _Inspection:
    found, image, table = _Inspection(), None, reader.card.table
    try:
        image = reader.image(frame)
        found.picture, found.contrast = Picture.of(frame.image, image), int(np.ptp(image))
    except UnitaxError as error:
        found.faults.append(str(error))
    try:
        rows = reader.labels(frame) if labelled else None
        if image is not None and rows is not None:
            image = reader.fit(frame, image, rows.shape)
            found.pixels, found.miniature = pixels_per_row(rows, len(table)), miniature(rows)
            if frame.key in shown:
                found.overlay = tint(shrink(image, TILE), shrink(rows, TILE), [entry.color for entry in table])
                found.edge_pixels = pixels_per_row(np.where(relief(rows)[1], rows, -1), len(table))
                found.steps = steps(rows) if frame.encoding == "ids" else (0, 0)
            if frame.instances:
                reader.instances(frame, rows.shape)
    except UnitaxError as error:
        found.faults.append(str(error))
    return found


def _implausible(dataset: Dataset, frames: list[_Inspection]) -> list[str]:
    """Faults of masks that fit their card, but cannot be labels."""
    faults = []
    miniatures = [frame.miniature for frame in frames if frame.miniature is not None]
    counts = [frame.pixels for frame in frames if frame.pixels is not None]
    if counts and all_alike(miniatures, np.flatnonzero(sum(counts))):
        faults.append(
            f"{dataset.name}: the masks are all alike, whatever their images show. Are they empty, or a field of view? "
            "Point 'masks:' in the card at the labels."
        )
    pairs = [(f.pixels, f.edge_pixels) for f in frames if f.pixels is not None and f.edge_pixels is not None]
    if pairs:
        pixels, edge_pixels = np.sum(pairs, axis=0)
        edges, present = np.count_nonzero(edge_pixels > pixels / 2), np.count_nonzero(pixels)
        if edges > max(_MANY_EDGE_CLASSES, present / 2):
            faults.append(
                f"{dataset.name}: {edges} of the {present} classes in its masks lie only on the edges between others. "
                "Were the masks smoothed? Export them without that, or use 'threshold:', as 'unitax data init' would."
            )
    return faults


def _absent_classes(found: Findings) -> list[str]:
    card, warnings = found.dataset.card, []
    for split, counts in found.pixels.items():
        totals = counts.sum(0)
        if absent := [card.names[row] for row in card.scored_rows if not totals[row]]:
            effect = "they cannot be learnt from it" if split == "train" else "its scores say nothing about them"
            warnings.append(f"{card.name} {split} lacks these scored classes, so {effect}: {join_names(absent)}.")
    return warnings


def _blended_ids(dataset: Dataset, frames: list[_Inspection]) -> list[str]:
    between, edges = sum(frame.steps[0] for frame in frames), sum(frame.steps[1] for frame in frames)
    if between <= _MANY_STEPS * edges:
        return []
    return [
        f"{dataset.name}: where two classes meet, a thin line often has an id between theirs. If the masks were "
        "resized or turned, do that again with nearest-neighbour sampling."
    ]


def _flat_images(dataset: Dataset, frames: list[_Inspection]) -> list[str]:
    flat = [f.picture.path for f in frames if f.picture and f.contrast is not None and f.contrast < _FEW_GREYS]
    if not flat:
        return []
    return [
        f"{dataset.name}: {len(flat)} of {len(frames)} images reach the network as nearly one flat grey, such as "
        f"{flat[0]}. If they have more than 8 bits, see that 'pixels' in the card fits them."
    ]
