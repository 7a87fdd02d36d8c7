"""Working out from a folder's files where the images, the masks and the splits are."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import read_text
from unitax.core.names import join_names
from unitax.data.images import pack, read_mask
from unitax.data.patterns import images_below, match

_SPLITS = {
    "train": ("train", "training"),
    "val": ("validation", "valid", "val", "dev", "evaluation", "eval"),
    "test": ("testing", "test", "holdout"),
}
_SPLIT_WORDS = {word: split for split, words in _SPLITS.items() for word in words}
_SPLIT = re.compile(rf"(?<![a-z])({'|'.join(_SPLIT_WORDS)})(?=$|[^a-z]|annot|mask|label|image|img|gt)", re.I)
_MASK_WORDS = re.compile("mask|label|annot|seg|gt|truth|class|sem|target", re.I)
_OTHER_WORDS = re.compile("object|instance|depth|panoptic|overlay|preview|vis", re.I)


@dataclass(frozen=True)
class Guess:
    images: str
    masks: str
    folders: dict[str, str]  # by split, what {split} stands for; empty where the folder has no splits
    assumptions: list[str]


def guess_layout(root: Path) -> Guess:
    """Of all ways to pair two families of files, the one that gives the most photographs a mask."""
    paths = [PurePosixPath(path.relative_to(root).as_posix()) for path in images_below(root)]
    if not paths:
        raise UnitaxError(f"There are no images in {root}." if root.is_dir() else f"{root} is not a folder.")
    families = _families(paths)
    files = {pattern: _files(root, pattern, words) for pattern, words in families.items()}
    shades = {pattern: _shades(next(iter(found.values()))) for pattern, found in files.items() if found}
    paths_of = {pattern: set(found.values()) for pattern, found in files.items()}
    ranked = []
    for images, masks in permutations(shades, 2):
        photos = {key: path for key, path in files[images].items() if path not in paths_of[masks]}
        paired = len(photos.keys() & files[masks].keys())
        if paired and np.isfinite(shades[masks]):
            named = bool(_MASK_WORDS.search(masks)) - bool(_MASK_WORDS.search(images))
            odd = bool(_OTHER_WORDS.search(masks)) + bool(_OTHER_WORDS.search(images))
            plausible = shades[masks] < shades[images] or (shades[masks] == shades[images] and named > 0)
            photo = shades[images] > 256
            ranked.append(
                ((plausible, photo, -odd, paired, named, -shades[masks], -len(images + masks)), images, masks)
            )
    if not ranked or not max(ranked)[0][0]:
        for pattern in (pattern for pattern in shades if _MASK_WORDS.search(pattern)):
            read_mask(next(iter(files[pattern].values())))  # says why, if what is called a mask cannot be one
        raise UnitaxError(
            f"Found no masks that pair with images by name in {root}, only: {join_names(families, 6)}. "
            "Masks must be lossless files such as PNG, named as their images, like images/a.jpg and masks/a.png."
        )
    _, images, masks = max(ranked)
    rivals = {
        other
        for rank, same_images, other in ranked
        if same_images == images and rank[0] and paths_of[other].isdisjoint(paths_of[masks])
    }
    assumptions = [f"the masks are {masks}, not {join_names(sorted(rivals), 3)}."] if rivals else []
    used = paths_of[images].union(paths_of[masks], *(paths_of[other] for other in rivals))
    if unused := Counter(path.parent.as_posix() for path in paths if str(root / path) not in used):
        places = join_names((f"{count} in {folder}/" for folder, count in unused.items()), 6)
        assumptions.append(f"these images are not part of the dataset: {places}. Widen the patterns if they are.")
    folders: dict[str, str] = {}
    for word in sorted(families[masks]):
        if folders.setdefault(_SPLIT_WORDS[word.lower()], word) != word:
            folders[word] = word
    return Guess(images, masks, folders, assumptions)


def _families(paths: list[PurePosixPath]) -> dict[str, set[str]]:
    """Patterns that might describe the images or the masks, each with the words that its {split} stands for."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[path.parent.parts].append(path)
    split_up = (
        len({_SPLIT_WORDS[found[1].lower()] for parts in by_folder if (found := _SPLIT.search("/".join(parts)))}) > 1
    )
    families: dict[str, set[str]] = defaultdict(set)
    support: Counter[str] = Counter()
    for parts, inside in by_folder.items():
        word = _SPLIT.search("/".join(parts)) if split_up else None
        general = _SPLIT.sub("{split}", "/".join(parts), count=1).split("/") if word else list(parts)
        last_fixed = next((index + 1 for index, part in enumerate(general) if "{split}" in part), 0)
        places = [general]
        places += [[*general[:depth], "**"] for depth in range(last_fixed, len(general))]
        places += [
            [*general[:i], "*", *general[i + 1 :]] for i, part in enumerate(general[:-1]) if "{split}" not in part
        ]
        for name in _names(inside):
            for place in places:
                pattern = "/".join([*place, name])
                support[pattern] += len(inside)
                families[pattern] |= {word[1]} if word else set()
    return {pattern: families[pattern] for pattern, _ in support.most_common(60)}


