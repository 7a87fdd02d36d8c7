"""The layouts and splits of a card, from annotation files whose images are known."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from unitax.core.words import SPLIT_WORD, split_named
from unitax.data.card import SHARED_FILES
from unitax.data.pairing import EXTENSIONS
from unitax.data.patterns import match
from unitax.drafting.export_files import Batch, Folder, common_start, folder_of


def layouts_and_splits(batches: list[Batch], folder: Folder, stated: dict[str, str]) -> dict[str, Any]:
    """One layout with {split} where that describes all splits, else one for each, else one and lists of frames.

    `stated` is each image's split, where the export says so itself.
    """
    if stated:
        whole = _layout(batches, folder)
        split_of = {os.path.join(folder.root, image): split for image, split in stated.items()}
        by_key = {key: split_of.get(path, "") for key, path in match(folder.root, whole["images"]) if key}
        return {"layouts": [whole], "splits": _as_lists(by_key)}
    by_split = defaultdict(list)
    for batch in batches:
        by_split[batch.split or "train"].append(batch)
    layouts = {split: _layout(by_split[split], folder) for split in ("train", "val", "test") if split in by_split}
    if len(layouts) == 1 or not all(_is_apart(split, layouts[split], by_split[split]) for split in layouts):
        whole = _layout(batches, folder)
        whole.pop("subset", None)
        return {"layouts": [whole], "splits": _listed_splits(whole, batches, folder)}
    words, general = {}, []
    for split, layout in layouts.items():
        found = SPLIT_WORD.findall(layout["masks"])
        words[split] = layout.get("subset") or next((word for word in found if split_named(word) == split), split)
        general.append(
            {key: value.replace(words[split], "{split}") for key, value in layout.items()}
            | {"encoding": layout["encoding"]}
        )
    if all(layout == general[0] for layout in general):
        splits = {split: {} if word == split else {"folder": word} for split, word in words.items()}
        return {"layouts": general[:1], "splits": splits}
    # That of train is for any other split too, as a val split may yet be cut from it.
    named = [layout | ({} if split == "train" else {"splits": [split]}) for split, layout in layouts.items()]
    return {"layouts": named, "splits": {split: {} for split in layouts}}


def _is_apart(split: str, layout: dict[str, str], batches: list[Batch]) -> bool:
    """Whether the layout finds these batches and no other split's."""
    if len({batch.subset for batch in batches}) > 1:
        return False
    return len(batches) == 1 or "subset" in layout or split in map(split_named, layout["masks"].split("/"))


def _layout(batches: list[Batch], folder: Folder) -> dict[str, str]:
    encoding = batches[0].encoding
    frames = [frame for batch in batches for frame in batch.frames]
    photos = [frame.image for frame in frames if not frame.image.lower().endswith(".json")]
    with_folders = any("/" in frame.key or "\\" in frame.key for frame in frames)
    places = {folder_of(image) for image in photos} or {batch.folder for batch in batches}
    extensions = {image.rpartition(".")[2].lower() for image in photos}
    name = f"*.{extensions.pop()}" if len(extensions) == 1 and folder.has_twins(places) else "*"
    layout = {"images": _pattern(places, name, keep_end=not with_folders)}
    if encoding in SHARED_FILES:
        names = sorted({os.path.basename(batch.path) for batch in batches})
        start, extension = "".join(common_start(*names)), os.path.splitext(names[0])[1]
        name = names[0] if len(names) == 1 else f"{start.removesuffix('.')}*{extension}"
    else:
        name = f"*.{EXTENSIONS[encoding]}"
    layout |= {"masks": _pattern({batch.folder for batch in batches}, name), "encoding": encoding}
    subsets = {batch.subset for batch in batches}
    return layout | ({"subset": batches[0].subset} if len(subsets) == 1 and batches[0].subset else {})


def _pattern(folders: Iterable[str], name: str, keep_end: bool = True) -> str:
    """What the folders start and end with, and ** for what lies between."""
    lists = [folder.split("/") if folder else [] for folder in folders]
    start = common_start(*lists)
    end = common_start(*(parts[len(start) :][::-1] for parts in lists))[::-1] if keep_end else []
    return "/".join([*start, *(["**", *end] if len(lists) > 1 else []), name])


def _listed_splits(layout: dict[str, str], batches: list[Batch], folder: Folder) -> dict[str, Any]:
    """Where one layout finds all frames: the splits that their batches or their first folders name."""
    key_of = {path: key for key, path in match(folder.root, layout["images"]) if key}
    splits = {}
    several = len({batch.split or "train" for batch in batches}) > 1
    for batch in batches:
        for frame in batch.frames:
            if key := key_of.get(os.path.join(folder.root, frame.image)):
                splits[key] = (batch.split if several else split_named(folder_of(key))) or "train"
    return _as_lists(splits)


def _as_lists(splits: dict[str, str]) -> dict[str, Any]:
    """From each key's split, or '' for none. A folder stands for its frames where they are all in one."""
    if "train" not in splits.values():
        return {"train": {}}
    in_folder = defaultdict(set)
    for key, split in splits.items():
        in_folder[key.partition("/")[0]].add(split)
    only = defaultdict(set)
    for key, split in splits.items():
        first = key.partition("/")[0]
        only[split].add(first if len(in_folder[first]) == 1 else key)
    held = {split: {"only": sorted(only[split])} for split in ("val", "test") if split in only}
    train = {"only": sorted(only["train"])} if "" in only else {}
    return {"train": train | ({"without": [*held]} if held else {})} | held
