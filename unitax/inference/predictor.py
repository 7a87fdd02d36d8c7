"""A segmenter with its labels and options chosen, and the forms in which it takes images."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image

from unitax.core.errors import UnitaxError, UnitaxNotice, raise_all
from unitax.core.names import join_names
from unitax.data.dataset import Dataset
from unitax.data.scaling import reduced_size
from unitax.inference.finding import images_in
from unitax.inference.inputs import ImageReader
from unitax.inference.options import Options
from unitax.inference.prediction import Prediction
from unitax.inference.stream import CheckedPrecision, Maps, Precision, Shot, batches, read_files, read_video
from unitax.inference.tiling import batch_pixels
from unitax.inference.video import Video, is_video
from unitax.models.contract import device_of
from unitax.models.machine import choose_precision

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter


@dataclass(frozen=True, eq=False, kw_only=True)
class FramePrediction(Prediction):
    frame: int = 0  # its place in the video, from 0
    seconds: float = 0


class Predictor:
    """Ids are those of `dataset`. Images are read and reduced as its own are, or as those of `like`."""

    def __init__(
        self, segmenter: "Segmenter", dataset: Dataset | None, options: Options, open: bool, like: Dataset | None = None
    ) -> None:
        self.segmenter, self.options, self.open = segmenter, options, open
        like = like or dataset
        self.card, self.reader = like.card if like else None, ImageReader(segmenter.space, like)
        self.labels = segmenter.labels(dataset.card if dataset else None, options)
        self.labels.id_table(open)  # fails now, not at each image, if there is no void id
        if segmenter.run and (lost := segmenter.run.lost_classes):
            text = f"The model was fine-tuned, and has lost these classes of the run before it: {join_names(lost, 40)}."
            warnings.warn(text, UnitaxNotice, stacklevel=1)
        if never := self.labels.unreachable:
            text = f"The model never predicts these classes of {self.labels.name}: {join_names(never, 40)}."
            warnings.warn(text, UnitaxNotice, stacklevel=1)

    def __call__(self, image: object, every: int = 1, precision: Precision = "auto") -> Any:
        """As `Segmenter.predict`."""
        if isinstance(image, str | Path):
            path, threads = Path(image).expanduser(), self.segmenter.readers
            if path.is_dir():
                return self._all(partial(read_files, self.reader, images_in(path), threads=threads), precision)
            if is_video(path):
                return self._all(partial(read_video, self.reader, Video(path), every), precision)
            return self.array(self.reader.file(path), path, confidence=None)
        if isinstance(image, Image.Image):
            return self.array(self.reader.picture(image), confidence=None)
        if not isinstance(image, np.ndarray | torch.Tensor):
            raise UnitaxError(f"predict takes one image, file or folder at a time, but got a {type(image).__name__}.")
        stored = np.asarray(image.detach().cpu() if isinstance(image, torch.Tensor) else image)
        return self.array(self.reader.array(stored), confidence=None)

    @property
    def working_size(self) -> int | None:
        """The shorter side to which large images are reduced, if they are."""
        return None if self.options.scales else self.segmenter.working_size(self.card)

    def array(self, image: np.ndarray, path: Path | None = None, confidence: bool | None = False) -> Prediction:
        """For uint8 RGB [H, W, 3], as `reader` gives it. With `confidence` at None, that may wait until it is read."""
        return Prediction(*self._fields(image, path, self._segment([image], confidence)[0]))

    def stream(
        self, shots: Iterable[Shot], confidence: bool | None, precision: Precision = "auto"
    ) -> Iterator[Prediction]:
        """Predictions in their order. Images are read ahead, and those of one size go through the network together."""
        model, device = self.segmenter.model, device_of(self.segmenter.model)
        segment = partial(self._segment, confidence=confidence)
        checked = CheckedPrecision(segment, device, choose_precision(precision, device))
        for batch in batches(shots, batch_pixels(model, len(self.segmenter.classes), self.options)):
            for shot, maps in zip(batch, checked([shot.image for shot in batch]), strict=True):
                fields = self._fields(shot.image, shot.path, maps)
                if shot.frame is None:
                    yield Prediction(*fields)
                else:
                    yield FramePrediction(*fields, frame=shot.frame, seconds=shot.seconds)

    def _segment(self, images: list[np.ndarray], confidence: bool | None) -> list[Maps]:
        """Confidence adds little to the network's time, but for a reduced image it costs more than all the rest."""
        if confidence is None:
            height, width = images[0].shape[:2]
            confidence = reduced_size(height, width, self.working_size) == (height, width)
        return self.segmenter.segment_all(images, self.labels, self.options, self.card, confidence)

    def _fields(self, image: np.ndarray, path: Path | None, maps: Maps) -> tuple[Any, ...]:
        rows, ood, *more = maps
        confidence = more[0] if more else partial(self._confidence, image)
        return self.labels.to_ids(rows, ood, self.open), ood, rows, self.labels, image, path, confidence

    def _confidence(self, image: np.ndarray) -> np.ndarray:
        return self._segment([image], True)[0][2]

    def _all(self, read: Callable[..., Iterable[Shot]], precision: Precision) -> Iterator[Prediction]:
        """What could not be read is named in one error at the end."""
        faults: list[str] = []
        yield from self.stream(read(faults), None, precision)
        raise_all(faults)
