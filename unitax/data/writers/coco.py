"""COCO JSON, as annotations/instances_SPLIT.json: one RLE for each class in each image."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import dropwhile
from pathlib import Path
from typing import Any, TextIO

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from unitax.core.errors import UnitaxError
from unitax.core.outputs import Outputs
from unitax.data.frame import Frame
from unitax.data.reader import pixels_per_row
from unitax.data.writers.base import CardWriter


def encoded(rows: np.ndarray) -> dict[str, Any]:
    """A frame's size, and an annotation for each of its rows but -1."""
    by_columns = cv2.transpose(rows.astype(np.int16, copy=False))
    shapes = []
    for row in np.flatnonzero(pixels_per_row(by_columns, int(by_columns.max()) + 1)).tolist():
        rle = coco_mask.encode((by_columns == row).view(np.uint8).T)
        extent = {"area": int(coco_mask.area(rle)), "bbox": coco_mask.toBbox(rle).tolist()}
        shapes.append((row, {"segmentation": rle | {"counts": rle["counts"].decode()}, **extent, "iscrowd": 0}))
    return {"height": rows.shape[0], "width": rows.shape[1], "shapes": shapes}


class CocoFile:
    """Annotations go to the file as they come. Only the list of images stays in memory."""

    def __init__(self, file: TextIO, ids: Sequence[int]) -> None:
        self._file, self._ids, self._count = file, ids, 0
        self.images: list[dict[str, Any]] = []

    def add(self, file_name: str, rows: np.ndarray) -> None:
        """`rows` [H, W] are positions in the list of classes, or -1."""
        self.add_encoded(file_name, encoded(rows))

    def add_encoded(self, file_name: str, frame: dict[str, Any]) -> None:
        image = len(self.images) + 1
        self.images.append({"id": image, "file_name": file_name, "height": frame["height"], "width": frame["width"]})
        for row, shape in frame["shapes"]:
            self._count += 1
            entry = {"id": self._count, "image_id": image, "category_id": self._ids[row], **shape}
            self._file.write(("," if self._count > 1 else "") + f"\n{json.dumps(entry)}")


@contextmanager
def coco_file(
    outputs: Outputs, path: Path, names: Sequence[str], ids: Sequence[int], labelled_by: str = ""
) -> Iterator[CocoFile]:
    """The file appears once the block succeeds. If a class has id 0, which tools take for none, all ids rise by one."""
    ids = [int(id) + (0 in ids) for id in ids]
    categories = [{"id": id, "name": name, "supercategory": ""} for id, name in zip(ids, names, strict=True)]
    info = {"description": f"Model-labelled by {labelled_by}" if labelled_by else ""}
    with outputs.replacing(path) as temporary, open(temporary, "w", encoding="ascii") as file:
        file.write(
            f'{{"info": {json.dumps(info)}, "licenses": [], "categories": {json.dumps(categories)}, "annotations": ['
        )
        yield (written := CocoFile(file, ids))
        file.write(f'\n], "images": {json.dumps(written.images)}}}\n')


class CocoWriter(CardWriter):
    def _prepare(self) -> None:
        self._claim([self._path(split) for split in self.frames])
        for split in self.frames:
            link = self.folder / "images" / split
            entry = self.folder.resolve() / "images" / split
            is_read = any(Path(frame.image).is_relative_to(entry) for some in self.frames.values() for frame in some)
            is_free = not os.path.lexists(link) or (link.is_symlink() and self.outputs.force and not is_read)
            if not is_free and self._home(split).resolve() != link.resolve():
                raise UnitaxError(f"{link} is in the way of a link to the images. Choose another --out.")

    def _home(self, split: str) -> Path:
        """The folder in which the file's names start. They keep all that wildcards match, which tells frames apart."""
        if not (place := self._places[split]):
            return self.folder / "images" / split
        parts = dropwhile(lambda part: "*" not in part, place[1].split("/"))
        fixed = sum("*" not in part for part in parts if part not in ("", "."))
        folders = {Path(frame.image).parents[frame.key.count("/") + fixed] for frame in self.frames[split]}
        common, link = Path(os.path.commonpath(folders)), (self.folder / "images" / split).resolve()
        return link if common.is_relative_to(link) else common

    def _link(self, link: Path, home: Path) -> None:
        """Other tools look for a split's images in images/SPLIT."""
        with suppress(OSError):  # some file systems have no links, and the card needs none
            link.parent.mkdir(exist_ok=True)
            if link.resolve() != home.resolve():
                link.unlink(missing_ok=True)
                link.symlink_to(home, target_is_directory=True)

    def _path(self, split: str) -> Path:
        return self.folder / "annotations" / f"instances_{split}.json"

    def add(self, split: str, frame: Frame, rows: np.ndarray) -> None:
        self._keep(split, frame, json.dumps(encoded(self._at_image_size(frame, rows))))

    def finish(self) -> Path:
        ids = [entry.ids[0] for entry in self.card.table]
        for split, frames in self.frames.items():
            paths = [self._image_path(split, frame) for frame in frames]
            home = self._home(split)
            with coco_file(self.outputs, self._path(split), self.card.names, ids, self.card.labelled_by) as file:
                for frame, path in zip(frames, paths, strict=True):
                    file.add_encoded(Path(path).relative_to(home).as_posix(), json.loads(self._kept(split, frame)))
            if self._places[split]:
                self._link(self.folder / "images" / split, home)
        layout = {"masks": "annotations/instances_{split}.json", "encoding": "coco"}
        card = self._write_card(layout, {split: {} for split in self.frames}, undrawn="void")
        self._drop_pieces()
        return card
