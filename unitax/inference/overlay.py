"""The two parts of an overlay: the tinted image, and its legend."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unitax.data.colors import BLACK, Color, overlay_color, shrink, tint
from unitax.data.labels import Labels

_LONGEST_OVERLAY = 4096


def tinted(image: np.ndarray, rows: np.ndarray, labels: Labels) -> np.ndarray:
    """The image in its classes' colours. A background has no tint."""
    return tint(shrink(image, _LONGEST_OVERLAY), shrink(rows, _LONGEST_OVERLAY), _colors(labels))


def legend(labels: Labels, rows: Sequence[int], width: int) -> Image.Image:
    """These classes in columns, `width` wide or as wide as the longest name needs."""
    em, colors = max(12, width // 90), _colors(labels)
    font = ImageFont.load_default(em)
    names = [" ".join(labels.names[row].split()) for row in rows]
    column = int(max(map(font.getlength, names))) + 3 * em
    width = max(width, column)
    columns, line = width // column, em * 3 // 2
    canvas = Image.new("RGB", (width, -(-len(names) // columns) * line + em), "white")
    draw = ImageDraw.Draw(canvas)
    for index, (row, name) in enumerate(zip(rows, names, strict=True)):
        x, y = em // 2 + index % columns * column, em * 3 // 4 + index // columns * line
        draw.rectangle((x, y, x + em, y + em), None if colors[row] == BLACK else colors[row], "black")
        draw.text((x + line, y + em // 2), name, "black", font, anchor="lm")
    return canvas


def _colors(labels: Labels) -> list[Color]:
    return list(map(overlay_color, labels.names, labels.colors))
