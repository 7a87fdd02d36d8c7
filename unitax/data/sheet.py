"""The contact sheet: overlays from all over each split, to see at a glance that the labels fit."""

from collections.abc import Sequence

import cv2
import numpy as np

from unitax.data.card import CardClass
from unitax.data.images import encode

TILE = 400  # an overlay's longest side
_COLUMNS, _LEGEND_COLUMNS, _LINE, _GAP = 4, 8, 20, 4
_WIDTH = _COLUMNS * (TILE + _GAP)


def contact_sheet(overlays: Sequence[tuple[str, np.ndarray]], classes: Sequence[CardClass]) -> bytes:
    """A JPEG of the captioned overlays, under a legend of the classes."""
    legend = []
    for entry in classes:
        cell = _line(f"{entry.ids[0]} {entry.name}", _WIDTH // _LEGEND_COLUMNS, indent=_LINE + _GAP)
        cell[2:-2, 2:_LINE] = entry.color
        legend.append(cell)
    tiles = []
    for caption, overlay in overlays:
        scale = TILE // max(overlay.shape[:2])  # small frames are enlarged, so that one can see them
        overlay = overlay.repeat(scale, 0).repeat(scale, 1)
        tiles.append(np.vstack([_line(caption, TILE + _GAP), _padded(overlay, len(overlay) + _GAP, TILE + _GAP)]))
    return encode(np.vstack(_rows(legend, _LEGEND_COLUMNS) + _rows(tiles, _COLUMNS)), ".jpg")


def _line(text: str, width: int, indent: int = 0) -> np.ndarray:
    line = np.full((_LINE, width, 3), 255, np.uint8)
    text = text[:80].encode(errors="replace").decode()
    cv2.putText(line, text, (indent, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return line


def _rows(cells: list[np.ndarray], columns: int) -> list[np.ndarray]:
    rows = []
    for start in range(0, len(cells), columns):
        row = cells[start : start + columns]
        height = max(map(len, row))
        rows.append(_padded(np.hstack([_padded(cell, height, cell.shape[1]) for cell in row]), height, _WIDTH))
    return rows


def _padded(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.pad(picture, ((0, height - picture.shape[0]), (0, width - picture.shape[1]), (0, 0)), constant_values=255)
