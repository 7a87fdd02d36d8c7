"""Drafting a card from a folder of images and their labels."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import bundled, read_text
from unitax.core.names import join_names, name_key, printable
from unitax.core.progress import SILENT, Progress
from unitax.core.schema import validate
from unitax.core.words import bare
from unitax.core.yamlfile import dump_yaml, inline_yaml
from unitax.data.card import SHAPES, Card, read_card
from unitax.data.dataset import Dataset, Frame, SplitIndex
from unitax.drafting.classlist import Listed, read_class_list
from unitax.drafting.classtable import class_table
from unitax.drafting.exports import BoxesOnly, find_export
from unitax.drafting.folder import Folder
from unitax.drafting.layout import guess_layout
from unitax.drafting.levels import measure_pixels
from unitax.drafting.looks import by_products, look_at, masks_follow_stored_pixels
from unitax.drafting.numbering import ClassList
from unitax.drafting.panoptic import find_segments
from unitax.drafting.rows import Row, keep_names_apart, listed_rows, settle_void
from unitax.drafting.splits import copies_in_train, given_splits, held_out
from unitax.drafting.survey import survey_masks


@dataclass(frozen=True)
class Choices:
    """What the user says, where drafting would otherwise guess."""

    classes: Path | None = None
    first_id: int | None = None
    images: str | None = None
    masks: str | None = None


@dataclass(frozen=True)
class Draft:
    text: str
    summary: str
    assumptions: list[str]


@dataclass
class _Card:
    """A card in the making."""

    folder: Folder
    keys: dict[str, Any]
    rows: list[Row] = field(default_factory=lambda: [{"id": 0, "name": "background"}])
    notes: list[str] = field(default_factory=list)
    source: str = ""  # of the classes

    def validated(self) -> Card:
        return validate(Card, self.keys | {"classes": self.rows}, f"the card drafted for {self.folder.root}")

    def indexes(self) -> dict[str, SplitIndex]:
        dataset = Dataset(self.validated(), self.folder.root)
        return {split: dataset.index(split) for split in dataset.card.splits}

    def frames(self) -> dict[str, list[Frame]]:
        indexes = self.indexes()
        raise_all([fault for index in indexes.values() for fault in index.faults])
        return {split: index.frames for split, index in indexes.items() if index.frames}

    def skip(self, unwanted: Mapping[str, Collection[str]], why: str) -> None:
        """Leave out these keys of each split, where the user sees them. Another split may have the same key."""
        keys = sorted({key for found in unwanted.values() for key in found})
        if not keys:
            return
        kept = {f.key for s, index in self.indexes().items() for f in index.frames if f.key not in unwanted.get(s, ())}
        for split, found in unwanted.items():
            for key in sorted(set(found)):
                (self.keys["splits"][split] if key in kept else self.keys).setdefault("skip", []).append(key)
        self.notes.append(f"{why} are to be skipped: {join_names(keys, 5)}.")


def draft_card(folder: Path, name: str, out: Path, choices: Choices, progress: Progress = SILENT) -> Draft:
    """The text of a card that is to be saved in the folder `out`."""
    if name_key(name) in bundled("datasets"):
        raise UnitaxError(
            f"'{name}' is a bundled dataset, whose meanings would be applied. Choose another --name, or if this is "
            f"that dataset, use it with no card of your own: --datasets {name}={folder}"
        )
    root = folder.expanduser().resolve()
    relative = os.path.relpath(root, out.resolve())
    keys = {"format": 1, "name": name, "homepage": "unknown", "licence": "unknown"}
    card = _Card(Folder.at(root), keys | {"root": relative if relative.count("..") <= 2 else str(root)})
    _find_labels(card, choices, progress)
    _skip_unpaired(card)
    if not card.source:
        _find_classes(card, choices, progress)
    frames = _settle_splits(card)
    if pixels := measure_pixels([frame.image for frame in frames["train"]], card.notes, progress):
        card.keys["pixels"] = pixels
    notes = list(dict.fromkeys(card.notes + card.folder.unread()))

    head = ["Drafted by 'unitax data init'. Read it, and correct what it got wrong.", *(f"Assumed: {n}" for n in notes)]
    body = dump_yaml(card.keys) + "classes:\n" + "".join(f"  - {inline_yaml(row)}\n" for row in card.rows)
    return Draft("".join(f"# {printable(line)}\n" for line in head) + body, _summary(card, frames), notes)


def _summary(card: _Card, frames: dict[str, list[Frame]]) -> str:
    done = card.validated()
    counts = ", ".join(f"{len(found)} {split}" for split, found in frames.items())
    lines = [f"{counts} frames; {len(done.table)} classes{card.source}."]
    lines += [f"  Images: {layout.images}\n  Labels: {layout.masks}" for layout in done.layouts]
    classes = (f"{entry.ids[0]} '{entry.name}'" + ("" if entry.scored else " (not scored)") for entry in done.table)
    return "\n".join([*lines, f"  Classes: {join_names(classes)}"])


def _find_labels(card: _Card, choices: Choices, progress: Progress) -> None:
    """A labelling tool's shapes come before mask images, unless the user chose masks or the shapes are all boxes."""
    try:
        export = None if choices.masks else find_export(card.folder.root, progress)
    except BoxesOnly as boxes:
        try:
            return _find_masks(card, choices)
        except UnitaxError:
            raise boxes from None
    if not export:
        return _find_masks(card, choices)
    if choices.images or choices.first_id is not None or (choices.classes and export.tool != "YOLO"):
        raise UnitaxError(
            f"{card.folder.root} is a {export.tool} export, which names its own classes and images. Leave out "
            "--classes, --first-id and --images, or choose mask images with --masks."
        )
    card.keys |= export.keys
    card.rows, card.notes, card.source = export.classes, [*export.notes], f" from {export.tool}"
    if choices.classes:
        names = {row["id"]: row["name"] for row in listed_rows(read_class_list(choices.classes))}
        card.rows = [
            row if row["name"] == "background" else row | {"name": names.get(row["id"], row["name"])}
            for row in card.rows
        ]
        keep_names_apart(card.rows, card.notes)
        card.notes = [note for note in card.notes if "named by their numbers" not in note]
    pictures = (path for path in card.folder.images if re.search("mask|panoptic|segmentation", str(path), re.I))
    if (first := next(pictures, None)) and look_at(str(card.folder.root / first)).drawn:
        card.notes.append(f"the labels are the shapes, not masks such as {first}. Choose those with --masks.")


