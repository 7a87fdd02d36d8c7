"""The splits that an export states: in Ultralytics' data.yaml, or in Supervisely's image tags."""

import os
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from unitax.core.files import read_text
from unitax.core.names import join_names
from unitax.core.words import SPLIT_WORDS
from unitax.core.yamlfile import read_yaml
from unitax.data.sources.jsonfile import read_frame_json
from unitax.data.sources.shapes import blaming
from unitax.drafting.export_files import Batch, Folder, folder_of

_BY_RANK = ("train", "test", "val")  # an image in several is in the last


def yolo_settings(folder: Folder) -> tuple[Path, dict[str, Any]] | None:
    """The shallowest data.yaml, which may lie a folder up."""
    files = [folder.root / path for path in sorted(folder.files, key=lambda path: path.count("/"))]
    files += [folder.root.parent / name for name in ("data.yaml", "dataset.yaml")]
    for path in (path for path in files if path.suffix.lower() in (".yaml", ".yml") and path.is_file()):
        if any(key in read_text(path) for key in ("names", "nc:")) and (data := read_yaml(path)).keys() & {
            "names",
            "nc",
        }:
            return path, data
    return None


def stated_splits(batches: list[Batch], folder: Folder, notes: list[str]) -> dict[str, str]:
    """Each image's split, or ''. Empty where the export says nothing of use, or the same as its folders' names."""
    by_folder = {frame.image: batch.split or "train" for batch in batches for frame in batch.frames}
    if batches[0].encoding == "supervisely":
        source, splits = "the images' tags", by_folder | _tagged(batches)
    elif batches[0].encoding == "yolo" and (settings := yolo_settings(folder)):
        source, splits = settings[0].name, _listed(*settings, folder, by_folder, notes)
    else:
        return {}
    found = {splits[image] for image in by_folder if image in splits}
    if found and "train" not in found:
        notes.append(f"the splits of {source} are not used, as they leave no frame that is only for training.")
    rest = sorted(by_folder.keys() - splits.keys())
    if found == {"train"}:  # then it matters only where one pattern for all folders would add others to train
        differs = bool(rest or "" in splits.values()) and len(batches) > 1 and not any(b.split for b in batches)
    else:
        differs = "train" in found and not by_folder.items() <= splits.items()
    if not differs:
        return {}
    notes.append(f"the splits come from {source}. A frame that is in train and in another is only held out.")
    if rest:
        notes.append(f"frames that are in no split of {source} are not used: {join_names(rest, 3)}.")
    return splits


def _tagged(batches: list[Batch]) -> dict[str, str]:
    """A tag is named after the split, or is 'split' with that as its value."""
    splits: dict[str, str] = {}
    for frame in (frame for batch in batches for frame in batch.frames):
        with blaming(f"{frame.mask}: 'tags'"):
            for tag in read_frame_json(Path(frame.mask)).get("tags") or ():
                word = str(tag.get("name") if isinstance(tag, dict) else tag).lower()
                if word in ("split", "subset", "set") and isinstance(tag, dict):
                    word = str(tag.get("value")).lower()
                if split := SPLIT_WORDS.get(word):
                    splits[frame.image] = max(split, splits.get(frame.image, split), key=_BY_RANK.index)
    return splits


def _listed(
    path: Path, data: dict[str, Any], folder: Folder, labelled: dict[str, str], notes: list[str]
) -> dict[str, str]:
    """A split is one or several folders, or text files that list images."""
    places, splits = _Places(folder), dict[str, str]()
    with_labels = set(map(folder_of, labelled))
    stated = {SPLIT_WORDS.get(str(key).lower()): value for key, value in data.items() if value}
    for split in (split for split in _BY_RANK if split in stated):
        for entry in stated[split] if isinstance(stated[split], list) else [stated[split]]:
            files = places.find(f"{data.get('path') or '.'}/{entry}", path.parent)
            if not files and split != "test":  # whose entry is often left over from a template
                notes.append(f"'{entry}', which {path.name} gives for {split}, is not there.")
            if files and str(entry).lower().endswith(".txt"):
                files = places.listed(folder.root / files[0], notes)
            # Images without labels show nothing, but a whole folder of them that is held out was never labelled.
            splits |= {file: split if split == "train" or folder_of(file) in with_labels else "" for file in files}
    return splits


class _Places:
    """The files that a path means. It may be another computer's, so its longest ending that is there counts."""

    def __init__(self, folder: Folder) -> None:
        self.root = folder.root
        self.below: dict[str, list[str]] = defaultdict(list)
        for file in folder.files:
            for place in (file, *map(str, PurePosixPath(file).parents)):
                self.below[os.path.normpath(os.path.join(self.root, place))].append(file)

    def find(self, path: str, home: Path) -> list[str]:
        parts = path.strip().replace("\\", "/").rstrip("/").split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        places = (os.path.normpath(os.path.join(base, end)) for end in endings for base in (home, self.root))
        return next((self.below[place] for place in places if place in self.below), [])

    def listed(self, path: Path, notes: list[str]) -> list[str]:
        found = {line: self.find(line, path.parent) for line in read_text(path).splitlines() if line.strip()}
        if absent := [line for line, files in found.items() if not files]:
            notes.append(f"some lines of {path.name} name no image: {join_names(absent, 3)}.")
        return [file for files in found.values() for file in files]
