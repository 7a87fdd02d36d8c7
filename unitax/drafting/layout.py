"""Working out from a folder's files where the images, the masks and the splits are."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, permutations
from pathlib import Path, PurePosixPath

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.words import SPLIT_WORD, SPLIT_WORDS
from unitax.data.check import evenly
from unitax.data.images import read_mask
from unitax.data.patterns import match, without_extension
from unitax.data.plausibility import all_alike
from unitax.drafting.folder import Folder
from unitax.drafting.looks import Look, look_at

_MASK_WORDS = re.compile("mask|label|annot|seg|gt|truth|class|sem|target|manual", re.I)
_IMAGE_WORDS = re.compile("im(g|age)|photo|frame|jpe?g|input|scan", re.I)
_OTHER_WORDS = re.compile(
    r"object|inst|depth|panoptic|overlay|preview|vi[sz](?!t|ible)|pred|output|result|thumb|backup|edge|bound"
    r"|(?<![a-z])(fov|roi|old|bak)(?![a-z])",
    re.I,
)
_MOST_FAMILIES = 80
_SAMPLE = 5  # files by which a family is judged

Files = dict[tuple[str, str], str]  # paths by the split's word and the key


@dataclass(frozen=True)
class Guess:
    images: str
    masks: str
    folders: dict[str, str]  # by split, what {split} stands for; empty where the folder has no splits
    only: dict[str, list[str]]  # the keys of held-out splits, where only the images lie apart by split
    assumptions: list[str]


@dataclass(frozen=True)
class _Pairing:
    images: str
    masks: str
    photos: bool  # its images look like photographs
    alike: bool  # its masks are all alike
    binary: bool
    rank: tuple[float, ...]  # among pairings that are equal in `photos` and `alike`


def guess_layout(folder: Folder, images: str | None = None, masks: str | None = None) -> Guess:
    """Of all ways to pair two families of files, the one that most looks like photographs and their labels.

    `images` and `masks` are the user's choice: a pattern, or a piece of one such as a folder's name.
    """
    root, look = folder.root, cache(look_at)
    if outside := [chosen for chosen in (images, masks) if chosen and re.match(r"/|\.\./", chosen)]:
        raise UnitaxError(f"'{outside[0]}' must be relative to {root}, and inside it.")
    families = _families(folder.images)
    all_words = set().union(*families.values())
    for chosen in (images, masks):
        if chosen and "*" in chosen:
            families[chosen] = all_words if "{split}" in chosen else set()
    files = {pattern: _files(root, pattern, words) for pattern, words in families.items()}
    paths = {pattern: set(found.values()) for pattern, found in files.items()}
    has_photos = bool(folder.unread()) or any(not look(str(root / p)).drawn for p in evenly(folder.images, _SAMPLE))
    pairings = []
    for one, other in permutations(files, 2):
        pairs = [pair for pair in _pairs(files[one], files[other]) if pair[0] not in paths[other]]
        wanted = pairs and _is_chosen(one, images) and _is_chosen(other, masks)
        if wanted and (pairing := _judge(one, other, pairs, look, has_photos, bool(images and masks))):
            pairings.append(pairing)
    if not pairings:
        raise _nothing_pairs(folder, {pattern: found for pattern, found in files.items() if found}, images or masks)
    alike = [paths[pairing.masks] for pairing in pairings if pairing.alike]  # and so is any few of them
    pairings = [replace(p, alike=any(paths[p.masks] <= found for found in alike)) for p in pairings]
    best = max(sorted(pairings, key=lambda p: p.masks), key=lambda p: (p.photos, not p.alike, p.rank))

    paired = set(chain(*_pairs(files[best.images], files[best.masks])))
    words = {word for (word, _), path in files[best.images].items() if path in paired}
    both = chain(files[best.images].items(), files[best.masks].items())
    notes, used = [], {path for (word, _), path in both if word in words or not word}
    rivals: list[_Pairing] = []
    for pairing in sorted(pairings, key=lambda pairing: (len(paths[pairing.masks]), pairing.rank), reverse=True):
        if not paths[pairing.images].isdisjoint(paths[best.images]) and paths[pairing.masks].isdisjoint(
            used | paths[best.masks]
        ):
            rivals.append(pairing)
            used |= paths[pairing.masks]
    if rivals:
        others = join_names((rival.masks + " (which are all alike)" * rival.alike for rival in rivals), 4)
        notes.append(f"the labels are {best.masks}, not {others}. Choose others with --masks.")
        if any(rival.binary and best.binary and not rival.alike for rival in rivals):
            notes.append("those are black and white too. If each holds one class, merge them into masks of ids first.")
    if best.alike:
        notes.append(f"{best.masks} are the labels, though they look all alike. Choose others with --masks.")
    if unused := Counter(path.parent.as_posix() for path in folder.images if str(root / path) not in used):
        places = join_names((f"{count} in {place}/" for place, count in unused.items()), 6)
        notes.append(f"these images are not part of the dataset: {places}. Widen the patterns if they are.")
    folders: dict[str, str] = {}
    for word in sorted(word for word in families[best.images] if word.lower() in words):
        if folders.setdefault(SPLIT_WORDS[word.lower()], word).lower() != word.lower():
            folders[word] = word
    held = {split: word.lower() for split, word in folders.items() if split != "train" and "{split}" not in best.masks}
    only = {split: [key for its, key in files[best.images] if its == word] for split, word in held.items()}
    return Guess(best.images, best.masks, folders, only, notes)


def _pairs(images: Files, masks: Files) -> list[tuple[str, str]]:
    if masks and not next(iter(masks))[0]:  # the masks of all splits may lie in one folder
        return [(path, masks["", key]) for (_, key), path in images.items() if ("", key) in masks]
    return [(images[key], masks[key]) for key in sorted(images.keys() & masks.keys())]


def _shared_folders(paths: list[str]) -> int:
    """The length of the folders that all paths start with."""
    return len(posixpath.commonpath(paths or ["."]))


def _is_chosen(pattern: str, chosen: str | None) -> bool:
    return not chosen or (pattern == chosen if "*" in chosen else chosen.strip("/").lower() in pattern.lower())


def _judge(
    images: str, masks: str, pairs: list[tuple[str, str]], look: Callable[[str], Look], has_photos: bool, chosen: bool
) -> _Pairing | None:
    """None unless the masks can be masks, and the images are something else."""
    shared = _shared_folders([images, masks])  # a folder above both says nothing about either
    image_name, mask_name = images[shared:], masks[shared:]
    called_mask = bool(_MASK_WORDS.search(image_name)) and not _IMAGE_WORDS.search(image_name)
    named = bool(_MASK_WORDS.search(mask_name)) - called_mask
    sample = evenly(pairs, _SAMPLE)
    labels = [found for _, path in sample if (found := look(path)).may_be_mask and (named > 0 or not found.lossy)]
    if len(labels) <= len(sample) / 2:
        return None
    photos = [look(path) for path, _ in sample]
    shades, image_shades = max(found.shades for found in labels), max(found.shades for found in photos)
    drawn = sum(found.drawn for found in photos) > len(photos) / 2
    flatter = max(found.busy for found in labels) < min(found.busy for found in photos) / 2
    simpler = shades < image_shades or flatter or named > 0
    if not chosen and (not simpler or (drawn and (called_mask or (has_photos and not _IMAGE_WORDS.search(images))))):
        return None
    regions = [found.regions for found in labels]
    alike = len(np.unique(regions)) > 1 and all_alike(regions, np.unique(regions))  # blank masks are often right
    odd = bool(_OTHER_WORDS.search(mask_name)) + bool(_OTHER_WORDS.search(image_name))
    exact = not any(found.lossy for found in labels)
    called_image = bool(_IMAGE_WORDS.search(image_name))
    fitness = (-odd, len(pairs), exact, named, called_image, image_shades > 256, -shades)
    painted = bool(re.search("colou?r|rgb", mask_name, re.I))
    plainness = (not painted, -(images + masks).count("*"), -len(images + masks))
    return _Pairing(images, masks, not drawn, alike, shades < 3, fitness + plainness)


def _nothing_pairs(folder: Folder, files: dict[str, Files], chosen: str | None) -> UnitaxError:
    unread = "".join(f" {sentence[0].upper()}{sentence[1:]}" for sentence in folder.unread())
    if not folder.images:
        return UnitaxError(f"There are no images in {folder.root}.{unread}")
    for pattern, found in files.items():
        partners = {key for other in files.values() for key in other.keys() & found.keys() if other[key] != found[key]}
        if partners and _MASK_WORDS.search(pattern) and not _IMAGE_WORDS.search(pattern) and not unread:
            read_mask(found[min(partners)], alpha="ignore")  # says why, if what is called a mask cannot be one
    places = {path.parent: path for path in reversed(folder.images)}
    return UnitaxError(
        f"Found no images and masks that pair by name in {folder.root}{f' and fit {chosen}' if chosen else ''}. "
        f"It has files such as {join_names(sorted(places.values()), 4)}.{unread} "
        "Masks must be lossless files such as PNG, named as their images, like images/a.jpg and masks/a.png. "
        "To say which is which, pass --images and --masks, each with a pattern such as 'labels/*_gt'."
    )


def _families(paths: list[PurePosixPath]) -> dict[str, set[str]]:
    """Patterns that might describe the images or the masks, each with the words that its {split} stands for."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[path.parent.as_posix()].append(path)
    top = _shared_folders(list(by_folder))  # such as test_export/
    words = {place: SPLIT_WORD.search(place, top) for place in by_folder}
    split_up = len({SPLIT_WORDS[word[1].lower()] for word in words.values() if word}) > 1
    stems = Counter(path.stem for path in paths if not re.search(r"\d", path.stem))
    families: dict[str, set[str]] = defaultdict(set)
    support: Counter[str] = Counter()
    for place, inside in by_folder.items():
        word = words[place] if split_up else None
        general = PurePosixPath(f"{place[: word.start()]}{{split}}{place[word.end() :]}" if word else place).parts
        last_fixed = next((index + 1 for index, part in enumerate(general) if "{split}" in part), 0)
        places = [general, *((*general[:depth], "**") for depth in range(last_fixed, len(general)))]
        places += [(*general[:i], "*", *general[i + 1 :]) for i in range(len(general) - 1) if i + 1 != last_fixed]
        names = _names(inside)
        names |= {name.replace(word[1], "{split}") for name in names} if word else set()
        patterns = ["/".join([*parts, name]) for name in sorted(names) for parts in places]
        if len(general) > last_fixed:  # a folder for each frame, with the same few names in each
            patterns += ["/".join([*general[:-1], "*", path.stem]) for path in inside if stems[path.stem] > 2]
        for pattern in patterns:
            support[pattern] += len(inside)
            families[pattern] |= {word[1]} if word else set()
    return {pattern: families[pattern] for pattern, _ in support.most_common(_MOST_FAMILIES)}