def _names(paths: list[PurePosixPath]) -> set[str]:
    """Patterns for the names in one folder: plain, by extension, and by the endings and beginnings that many share."""
    names = {"*"}
    extensions = {path.suffix.lower() for path in paths}
    if len(extensions) > 1 and len({path.stem for path in paths}) < len(paths):
        names |= {f"*{extension}" for extension in extensions}
    endings: Counter[str] = Counter()
    for path in paths:
        starts = [found.start() for found in re.finditer(r"[_\-. ][A-Za-z]", path.stem)][-2:]
        endings.update(f"*{path.stem[start:]}" for start in starts if start)
        endings.update(f"{found[0]}*" for found in [re.match(r"[A-Za-z]+[_\-]?(?=.)", path.stem)] if found)
    return names | {name for name, count in endings.items() if count >= len(paths) / 5}


def _files(root: Path, pattern: str, words: set[str]) -> dict[tuple[str, str], str]:
    found = [
        ((word.lower(), key), path)
        for word in sorted(words) or [""]
        for key, path in match(root, pattern.replace("{split}", word))
        if key
    ]
    files = dict(found)
    return files if len(files) > 0.6 * len(found) else {}  # else it takes images and masks alike


def _shades(path: str) -> float:
    """How many values a file holds: few in a mask, many in a photograph. Infinite where it cannot be a mask."""
    try:
        values, _ = read_mask(path)
    except UnitaxError:
        return np.inf
    return len(np.unique(pack(values[::2, ::2]) if values.ndim == 3 else values[::2, ::2])) + (values.ndim == 3) / 2


def listed_splits(root: Path, keys: list[str]) -> dict[str, list[str]]:
    """The keys of the held-out splits that files such as VOC's ImageSets/Segmentation/val.txt name."""
    by_stem: dict[str, list[str]] = defaultdict(list)
    for key in keys:
        by_stem[key.rpartition("/")[2]].append(key)
    splits: dict[str, list[str]] = {}
    paths = [path for depth in range(4) for path in sorted(root.glob("*/" * depth + "*.txt"))]
    for path in sorted(paths, key=lambda path: "segmentation" not in path.parent.name.lower()):
        if (split := _SPLIT_WORDS.get(path.stem.lower(), "train")) != "train" and split not in splits:
            lines = [line.strip().replace("\\", "/") for line in read_text(path).splitlines() if line.strip()]
            names = [
                name for line in lines for name in (line, PurePosixPath(line.split()[0]).with_suffix("").as_posix())
            ]
            # A bare stem counts only where it is one frame's.
            found = {
                key
                for name in names
                for key in by_stem.get(name.rpartition("/")[2], ())
                if name.endswith(key) or len(by_stem[name.rpartition("/")[2]]) == 1
            }
            if found and len(found) < len(keys):
                splits[split] = sorted(found)
    return splits


def held_out(keys: list[str]) -> tuple[list[str], str]:
    """A val split of about 15% that keeps neighbouring frames together, and how it was chosen."""
    folders = Counter(key.partition("/")[0] for key in keys)
    if all("/" in key for key in keys) and len(folders) >= 3:
        chosen: list[str] = []
        for folder in sorted(folders, key=_natural, reverse=True):
            have = sum(folders[name] for name in chosen)
            if have < 0.15 * len(keys) and have + folders[folder] <= 0.4 * len(keys):
                chosen.append(folder)
        if chosen:
            return sorted(chosen), "whole folders"
    ordered = sorted(keys, key=_natural)
    blocks = 3 if len(keys) >= 300 else 1
    size, ends = max(1, round(0.15 * len(keys) / blocks)), [len(keys) * (b + 1) // blocks for b in range(blocks)]
    return [key for end in ends for key in ordered[end - size : end]], "contiguous blocks of frames"


def _natural(name: str) -> list[Any]:
    """frame_9 before frame_10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name))]
