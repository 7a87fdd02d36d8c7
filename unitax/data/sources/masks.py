"""Mask images: the one place where their values become rows of the card's table."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names, name_key
from unitax.data.card import Card
from unitax.data.frame import Frame
from unitax.data.images import (
    NOT_A_NUMBER,
    is_grey,
    is_transparent,
    pack,
    read_brightness,
    read_layers,
    read_mask,
    run_lengths,
    unpack,
)

VOID = -1  # the row of pixels that have no class of the table
_UNKNOWN = -2
_UNLISTED = NOT_A_NUMBER + 1


class StrayPixels(UserWarning):
    """A mask has values outside its card, but no more than the card tolerates."""


class MaskReader:
    def __init__(self, card: Card) -> None:
        self.card = card
        ids = {id: VOID for id in (card.void, *card.nodata) if id is not None}
        ids |= {id: row for row, entry in enumerate(card.table) for id in entry.ids}
        # Where classes share a colour, it means a scored one if there is any, and then the first.
        by_priority = sorted(card.classes, key=lambda row: not row.scored)[::-1]
        self.rows: dict[str, dict[int, int]] = {
            "ids": ids,
            "train_ids": {255: VOID} | {r.train_id: ids[r.id[0]] for r in card.classes if r.train_id is not None},
            "colors": {int(pack(np.array(row.color))): ids[row.id[0]] for row in by_priority if row.color},
        }
        self._bytes = {name: _look_up(np.arange(256), rows) for name, rows in self.rows.items()}
        self._alpha = card.alpha or ("ignore" if card.lenient or card.transparent is not None else None)
        # A label counts as it is spelt before it counts in any letter case, so that 'R' and 'r' can be two classes.
        spelt = {label: ids[row.id[0]] for row in card.classes for label in row.label or [row.name]}
        self._labels = {name_key(label): row for label, row in spelt.items()} | spelt
        self._special = {name_key("__ignore__"): VOID}  # LabelMe's
        with suppress(ValueError):
            background = self._labels["background"] if "background" in self._labels else card.undrawn_row()
            self._special[name_key("_background_")] = background

    def mask_of(self, frame: Frame) -> np.ndarray:
        if not self.card.threshold:
            return self.mask(frame.mask, frame.encoding, frame.segments, self.card.stray, frame.names)
        white = read_brightness(frame.mask, self._alpha) >= self.card.threshold
        return self._rows(frame.mask, white.view(np.uint8) * np.uint8(255), "ids", 0)

    def mask(
        self,
        path: str,
        encoding: str = "ids",
        segments: Mapping[int, int] | None = None,
        stray: float = 0,
        names: Sequence[str] = (),
    ) -> np.ndarray:
        """A mask file as int16 rows [H, W]. Over a share of `stray` pixels with unknown values is an error."""
        values, palette = read_mask(path, self._alpha, self.card.lenient)
        if segments is not None:
            return self._panoptic(path, pack(as_rgb(values, palette)), segments, stray)
        if names:
            return self._named(path, values, palette, names)
        if encoding == "colors":
            values = pack(as_rgb(values, palette))
        else:
            values = self._as_ids(path, values, palette, self.rows[encoding])
        return self._rows(path, values, encoding, stray)

    def labelled(self, label: str) -> int | None:
        """The row of what an annotation file calls so."""
        key = name_key(label)
        return self._labels.get(label.strip(), self._labels.get(key, self._special.get(key)))

    def _named(self, path: str, values: np.ndarray, palette: np.ndarray | None, names: Sequence[str]) -> np.ndarray:
        table = {255: VOID} | {id: row for id, name in enumerate(names) if (row := self.labelled(name)) is not None}
        values = self._as_ids(path, values, palette, table)
        rows = _look_up(values, table)
        if rows.min() == _UNKNOWN:
            id = values[rows == _UNKNOWN][0]
            name = f"'{names[id]}', which the card lacks" if 0 <= id < len(names) else "not in the list beside it"
            raise UnitaxError(f"{path} holds id {id}, and that is {name}. Add it.")
        return rows

    def _panoptic(self, path: str, values: np.ndarray, segments: Mapping[int, int], stray: float) -> np.ndarray:
        void = NOT_A_NUMBER if self.card.void is None else self.card.void
        if self.card.lenient:
            return self._rows(path, _look_up(values, segments, self.card.void or 0, np.int32), "ids", stray)
        ids = _look_up(values, {0: void, **segments}, _UNLISTED, np.int32)
        if (unlisted := ids == _UNLISTED).any():
            count, shown = np.count_nonzero(unlisted), join_names(np.unique(values[unlisted]), 4)
            text = f"{path}: {count:,} pixels hold segments {shown}, which its entry in the JSON does not list."
            if count > stray * ids.size:
                raise UnitaxError(f"{text} Is the JSON from another release? 'stray' in the card can ignore them.")
            _warn(text)
            ids[unlisted] = NOT_A_NUMBER
        return self._rows(path, ids, "ids", stray)

    def _rows(self, path: str, values: np.ndarray, encoding: str, stray: float) -> np.ndarray:
        if values.dtype == np.uint8:
            rows = cv2.LUT(values, self._bytes[encoding])
        else:
            rows = _look_up(values, {NOT_A_NUMBER: VOID} | self.rows[encoding])
        self._fill_transparent(path, rows)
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
            _warn(text)
            rows[unknown] = VOID
        return rows

    def _fill_transparent(self, path: str, rows: np.ndarray) -> None:
        if self.card.transparent is not None and (opacity := read_layers(path, lossy=True)[2]) is not None:
            rows[is_transparent(opacity)] = self.rows["ids"][self.card.transparent]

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
        if min(present - {NOT_A_NUMBER}) < 0:
            return f"If that means no data, add 'nodata: {min(present - {NOT_A_NUMBER})}' to the card."
        return self.card.hint or "Add them to its classes, or check that these are the right masks."


def _warn(text: str) -> None:
    warnings.warn(f"{text} They are ignored, as its 'stray' allows.", StrayPixels, stacklevel=1)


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
