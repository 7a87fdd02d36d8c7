"""Reading whole datasets to find every fault at once."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.progress import SILENT, Progress
from unitax.data.colors import blend, paint, shrink
from unitax.data.dataset import Dataset, Frame
from unitax.data.images import encode
from unitax.data.reader import Reader, pixels_per_row

_SHEET_COLUMNS, _SHEET_FRAMES, _TILE = 4, 12, 400


@dataclass
class Findings:
    dataset: Dataset
    pixels: dict[str, np.ndarray] = field(default_factory=dict)  # by split: [frames, rows]
    overlays: list[tuple[str, np.ndarray]] = field(default_factory=list)

    def contact_sheet(self) -> bytes:
        """A JPEG of overlays from all over each split, to see at a glance that the labels fit."""
        height = max(overlay.shape[0] for _, overlay in self.overlays) + 24
        rows = -(-len(self.overlays) // _SHEET_COLUMNS)
        sheet = np.full((rows * height, _SHEET_COLUMNS * (_TILE + 4), 3), 255, np.uint8)
        for index, (caption, overlay) in enumerate(self.overlays):
            y, x = index // _SHEET_COLUMNS * height, index % _SHEET_COLUMNS * (_TILE + 4)
            sheet[y + 20 : y + 20 + overlay.shape[0], x : x + overlay.shape[1]] = overlay
            cv2.putText(sheet, caption[:50], (x, y + 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
        return encode(sheet, ".jpg")


@dataclass(frozen=True)
class _Fingerprint:
    path: str
    exact: bytes
    thumbnail: np.ndarray  # [32 * 32] grey


def check_datasets(datasets: Sequence[Dataset], progress: Progress = SILENT) -> tuple[list[Findings], list[str]]:
    """What each dataset holds, and all faults."""
    findings, faults = [], []
    trained: list[_Fingerprint] = []
    held_out: list[_Fingerprint] = []
    for dataset in datasets:
        found, reader = Findings(dataset), Reader(dataset.card)
        listings = {split: dataset.index(split) for split in dataset.card.splits}
        if not any(listing.frames or listing.faults for listing in listings.values()):
            faults.append(dataset.absence(next(iter(listings), "train")))
        for split, listing in listings.items():
            faults += listing.faults
            for notice in listing.notices:
                progress.notice(notice)
            shown = {frame.key for frame in evenly(listing.frames, _SHEET_FRAMES)}
            inspect, counts = partial(_inspect, reader, shown), []
            results = progress.map(f"Reading {dataset.name} {split}", inspect, listing.frames)
            for (problems, fingerprint, pixels, overlay), frame in zip(results, listing.frames, strict=True):
                faults += problems
                if fingerprint and frame.mask:
                    (trained if split == "train" else held_out).append(fingerprint)
                if pixels is not None:
                    counts.append(pixels)
                if overlay is not None:
                    found.overlays.append((f"{split} {frame.key}", overlay))
            if counts:
                found.pixels[split] = np.stack(counts)
        findings.append(found)
    for seen, unseen in _same_pictures(trained, held_out):
        faults.append(f"{unseen} is held out, but shows the same picture as {seen} in a train split. Remove one.")
    return findings, list(dict.fromkeys(faults))


def evenly(frames: Sequence[Frame], most: int) -> list[Frame]:
    """At most so many, from first to last."""
    count = min(most, len(frames))
    return [frames[(2 * index + 1) * len(frames) // (2 * count)] for index in range(count)]


def _inspect(
    reader: Reader, shown: set[str], frame: Frame
) -> tuple[list[str], _Fingerprint | None, np.ndarray | None, np.ndarray | None]:
    """A frame's faults, its fingerprint, its pixels per class and, if it is to be shown, its overlay."""
    faults = []
    image = rows = fingerprint = pixels = overlay = None
    try:
        image = reader.image(frame)
        thumbnail = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA)
        fingerprint = _Fingerprint(frame.image, hashlib.sha256(image.data).digest(), thumbnail.ravel())
    except UnitaxError as error:
        faults.append(str(error))
    try:
        if frame.mask:
            rows = reader.labels(frame)
        if image is not None and rows is not None:
            image = reader.fit(frame, image, rows.shape)
            pixels = pixels_per_row(rows, len(reader.card.table))
            if frame.key in shown:
                colors = [entry.color for entry in reader.card.table]
                overlay = blend(shrink(image, _TILE), paint(shrink(rows, _TILE), colors))
            if frame.instances:
                reader.instances(frame, rows.shape)
    except UnitaxError as error:
        faults.append(str(error))
    return faults, fingerprint, pixels, overlay


def _same_pictures(ours: list[_Fingerprint], theirs: list[_Fingerprint]) -> Iterator[tuple[str, str]]:
    """Pairs with equal pixels, or whose thumbnails differ no more than saving again or resizing would make them."""
    if not ours:
        return
    exact = {fingerprint.exact: fingerprint.path for fingerprint in ours}
    ours = sorted(ours, key=lambda fingerprint: int(fingerprint.thumbnail.sum()))
    thumbnails = np.stack([fingerprint.thumbnail for fingerprint in ours]).astype(np.int16)
    means = thumbnails.mean(1)
    for other in theirs:
        if other.exact in exact:
            yield exact[other.exact], other.path
            continue
        first, last = np.searchsorted(means, other.thumbnail.mean() + np.array([-1, 1]))
        near = first + np.flatnonzero(np.abs(thumbnails[first:last, ::33] - other.thumbnail[::33]).max(1) <= 4)
        gaps = np.abs(thumbnails[near] - other.thumbnail)
        for index in near[(gaps.max(1) <= 4) & (gaps.mean(1) < 0.02 * other.thumbnail.std())][:1]:
            yield ours[index].path, other.path
