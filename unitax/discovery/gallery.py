"""What the pages and lists of `relabel` and `audit-labels` share."""

import csv
import io
from collections.abc import Iterable, Sequence

import numpy as np

from unitax.core.spreadsheet import as_cell
from unitax.data.card import Card
from unitax.data.colors import Color, overlay_color, shrink
from unitax.data.reader import pixels_per_row

MARK: Color = (255, 0, 200)  # on a grey picture
SHOWN = 24  # frames on a page, which keeps it to a few megabytes
_PICTURE_PIXELS = 200_000


def for_page(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    return shrink(picture, int(max(height, width) * (_PICTURE_PIXELS / (height * width)) ** 0.5))


def card_colors(card: Card) -> list[Color]:
    return [overlay_color(entry.name, entry.color) for entry in card.table]


def legend_of(card: Card, masks: Iterable[np.ndarray]) -> list[tuple[str, Color]]:
    """The classes that tint any of the masks."""
    present = {row for rows in masks for row in np.flatnonzero(pixels_per_row(rows, len(card.table)))}
    entries = enumerate(zip(card.names, card_colors(card), strict=True))
    return [(name, color) for row, (name, color) in entries if row in present and any(color)]


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()
