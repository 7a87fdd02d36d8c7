"""Splits that folders do not give: from lists, from the frames' names, or made by holding frames out."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file, read_json, read_text
from unitax.core.names import join_names, name_key
from unitax.core.words import SPLIT_WORD, SPLIT_WORDS, split_named
from unitax.data.copies import original
from unitax.data.dataset import Frame
from unitax.data.lists import match_lines
from unitax.drafting.folder import Folder

_AUGMENTED = re.compile(r"^aug\w*?[_\-](\d+_)?|[_\- ]+(aug|[hv]?flip|mirror|rot(?=[\d_]|at)|copy)[^/]*$", re.I)
_NO_LIST = re.compile(r"(?<![a-z])(log|result|metric|score|pred|loss|report|readme|stat|histor|note)", re.I)
_SPLIT_COLUMN = re.compile(rb"[^\n]*\b(split|set|subset|partition)\b", re.I)
_HELD_OUT, _MOST_HELD_OUT = 0.15, 0.4
_MOST_KINDS = 6  # so few folders or beginnings without a number name kinds of frames, which val needs all of

_List = tuple[str, PurePosixPath, list[str]]  # a split, the file that lists its frames, and the entries


def given_splits(folder: Folder, frames: list[Frame], notes: list[str]) -> dict[str, dict[str, Any]]:
    """A card's splits from lists such as VOC's ImageSets/Segmentation/val.txt, else from words in the frames' keys."""
    keys = [frame.key for frame in frames]
    files = [(frame.key, path) for frame in frames for path in (frame.image, frame.mask)]
    splits: dict[str, dict[str, Any]] = {}
    chosen: dict[str, set[str]] = {}
    sources: list[PurePosixPath] = []
    for split, path, lines in _lists(folder):
        if split in splits or (sources and path.parent != sources[0].parent):
            continue
        found, unmatched = match_lines(lines, keys, files)
        if not found or (split != "train" and len(found) == len(keys)):
            notes.append(f"{path} is no split, as it lists {'all' if found else 'none'} of the labelled frames.")
            continue
        if unmatched := [line for line in unmatched if path.suffix != ".csv" or line != lines[0]]:  # a heading
            notes.append(f"some lines of {path} name no labelled frame: {join_names(unmatched, 3)}.")
        as_it_is = path.suffix == ".txt" and not unmatched
        splits[split] = {"listed_in": path.as_posix()} if as_it_is else {"only": sorted(found)}
        chosen[split] = found
        sources.append(path)
    source = join_names(dict.fromkeys(sources))
    if not splits:
        chosen, source = _by_words(keys), "the frames' names"
        splits = {split: {"only": sorted(found)} for split, found in chosen.items() if split != "train"}
    held = [split for split in ("val", "test") if split in splits]
    rest = sorted(set(keys).difference(*chosen.values()))
    if not held and rest and splits:  # a list of the training frames alone
        notes.append(f"the train split is {source}, and all other frames are val.")
        return splits | {"val": {"only": rest}}
    if not held:
        return {}
    notes.append(f"the splits come from {source}" + ("." if "train" in splits else ", and all other frames are train."))
    if rest and "train" in splits:
        notes.append(f"frames that are in no list are not used: {join_names(rest, 3)}.")
    if both := sorted(chosen.get("train", set()) & set().union(*(chosen[split] for split in held))):
        notes.append(f"frames that are listed for training and held out too are only held out: {join_names(both, 3)}.")
    return {"train": splits.get("train", {}) | {"without": held}} | {split: splits[split] for split in held}


