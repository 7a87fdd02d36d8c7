"""One image's result, and its picture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unitax.data.labels import Labels
from unitax.data.reader import pixels_per_row
from unitax.inference.overlay import legend, tinted


@dataclass(frozen=True, eq=False)
class Prediction:
    mask: np.ndarray  # [H, W] ids
    ood: np.ndarray  # [H, W] booleans
    rows: np.ndarray  # [H, W] indexes into labels.names
    labels: Labels
    image: np.ndarray
    path: Path | None = None
    _confidence: np.ndarray | Callable[[], np.ndarray] | None = field(default=None, repr=False)

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """[H, W]: the probability of the chosen class. For a large image, it is worked out when it is first read."""
        return self._confidence() if callable(self._confidence) else self._confidence

    @property
    def names(self) -> dict[int, str]:
        """The name of each id in `mask`."""
        return self.labels.names_by_id

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.mask, dtype, copy=copy)

    def overlay(self) -> Image.Image:
        """The image tinted by class, above a legend of the classes in it, largest first. A background has no tint."""
        picture = Image.fromarray(tinted(self.image, self.rows, self.labels))
        pixels = pixels_per_row(self.rows, len(self.labels.names))
        present = np.argsort(-pixels, kind="stable")[: np.count_nonzero(pixels)]
        strip = legend(self.labels, present.tolist(), picture.width)
        canvas = Image.new("RGB", (strip.width, picture.height + strip.height), "white")
        canvas.paste(picture)
        canvas.paste(strip, (0, picture.height))
        return canvas
