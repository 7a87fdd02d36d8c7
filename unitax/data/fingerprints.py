"""Knowing frames by the bytes of their files. A file is read once, and again only after it has changed."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import cache_folder, digest, replacing
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame


class Fingerprints(NamedTuple):
    """64 bits for each frame's image, and for its labels."""

    images: np.ndarray
    labels: np.ndarray

    def digest(self) -> str:
        return hashlib.sha256(np.concatenate(self).astype("<u8").tobytes()).hexdigest()[:16]


def fingerprints(dataset: Dataset, frames: Sequence[Frame], progress: Progress = SILENT) -> Fingerprints:
    # A file of shapes is shared by many frames, and each of them already has a digest of its own part.
    masks = ["" if frame.shapes_digest else frame.mask for frame in frames]
    paths = sorted({path for frame in frames for path in (frame.image, frame.instances)}.union(masks) - {""})

    def read(indexes: Sequence[int]) -> list[int]:
        return [*progress.map(f"Fingerprinting {dataset.name}", _checksum, [paths[index] for index in indexes])]

    versions = [number_for(file_state(path)) for path in paths]
    found = remembered(cache_home(dataset) / "files.npz", paths, versions, read, np.uint64)
    checksums = {"": 0, **dict(zip(paths, found.tolist(), strict=True))}
    labels = [
        number_for((checksums[mask], checksums[frame.instances], frame.shapes_digest, frame.segments, frame.names))
        for frame, mask in zip(frames, masks, strict=True)
    ]
    return Fingerprints(np.array([checksums[frame.image] for frame in frames], np.uint64), np.array(labels, np.uint64))


def remembered(
    file: Path, names: Sequence[str], versions: Sequence[int], compute: Callable[[list[int]], Sequence], dtype: type
) -> np.ndarray:
    """A value for each name, from `file` where it holds that version. `compute` gets the indexes of the others.

    The file keeps one version of each name, so it does not grow when files are edited.
    """
    keys, wanted = np.array([number_for(name) for name in names], np.uint64), np.array(versions, np.uint64)
    if not len(keys):
        return np.empty(0, dtype)
    old: dict[str, np.ndarray] = {}
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as stored:
        old = dict(stored)
    missing = np.arange(len(keys))
    if old:
        places = old["keys"].searchsorted(keys).clip(max=len(old["keys"]) - 1)
        missing = np.flatnonzero((old["keys"][places] != keys) | (old["versions"][places] != wanted))
        if not len(missing):
            return old["values"][places]
    new = {"keys": keys[missing], "versions": wanted[missing], "values": np.array(compute(missing.tolist()), dtype)}
    both = {part: np.concatenate([new[part], old[part]]) for part in old} or new
    _, kept = np.unique(both["keys"], return_index=True)  # sorts by key, and keeps the new entry of each
    both = {part: array[kept] for part, array in both.items()}
    # A cache that cannot be written only costs time.
    with suppress(UnitaxError), replacing(file, durable=False) as temporary, open(temporary, "wb") as content:
        np.savez(content, allow_pickle=False, **both)
    return both["values"][both["keys"].searchsorted(keys)]


def cache_home(dataset: Dataset) -> Path:
    return cache_folder() / f"{dataset.name}-{digest(str(dataset.root))}"


def file_state(path: str) -> tuple[int, int, int]:
    """What changes whenever the file does."""
    try:
        state = os.stat(path)
    except OSError as error:
        raise UnitaxError(f"Cannot read {path}: {error.strerror}.") from error
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


def number_for(value: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(value).encode()).digest()[:8])


def _checksum(path: str) -> int:
    try:
        with open(path, "rb") as file:
            return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8])
    except OSError as error:
        raise UnitaxError(f"Cannot read {path}: {error.strerror}.") from error