def _find_masks(card: _Card, choices: Choices) -> None:
    guess = guess_layout(card.folder, choices.images, choices.masks)
    splits: dict[str, Any] = {split: {} if word == split else {"folder": word} for split, word in guess.folders.items()}
    if splits and "train" not in splits:
        raise UnitaxError(
            f"{card.folder.root} has labels for {join_names(splits)}, but none for training. Name one folder 'train'."
        )
    for split, keys in guess.only.items():
        splits[split]["only"] = keys
        splits["train"].setdefault("without", []).append(split)
    card.keys |= {"layouts": [{"images": guess.images, "masks": guess.masks}], "splits": splits or {"train": {}}}
    card.notes += guess.assumptions
    if panoptic := find_segments(card.folder.root, guess):
        segments, categories = panoptic
        card.keys["layouts"][0] |= {"encoding": "panoptic", "segments": segments}
        card.rows, card.source = listed_rows(categories), f" from {segments}"
        keep_names_apart(card.rows, card.notes)
        card.keys["void"] = settle_void(card.rows, card.notes)


def _skip_unpaired(card: _Card) -> None:
    """No file without a partner blocks the card."""
    for split, index in card.indexes().items():
        if split != "train" and not index.frames:
            del card.keys["splits"][split]
            card.notes.append(f"the split '{split}' is not used, as none of its images has labels.")
    if card.keys["layouts"][0].get("encoding") not in SHAPES:  # each tool has its own rule for those
        _skip_images_without_masks(card)
    elif card.keys["layouts"][0]["encoding"] == "yolo":
        _skip_images_of_stray_labels(card)
    card.skip(
        {split: index.unpaired for split, index in card.indexes().items()}, "files with no partner, or with several,"
    )


def _skip_images_of_stray_labels(card: _Card) -> None:
    """In YOLO an image without a file shows nothing, unless there are enough files without an image to be theirs."""
    doubtful = {}
    for split, index in card.indexes().items():
        empty = [frame.key for frame in index.frames if frame.encoding == "empty"]
        doubtful[split] = empty if len(empty) <= index.strays else []
    card.skip(doubtful, "images without labels, beside label files without an image that may be theirs,")


def _skip_images_without_masks(card: _Card) -> None:
    indexes = replace(card, keys=card.keys | {"no_mask": "background", "undrawn": "void"}).indexes()
    lonely = {split: [f for f in index.frames if f.encoding == "empty"] for split, index in indexes.items()}
    paired = [frame for index in indexes.values() for frame in index.frames if frame.encoding != "empty"]
    extras = {split: by_products(frames, paired) for split, frames in lonely.items()}
    card.skip(extras, "further masks and previews beside the images, and frames with two masks,")
    if keys := [f.key for split, frames in lonely.items() for f in frames if f.key not in extras[split]]:
        card.keys["no_mask"] = "skip"
        card.notes.append(
            f"images without a mask are not labelled, and are to be skipped: {join_names(keys, 5)}. "
            "If they show nothing, keep them as background with 'no_mask: background'."
        )


