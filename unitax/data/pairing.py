"""Which frames a split has, with every file accounted for."""

import os
import re
import unicodedata
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from unitax.core.files import read_text
from unitax.core.names import join_names, name_key
from unitax.data.card import SHARED_FILES, Card, Layout
from unitax.data.frame import Frame
from unitax.data.lists import KeyFinder, plain_path
from unitax.data.patterns import files_named, match, tops
from unitax.data.selection import Selection
from unitax.data.sources import coco, cvat
from unitax.data.sources.index import open_index
from unitax.data.sources.jsonfile import embedded_image
from unitax.data.sources.panoptic import read_segments

PARSERS = {"coco": coco.parse, "cvat": cvat.parse}
EXTENSIONS = {"labelme": "json", "supervisely": "json", "yolo": "txt"}
_YOLO_LISTS = {"classes", "labels", "train", "val", "valid", "test", "readme.roboflow", "readme.dataset"}

Files = list[tuple[str, str]]  # (key, path)


@dataclass
class SplitIndex:
    frames: list[Frame] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unpaired: list[str] = field(default_factory=list)  # the keys behind the faults that `skip` would cure
    strays: int = 0  # masks without an image, less those whose image is plain to see


class Pairing:
    """One split of a dataset."""

    def __init__(self, card: Card, root: Path, split: str) -> None:
        self.card, self.root, self.split = card, root, split
        self.own_images = card.splits[split].images
        own = [layout for layout in card.layouts if split in layout.splits]
        self.layouts = [] if self.own_images else own or [layout for layout in card.layouts if not layout.splits]
        self.found = SplitIndex()

    def index(self, need_images: bool) -> SplitIndex:
        """The frames of the first pattern or layout that has any files."""
        absent = SplitIndex()
        for pattern in self.own_images:
            self.found = SplitIndex()
            files = self._files(pattern)
            if images := self._unique(files, self._chosen(files)):
                self.found.frames = [Frame(key, path) for key, path in sorted(images.items())]
                return self.found
            absent = self.found if self.found.faults and not absent.faults else absent
        for layout in self.layouts:
            self.found = SplitIndex()
            if self._pair(layout, need_images):
                return self.found
            absent = self.found if self.found.faults and not absent.faults else absent
        for layout in () if absent.faults else self.layouts:
            if images := self._unique(files := self._images(layout), self._chosen(files)):
                return self._half(f"{len(images)} images but no masks")
        return SplitIndex(faults=absent.faults)

    def _half(self, what: str) -> SplitIndex:
        return SplitIndex(faults=[] if self.card.splits[self.split].optional else [self.absence(what)])

    def absence(self, what: str) -> str:
        card = self.card
        forms = self.own_images or [
            f"{Path(layout.images_in or '', layout.images)}  with  {layout.masks}" for layout in self.layouts
        ]
        lines = [
            f"{card.name}: found {what} for the split '{self.split}' in {self.root}"
            + ("." if self.root.is_dir() else ", which is not a folder."),
            "Expected there, with or without the archive's own top folder:",
            *(f"  {self._filled(form)}" for form in forms),
        ]
        if card.download:
            lines.append(f"Download from {card.homepage} and unpack there: {', '.join(card.download)}.")
        lines.append(f"If the data is elsewhere, pass --data-root DIR or --datasets {card.name}=FOLDER.")
        return "\n".join(lines)

    def all_files(self) -> Files:
        """The images and masks that the split's patterns find, before any list chooses among them."""
        files = [file for pattern in self.own_images for file in self._files(pattern)]
        return files + [file for layout in self.layouts for file in self._images(layout) + self._files(layout.masks)]

    def image_patterns(self) -> list[tuple[Path, str]]:
        """Each with the folder in which it starts."""
        own = [(self.root, pattern) for pattern in self.own_images]
        places = own + [(self._image_root(layout), layout.images) for layout in self.layouts]
        return [(root, self._filled(pattern)) for root, pattern in places]

    def _image_root(self, layout: Layout) -> Path:
        return (self.root / Path(layout.images_in).expanduser()).resolve() if layout.images_in else self.root

    def _images(self, layout: Layout, masks: Container[str] | None = None) -> Files:
        """Where a download has two such folders, the one beside the panoptic JSON goes with its masks."""
        root = self._image_root(layout)
        beside = self._files(layout.images, layout.segments, masks, root=root) if layout.segments else None
        return beside or self._files(layout.images, None, masks, root=root)

    def _filled(self, pattern: str) -> str:
        return pattern.replace("{split}", self.card.splits[self.split].folder or self.split)

    def _files(
        self,
        pattern: str,
        beside: str | None = None,
        masks: Container[str] | None = None,
        extension: str = "",
        root: Path | None = None,
    ) -> Files:
        """From the shallowest top folders that have any (and hold the file `beside`).

        When looking for images, `masks` are the files to pass over, and any others that do not fit get a notice.
        """
        pattern = self._filled(pattern)
        for level in tops(root or self.root):
            bases = [base for base in level if not beside or Path(base, self._filled(beside)).exists()]
            matches = [
                file for base in bases for file in match(base, pattern, extension) if file[1] not in (masks or ())
            ]
            if any(key for key, _ in matches):
                break
        if masks is not None and (misfits := [path for key, path in matches if key is None]):
            self.found.notices.append(
                f"{self.card.name}: not used, as they do not fit {pattern}: {join_names(misfits, 3)}."
            )
        return [(key, path) for key, path in matches if key]

    def _chosen(self, files: Files) -> set[str]:
        selection = Selection(self.card, self.root, lambda split: Pairing(self.card, self.root, split).all_files())
        keys = selection.choose(self.split, files) if files else set()
        self.found.faults += selection.faults
        self.found.notices += selection.notices
        return keys

    def _unique(self, files: Files, chosen: Container[str]) -> dict[str, str]:
        by_key: dict[str, str] = {}
        for key, path in files:
            if key in chosen and by_key.setdefault(key, path) != path:
                self.found.faults.append(f"{by_key[key]} and {path} are both frame '{key}'. Remove one.")
                self.found.unpaired.append(key)
        return by_key

    def _unpaired(self, key: str, fault: str, other_way: str = "") -> None:
        self.found.unpaired.append(key)
        self.found.faults.append(
            f"{fault} Restore it, remove the frame, or list '{key}' under 'skip:' in the card.{other_way}"
        )

    def _pair(self, layout: Layout, need_images: bool) -> bool:
        """Whether the split lies this way."""
        if layout.encoding in SHARED_FILES:
            return self._pair_shared(layout, need_images)
        mask_files = self._files(layout.masks, layout.segments, extension=EXTENSIONS.get(layout.encoding, ""))
        if not mask_files:
            return False
        instance_files = self._files(layout.instances) if layout.instances else []
        image_files = self._images(layout, {path for _, path in mask_files + instance_files})
        if layout.encoding in EXTENSIONS:
            mask_files, image_files = _sorted_out(layout, mask_files, image_files)
        chosen = self._chosen(mask_files + image_files)
        masks, images, instances = (self._unique(files, chosen) for files in (mask_files, image_files, instance_files))
        no_mask = "background" if layout.encoding == "yolo" and self.card.no_mask == "error" else self.card.no_mask
        if not masks and not (images and no_mask == "background"):
            return False
        if need_images and not images:
            self.found = self._half(f"{len(masks)} masks but no images")
            return True
        segments = None
        if layout.segments:
            segments = read_segments(map(Path, files_named(self.root, self._filled(layout.segments))))
        # Also those that are skipped: without its file, the image that one was meant for would be all background.
        with_image = {key for key, _ in image_files}
        strays = {_loosely(key): path for key, path in mask_files if key not in with_image}
        for key in sorted(masks.keys() | images.keys()):
            image, stem = images.get(key, ""), key.rpartition("/")[2]
            if key not in masks and no_mask == "error":
                other_way = " If such images show nothing, set 'no_mask: background'."
                self._unpaired(key, f"{image} has no mask like {self._filled(layout.masks)}.", other_way)
            elif key not in masks and no_mask == "background" and (stray := strays.get(_loosely(key))):
                self.found.strays -= 1
                self.found.unpaired.append(key)
                self.found.faults.append(f"{image} has no labels, and {stray} has no image. Give both one name.")
            elif key not in masks:
                if no_mask == "background":
                    self.found.frames.append(Frame(key, image, image, "empty", shapes_digest="empty"))
            elif need_images and not image:
                self.found.strays += 1
                self._unpaired(key, f"{masks[key]} has no image like {self._filled(layout.images)}.")
            elif segments is not None and stem not in segments:
                self._unpaired(key, f"{masks[key]} has no entry in {layout.segments}.")
            else:
                frame = Frame(
                    key,
                    image,
                    masks[key],
                    layout.encoding,
                    instances.get(key, ""),
                    segments[stem] if segments else None,
                )
                self.found.frames.append(replace(frame, names=_names(frame, layout.names)) if layout.names else frame)
        if instances and (lacking := sorted(masks.keys() - instances.keys())):
            self.found.notices.append(
                f"{self.card.name}: no iIoU, as these frames have no instance file: {join_names(lacking, 3)}."
            )
        return True

    def _pair_shared(self, layout: Layout, need_images: bool) -> bool:
        """The annotation files say which images belong to the split, as a folder may hold those of several."""
        sources = files_named(self.root, self._filled(layout.masks))
        if not sources:
            return False
        image_files = self._images(layout)
        frames, clashes = self._listed(layout, sources, dict(image_files))
        listed = [(key, path) for key, path in image_files if key in frames or self.card.no_mask == "background"]
        chosen = self._chosen([*listed, *((key, key) for key, frame in frames.items() if not frame.image)])
        images = self._unique(listed, chosen)
        if need_images and chosen and not images:
            self.found = self._half(f"{len(chosen)} frames in {sources[0]} but none of their images")
            return True
        for key in sorted(chosen):
            frame = frames.get(key) or Frame(key, images[key], images[key], "empty", shapes_digest="empty")
            if key in clashes:
                self._unpaired(key, clashes[key])
            elif need_images and not frame.image:
                self._unpaired(
                    key, f"{frame.mask} lists '{key}', which is no image like {self._filled(layout.images)}."
                )
            else:
                self.found.frames.append(frame)
        return bool(chosen)

    def _listed(
        self, layout: Layout, sources: Iterable[str], images: dict[str, str]
    ) -> tuple[dict[str, Frame], dict[str, str]]:
        """The files' frames by key, and why some cannot be used."""
        frames: dict[str, Frame] = {}
        clashes, finder = {}, None
        flat = not any("/" in key for key in images)
        subset = layout.subset and name_key(self._filled(layout.subset))
        for source in sources:
            index = open_index(Path(source), PARSERS[layout.encoding])
            for name, its_subset, shapes_digest, offset, length in index.entries:
                if subset and name_key(its_subset) != subset:
                    continue
                key = plain_path(name)
                keys = [stem] if flat and (stem := key.rpartition("/")[2]) in images else []  # as in most exports
                if not keys:
                    finder = finder or KeyFinder(images, images.items())
                    keys = _nearest(finder.find(name, every="*" in layout.masks), images, source, its_subset, name)
                key = keys[0] if len(keys) == 1 else key
                if len(keys) > 1:
                    clashes[key] = f"'{name}' in {source} could be any of {join_names((images[k] for k in keys), 3)}."
                if key in frames and frames[key].shapes_digest != shapes_digest:
                    clashes[key] = f"'{key}' is listed twice with different shapes, in {source}."
                image = images[key] if len(keys) == 1 else ""
                place = (index.path, offset, length)
                frames[key] = Frame(key, image, source, layout.encoding, shapes_digest=shapes_digest, place=place)
        return frames, clashes


