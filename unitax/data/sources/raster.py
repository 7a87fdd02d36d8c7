"""One shape to a boolean patch. Only its bounding box is drawn, so the cost follows the shape and not the frame."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from unitax.data.images import opened

LINE_WIDTH = 10  # of lines and dots, as LabelMe draws them
_MOST_DIGITS = 7  # of five bits each, in one length of a compressed RLE
warnings.filterwarnings("ignore", "__array__", DeprecationWarning, "pycocotools")  # its own use of NumPy


class Window(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def area(self) -> int:
        return self.height * self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def within(self, size: tuple[int, int]) -> "Window":
        top, left = max(self.top, 0), max(self.left, 0)
        bottom, right = min(self.top + self.height, size[0]), min(self.left + self.width, size[1])
        return Window(top, left, max(bottom - top, 0), max(right - left, 0))

    def cut(self, patch: np.ndarray, part: "Window") -> np.ndarray:
        """From a patch that fills this window, the part in another."""
        return patch[part._replace(top=part.top - self.top, left=part.left - self.left).slices]


def window_around(points: np.ndarray, margin: int, size: tuple[int, int]) -> Window:
    left, top, width, height = cv2.boundingRect(points.astype(np.float32))
    margin += 1  # float32 may round a point across a pixel's edge
    return Window(top - margin, left - margin, height + 2 * margin, width + 2 * margin).within(size)


def centred(rings: list[np.ndarray], window: Window) -> np.ndarray:
    flat = [(ring - (window.left, window.top)).ravel().tolist() for ring in rings]
    parts = coco_mask.frPyObjects(flat, window.height, window.width)
    by_columns = coco_mask.decode(parts if len(parts) == 1 else [coco_mask.merge(parts)])
    return cv2.transpose(by_columns[..., 0].T).view(bool)


def outlined(rings: list[np.ndarray], holes: list[np.ndarray], window: Window) -> np.ndarray:
    picture = Image.new("L", (window.width, window.height))
    for fill, group in ((1, rings), (0, holes)):
        for ring in group:
            ImageDraw.Draw(picture).polygon((ring - (window.left, window.top)).ravel().tolist(), fill)
    return np.asarray(picture).view(bool)


def disc(corners: np.ndarray, window: Window) -> np.ndarray:
    picture = Image.new("L", (window.width, window.height))
    ImageDraw.Draw(picture).ellipse((corners - (window.left, window.top)).ravel().tolist(), 1)
    return np.asarray(picture).view(bool)


def line(points: np.ndarray, window: Window) -> np.ndarray:
    return _stroked([np.concatenate([points[:1], points])], window)


def dots(points: np.ndarray, window: Window) -> np.ndarray:
    return _stroked(list(points[:, None].repeat(2, 1)), window)


def _stroked(chains: list[np.ndarray], window: Window) -> np.ndarray:
    patch = np.zeros((window.height, window.width), np.uint8)
    moved = [np.rint(chain - (window.left, window.top)).astype(np.int32) for chain in chains]
    cv2.polylines(patch, moved, False, (1,), LINE_WIDTH)
    return patch.view(bool)


def from_runs(lengths: np.ndarray, box: Window, by_columns: bool) -> tuple[Window, Callable[[Window], np.ndarray]]:
    """The box without its empty first and last rows or columns, and what draws a part of that."""
    step = box.height if by_columns else box.width
    lengths = lengths.copy() if len(lengths) % 2 else np.append(lengths, 0)  # so that both ends lie outside
    if len(lengths) == 1:
        return box._replace(height=0, width=0), lambda window: np.zeros((0, 0), bool)
    before, after = int(lengths[0]) // step, int(lengths[-1]) // step
    lengths[[0, -1]] %= step
    if by_columns:
        box = box._replace(left=box.left + before, width=box.width - before - after)
    else:
        box = box._replace(top=box.top + before, height=box.height - before - after)
    return box, lambda window: box.cut(_expanded(lengths, step, by_columns), window)


def _expanded(lengths: np.ndarray, step: int, by_columns: bool) -> np.ndarray:
    patch = (np.arange(len(lengths)) % 2).astype(np.uint8).repeat(lengths).reshape(-1, step)
    return (cv2.transpose(patch) if by_columns else patch).view(bool)


def rle_lengths(text: bytes) -> np.ndarray:
    """Of a compressed RLE. pycocotools does not give them out, and decodes an RLE that is too short to garbage.

    A length is signed, in digits of five bits with a sixth that says more follow. From the fourth on, it is the
    difference to the one before the last.
    """
    codes = np.frombuffer(text, np.uint8).astype(np.int64) - 48
    if not codes.size or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError("its compressed RLE is damaged")
    ends = np.flatnonzero(codes < 32)
    digits = np.diff(ends, prepend=-1)
    if digits.max() > _MOST_DIGITS:
        raise ValueError("its compressed RLE is damaged")
    starts = ends + 1 - digits
    lengths = np.add.reduceat((codes & 31) << 5 * (np.arange(codes.size) - starts.repeat(digits)), starts)
    lengths -= (codes[ends] >> 4) << 5 * digits
    lengths[1::2], lengths[2::2] = lengths[1::2].cumsum(), lengths[2::2].cumsum()
    return lengths


def bitmap(name: str, content: bytes, box: Window, window: Window) -> np.ndarray:
    with opened(name, content) as (picture, _):
        stored = np.asarray(picture)
    if stored.ndim == 3:
        stored = stored[..., -1] if stored.shape[2] in (2, 4) else stored.max(2)
    return box.cut(stored != 0, window)
