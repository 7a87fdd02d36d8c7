"""The annotation files of labelling tools in a folder, each with the images that it describes."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unitax.core.files import read_file
from unitax.core.words import split_named
from unitax.data.card import SHARED_FILES, Encoding
from unitax.data.frame import Frame
from unitax.data.lists import plain_path
from unitax.data.pairing import PARSERS
from unitax.data.patterns import files_like, without_extension
from unitax.data.sources.index import MAX_BYTES, Label, open_index
from unitax.data.sources.jsonfile import embedded_image

_SAMPLE = 20  # files of a folder that are looked into before it is passed over
_NO_PHOTOS = re.compile("mask|label|annot|seg|gt|truth|vis|overlay|preview|depth", re.IGNORECASE)
_YOLO_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*\d+(?:\.0*)?((?:[ \t]+[-+.\deE]+){4,})")


@dataclass
class Batch:
    """One annotation file of many frames (in CVAT, one subset of it), or one folder with a file for each frame."""

    encoding: Encoding
    path: str  # like all paths here, relative to the dataset's folder
    subset: str = ""
    labels: list[Label] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)  # with the image's name as the key; at first without images
    split: str | None = None
    shapes: Counter[tuple[str, str | int]] = field(default_factory=Counter)  # by kind and label

    @property
    def folder(self) -> str:
        return folder_of(self.path) if self.encoding in SHARED_FILES else self.path

    @property
    def masks(self) -> int:
        return sum(count for (kind, _), count in self.shapes.items() if kind == "mask")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def _stem(name: str) -> str:
    return plain_path(name).rpartition("/")[2].casefold()


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        start = len(os.path.join(root, ""))
        self.files = [path[start:].replace(os.sep, "/") for path in files_like(root, "**/*")]
        self.images: dict[str, list[str]] = defaultdict(list)  # by stem
        for path in self.files:
            if without_extension(path) != path:
                self.images[_stem(path)].append(path)

    def has_twins(self, folders: set[str]) -> bool:
        """Whether one of the folders has images that differ only in their extension."""
        places = ([folder_of(path) for path in paths if folder_of(path) in folders] for paths in self.images.values())
        return any(len(set(found)) < len(found) for found in places)

    def batches(self) -> Iterator[Batch]:
        groups = defaultdict(list)
        for path in self.files:
            groups[folder_of(path), path.rpartition(".")[2].lower()].append(path)
        for (folder, extension), paths in groups.items():
            if extension not in ("json", "xml", "txt"):
                continue
            if extension == "txt":
                paths = [
                    path for path in paths if _stem(path[:-4]) in self.images and (self.root / path).stat().st_size
                ]
            found = Counter(filter(None, map(self._encoding, paths[:_SAMPLE])))
            if own := next((encoding for encoding, _ in found.most_common() if encoding not in SHARED_FILES), None):
                files = groups[folder, extension]
                frames = [Frame(os.path.basename(p).rpartition(".")[0], "", str(self.root / p), own) for p in files]
                yield Batch(own, folder, frames=frames)
            for path in paths[: _SAMPLE if own else None] if found.keys() & SHARED_FILES else ():
                if (encoding := self._encoding(path)) and encoding in SHARED_FILES:
                    yield from self._shared(encoding, path)

    def _encoding(self, path: str) -> Encoding | None:
        """By a look at the text, so that a damaged file is still known for what it is, and then refused as that."""
        file = self.root / path
        if file.stat().st_size > MAX_BYTES:
            return None
        content = read_file(file)
        if (charset := json.detect_encoding(content)) not in ("utf-8", "utf-8-sig"):
            content = content.decode(charset, "replace").encode()

        def has(*keys: str) -> bool:
            return all(f'"{key}"'.encode() in content for key in keys)

        if path.lower().endswith(".txt"):
            line = _YOLO_LINE.match(content[:1000])
            return "yolo" if line and ("label" in path.lower() or not re.search(rb"\s[2-9]|\s\d\d", line[1])) else None
        if path.lower().endswith(".xml"):
            return "cvat" if b"<annotations" in content and re.search(rb"<(image|track)\s", content) else None
        if has("images", "categories", "annotations"):
            return None if has("segments_info") else "coco"
        if has("shapes") and (has("imagePath") or has("label", "points")):
            return "labelme"
        return "supervisely" if has("objects", "size") and (has("classTitle") or has("tags")) else None

    def _shared(self, encoding: Encoding, path: str) -> Iterator[Batch]:
        source = self.root / path
        index = open_index(source, PARSERS[encoding])
        batches: dict[str, Batch] = {}
        for name, subset, shapes_digest, offset, length in index.entries:
            batch = batches.setdefault(subset, Batch(encoding, path, subset, index.labels))
            place = (index.path, offset, length)
            batch.frames.append(Frame(name, "", str(source), encoding, shapes_digest=shapes_digest, place=place))
        yield from batches.values()

    def images_of(self, batch: Batch) -> list[str]:
        """The image of each frame, or ''. Names recur in other splits and among masks, so the best fit counts."""
        kinds: dict[str, tuple[bool, bool, int, int]] = {}  # by folder

        def rank(name: str, image: str) -> tuple[object, ...]:
            if (folder := folder_of(image)) not in kinds:
                kinds[folder] = _kind_of_folder(batch, folder)
            ending = common_start(name.replace("\\", "/").split("/")[::-1], image.split("/")[::-1])
            return (*kinds[folder][:2], len(ending), *kinds[folder][2:], not image.lower().endswith(".png"))

        found = []
        for frame in batch.frames:
            ranked = [(rank(frame.key, image), image) for image in self.images.get(_stem(frame.key), ())]
            found.append(max(ranked)[1] if ranked else "")
        if kinds:
            best = max(kind[:2] for kind in kinds.values())
            folders = Counter(folder_of(image) for image in found if image and kinds[folder_of(image)][:2] == best)
            usual = dict(folders.most_common(None if batch.encoding in SHARED_FILES else 1))
            found = [image if image and folder_of(image) in usual else "" for image in found]
        for index, frame in enumerate(batch.frames if batch.encoding == "labelme" else ()):
            if not found[index] and embedded_image(Path(frame.mask)):
                found[index] = Path(frame.mask).relative_to(self.root).as_posix()
        return found


def _kind_of_folder(batch: Batch, folder: str) -> tuple[bool, bool, int, int]:
    """Whether it may hold photos, and those of the batch's split; and how alike their paths are."""
    theirs, ours = folder.split("/"), batch.folder.split("/")
    shared = len(common_start(theirs, ours))
    rest = "/".join(theirs[shared:])
    split = split_named(rest)
    alike = len(set(theirs) & {*ours, batch.subset}) + (split is not None and split == batch.split)
    return not _NO_PHOTOS.search(rest), split is None or batch.split in (None, split), shared, alike


def common_start(*lists: Sequence[str]) -> list[str]:
    count = 0
    while all(count < len(items) and items[count] == lists[0][count] for items in lists):
        count += 1
    return list(lists[0][:count])
