"""A trained model with its tables."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.names import name_key
from unitax.core.schema import validate
from unitax.data.card import Card
from unitax.data.dataset import Dataset
from unitax.data.images import read_image, to_rgb
from unitax.data.patterns import images_below
from unitax.inference.labels import Labels, dataset_labels, universal_labels
from unitax.inference.options import PLAIN, Options
from unitax.inference.prediction import Prediction
from unitax.inference.tiling import segment
from unitax.models.base import SegmentationModel
from unitax.models.folding import fold_norms
from unitax.models.machine import choose_device
from unitax.runs.run import Run
from unitax.runs.weights import load_model
from unitax.taxonomy.compiler import require_meanings
from unitax.taxonomy.resolve import DatasetClass, resolve
from unitax.taxonomy.source import Source, read_source


def load(run: str | Path, device: str = "auto", taxonomy: str | Path | None = None) -> "Segmenter":
    """A run's model, ready to predict. `taxonomy` is a file that extends the run's, for datasets that it lacks."""
    opened = Run(run)
    model, step = load_model(opened)
    return Segmenter(opened, model.to(choose_device(device)), step, read_source(taxonomy) if taxonomy else None)


class Segmenter:
    def __init__(self, run: Run, model: SegmentationModel, step: int, source: Source | None = None) -> None:
        self.run, self.step = run, step
        self.source = source or run.source
        self.model = copy.deepcopy(model).requires_grad_(False)  # the original may still be training
        fold_norms(self.model)
        self._predictors: dict[Any, Predictor] = {}

    @property
    def classes(self) -> list[str]:
        """The universal classes, in the order of their ids."""
        return self.run.taxonomy.names

    @property
    def readers(self) -> int:
        """How many threads should read images ahead. On a CPU, more would only take cores from the network."""
        return 1 if self.model.mean.is_cpu else 4

    def meanings(self, card: Card, source: Source | None = None) -> list[DatasetClass]:
        """What a card's classes hold, in the order of its table."""
        source = source or self.source
        if name_key(card.name) not in source.entries:
            raise UnitaxError(
                f"The taxonomy of {self.run.folder} has no meanings for {card.name}. Draft them with "
                f"'unitax suggest-taxonomy {self.run.folder} --datasets CARD.yaml --out FILE' and pass --taxonomy FILE."
            )
        require_meanings(source, card.name, card.names)
        resolved = resolve(source)[name_key(card.name)]
        return [resolved[name_key(name)] for name in card.names]

    def labels(self, card: Card | None = None, options: Options = PLAIN, source: Source | None = None) -> Labels:
        """The scored classes of a card or, without one, the universal classes."""
        taxonomy = self.run.taxonomy
        if card is None:
            return universal_labels(taxonomy, self.run.cards)
        if options.logits == "concept":
            return dataset_labels(taxonomy, card, self.meanings(card, source))
        if name_key(card.name) not in map(name_key, taxonomy.datasets):
            raise UnitaxError(f"The model was not trained on {card.name}, so it has no logits of its own for it.")
        return dataset_labels(taxonomy, card, None)

    def predictor(self, labels: str | None = None, options: Options = PLAIN, open: bool = False) -> "Predictor":
        if (key := (labels, options, open)) not in self._predictors:
            dataset = self.run.datasets([str(labels)])[0] if labels else None
            self._predictors[key] = Predictor(self, dataset, options, open)
        return self._predictors[key]

    def segment(self, image: np.ndarray, labels: Labels, options: Options = PLAIN) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's row of `labels` and its OOD flag, both [H, W], for uint8 RGB [H, W, 3]."""
        return segment(self.model, image, labels.membership, options)

    def predict(
        self,
        image: str | Path | np.ndarray | torch.Tensor | Image.Image,
        labels: str | None = None,
        *,
        open: bool = False,
        flip: bool = False,
        scales: Sequence[float] = (1.0,),
        window: int | None = None,
    ) -> Any:
        """The `Prediction` for an image; for a folder, an iterator over those of all images below it.

        Args:
            image: a file, a folder, a Pillow image, or uint8 RGB [H, W, 3].
            labels: a dataset's name or card, for its official ids. By default ids count the universal classes.
            open: put the void id at OOD pixels.
            flip, scales: average the probabilities over the mirror image too, and over these scales.
            window: the side of sliding windows.
        """
        options = validate(Options, {"flip": flip, "scales": scales, "window": window}, "predict")
        predictor = self.predictor(labels, options, open)
        if isinstance(image, str | Path):
            return predictor.folder(Path(image)) if Path(image).is_dir() else predictor.file(Path(image))
        if isinstance(image, Image.Image):
            return predictor.array(to_rgb(ImageOps.exif_transpose(image)))
        if not isinstance(image, np.ndarray | torch.Tensor):
            raise UnitaxError(f"predict takes one image, file or folder at a time, but got a {type(image).__name__}.")
        pixels = np.ascontiguousarray(image.cpu() if isinstance(image, torch.Tensor) else image)
        if (
            pixels.dtype != np.uint8
            or pixels.shape[2:] not in ((), (1,), (3,), (4,))
            or pixels.ndim < 2
            or not pixels.size
        ):
            raise UnitaxError(f"Expected an image as uint8 RGB [H, W, 3], but got {pixels.dtype} {[*pixels.shape]}.")
        return predictor.array(to_rgb(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)))


class Predictor:
    """A segmenter with its labels and options chosen."""

    def __init__(self, segmenter: Segmenter, dataset: Dataset | None, options: Options, open: bool) -> None:
        self.segmenter, self.dataset, self.options, self.open = segmenter, dataset, options, open
        self.labels = segmenter.labels(dataset.card if dataset else None, options)
        self.labels.id_table(open)  # fails now, not at each image, if there is no void id

    def array(self, image: np.ndarray, path: Path | None = None) -> Prediction:
        rows, ood = self.segmenter.segment(image, self.labels, self.options)
        return Prediction(self.labels.to_ids(rows, ood, self.open), ood, rows, self.labels, image, path)

    def read(self, path: Path) -> np.ndarray:
        """As a viewer shows it, except that the dataset's own files follow its card, as its masks do."""
        stored = (
            self.dataset
            and self.dataset.card.exif == "stored"
            and path.resolve().is_relative_to(self.dataset.root.resolve())
        )
        return read_image(path, as_viewed=not stored)

    def file(self, path: Path) -> Prediction:
        return self.array(self.read(path), path)

    def folder(self, folder: Path) -> Iterator[Prediction]:
        """Unreadable files are named in one error at the end."""
        faults = []
        for path in images_below(folder):
            try:
                yield self.file(path)
            except UnitaxError as error:
                faults.append(str(error))
        raise_all(faults)
