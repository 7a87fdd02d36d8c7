"""A zip in the format 'CVAT for images 1.1': annotations.xml with a mask for each class, and images/SPLIT/."""

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, ZipFile

import cv2
import numpy as np

from unitax.core.names import printable
from unitax.data.frame import Frame
from unitax.data.images import encode, file_content, is_tiff, opened, orientation, run_lengths
from unitax.data.reader import Reader, pixels_per_row
from unitax.data.writers.base import Writer


class CvatWriter(Writer):
    def _prepare(self) -> None:
        self._zip = self.folder / f"{self.card.name}.zip"
        self._reader = Reader(self.source.card)
        self._reserve([self._zip])

    def add(self, split: str, frame: Frame, rows: np.ndarray) -> None:
        rows = self._at_image_size(frame, rows)
        masks = []
        for row in np.flatnonzero(pixels_per_row(rows, len(self.card.table))).tolist():
            inside = (rows == row).view(np.uint8)
            left, top, width, height = cv2.boundingRect(inside)
            (values,), lengths = run_lengths(inside[top : top + height, left : left + width])
            runs = ", ".join(map(str, [0] * int(values[0]) + lengths.tolist()))  # the first run lies outside
            box = {"left": left, "top": top, "width": width, "height": height}
            masks.append({"label": printable(self.card.table[row].name), "rle": runs, **box})
        self._keep(split, frame, json.dumps([rows.shape, masks]))

    def finish(self) -> Path:
        with self.outputs.replacing(self._zip) as temporary, ZipFile(temporary, "w", ZIP_DEFLATED) as archive:
            names = {}
            for split, frame in self._all():
                extension, content = self._picture(frame)
                names[split, frame.key] = name = printable(f"{frame.key}.{extension}")
                archive.writestr(f"images/{printable(split)}/{name}", content, compresslevel=0)
            with archive.open("annotations.xml", "w", force_zip64=True) as file:
                file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
                file.write(_xml(self._meta()))
                for id, (split, frame) in enumerate(self._all()):
                    file.write(_xml(self._image(id, names[split, frame.key], split, frame)))
                file.write(b"</annotations>\n")
        self._drop_pieces()
        return self._zip

    def _all(self) -> Iterator[tuple[str, Frame]]:
        return ((split, frame) for split, frames in self.frames.items() for frame in frames)

    def _picture(self, frame: Frame) -> tuple[str, bytes]:
        """The file itself where CVAT shows it as the network sees it, and else a PNG of that."""
        content = file_content(frame.image)
        if not self.source.card.pixels and not is_tiff(content):
            with opened(frame.image, content) as (picture, _):
                if picture.format in ("JPEG", "PNG") and picture.mode in ("RGB", "L") and orientation(picture) == 1:
                    extension = frame.image.rpartition(".")[2]
                    return picture.format.lower() if extension.lower() == "json" else extension, content
        return "png", encode(self._reader.image(frame))

    def _meta(self) -> Element:
        meta = Element("meta")
        project = _child(meta, "project", name=self.card.name)
        SubElement(project, "subsets").text = "\n".join(map(printable, self.frames))
        tasks, labels = SubElement(project, "tasks"), SubElement(project, "labels")
        for id, (split, frames) in enumerate(self.frames.items()):
            _child(tasks, "task", id=id, name=split, size=len(frames), mode="annotation", subset=split)
        for entry in self.card.table:
            _child(labels, "label", name=entry.name, color=f"#{bytes(entry.color).hex()}", type="any", attributes="")
        return meta

    def _image(self, id: int, name: str, split: str, frame: Frame) -> Element:
        (height, width), masks = json.loads(self._kept(split, frame))
        image = Element("image", id=str(id), name=name, subset=printable(split), width=str(width), height=str(height))
        source = "auto" if self.card.labelled_by else "file"
        for mask in masks:
            keys = {key: str(value) for key, value in mask.items()}
            SubElement(image, "mask", keys, source=source, occluded="0", z_order="0")
        return image


def _child(parent: Element, tag: str, **texts: object) -> Element:
    child = SubElement(parent, tag)
    for key, text in texts.items():
        SubElement(child, key).text = printable(str(text))  # XML cannot hold control characters
    return child


def _xml(element: Element) -> bytes:
    indent(element)
    return tostring(element, "unicode").encode() + b"\n"
