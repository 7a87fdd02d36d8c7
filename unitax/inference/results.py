"""The files that `predict` writes for each image or frame."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

from unitax.core.outputs import Outputs
from unitax.core.spreadsheet import as_cell
from unitax.data.images import encode
from unitax.data.labels import Labels
from unitax.data.reader import pixels_per_row
from unitax.inference.overlay import legend, tinted
from unitax.inference.prediction import Prediction
from unitax.inference.video import VideoWriter

Format = Literal["masks", "coco"]
_PLACES = {
    "mask": "{}.png",
    "overlay": "overlays/{}.overlay.jpg",
    "ood": "ood/{}.ood.png",
    "confidence": "confidence/{}.confidence.png",
    "frame": "frames/{}.jpg",  # of a video, for a COCO file to point to
}
_LEGEND_CLASSES = 24  # a video's legend has one size, so it has room for this many


@dataclass(frozen=True)
class Wanted:
    """Which outputs to write."""

    format: Format = "masks"
    pictures: bool = True  # overlays and OOD maps
    confidence: bool = False
    areas: Path | None = None


class Maps:
    """The files in a folder that each hold one image's mask, overlay, OOD map or confidence."""

    def __init__(self, outputs: Outputs, wanted: Wanted) -> None:
        self.outputs, pictures = outputs, wanted.pictures
        chosen = {"mask": wanted.format == "masks", "overlay": pictures, "ood": pictures}
        self.kinds = [kind for kind, is_wanted in (chosen | {"confidence": wanted.confidence}).items() if is_wanted]
        self.frame_kinds = [kind for kind in self.kinds if kind != "overlay"] + ["frame"] * (wanted.format == "coco")

    def paths(self, name: str) -> list[Path]:
        return [self._path(kind, name) for kind in self.kinds]

    def of_video(self, name: str) -> list[Path]:
        """The files of any of a video's frames that are there already."""
        found = []
        for kind in _PLACES:
            folder, ending = self._path(kind, f"{name}/0").parent, _PLACES[kind].partition("{}")[2]
            found += [path for path in folder.glob("*") if re.fullmatch(r"\d{6,}", path.name.removesuffix(ending))]
        return found

    def video_path(self, name: str) -> Path:
        return self._path("overlay", name).with_suffix(".mp4")

    def frame_path(self, name: str) -> Path:
        return self._path("frame", name)

    def write(self, name: str, prediction: Prediction, is_frame: bool) -> None:
        """Also removes what an earlier call wrote for this image and this one does not, since it would mislead."""
        for kind in _PLACES:
            path = self._path(kind, name)
            if kind in (self.frame_kinds if is_frame else self.kinds):
                self.outputs.write(path, encode(_picture(kind, prediction), path.suffix), durable=False)
            elif not is_frame and self.outputs.is_own(path):
                path.unlink()

    def _path(self, kind: str, name: str) -> Path:
        return self.outputs.folder / _PLACES[kind].format(name)


def _picture(kind: str, prediction: Prediction) -> np.ndarray:
    if kind == "overlay":
        return np.asarray(prediction.overlay())
    if kind == "frame":
        return prediction.image
    if kind == "ood":
        return prediction.ood.view(np.uint8) * np.uint8(255)
    if kind == "confidence":
        assert prediction.confidence is not None
        return cv2.convertScaleAbs(prediction.confidence, alpha=255)
    return prediction.mask


def closed_rows(prediction: Prediction, open: bool) -> np.ndarray:
    """The rows, with -1 where the mask has the void id."""
    return np.where(prediction.ood, np.int16(-1), prediction.rows) if open else prediction.rows


class AreaTable:
    """A CSV file with a line for each image and class, also where the class has no pixel."""

    def __init__(self, file: Any, labels: Labels, open: bool) -> None:
        self._table, self._open = csv.writer(file), open
        self._count = len(labels.names)
        self._classes = [*zip(labels.ids, map(as_cell, labels.names), strict=True), *[(labels.void, "void")] * open]
        self._table.writerow(["image", "id", "class", "pixels", "share"])

    def add(self, name: str, prediction: Prediction) -> None:
        counts, size = pixels_per_row(closed_rows(prediction, self._open), self._count).tolist(), prediction.rows.size
        for (id, title), pixels in zip(self._classes, [*counts, size - sum(counts)], strict=False):
            self._table.writerow([as_cell(name), id, title, pixels, f"{pixels / size:.6g}"])


def tabled(areas: Path, names: Iterable[str]) -> list[str]:
    """Those images and videos that have lines in an `AreaTable`'s file."""
    with areas.open(encoding="utf-8", errors="replace", newline="") as file:
        present = {name for row in csv.reader(file) if row for name in (row[0], re.sub(r"/\d{6,}$", "", row[0]))}
    return [name for name in names if as_cell(name) in present]


class OverlayVideo:
    """Tinted frames above a legend of the classes that have been largest so far."""

    def __init__(self, writer: VideoWriter, labels: Labels) -> None:
        self._writer, self._labels = writer, labels
        self._pixels = np.zeros(len(labels.names), np.int64)
        self._shown: list[int] = []
        self._strip = np.empty((0, 0, 3), np.uint8)

    def add(self, prediction: Prediction, seconds: float) -> None:
        picture = tinted(prediction.image, prediction.rows, self._labels)
        self._pixels += pixels_per_row(prediction.rows, len(self._pixels))
        largest = np.argsort(-self._pixels, kind="stable")[:_LEGEND_CLASSES]
        shown = sorted(largest[self._pixels[largest] > 0].tolist())
        if shown != self._shown or picture.shape[1] != self._strip.shape[1]:
            self._shown, self._strip = shown, self._legend(shown, picture.shape[1])
        self._writer.add(np.vstack([picture, self._strip]), seconds)

    def _legend(self, rows: list[int], width: int) -> np.ndarray:
        """On a strip that is high enough for the classes with the longest names."""
        longest = np.argsort([len(name) for name in self._labels.names])[-_LEGEND_CLASSES:].tolist()
        strip = Image.new("RGB", (width, legend(self._labels, longest, width).height), "white")
        strip.paste(legend(self._labels, rows, width))
        return np.asarray(strip)


@contextmanager
def overlay_video(outputs: Outputs, path: Path, labels: Labels, rate: Fraction) -> Iterator[OverlayVideo]:
    with outputs.replacing(path) as temporary:
        writer = VideoWriter(temporary, rate)
        try:
            yield OverlayVideo(writer, labels)
        finally:
            writer.close()
