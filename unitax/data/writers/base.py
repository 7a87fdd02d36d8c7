"""What all writers share: refusing before the work, knowing what is done, and the card of the result."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import digest, read_file, write_file
from unitax.core.outputs import Outputs
from unitax.core.yamlfile import dump_yaml, inline_yaml
from unitax.data.card import Card
from unitax.data.dataset import Dataset
from unitax.data.frame import Frame
from unitax.data.images import file_content, image_size, opened
from unitax.data.pairing import Pairing
from unitax.data.patterns import match, tops
from unitax.data.reader import ASPECT_TOLERANCE
from unitax.data.writers.guard import require_apart, require_unread

Format = Literal["masks", "coco", "cvat"]
_OF_IMAGES = {"homepage", "licence", "exif", "pixels", "fixed_scale", "lenient"}  # keys that come from their card
_OF_SHAPES = {"label", "drawn"}  # keys of a class that only hold for the files that it came with
_OF_LABELS = {"name", "void", "scoring", "labelled_by"}


class Writer(ABC):
    """Writes labels in the classes of `card` for the `frames`, by split, of `source`.

    `job` is plain data that tells this job from another, such as a model's digest and its options. What the same job
    wrote earlier from the same files is not `pending`.
    """

    def __init__(
        self, outputs: Outputs, card: Card, source: Dataset, frames: Mapping[str, Sequence[Frame]], job: object = None
    ) -> None:
        self.outputs, self.folder, self.card, self.source = outputs, outputs.folder, card, source
        self.frames = {split: some for split, some in frames.items() if some}
        self.card_path = self.folder / f"{card.name}.yaml"
        self._job = digest([job, type(self).__name__, card.decoding(), source.card.decoding()])
        self._work = self.folder / f".{card.name}.unitax-job"
        for name in (name for split in frames for name in (split, *(frame.key for frame in frames[split]))):
            if {"", ".", ".."} & set(name.split("/")):
                raise UnitaxError(f"'{name}' of {source.name} cannot be a file's name in {self.folder}. Rename it.")
        self._prepare()
        if not (self._work / self._job).is_dir():  # what is there is another job's
            shutil.rmtree(self._work, ignore_errors=True)

    def pending(self, split: str) -> list[Frame]:
        return [frame for frame in self.frames.get(split, ()) if not self._is_done(split, frame)]

    @abstractmethod
    def add(self, split: str, frame: Frame, rows: np.ndarray) -> None:
        """`rows` [H, W] are positions in the card's table, or -1. Threads may call this side by side."""

    @abstractmethod
    def finish(self) -> Path:
        """Once nothing is pending. Returns the card or the zip."""

    @abstractmethod
    def _prepare(self) -> None:
        """Claim all that will be written."""

    def _reserve(self, paths: Sequence[Path]) -> None:
        require_unread(paths, self.source, chain(*self.frames.values()))
        self.outputs.claim(paths)

    def _is_done(self, split: str, frame: Frame) -> bool:
        return self._piece(split, frame).is_file()

    def _piece(self, split: str, frame: Frame) -> Path:
        """Where a frame's result waits for `finish`. A change to its files changes the name."""
        paths = [frame.image] if frame.shapes_digest or not frame.mask else [frame.image, frame.mask]
        try:
            states = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in map(os.stat, paths)]
        except OSError as error:
            raise UnitaxError(f"Cannot read {error.filename}: {error.strerror}.") from error
        return (
            self._work
            / self._job
            / digest([split, frame.key, states, frame.shapes_digest, frame.segments, frame.names])
        )

    def _keep(self, split: str, frame: Frame, content: str) -> None:
        write_file(self._piece(split, frame), content, durable=False)

    def _kept(self, split: str, frame: Frame) -> bytes:
        if not (piece := self._piece(split, frame)).is_file():
            raise UnitaxError(f"The files of '{frame.key}' changed while it was written. Run the command again.")
        return read_file(piece)

    def _drop_pieces(self) -> None:
        shutil.rmtree(self._work, ignore_errors=True)

    def _at_image_size(self, frame: Frame, rows: np.ndarray) -> np.ndarray:
        """Other tools lay shapes on the image as it is, though a mask may have had another size."""
        height, width = image_size(frame.image, self.source.card.exif == "viewer")
        if abs(width * rows.shape[0] / (height * rows.shape[1]) - 1) > ASPECT_TOLERANCE:
            raise UnitaxError(
                f"{frame.image} is {width}x{height}, but its labels are {rows.shape[1]}x{rows.shape[0]}. "
                "See 'unitax data check'."
            )
        return cv2.resize(rows.astype(np.int16, copy=False), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


class CardWriter(Writer):
    """For formats that unitax reads again. Their card points to the images where they lie."""

    def _claim(self, paths: Sequence[Path]) -> None:
        require_apart(self.folder, self.source, chain(*self.frames.values()))
        others = [path for path in self.folder.glob("*.yaml") if path != self.card_path and self.outputs.is_own(path)]
        if others and not self.outputs.force:
            raise UnitaxError(
                f"{self.folder} holds the labels of {others[0].name}. Choose another --out, or pass --force."
            )
        self._places = {split: self._place_of_images(split) for split in self.frames}
        # Images that no pattern finds, as they lie inside LabelMe's files, are written out.
        self._copies = {
            (split, frame.key): self.folder / "images" / split / f"{frame.key}.{_extension(frame.image)}"
            for split, place in self._places.items()
            for frame in (() if place else self.frames[split])
        }
        if links := [
            self.folder / "images" / split for split, _ in self._copies if (self.folder / "images" / split).is_symlink()
        ]:
            raise UnitaxError(f"{links[0]} is a link, and images must go there. Choose another --out.")
        self._reserve([self.card_path, *paths, *self._copies.values()])

    def _place_of_images(self, split: str) -> tuple[Path, str, bool] | None:
        """A folder and a pattern that find the split's images under their keys, and whether they find others too."""
        wanted = {(frame.key, frame.image) for frame in self.frames[split]}
        for root, pattern in Pairing(self.source.card, self.source.root, split).image_patterns():
            for level in tops(root):
                found = {base: {file for file in match(base, pattern) if file[0]} for base in level}
                for base, files in (*found.items(), (str(root), set().union(*found.values()))):
                    if wanted <= files:
                        return Path(base), pattern, wanted != files
        return None

    def _image_path(self, split: str, frame: Frame) -> str:
        return str(self._copies.get((split, frame.key), frame.image))

    def _write_card(self, layout: dict[str, str], splits: Mapping[str, Any], **keys: Any) -> Path:
        layouts = []
        for split, place in self._places.items():
            images = {"images": f"images/{split}/**/*"}
            if place:
                relative = os.path.relpath(place[0], self.folder.resolve())
                images = {"images": place[1], "images_in": relative if relative.count("..") <= 2 else str(place[0])}
            else:
                for frame in self.frames[split]:
                    self.outputs.write(self._copies[split, frame.key], file_content(frame.image), durable=False)
            layouts.append(images | layout | {"splits": [split]})
        data = {"format": 1, "name": self.card.name, "root": ".", "layouts": layouts, "splits": splits}
        data |= self.source.card.model_dump(mode="json", include=_OF_IMAGES, exclude_defaults=True)
        data |= self.card.model_dump(mode="json", include=_OF_LABELS, exclude_defaults=True) | keys
        rows = [{key: row[key] for key in row if key not in _OF_SHAPES} for row in self.card.to_data()["classes"]]
        text = dump_yaml(data) + "classes:\n" + "".join(f"  - {inline_yaml(row)}\n" for row in rows)
        self.outputs.write(self.card_path, text)
        return self.card_path


def _extension(image: str) -> str:
    if not image.lower().endswith(".json"):
        return image.rpartition(".")[2]
    with opened(image) as (picture, _):
        return "jpg" if picture.format in ("JPEG", "MPO") else str(picture.format).lower()