def _nearest(keys: list[str], images: dict[str, str], source: str, subset: str, name: str) -> list[str]:
    """Of images with one name, those nearest to the annotation file, in their subset's folder, with its extension."""
    if len(keys) < 2:
        return keys
    ranks = [
        (len(os.path.commonpath([images[key], source])), subset in key.split("/"), images[key].endswith(name[-4:]))
        for key in keys
    ]
    return [key for key, rank in zip(keys, ranks, strict=True) if rank == max(ranks)]


def _sorted_out(layout: Layout, masks: Files, images: Files) -> tuple[Files, Files]:
    """Without the lists that lie among YOLO's labels, and with the LabelMe files that are their own image."""
    known = {key for key, _ in images}
    alone = [(key, path) for key, path in masks if key not in known]
    if layout.encoding == "yolo":
        lists = {path for key, path in alone if key.rpartition("/")[2].lower() in _YOLO_LISTS}
        masks = [(key, path) for key, path in masks if path not in lists]
    if layout.encoding == "labelme":
        images = images + [(key, path) for key, path in alone if embedded_image(Path(path))]
    return masks, images


def _loosely(key: str) -> str:
    """Without what differs in a mistyped name: letter case, accents, separators, leading zeros and ' (1)'."""
    plain = re.sub(r"\s*\(\d+\)$", "", unicodedata.normalize("NFKD", key).casefold())
    return " ".join(re.findall(r"[^\W\d_]|[1-9]\d*|0(?!\d)|/", plain))


def _names(frame: Frame, file: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in read_text(Path(frame.mask).parent / file).strip().splitlines())
