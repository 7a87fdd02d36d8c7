"""What a folder holds besides images: class lists, and files that unitax cannot use."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file
from unitax.core.names import join_names
from unitax.data.patterns import EXTENSIONS, entries
from unitax.drafting.classlist import Listed, read_class_list

_CLASS_LIST = re.compile(r".*(class|label|categor|palette|colou?r|names).*\.(txt|csv|tsv|json)", re.I)
_SETTINGS = re.compile(r"config\.json|data(set)?\.(json|ya?ml)|meta\.json", re.I)  # some of these hold a class list
_IN_SETTINGS = re.compile(rb'"(id2label|labels|classes)"|^names:', re.M)
_NO_CLASS_LIST = re.compile(r"readme|licen[cs]e|weight|count|stat|freq|(?<![a-z])(train|val|valid|test)(?![a-z])", re.I)
_SURELY = re.compile("class|labelmap|id2label", re.I)  # if such a file cannot be read, the user must know at once
_PER_IMAGE = re.compile(  # a table of images, by its heading or its rows
    rb'^[^\n\d{\[]*\b(file_?name|file|image|image_?id|path)"?[,;\t][^\n]*\n\s*\S|\.(png|jpe?g|tiff?)\b', re.I
)
_UNREAD = {
    "HEIC photos, which need converting to JPEG": "heic heif hif",
    "videos, whose frames need saving as images": "mp4 mov avi mkv webm m4v mpg mpeg wmv mts",
    "camera raw files, which need converting to TIFF or JPEG": "dng cr2 cr3 nef arw raf orf rw2",
    "arrays or volumes, which need saving as PNG or TIFF": "npy npz mat h5 nii nii.gz nrrd mha dcm exr czi nd2",
    "archives, which need unpacking": "zip tar tar.gz tgz 7z rar",
}


@dataclass(frozen=True)
class Folder:
    """Paths are relative to the root, and the shallowest come first."""

    root: Path
    images: list[PurePosixPath]
    others: list[PurePosixPath]

    @staticmethod
    def at(root: Path) -> "Folder":
        if not root.is_dir():
            raise UnitaxError(f"{root} is not a folder.")
        folder = Folder(root, [], [])
        for path in sorted(_walk(str(root), PurePosixPath(), frozenset()), key=lambda path: len(path.parts)):
            (folder.images if path.suffix[1:].lower() in EXTENSIONS else folder.others).append(path)
        return folder

    def unread(self) -> list[str]:
        """A sentence for each kind of file that may hold frames or labels, but cannot be read."""
        sentences = []
        for kind, extensions in _UNREAD.items():
            endings = tuple(f".{extension}" for extension in extensions.split())
            if paths := [path for path in self.others if path.name.lower().endswith(endings)]:
                sentences.append(f"not read are {kind}: {join_names(paths, 3)}.")
        return sentences

    def class_list(self, notes: list[str]) -> tuple[Path, list[Listed]] | None:
        """The shallowest class list. Several at one depth must agree, as Roboflow's copies do."""
        stems = {path.stem for path in self.images}
        likely = (path for path in self.others if path.stem not in stems and _is_class_list(self.root / path))
        for _, level in groupby(likely, key=lambda path: len(path.parts)):
            paths, lists = [], []
            for path in (self.root / path for path in level):
                try:
                    lists.append(read_class_list(path))
                    paths.append(path)
                except UnitaxError as error:
                    if _SURELY.search(path.name):
                        raise
                    notes.append(f"{path.name} is not the class list. {error}")
            if any(not _agree(found, lists[0]) for found in lists):
                raise UnitaxError(f"These class lists differ: {join_names(paths, 4)}. Choose one with --classes FILE.")
            if lists:
                fullest = max(lists, key=lambda found: (bool(found[0].color), bool(found[-1].id)))
                return paths[lists.index(fullest)], fullest
        return None

    def names_beside(self, masks: list[str]) -> str | None:
        """The name of the class list that each mask has to itself, as in LabelMe's folder for each image."""
        homes = {Path(mask).parent for mask in masks}
        lists = [self.root / path for path in self.others if _CLASS_LIST.fullmatch(path.name) and path.suffix == ".txt"]
        counts = Counter(path.name for path in lists if path.parent in homes)
        own = [name for name, count in counts.items() if count > len(masks) / 2]
        return own[0] if own and len(homes) == len(masks) else None


def _walk(folder: str, relative: PurePosixPath, above: frozenset[str]) -> Iterator[PurePosixPath]:
    if (real := os.path.realpath(folder)) not in above:  # a link may lead back up
        for entry in entries(folder):
            if entry.is_dir():
                yield from _walk(entry.path, relative / entry.name, above | {real})
            else:
                yield relative / entry.name


def _is_class_list(path: Path) -> bool:
    if _SETTINGS.fullmatch(path.name):
        return bool(_IN_SETTINGS.search(read_file(path)))
    if not _CLASS_LIST.fullmatch(path.name) or _NO_CLASS_LIST.search(path.name):
        return False
    return not _PER_IMAGE.search(read_file(path)[:200])


def _agree(one: list[Listed], other: list[Listed]) -> bool:
    """Whether two lists name the same classes in the same order, and differ in nothing that both of them give."""
    return len(one) == len(other) and all(
        a.name == b.name and (None in (a.id, b.id) or a.id == b.id) and (not a.color or b.color in (None, a.color))
        for a, b in zip(one, other, strict=True)
    )