def _lists(folder: Folder) -> Iterator[_List]:
    """Those for segmentation come first, since VOC has lists for other tasks too; then the shortest names."""
    stems = {path.stem for path in folder.images}
    paths = [path for path in folder.others if path.stem not in stems and not _NO_LIST.search(path.stem)]
    paths = [path for path in paths if path.suffix.lower() in (".txt", ".lst", ".list", ".csv", ".json")]
    for path in sorted(paths, key=lambda p: ("segmentation" not in p.parent.name.lower(), len(p.parts), len(p.name))):
        words = {SPLIT_WORDS[word.lower()] for word in SPLIT_WORD.findall(path.stem)}
        if path.suffix.lower() == ".json":
            data = read_json(folder.root / path) if "split" in path.stem.lower() else None
            for word, names in data.items() if isinstance(data, dict) else ():
                if word.lower() in SPLIT_WORDS and isinstance(names, list):
                    yield SPLIT_WORDS[word.lower()], path, [str(name) for name in names]
        elif len(words) == 1:
            lines = [line.strip() for line in read_text(folder.root / path).splitlines()]
            yield words.pop(), path, [line for line in lines if line and not line.startswith("#")]
        elif path.suffix.lower() == ".csv" and _SPLIT_COLUMN.match(read_file(folder.root / path)):
            yield from _table(folder.root, path)


def _table(root: Path, path: PurePosixPath) -> Iterator[_List]:
    """A table of frames with a column that names their splits."""
    lines = read_text(root / path).splitlines() or [""]
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))]
    except csv.Error as error:
        raise UnitaxError(f"Cannot read {root / path} as a table: {error}.") from error
    columns = [index for index, cell in enumerate(rows[0]) if name_key(cell) in ("split", "set", "subset", "partition")]
    entries = defaultdict(list)
    for row in rows[1:]:
        if columns and len(row) > columns[0] and (split := SPLIT_WORDS.get(row.pop(columns[0]).lower())):
            entries[split].append("\t".join(row))
    return ((split, path, names) for split, names in entries.items())


def _by_words(keys: list[str]) -> dict[str, set[str]]:
    """For names such as train_001 and val_001."""
    splits = defaultdict(set)
    for key in keys:
        if split := split_named(key):
            splits[split].add(key)
    return dict(splits) if "train" in splits else {}


def held_out(keys: list[str]) -> tuple[list[str], str]:
    """A val split that keeps neighbouring frames and copies of one frame together, and how it was chosen.

    It is empty if all the frames belong together.
    """
    folders = Counter(key.partition("/")[0] for key in keys)
    sequences = len(folders) > _MOST_KINDS or (len(folders) >= 3 and all(re.search(r"\d", name) for name in folders))
    if sequences and all("/" in key for key in keys):
        chosen: list[str] = []
        for folder in sorted(folders, key=_natural, reverse=True):
            have = sum(folders[name] for name in chosen)
            if have < _HELD_OUT * len(keys) and have + folders[folder] <= _MOST_HELD_OUT * len(keys):
                chosen.append(folder)
        if chosen:
            return sorted(chosen), "whole folders"
    groups = defaultdict(list)
    for key in keys:
        groups[_AUGMENTED.sub("", original(key))].append(key)
    ordered = sorted(groups, key=_natural)
    kinds = [list(names) for _, names in groupby(ordered, key=lambda name: _natural(name)[0])]
    if len(kinds) > _MOST_KINDS or max(map(len, kinds), default=0) < 4:
        kinds = [ordered]
    how = "contiguous blocks of frames" + (", each with all its copies" if len(groups) < len(keys) else "")
    return [key for names in kinds for name in _blocks(names) for key in groups[name]], how


def _blocks(names: list[str]) -> list[str]:
    count = 3 if len(names) >= 300 else 1
    size = min(len(names) - 1, max(1, round(_HELD_OUT * len(names) / count)))
    ends = [len(names) * (block + 1) // count for block in range(count)]
    return [name for end in ends for name in names[end - size : end]]


def copies_in_train(frames: dict[str, list[Frame]]) -> list[str]:
    """The training frames that Roboflow made from the same picture as a frame that is held out."""
    held = {original(frame.key).rpartition("/")[2] for split in frames if split != "train" for frame in frames[split]}
    copies = [frame.key for frame in frames["train"] if original(frame.key) != frame.key]
    return [key for key in copies if original(key).rpartition("/")[2] in held]


def _natural(name: str) -> list[Any]:
    """frame_9 before frame_10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name))]
