"""A segmenter with its labels and options chosen, and the forms in which it takes images."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image

from unitax.core.errors import UnitaxError, UnitaxNotice, raise_all
from unitax.core.names import join_names
from unitax.data.dataset import Dataset
from unitax.data.patterns import images_below
from unitax.inference.inputs import ImageReader
from unitax.inference.options import Options
from unitax.inference.prediction import Prediction

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter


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

    def __call__(self, image: object) -> Any:
        """As `Segmenter.predict`."""
        if isinstance(image, str | Path):
            return self.folder(Path(image)) if Path(image).is_dir() else self.file(Path(image))
        if isinstance(image, Image.Image):
            return self.array(self.reader.picture(image), confidence=True)
        if not isinstance(image, np.ndarray | torch.Tensor):
            raise UnitaxError(f"predict takes one image, file or folder at a time, but got a {type(image).__name__}.")
        stored = np.asarray(image.detach().cpu() if isinstance(image, torch.Tensor) else image)
        return self.array(self.reader.array(stored), confidence=True)

    @property
    def working_size(self) -> int | None:
        """The shorter side to which large images are reduced, if they are."""
        return None if self.options.scales else self.segmenter.working_size(self.card)

    def array(self, image: np.ndarray, path: Path | None = None, confidence: bool = False) -> Prediction:
        """For uint8 RGB [H, W, 3], as `reader` gives it."""
        rows, ood, *more = self.segmenter.segment(image, self.labels, self.options, self.card, confidence)
        return Prediction(self.labels.to_ids(rows, ood, self.open), ood, rows, self.labels, image, path, *more)

    def read(self, path: Path) -> np.ndarray:
        return self.reader.file(path)

    def file(self, path: Path) -> Prediction:
        return self.array(self.read(path), path, confidence=True)

    def folder(self, folder: Path) -> Iterator[Prediction]:
        """Unreadable files are named in one error at the end."""
        faults = []
        for path in images_below(folder):
            try:
                yield self.file(path)
            except UnitaxError as error:
                faults.append(str(error))
        raise_all(faults)
