"""Writing a dataset again in other classes, or labelling images that have no labels."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.names import join_names
from unitax.core.outputs import Outputs
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.reader import Reader
from unitax.data.writers.base import Format
from unitax.data.writers.convert import WRITERS
from unitax.data.writers.guard import require_apart, require_unread
from unitax.discovery.opinions import class_concepts
from unitax.discovery.review import Flow, Relabelled, Review
from unitax.discovery.targets import Target
from unitax.discovery.translation import VOID, Choice, choices_for, free_choice, translate
from unitax.inference.options import PLAIN, Options
from unitax.inference.segmenter import Segmenter
from unitax.models.contract import tensors_of

Loaded = tuple[np.ndarray | None, np.ndarray | None]  # a frame's image if the model must see it, and its old rows


class Relabeller:
    """Gives frames of `source` the target's classes. A source without labelled splits is labelled from nothing."""

    def __init__(
        self,
        segmenter: Segmenter,
        source: Dataset,
        target: Target,
        min_confidence: float = 0,
        fill_void: bool = False,
        options: Options = PLAIN,
    ) -> None:
        self.segmenter, self.source, self.target = segmenter, source, target
        self.min_confidence, self.options, self.reader = min_confidence, options, Reader(source.card)
        self.has_labels = bool(source.labelled_splits())
        self.old_names = [*source.card.names, "(void)"] if self.has_labels else ["(no label)"]
        old = [[*held.ranks] for held in segmenter.meanings(source.card)] if self.has_labels else []
        self.choices = choices_for([*old, []], target.concepts, class_concepts(segmenter.space))
        self._free = free_choice(target.labels, target.card.scored_rows)
        if fill_void or not self.has_labels:  # an ignored class says as little as void
            pairs = zip(self.choices, [*old, []], strict=True)
            self.choices = [choice if concepts else self._free for choice, concepts in pairs]
        self._old = old
        self._is_open = np.array([choice.needs_model for choice in self.choices])
        if not any(len(choice.targets) for choice in self.choices):
            raise UnitaxError(
                f"No class of {source.name} can become one of {target.labels.name}, so all would be void. "
                "Check the meanings of both."
            )

    def load(self, frame: Frame) -> Loaded:
        if not self.has_labels:
            return self.reader.image(frame), None
        old = self.reader.labels(frame)
        if not self._is_open.take(old).any():
            return None, old
        return self.reader.fit(frame, self.reader.image(frame), old.shape), old

    def decide(self, image: np.ndarray | None, old: np.ndarray | None) -> Relabelled:
        card = self.source.card
        if old is None:
            assert image is not None
            found, _, confidence = self.segmenter.segment(image, self.target.labels, self.options, card, True)
            old, rows = np.full(found.shape, VOID, np.int16), self._free.targets.astype(np.int16).take(found)
        else:
            tiles = () if image is None else self.segmenter.tiles(image, card, self.options)
            rows, confidence = translate(old, self.choices, tiles)
        if self.min_confidence:
            rows[confidence < self.min_confidence] = VOID
        return Relabelled(image, old, rows, confidence)

    def identity(self) -> list[object]:
        """All that decides the labels but the frames' files."""
        weights = hashlib.sha256()
        for tensor in tensors_of(self.segmenter.model).values():
            weights.update(tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
        settings = [self.min_confidence, self.options.changes(), self.segmenter.working_size(self.source.card)]
        return [weights.hexdigest(), settings, [choice.to_data() for choice in self.choices]]

    def labelled_by(self) -> str:
        """Classes that were only renamed or merged are as much the work of a model as they were before."""
        if all(choice.is_exact for choice in self.choices):
            return self.source.card.labelled_by
        return str(self.segmenter.run.folder) if self.segmenter.run else "a model that was not saved"

    def caveats(self) -> list[str]:
        """Where the result cannot be right, whatever the model sees."""
        names, held = self.target.card.names, {concept for concepts in self.target.concepts for concept in concepts}
        lines = []
        if self.choices[-1] is self._free and (never := self.target.labels.unreachable):
            lines.append(f"The model never predicts {join_names(never)}.")
        for name, concepts, choice in zip(self.old_names, self._old, self.choices, strict=False):
            if choice.unreachable:
                missed = join_names(names[row] for row in choice.unreachable)
                lines.append(f"The model has not learned to find {missed} within '{name}'.")
            if len(choice.targets) and (homeless := [c for c in concepts if c not in held and "/" not in c]):
                lines.append(
                    f"'{name}' may also hold {join_names(homeless, 6)}, for which {self.target.labels.name} has no "
                    f"class. Such pixels become {join_names((names[row] for row in choice.targets), 4)} too."
                )
        return lines

    def flows(self, pixels: np.ndarray) -> list[Flow]:
        """From the pixels [old, new] of each pair of rows, with void last."""
        names, flows = [*self.target.card.names, "(void)"], []
        for name, choice, counts in zip(self.old_names, self.choices, pixels, strict=True):
            order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            if len(order):
                how = "exact" if choice is self.choices[-1] and not len(choice.targets) else _how(choice)
                flows.append(Flow(name, how, {names[row]: int(counts[row]) for row in order}))
        return flows


@dataclass(frozen=True)
class Result:
    path: Path  # the card, or the zip
    page: Path
    frames: int
    resumed: int  # frames that an earlier call had written
    flows: list[Flow]
    faults: list[str]  # of images without labels that could not be read, and are left out


class RelabelJob:
    """Writes the frames of each split, and a page and a list to review them by. Making it refuses; `run` works."""

    def __init__(
        self, relabeller: Relabeller, frames: Mapping[str, Sequence[Frame]], outputs: Outputs, format: Format = "masks"
    ) -> None:
        self.relabeller, self.frames, source = relabeller, frames, relabeller.source
        require_apart(outputs.folder, source, (frame for some in frames.values() for frame in some))
        card = relabeller.target.card.changed(labelled_by=relabeller.labelled_by())
        self.review = Review(outputs, source.card if relabeller.has_labels else None, card)
        self._writer_of = partial(WRITERS[format], outputs, card, source, job=relabeller.identity())
        if relabeller.target.dataset and format != "cvat":
            require_unread([outputs.folder / f"{card.name}.yaml"], relabeller.target.dataset, ())
        self.review.claim(frames)
        self.writer = self._writer_of(frames)

    def run(self, progress: Progress = SILENT) -> Result:
        relabeller, review, written = self.relabeller, self.review, 0
        faults: dict[str, str] = {}
        for split, frames in self.frames.items():
            pending = {frame.key for frame in self.writer.pending(split)}
            todo = [frame for frame in frames if frame.key in pending or not review.has(split, frame)]
            loaded = progress.map(f"Relabelling {split}", self._load, todo, relabeller.segmenter.readers)
            for content, frame in zip(loaded, todo, strict=True):
                if isinstance(content, UnitaxError):
                    faults[frame.image] = str(content)
                    continue
                result = relabeller.decide(*content)
                review.add(split, frame, result)  # first, so that a frame that is done has its note
                self.writer.add(split, frame, result.rows)
                written += 1
        done = {split: [frame for frame in some if frame.image not in faults] for split, some in self.frames.items()}
        if not any(done.values()):
            raise_all([*faults.values()])
        path = (self._writer_of(done) if faults else self.writer).finish()
        notes, pixels = review.read(done)
        flows = relabeller.flows(pixels)
        review.write(notes, flows, relabeller.caveats(), lambda frame: relabeller.decide(*relabeller.load(frame)))
        return Result(path, review.page, len(notes), len(notes) - written, flows, [*faults.values()])

    def _load(self, frame: Frame) -> Loaded | UnitaxError:
        """A labelled frame must not be lost, so there a fault stops the job until it is mended."""
        try:
            return self.relabeller.load(frame)
        except UnitaxError as error:
            if self.relabeller.has_labels:
                raise
            return error


def _how(choice: Choice) -> str:
    if choice.needs_model:
        return "model"
    if choice.unreachable:
        return "cannot split"
    return "exact" if len(choice.targets) else "no class fits"
