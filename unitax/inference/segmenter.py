"""A model with its label space."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from PIL import Image
from torch import nn

from unitax.core.errors import UnitaxError, UnitaxNotice
from unitax.core.names import choose, name_key
from unitax.core.schema import validate
from unitax.data.card import Card
from unitax.data.labels import Labels
from unitax.data.scaling import reduced_size
from unitax.data.space import LabelSpace
from unitax.inference import tiling
from unitax.inference.options import PLAIN, Options
from unitax.inference.predictor import Predictor
from unitax.inference.stream import Precision
from unitax.models.base import SegmentationModel
from unitax.models.build import ModelCode, config_of
from unitax.models.contract import check_logits, cover, device_of, size_multiple, tensors_of
from unitax.models.folding import fold_norms
from unitax.models.machine import choose_device
from unitax.runs.config import Config
from unitax.runs.provenance import Provenance
from unitax.runs.run import Run
from unitax.runs.weights import load_model, write_tensors
from unitax.runs.writing import new_run
from unitax.taxonomy.resolve import DatasetClass
from unitax.taxonomy.source import Source, read_source

_TRIAL_SIDE = 64
_PRECISIONS = {name: name for name in get_args(Precision)}


def load(
    run: str | Path, device: str = "auto", taxonomy: str | Path | None = None, model: ModelCode | None = None
) -> "Segmenter":
    """A run's model, ready to predict.

    Args:
        taxonomy: a file that extends the run's, for datasets that it lacks.
        model: only for a model of your own: the function that builds it, or its name as 'package.module:function'.
    """
    opened = Run(run)
    network, step, done = load_model(opened, model)
    segmenter = Segmenter.of_run(opened, network.to(choose_device(device)), step, done)
    return segmenter.with_taxonomy(taxonomy) if taxonomy else segmenter


class Segmenter:
    """Predicts with a copy of `model`, so training the original further does not change it.

    Args:
        model: any module from float RGB in [0, 1] to the logits of `space.classes`.
        working_size: an image whose shorter side is well over this is reduced to it. By default none is.
    """

    def __init__(self, model: nn.Module, space: LabelSpace, working_size: int | None = None) -> None:
        self.space = space
        self.working_sizes = {name_key(d.name): working_size for d in space.datasets if working_size}
        self.run: Run | None = None  # where it is stored, if anywhere
        self.step, self.done = 0, 1.0
        self._trained = copy.deepcopy(model).requires_grad_(False).eval()
        self._predictors: dict[Any, Predictor] = {}
        if not isinstance(model, SegmentationModel):
            multiple = size_multiple(model)
            check_logits(self._trained, len(space.classes), cover(_TRIAL_SIDE, multiple) * multiple)

    @classmethod
    def of_run(cls, run: Run, model: nn.Module, step: int, done: float) -> "Segmenter":
        segmenter = cls(model, run.space)
        segmenter.run, segmenter.step, segmenter.done, segmenter.working_sizes = run, step, done, run.working_sizes
        return segmenter

    def with_taxonomy(self, taxonomy: str | Path) -> "Segmenter":
        """The same model with the meanings of a file that extends its own, for datasets that those lack."""
        twin = copy.copy(self)
        twin.space, twin._predictors = replace(self.space, source=read_source(taxonomy)), {}
        return twin

    @cached_property
    def model(self) -> nn.Module:
        """The network as it predicts. Batch norms are folded into a twin, so that `save` keeps them."""
        if not isinstance(self._trained, SegmentationModel):
            return self._trained
        shared = {id(tensor): tensor for tensor in chain(self._trained.parameters(), self._trained.buffers())}
        twin = copy.deepcopy(self._trained, shared)
        fold_norms(twin)
        return twin

    @property
    def classes(self) -> list[str]:
        """The universal classes, in the order of their ids."""
        return self.space.classes

    @property
    def source(self) -> Source:
        return self.space.source

    @property
    def readers(self) -> int:
        """How many threads should read images ahead. On a CPU, more would only take cores from the network."""
        return 1 if device_of(self.model).type == "cpu" else 4

    @cached_property
    def provenance(self) -> Provenance:
        """Without a run, the model is taken to have seen the splits that its label space was made for."""
        if self.run:
            return self.run.provenance
        space = self.space
        frames = {d.name: [f for split in space.splits for f in d.index(split).frames] for d in space.datasets}
        return Provenance().after(space.datasets, space.splits, frames)

    def meanings(self, card: Card) -> list[DatasetClass]:
        return self.space.meanings(card)

    def labels(self, card: Card | None = None, options: Options = PLAIN) -> Labels:
        """The scored classes of a card or, without one, the universal classes."""
        return self.space.labels(card, own_logits=options.logits == "own")

    def working_size(self, card: Card | None = None) -> int | None:
        """The shorter side at which the model knows this dataset or, for any other, the largest that it knows."""
        if card and card.fixed_scale:
            return None
        largest = max(self.working_sizes.values(), default=None)
        return self.working_sizes.get(name_key(card.name), largest) if card else largest

    def predictor(
        self,
        labels: str | Path | None = None,
        options: Options = PLAIN,
        open: bool = False,
        like: str | Path | None = None,
    ) -> Predictor:
        if (key := (labels, options, open, like)) not in self._predictors:
            dataset, source = (self.space.open([str(name)])[0] if name else None for name in (labels, like))
            self._predictors[key] = Predictor(self, dataset, options, open, source)
        return self._predictors[key]

    def segment(
        self,
        image: np.ndarray,
        labels: Labels,
        options: Options = PLAIN,
        card: Card | None = None,
        confidence: bool = False,
    ) -> tuple[np.ndarray, ...]:
        """Each pixel's row of `labels`, its OOD flag and, if asked, its confidence, for uint8 RGB [H, W, 3].

        `card` is that of the image's dataset, if the labels are another's.
        """
        return self.segment_all([image], labels, options, card, confidence)[0]

    def segment_all(
        self,
        images: Sequence[np.ndarray],
        labels: Labels,
        options: Options = PLAIN,
        card: Card | None = None,
        confidence: bool = False,
    ) -> list[tuple[np.ndarray, ...]]:
        """As `segment`, for a batch of images of one size."""
        size = self._size_for(images[0], card or labels.card, options)
        return tiling.segment(self.model, images, labels.membership, options, size, confidence)

    def tiles(self, image: np.ndarray, card: Card | None = None, options: Options = PLAIN) -> Iterator[tiling.Tile]:
        """The image's logits, for callers that decode them in their own way."""
        return tiling.tiles(self.model, [image], len(self.classes), options, self._size_for(image, card, options))

    def predict(
        self,
        image: str | Path | np.ndarray | torch.Tensor | Image.Image,
        labels: str | Path | None = None,
        *,
        open: bool = False,
        flip: bool = False,
        scales: Sequence[float] | None = None,
        window: int | None = None,
        like: str | Path | None = None,
        every: int = 1,
        precision: Precision = "auto",
    ) -> Any:
        """The `Prediction` for an image; for a folder or a video, an iterator over those of its images or frames.

        Args:
            image: a file, a folder, a video, a Pillow image, or an array [H, W, bands] such as uint8 RGB.
            labels: a dataset's name or card, for its official ids. By default ids count the universal classes.
            open: put the void id at OOD pixels.
            flip: average the probabilities with those of the mirror image.
            scales: average them over these scales of the image, in place of the working size.
            window: the side of sliding windows.
            like: the dataset whose value range, bands and working size apply. By default that of `labels`.
            every: of a video, only every so many frames.
            precision: 'float32' keeps a long folder or video from going on in half precision.
        """
        options = validate(Options, {"flip": flip, "scales": scales, "window": window}, "predict")
        return self.predictor(labels, options, open, like)(image, every, choose(precision, _PRECISIONS, "precision"))

    def save(self, folder: str | Path, force: bool = False) -> Run:
        """Write an ordinary run, which every command reads. `force` replaces a model that is already there."""
        folder = Path(folder).expanduser()
        if self.run and folder.resolve() == self.run.folder.resolve():
            raise UnitaxError(f"The model is already stored in {folder}. Choose another folder.")
        names = tuple(dataset.name for dataset in self.space.datasets)
        own = Config(datasets=names, splits=self.space.splits or ("train",), model=config_of(self._trained))
        config, facts = (self.run.config, self.run.manifest) if self.run else (own, {})
        facts = facts | {"has_recipe": False, "working_sizes": self.working_sizes}
        with new_run(folder, config, self.space, self.provenance, facts, force) as run:
            write_tensors(run.weights, tensors_of(self._trained), {"step": self.step, "done": self.done})
        return run

    def _size_for(self, image: np.ndarray, card: Card | None, options: Options) -> int | None:
        size = self.working_size(card)
        if not options.scales and reduced_size(image.shape[0], image.shape[1], size) != image.shape[:2]:
            warnings.warn(
                f"Large images are reduced to a shorter side of {size} pixels, the size at which the model was "
                "trained. Masks keep their full size. To turn this off, pass --scales 1, or put 'fixed_scale: true' "
                "in the card if a pixel has a fixed size in the world.",
                UnitaxNotice,
                stacklevel=1,
            )
        return size
