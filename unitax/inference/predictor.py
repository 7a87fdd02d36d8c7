"""A segmenter with its labels and options chosen, and the forms in which it takes images."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image, ImageOps

from unitax.core.errors import UnitaxError, UnitaxNotice, raise_all
from unitax.core.names import join_names
from unitax.data.dataset import Dataset
from unitax.data.images import read_image, to_rgb
from unitax.data.patterns import images_below
from unitax.inference.options import Options
from unitax.inference.prediction import Prediction

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter


class Predictor:
    def __init__(self, segmenter: "Segmenter", dataset: Dataset | None, options: Options, open: bool) -> None:
        self.segmenter, self.dataset, self.options, self.open = segmenter, dataset, options, open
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
            return self.array(to_rgb(ImageOps.exif_transpose(image)), confidence=True)
        if not isinstance(image, np.ndarray | torch.Tensor):
            raise UnitaxError(f"predict takes one image, file or folder at a time, but got a {type(image).__name__}.")
        pixels = np.ascontiguousarray(image.cpu() if isinstance(image, torch.Tensor) else image)
        is_image = pixels.ndim >= 2 and pixels.shape[2:] in ((), (1,), (3,), (4,)) and pixels.size
        if pixels.dtype != np.uint8 or not is_image:
            raise UnitaxError(f"Expected an image as uint8 RGB [H, W, 3], but got {pixels.dtype} {[*pixels.shape]}.")
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
        return self.array(to_rgb(picture), confidence=True)

    def array(self, image: np.ndarray, path: Path | None = None, confidence: bool = False) -> Prediction:
        rows, ood, *more = self.segmenter.segment(image, self.labels, self.options, confidence=confidence)
        return Prediction(self.labels.to_ids(rows, ood, self.open), ood, rows, self.labels, image, path, *more)

    def read(self, path: Path) -> np.ndarray:
        """As a viewer shows it, except that the dataset's own files follow its card, as its masks do."""
        stored = (
            self.dataset
            and self.dataset.card.exif == "stored"
            and path.resolve().is_relative_to(self.dataset.root.resolve())
        )
        return read_image(path, as_viewed=not stored)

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
