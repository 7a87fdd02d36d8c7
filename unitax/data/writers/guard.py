"""Writing never touches what it reads, even with --force."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.data.dataset import Dataset
from unitax.data.frame import Frame


def require_apart(folder: Path, source: Dataset, frames: Iterable[Frame]) -> None:
    """Refuse an output folder that holds the frames' labels, as their card could find new files among the old."""
    home = folder.resolve()
    for mask in {frame.mask for frame in frames if frame.mask and frame.encoding != "empty"}:
        if Path(mask).is_relative_to(home) or Path(mask).resolve().is_relative_to(home):
            raise UnitaxError(f"{folder} holds the old labels of {source.name}. Choose another --out.")


def require_unread(paths: Iterable[Path], source: Dataset, frames: Iterable[Frame]) -> None:
    """Refuse to replace the source's card or a file of its frames, under whatever name or link."""
    if replaced := dict(_identities(paths)):
        files = {path for frame in frames for path in (frame.image, frame.mask, frame.instances)}
        for identity, _ in _identities(filter(None, [source.card_file, *files])):
            if identity in replaced:
                raise UnitaxError(
                    f"{replaced[identity]} belongs to {source.name}, which is being read. Choose another --out."
                )


def _identities(paths: Iterable[str | Path]) -> Iterator[tuple[tuple[int, int], str | Path]]:
    for path in paths:
        with suppress(OSError):  # what is not there cannot be lost
            state = os.stat(path)
            yield (state.st_dev, state.st_ino), path
