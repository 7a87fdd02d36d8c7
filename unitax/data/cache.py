"""Decoded frames, kept so that training need not decode them again: on disk if asked for, and a little in memory."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import cache_folder, digest, replacing
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.images import opened
from unitax.data.reader import Reader, pixels_per_row

_VERSION = 1  # part of every name, so that a change in decoding never meets old entries


class FrameStore:
    """Reads one dataset's frames. Entries are named after their files' size and times, so a changed file misses."""

    def __init__(self, dataset: Dataset, memory: int = 0) -> None:
        self.dataset = dataset
        self.reader = Reader(dataset.card)
        self.home = cache_folder() / f"{dataset.name}-{digest(str(dataset.root))}"
        self._card = digest(
            [_VERSION, dataset.card.model_dump(mode="json", include={"classes", "void", "stray", "exif"})]
        )
        self._room = memory
        self._kept: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def stamp(self, frame: Frame) -> str:
        try:
            states = [
                (path, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
                for path in (frame.image, frame.mask)
                for s in [os.stat(path)]
            ]
        except OSError as error:
            raise UnitaxError(f"Cannot read {error.filename}: {error.strerror}.") from error
        return digest([self._card, states, frame.encoding, frame.segments])

    def read(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """As `Reader.read`. The arrays must not be written to."""
        stamp = self.stamp(frame)
        if stamp in self._kept:
            return self._kept[stamp]
        with suppress(OSError, ValueError, EOFError):  # no entry, or a damaged one
            return self._mapped(stamp)
        image, rows = self.reader.read(frame)
        if self._room >= image.nbytes + rows.nbytes:
            self._room -= image.nbytes + rows.nbytes
            self._kept[stamp] = (image, rows)
        return image, rows

    def _mapped(self, stamp: str) -> tuple[np.ndarray, np.ndarray]:
        image, rows = (np.load(self.home / "frames" / f"{stamp}.{part}.npy", "r") for part in ("image", "rows"))
        return np.asarray(image), np.asarray(rows)

    def uncached(self, frames: Sequence[Frame], progress: Progress = SILENT) -> tuple[list[Frame], int]:
        """The frames that are not on disk yet, and the bytes that they will take."""

        def size(frame: Frame) -> int:
            with suppress(OSError, ValueError, EOFError):
                self._mapped(self.stamp(frame))
                return 0
            with opened(frame.mask) as (mask, _):
                return 5 * mask.width * mask.height

        sizes = list(progress.map(f"Measuring {self.dataset.name}", size, frames))
        return [frame for frame, size in zip(frames, sizes, strict=True) if size], sum(sizes)

    def write(self, frames: Sequence[Frame], size: int, progress: Progress = SILENT) -> None:
        def write_one(frame: Frame) -> None:
            stamp = self.stamp(frame)
            for part, array in zip(("image", "rows"), self.reader.read(frame), strict=True):
                _save(self.home / "frames" / f"{stamp}.{part}.npy", array)

        self.home.mkdir(parents=True, exist_ok=True)
        if (free := shutil.disk_usage(self.home).free) < size:
            raise UnitaxError(f"{self.home} has only {free / 1e9:.1f} GB free. Point UNITAX_CACHE at a larger disk.")
        for _ in progress.map(f"Caching {self.dataset.name}", write_one, frames):
            pass

    def prune(self, frames: Sequence[Frame]) -> None:
        """Delete the entries of files that have changed or gone. `frames` are all that the dataset has."""
        current = {self.stamp(frame) for frame in frames}
        for path in (self.home / "frames").glob("*.npy"):
            if path.name.partition(".")[0] not in current:
                path.unlink()

    def class_pixels(self, frames: Sequence[Frame], progress: Progress = SILENT) -> np.ndarray:
        """[frames, rows]: each class's pixels in each mask. Counted once, then read from the cache."""
        path = self.home / f"pixels-{digest([self.stamp(frame) for frame in frames])}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(path)
        count = len(self.dataset.card.table)
        title = f"Counting classes in {self.dataset.name}"
        pixels = np.stack([*progress.map(title, lambda f: pixels_per_row(self.reader.labels(f), count), frames)])
        with suppress(UnitaxError):  # a cache that cannot be written only costs time
            _save(path, pixels.astype(np.int32))
        return pixels.astype(np.int32)


def _save(path: Path, array: np.ndarray) -> None:
    with replacing(path, durable=False) as temporary, open(temporary, "wb") as file:
        np.save(file, array)