def _find_classes(card: _Card, choices: Choices, progress: Progress) -> None:
    frames, layout = card.frames(), card.keys["layouts"][0]
    masks = [frame.mask for found in frames.values() for frame in found]
    if names := card.folder.names_beside(masks):
        lists = {split: {f.key: Path(f.mask).with_name(names) for f in found} for split, found in frames.items()}
        lacking = {split: [key for key, path in paths.items() if not path.is_file()] for split, paths in lists.items()}
        card.skip(lacking, f"frames without a {names}")
        texts = [read_text(path) for paths in lists.values() for path in paths.values() if path.is_file()]
        labels = {name_key(line): line.strip() for text in texts for line in text.splitlines() if line.strip()}
        things = [name for name in labels.values() if bare(name) != "background" and name != "__ignore__"]
        layout["names"], card.source = names, f", matched by name from each mask's {names}"
        card.rows = listed_rows([Listed(name) for name in ["background", *sorted(things)]])
        card.keys["void"] = settle_void(card.rows, card.notes)
        return
    if masks_follow_stored_pixels(frames.get("train", [])):
        card.keys["exif"] = "stored"
        card.notes.append("the masks fit the images as they are stored, not as their EXIF data turns them.")
    survey = survey_masks(masks, progress)
    unusable = {split: [f.key for f in found if f.mask in survey.unusable] for split, found in frames.items()}
    card.skip(unusable, "frames whose masks cannot be used")
    card.notes += [f"a mask is unusable: {reason}" for reason in [*survey.unusable.values()][:3]]
    path, listed = _class_list(card, choices, masks[0])
    card.rows, keys = class_table(survey, ClassList(listed, path, choices.first_id), card.notes)
    keep_names_apart(card.rows, card.notes)
    if "encoding" in keys:
        layout["encoding"] = keys.pop("encoding")
    card.keys |= keys
    card.source = f" as {layout.get('encoding', 'ids')}" + (f", named from {path}" if path else "")


def _class_list(card: _Card, choices: Choices, mask: str) -> tuple[Path | None, list[Listed]]:
    if (
        found := (choices.classes, read_class_list(choices.classes))
        if choices.classes
        else card.folder.class_list(card.notes)
    ):
        return found
    if re.search(r"/VOC20(0[7-9]|1[0-2])/SegmentationClass\w*/", mask):
        card.notes.append("the classes are Pascal VOC's, going by the folders. The official data needs no card: 'voc'.")
        return None, [Listed(entry.name, entry.ids[0]) for entry in read_card("voc").table if entry.scored]
    card.notes.append(
        "there is no class list, so classes are named by their values. Rename them, or pass --classes FILE."
    )
    return None, []


def _settle_splits(card: _Card) -> dict[str, list[Frame]]:
    """Each split's frames, once there is a val split and no copy of a held-out frame is trained on."""
    root, frames = card.folder.root, card.frames()
    if "train" not in frames:
        raise UnitaxError(f"{root} has no training frame with both an image and labels. {' '.join(card.notes)}")
    if len(frames) == 1:
        frames = _divide_train(card, given_splits(card.folder, frames["train"], card.notes))
    if "val" not in frames:
        keys, how = held_out([frame.key for frame in frames["train"]])
        if not keys:
            raise UnitaxError(f"{root} has only one training frame, and a train and a val split need one each.")
        without = [*card.keys["splits"]["train"].get("without", ()), "val"]
        card.notes.append(f"there is no val split, so one is made of {how}.")
        frames = _divide_train(card, {"train": {"without": without}, "val": {"only": keys}})
    copies = copies_in_train(frames)
    if len(copies) > len(frames["train"]) / 2:
        card.notes.append(
            "the splits stay as they are, though most training frames are named as copies of held-out ones. "
            "That is a leak, and 'data check' lists it. Export again, and split before augmenting."
        )
    else:
        card.skip({"train": copies}, "training frames that are copies of held-out ones would be a leak, and")
    indexes = card.indexes()
    card.notes += [notice for index in indexes.values() for notice in index.notices]
    return {split: indexes[split].frames for split in sorted(frames, key=lambda name: (name != "train", name != "val"))}


def _divide_train(card: _Card, parts: dict[str, dict[str, Any]]) -> dict[str, list[Frame]]:
    """Cut splits from the training frames. They lie where those lie."""
    splits, layouts = card.keys["splits"], card.keys["layouts"]
    train = splits["train"]
    place = {"folder": train.get("folder", "train")} if "{split}" in str(layouts) else {}
    for split, keys in parts.items():
        splits[split] = train | keys if split == "train" else place | keys
        if split != "train" and "skip" in train:
            splits[split]["skip"] = [*train["skip"]]
    for layout in layouts:
        if "train" in layout.get("splits", ()):
            layout["splits"] = [*dict.fromkeys([*layout["splits"], *parts])]
    frames = card.frames()
    if "train" not in frames:
        raise UnitaxError(f"The lists in {card.folder.root} hold out every frame, so none is left for training.")
    return frames
