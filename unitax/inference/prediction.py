"""One image's result, and its picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unitax.data.colors import BLACK, overlay_color, shrink, tint
from unitax.data.labels import Labels
from unitax.data.reader import pixels_per_row

_LONGEST_OVERLAY = 4096


@dataclass(frozen=True, eq=False)
class Prediction:
    mask: np.ndarray  # [H, W] ids
    ood: np.ndarray  # [H, W] booleans
    rows: np.ndarray  # [H, W] indexes into labels.names
    labels: Labels
    image: np.ndarray
    path: Path | None = None
    confidence: np.ndarray | None = None  # [H, W] the probability of the chosen class

    @property
    def names(self) -> dict[int, str]:
        """The name of each id in `mask`."""
        return self.labels.names_by_id

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.mask, dtype, copy=copy)

    def overlay(self) -> Image.Image:
        """The image tinted by class, above a legend of the classes in it, largest first. A background has no tint."""
        image, rows = shrink(self.image, _LONGEST_OVERLAY), shrink(self.rows, _LONGEST_OVERLAY)
        colors = list(map(overlay_color, self.labels.names, self.labels.colors))
        tinted = Image.fromarray(tint(image, rows, colors))
        pixels = pixels_per_row(self.rows, len(self.labels.names))
        present = np.argsort(-pixels, kind="stable")[: np.count_nonzero(pixels)]

        em = max(12, tinted.width // 90)
        font = ImageFont.load_default(em)
        names = [" ".join(self.labels.names[row].split()) for row in present]
        column = int(max(map(font.getlength, names))) + 3 * em
        width = max(tinted.width, column)
        columns, line = width // column, em * 3 // 2
        canvas = Image.new("RGB", (width, tinted.height + -(-len(names) // columns) * line + em), "white")
        canvas.paste(tinted)
        draw = ImageDraw.Draw(canvas)
        for index, (row, name) in enumerate(zip(present, names, strict=True)):
            x, y = em // 2 + index % columns * column, tinted.height + em * 3 // 4 + index // columns * line
            draw.rectangle((x, y, x + em, y + em), None if colors[row] == BLACK else colors[row], "black")
            draw.text((x + line, y + em // 2), name, "black", font, anchor="lm")
        return canvas
