"""Frames to arrays, whatever source their labels come from."""

from functools import cached_property

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data.card import SHAPES
from unitax.data.frame import Frame
from unitax.data.images import image_size, read_image, read_mask, run_lengths
from unitax.data.sources import coco, cvat, labelme, supervisely, yolo
from unitax.data.sources.masks import VOID, MaskReader, StrayPixels, as_rgb
from unitax.data.sources.shapes import Drawing, Shape

__all__ = ["VOID", "Reader", "StrayPixels", "as_rgb", "pixels_per_row"]

ASPECT_TOLERANCE = 0.01  # rounding makes a resized copy's aspect differ by less
SHAPE_READERS = {"coco": coco.read, "cvat": cvat.read, "labelme": labelme.read, "supervisely": supervisely.read}


class Reader(MaskReader):
    def read(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The uint8 image [H, W, 3] at the size of its int16 rows [H, W]."""
        rows = self.labels(frame)
        return self.fit(frame, self.image(frame), rows.shape), rows

    def fit(self, frame: Frame, image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The image at its mask's size, which is only right where both have the same aspect."""
        (height, width), (mask_height, mask_width) = image.shape[:2], shape
        if (height, width) == shape:
            return image
        if abs(width * mask_height / (height * mask_width) - 1) <= ASPECT_TOLERANCE:
            method = cv2.INTER_AREA if width > mask_width else cv2.INTER_LINEAR
            return cv2.resize(image, (mask_width, mask_height), interpolation=method)
        remedy = f"Fix the pair, or list '{frame.key}' under 'skip:' in the card."
        if image_size(frame.image, as_viewed=True) != image_size(frame.image):
            other = "stored" if self.card.exif == "viewer" else "viewer"
            remedy = f"The image is turned by its EXIF orientation; try 'exif: {other}' in the card."
        raise UnitaxError(
            f"{frame.image} is {width}x{height}, but its mask {frame.mask} is {mask_width}x{mask_height}. {remedy}"
        )

    def instances(self, frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
        values, _ = read_mask(frame.instances, "ignore", self.card.lenient)
        if values.shape != shape:
            raise UnitaxError(f"{frame.instances} is not one channel of the size of {frame.mask}.")
        return values

    def image(self, frame: Frame) -> np.ndarray:
        return read_image(frame.image, self.card.exif == "viewer", self.card.pixels, self.card.lenient)

    def size(self, frame: Frame) -> tuple[int, int]:
        """(height, width) of what `read` gives, or of the image where there are no labels. Nothing is decoded."""
        if not frame.mask or frame.encoding in ("empty", "yolo"):
            if not frame.image:
                raise UnitaxError(f"{frame.mask} does not say how large its image is, and that is missing. Restore it.")
            return image_size(frame.image, self.card.exif == "viewer")
        return self.drawing(frame).size if frame.encoding in SHAPES else image_size(frame.mask)

    def labels(self, frame: Frame) -> np.ndarray:
        """int16 rows [H, W] of the card's table, or VOID."""
        if frame.encoding == "empty":
            return np.full(self.size(frame), self.card.undrawn_row(), np.int16)
        if frame.encoding in SHAPES:
            return self.drawing(frame).paint(self._row_of, self.card.undrawn_row(), self.card.boxes == "fill")
        return self.mask_of(frame)

    def drawing(self, frame: Frame) -> Drawing:
        return yolo.read(frame, self.size(frame)) if frame.encoding == "yolo" else SHAPE_READERS[frame.encoding](frame)

    @cached_property
    def _numbered(self) -> dict[int, int]:
        """The rows by YOLO's numbers. The ids that only stand for void or for undrawn pixels are none of those."""
        return {id: self.rows["ids"][id] for entry in self.card.classes if entry.drawn for id in entry.id}

    def _row_of(self, shape: Shape) -> int | None:
        row = self._numbered.get(shape.label) if isinstance(shape.label, int) else self.labelled(shape.label)
        if row is None and (shape.kind == "mask" or (shape.kind == "box" and self.card.boxes == "fill")):
            remedy = "Add it to the classes; one that you renamed needs its old name as 'label'."
            if isinstance(shape.label, int):
                owners = [f"'{entry.name}'" for entry in self.card.classes if shape.label in entry.id]
                owners += ["'void'"] if shape.label == self.card.void else []
                remedy = "Add it to the classes" + (f", and give {owners[0]} another id." if owners else ".")
            raise UnitaxError(
                f"{shape.name} has the class {shape.label!r}, which the card of {self.card.name} does not list. "
                + remedy
            )
        return row


def pixels_per_row(rows: np.ndarray, count: int) -> np.ndarray:
    (values,), lengths = run_lengths(rows)
    return np.bincount(values + 1, lengths, count + 1)[1:].astype(np.int64)
