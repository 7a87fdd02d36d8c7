"""Frames to arrays: the one place where a mask's values become rows of the card's table."""

import warnings
from collections.abc import Mapping

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.data.card import Card, Encoding
from unitax.data.dataset import Frame
from unitax.data.images import is_grey, opened, orientation, pack, read_image, read_mask, run_lengths, unpack

VOID = -1  # the row of pixels that have no class of the table
_UNKNOWN = -2


class StrayPixels(UserWarning):
    """A mask has values outside its card, but no more than the card tolerates."""


class Reader:
    def __init__(self, card: Card) -> None:
        self.card = card
        ids = {} if card.void is None else {card.void: VOID}
        ids |= {id: row for row, entry in enumerate(card.table) for id in entry.ids}
        # Where classes share a colour, it means a scored one if there is any, and then the first.
        by_priority = sorted(card.classes, key=lambda row: not row.scored)[::-1]
        self.rows: dict[str, dict[int, int]] = {
            "ids": ids,
            "train_ids": {255: VOID} | {r.train_id: ids[r.id[0]] for r in card.classes if r.train_id is not None},
            "colors": {int(pack(np.array(row.color))): ids[row.id[0]] for row in by_priority if row.color},
        }
        self._bytes = {name: _look_up(np.arange(256), rows) for name, rows in self.rows.items()}

    def read(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The uint8 image [H, W, 3] at the size of its int16 rows [H, W]."""
        rows = self.labels(frame)
        return self.fit(frame, self.image(frame), rows.shape), rows

    def fit(self, frame: Frame, image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The image at its mask's size, which is only right where both have the same aspect."""
        (height, width), (mask_height, mask_width) = image.shape[:2], shape
        if (height, width) == shape:
            return image
        if abs(width * mask_height / (height * mask_width) - 1) <= 0.01:
            method = cv2.INTER_AREA if width > mask_width else cv2.INTER_LINEAR
            return cv2.resize(image, (mask_width, mask_height), interpolation=method)
        with opened(frame.image) as (picture, _):
            turn = orientation(picture)
        remedy = f"Fix the pair, or list '{frame.key}' under 'skip:' in the card."
        if turn > 4:
            other = "stored" if self.card.exif == "viewer" else "viewer"
            remedy = f"The image has EXIF orientation {turn}; try 'exif: {other}' in the card."
        raise UnitaxError(
            f"{frame.image} is {width}x{height}, but its mask {frame.mask} is {mask_width}x{mask_height}. {remedy}"
        )

    def instances(self, frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
        values, _ = read_mask(frame.instances)
        if values.shape != shape:
            raise UnitaxError(f"{frame.instances} is not one channel of the size of {frame.mask}.")
        return values

    def image(self, frame: Frame) -> np.ndarray:
        return read_image(frame.image, as_viewed=self.card.exif == "viewer")

    def labels(self, frame: Frame) -> np.ndarray:
        return self.mask(frame.mask, frame.encoding, frame.segments, self.card.stray)

    def mask(
        self, path: str, encoding: Encoding = "ids", segments: Mapping[int, int] | None = None, stray: float = 0
    ) -> np.ndarray:
        """A mask file as int16 rows [H, W]. Over a share of `stray` pixels with unknown values is an error."""
        values, palette = read_mask(path)
        if encoding in ("colors", "panoptic"):
            values = pack(as_rgb(values, palette))
        else:
            values = self._as_ids(path, values, palette, self.rows[encoding])
        if segments is not None:
            values = _look_up(values, segments, self.card.void or 0, np.int32)
            encoding = "ids"
        if values.dtype == np.uint8:
            rows = cv2.LUT(values, self._bytes[encoding])
        else:
            rows = _look_up(values, self.rows[encoding])
        if rows.min() == _UNKNOWN:
            unknown = rows == _UNKNOWN
            count, found = np.count_nonzero(unknown), np.unique(values[unknown]).tolist()
            shown = (
                f"colours {join_names(map(unpack, found), 4)}"
                if encoding == "colors"
                else f"ids {join_names(found, 6)}"
            )
            text = f"{path}: {count:,} pixels hold {shown}, which the card of {self.card.name} does not list."
            if count > stray * rows.size:
                raise UnitaxError(f"{text} {self._mix_up(values, encoding, count / rows.size)}")
            warnings.warn(f"{text} They are ignored, as its 'stray' allows.", StrayPixels, stacklevel=1)
            rows[unknown] = VOID
        return rows

    def _as_ids(self, path: str, values: np.ndarray, palette: np.ndarray | None, rows: dict[int, int]) -> np.ndarray:
        if values.ndim == 3:
            if not is_grey(values):
                raise UnitaxError(
                    f"{path} holds colours, but ids are expected for {self.card.name}. "
                    "Use the masks with ids, or set 'encoding: colors' in the card if these are its labels."
                )
            return np.ascontiguousarray(values[..., 0])
        if palette is None or not is_grey(palette):
            return values
        # PNG optimisers turn a grey mask into a palette of its greys. Then the ids are the greys, not the indices.
        used = np.unique(run_lengths(values)[0][0])
        greys = np.pad(palette[:, 0], (0, 256 - len(palette)))[used]
        shown = [self.card.table[rows[i]].color[0] if rows.get(i, VOID) >= 0 else None for i in used.tolist()]
        if len(set(greys)) < len(used) or len(set(palette[:, 0])) < 2 or greys.tolist() in (used.tolist(), shown):
            return values
        if not rows.keys() >= set(greys.tolist()):
            return values
        if rows.keys() >= set(used.tolist()):
            raise UnitaxError(
                f"{path} has a palette of greys, and both its indices ({join_names(used, 5)}) and its greys "
                f"({join_names(greys, 5)}) are ids of {self.card.name}. Save it as a plain grey PNG of the right ones."
            )
        return as_rgb(values, palette)[..., 0].copy()

    def _mix_up(self, values: np.ndarray, encoding: str, share: float) -> str:
        present = set(np.unique(values).tolist())
        if encoding == "ids" and len(self.rows["train_ids"]) > 1 and present <= self.rows["train_ids"].keys():
            return "These look like train ids; the official label ids are expected."
        if encoding == "train_ids" and present <= self.rows["ids"].keys():
            return "These look like label ids, but the file's name promises train ids."
        if encoding == "colors":
            if all(len(set(unpack(value))) == 1 for value in present):
                return "The file is grey, so it probably holds ids and not colours."
            return (
                f"Were edges smoothed? Export without that, or tolerate them with 'stray: {min(0.99, 2 * share):.2g}'."
            )
        if present - self.rows[encoding].keys() == {255} and self.card.void is not None:
            return f"Other tools mark void with 255, but here it is {self.card.void}. Were the masks converted?"
        return self.card.hint or "Add them to its classes, or check that these are the right masks."


def as_rgb(values: np.ndarray, palette: np.ndarray | None) -> np.ndarray:
    if palette is not None:
        return np.pad(palette, ((0, 256 - len(palette)), (0, 0))).take(values, axis=0)
    values = values >> 8 if values.dtype == np.uint16 else values
    return values if values.ndim == 3 else np.dstack([values] * 3)


def _look_up(
    values: np.ndarray, table: Mapping[int, int], default: int = _UNKNOWN, dtype: type = np.int16
) -> np.ndarray:
    (stretches,), lengths = run_lengths(values)
    distinct, inverse = np.unique(stretches, return_inverse=True)
    found: np.ndarray = np.array([table.get(value, default) for value in distinct.tolist()], dtype)
    return found[inverse].repeat(lengths).reshape(values.shape)


def pixels_per_row(rows: np.ndarray, count: int) -> np.ndarray:
    (values,), lengths = run_lengths(rows)
    return np.bincount(values + 1, lengths, count + 1)[1:].astype(np.int64)
