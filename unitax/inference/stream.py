"""Many images, one after the other: reading ahead, batches, and half precision where it changes next to nothing."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from unitax.core.errors import UnitaxError, UnitaxNotice
from unitax.core.progress import SILENT
from unitax.inference.inputs import ImageReader
from unitax.inference.video import Video

Precision = Literal["auto", "float32", "bfloat16", "float16"]
Maps = tuple[np.ndarray, ...]  # of one image: rows, OOD flags and perhaps confidence

_LARGEST_BATCH = 16
_LEAST_AGREEMENT = 0.995
_FIRST_CHECK = 16  # a job of fewer images would not win back the time of the check
_CHECK_EVERY = 64
_LEAST_CHECKED = 4  # images, so that one hard one does not decide


class Shot(NamedTuple):
    """An image on its way to the network. A video's frame also has a number and a time."""

    image: np.ndarray
    path: Path
    frame: int | None = None
    seconds: float = 0


def read_files(reader: ImageReader, paths: Sequence[Path], faults: list[str], threads: int = 1) -> Iterator[Shot]:
    """The files that can be read. What is wrong with the others is added to `faults`."""

    def read(path: Path) -> Shot | None:
        try:
            return Shot(reader.file(path), path)
        except UnitaxError as error:
            faults.append(str(error))
            return None

    return filter(None, SILENT.map("Reading", read, paths, threads))


def read_video(reader: ImageReader, video: Video, every: int, faults: list[str]) -> Iterator[Shot]:
    try:
        for frame in video.frames(every):
            yield Shot(reader.array(frame.pixels, video.path), video.path, frame.number, frame.seconds)
    except UnitaxError as error:
        faults.append(str(error))


def batches(shots: Iterable[Shot], most_pixels: float) -> Iterator[list[Shot]]:
    """Neighbours of one size, together. The next batch is read while the caller works on this one."""
    gathered = _gather(shots, most_pixels)

    def read() -> list[Shot]:
        return next(gathered, [])

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(read)
        while batch := coming.result():
            coming = thread.submit(read)
            yield batch


def _gather(shots: Iterable[Shot], most_pixels: float) -> Iterator[list[Shot]]:
    batch: list[Shot] = []
    for shot in shots:
        if batch and shot.image.shape != batch[0].image.shape:
            yield batch
            batch = []
        batch.append(shot)
        if len(batch) == _LARGEST_BATCH or (len(batch) + 1) * shot.image[..., 0].size > most_pixels:
            yield batch
            batch = []
    if batch:
        yield batch


def consume(work: Callable[..., None], items: Iterable[object], room: int = 4) -> None:
    """`work` on each item in order, in another thread, which may fall `room` items behind."""
    with ThreadPoolExecutor(1) as thread:
        waiting = deque([thread.submit(lambda: None)] * room)
        for item in items:
            waiting.append(thread.submit(work, item))
            waiting.popleft().result()
        for future in waiting:
            future.result()


class CheckedPrecision:
    """Runs `segment` in `dtype` for as long as that agrees with float32 on a batch now and then."""

    def __init__(
        self, segment: Callable[[list[np.ndarray]], list[Maps]], device: torch.device, dtype: torch.dtype
    ) -> None:
        self.segment, self.device, self.dtype = segment, device, dtype
        self._seen, self._next_check = 0, _FIRST_CHECK
        self._agreements: list[float] = []

    def __call__(self, images: list[np.ndarray]) -> list[Maps]:
        before, self._seen = self._seen, self._seen + len(images)
        if self.dtype == torch.float32 or before < _FIRST_CHECK:
            return self.segment(images)
        with torch.autocast(self.device.type, self.dtype):
            quick = self.segment(images)
        if before < self._next_check:
            return quick
        exact = self.segment(images)
        self._agreements += [(ours[0] == theirs[0]).mean() for ours, theirs in zip(quick, exact, strict=True)]
        if len(self._agreements) < _LEAST_CHECKED:
            return exact
        self._next_check = self._seen + _CHECK_EVERY
        if (agreement := np.mean(self._agreements)) < _LEAST_AGREEMENT:
            text = f"Half precision agreed with float32 on only {agreement:.1%} of the pixels, so the rest is float32."
            warnings.warn(text, UnitaxNotice, stacklevel=1)
            self.dtype = torch.float32
        return exact
