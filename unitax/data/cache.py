"""Decoded frames, kept so that training need not decode them again: on disk if asked for, and a little in memory."""

import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import digest, replacing
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.fingerprints import cache_home, file_state, fingerprints, remembered
from unitax.data.reader import Reader, pixels_per_row
from unitax.data.scaling import reduce

_VERSION = 1  # part of every name, so that a change in decoding never meets old entries


class FrameStore:
    """Reads one dataset's frames. Entries are named after their files' size and times, so a changed file misses."""

    def __init__(self, dataset: Dataset, memory: int = 0, working_size: int | None = None) -> None:
        self.dataset = dataset
        self.reader = Reader(dataset.card)
        self.home = cache_home(dataset)
        self.working_size = None if dataset.card.fixed_scale else working_size
        self._card = digest([_VERSION, dataset.card.decoding()])
        self._room = memory
        self._kept: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def stamp(self, frame: Frame) -> str:
        states = [
            (path, *file_state(path)) for path in (frame.image, "" if frame.shapes_digest else frame.mask) if path
        ]
        return digest([self._card, states, frame.encoding, frame.segments, frame.names, frame.shapes_digest])

    def read(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """As `Reader.read`, but at the working size. The arrays must not be written to."""
        stamp = self.stamp(frame)
        if stamp in self._kept:
            return self._kept[stamp]
        try:
            image, rows = self._mapped(stamp)
        except (OSError, ValueError, EOFError):  # no entry, or a damaged one
            image, rows = self.reader.read(frame)
        image, rows = reduce(image, self.working_size), reduce(rows, self.working_size)
        is_mapped = not rows.flags.writeable  # each mapping holds a file open, so those are not kept
        if not is_mapped and self._room >= image.nbytes + rows.nbytes:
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
            return 5 * math.prod(self.reader.size(frame))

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

    def class_pixels(
        self, frames: Sequence[Frame], progress: Progress = SILENT, check_images: bool = False
    ) -> np.ndarray:
        """[frames, rows]: each class's pixels in each mask. A frame is read again only after it has changed."""

        def count(index: int) -> np.ndarray:
            rows = self.reader.read(frames[index])[1] if check_images else self.reader.labels(frames[index])
            return pixels_per_row(rows, len(self.dataset.card.table))

        def count_all(indexes: list[int]) -> list[np.ndarray]:
            return [*progress.map(f"Counting classes in {self.dataset.name}", count, indexes)]

        names = [f"{frame.encoding} {frame.key} {frame.mask} {check_images}" for frame in frames]
        images, labels = fingerprints(self.dataset, frames, progress)
        versions = (labels ^ images if check_images else labels).tolist()
        file = self.home / f"pixels-{self._card}.npz"
        for earlier in set(self.home.glob("pixels-*")) - {file}:  # counted by another version of the card
            with suppress(OSError):
                earlier.unlink()
        return remembered(file, names, versions, count_all, np.int32)


def _save(path: Path, array: np.ndarray) -> None:
    with replacing(path, durable=False) as temporary, open(temporary, "wb") as file:
        np.save(file, array)