def _names(paths: list[PurePosixPath]) -> set[str]:
    """Patterns for the names in one folder: plain, by extension, and by the endings and beginnings that many share."""
    names = {"*"}
    extensions = {path.suffix.lower() for path in paths}
    if len(extensions) > 1 and len({path.stem for path in paths}) < len(paths):
        names |= {f"*{extension}" for extension in extensions}
    shared: Counter[str] = Counter()
    for path in paths:
        starts = [found.start() for found in re.finditer(r"[_\-. ][A-Za-z]|(?<=\d)[A-Za-z]+$|_0+$", path.stem)][-2:]
        whole = path.name if without_extension(path.stem) != path.stem else path.stem  # as in a.jpg.png
        shared.update(f"*{whole[start:]}" for start in starts if start)
        beginnings = (re.match(form, path.stem) for form in (r"[A-Za-z]+[_\-]?(?=.)", r"[A-Za-z_\- ]+(?=\d)"))
        shared.update({f"{found[0]}*" for found in beginnings if found})
    return names | {name for name, count in shared.items() if count >= len(paths) / 6}


def _files(root: Path, pattern: str, words: set[str]) -> Files:
    found = [
        ((word, key), path)
        for word in sorted({word.lower() for word in words}) or [""]
        for key, path in match(root, pattern.replace("{split}", word))
        if key
    ]
    files = dict(found)
    return files if len(files) > 0.6 * len(found) else {}  # else it takes images and masks alike
