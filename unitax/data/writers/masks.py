"""PNG masks of ids, as masks/SPLIT/KEY.png."""

from pathlib import Path
from typing import Any

import numpy as np

from unitax.data.frame import Frame
from unitax.data.images import encode
from unitax.data.patterns import match
from unitax.data.writers.base import CardWriter


class MaskWriter(CardWriter):
    def _prepare(self) -> None:
        taken = {id for entry in self.card.table for id in entry.ids}
        free = next(id for id in (*range(255, -1, -1), *range(65535, 255, -1)) if id not in taken)
        self._void = free if self.card.void is None else self.card.void
        ids = [*(entry.ids[0] for entry in self.card.table), self._void]
        self._ids = np.array(ids, np.uint8 if max(ids) < 256 else np.uint16)
        self._claim([self._path(split, frame) for split, frames in self.frames.items() for frame in frames])

    def _path(self, split: str, frame: Frame) -> Path:
        return self.folder / "masks" / split / f"{frame.key}.png"

    def _is_done(self, split: str, frame: Frame) -> bool:
        return super()._is_done(split, frame) and self.outputs.is_own(self._path(split, frame))

    def add(self, split: str, frame: Frame, rows: np.ndarray) -> None:
        self.outputs.write(self._path(split, frame), encode(self._ids.take(rows)), durable=False)
        self._keep(split, frame, "")

    def finish(self) -> Path:
        splits: dict[str, Any] = {}
        for split, frames in self.frames.items():
            # Masks of an earlier job may lie there too, of frames that have since gone to another split.
            there = {key for key, _ in match(self.folder / "masks" / split, "**/*.png")}
            splits[split] = {"skip": stale} if (stale := sorted(filter(None, there - {f.key for f in frames}))) else {}
        shared = any(place and place[2] for place in self._places.values())  # then the masks choose among the images
        keys = {"void": self._void} | ({"no_mask": "skip"} if shared else {})
        return self._write_card({"masks": "masks/{split}/**/*.png"}, splits, **keys)
