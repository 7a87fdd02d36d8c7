"""Drafting a card from a folder of images and masks."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import bundled
from unitax.core.names import join_names, name_key, printable
from unitax.core.progress import SILENT, Progress
from unitax.core.schema import validate
from unitax.core.yamlfile import dump_yaml, inline_yaml
from unitax.data.card import Card
from unitax.data.dataset import Dataset, Frame
from unitax.drafting.classlist import find_class_list, read_class_list
from unitax.drafting.classtable import class_table
from unitax.drafting.layout import guess_layout, held_out, listed_splits


@dataclass(frozen=True)
class Draft:
    text: str
    summary: str
    assumptions: list[str]


def draft_card(
    folder: Path, name: str, out: Path, class_list: Path | None = None, progress: Progress = SILENT
) -> Draft:
    """The text of a card that is to be saved in the folder `out`."""
    if name_key(name) in bundled("datasets"):
        raise UnitaxError(f"'{name}' is a bundled dataset, whose meanings would be applied. Choose another --name.")
    root = folder.expanduser().resolve()
    guess = guess_layout(root)
    notes = list(guess.assumptions)
    splits: dict[str, Any] = {split: {} if word == split else {"folder": word} for split, word in guess.folders.items()}
    if "train" not in splits and splits:
        raise UnitaxError(
            f"{root} has the splits {join_names(splits)}, but none for training. Name one folder 'train'."
        )
    layout = {"images": guess.images, "masks": guess.masks}
    relative = os.path.relpath(root, out.resolve())
    data: dict[str, Any] = {"format": 1, "name": name, "homepage": "unknown", "licence": "unknown"}
    data |= {
        "root": relative if relative.count("..") <= 2 else str(root),
        "layouts": [layout],
        "splits": splits or {"train": {}},
    }

    frames = _pair(data, root, notes)
    if not splits and (listed_keys := listed_splits(root, [frame.key for frame in frames["train"]])):
        data["splits"] = {"train": {"without": [*listed_keys]}} | {s: {"only": k} for s, k in listed_keys.items()}
        notes.append(f"the folder's lists give {join_names(listed_keys)}, and all other frames are train.")
        frames = _pair(data, root, [])
    if "val" not in frames:
        if len(frames["train"]) < 2:
            raise UnitaxError(f"{root} has only one training frame, and a train and a val split need one each.")
        keys, how = held_out([frame.key for frame in frames["train"]])
        train = data["splits"]["train"]
        place = {"folder": train.get("folder", "train")} if splits else {}
        without = [*train.get("without", ()), "val"]
        data["splits"] |= {"train": train | {"without": without}, "val": place | {"only": keys}}
        notes.append(f"there is no val split, so one is made of {how}.")
        frames = _pair(data, root, [])

    found = (class_list, read_class_list(class_list)) if class_list else find_class_list(root)
    if not found:
        notes.append(
            "there is no class list, so classes are named by their values. Rename them, or pass --classes FILE."
        )
    masks = [frame.mask for split in frames.values() for frame in split]
    rows, keys_of_card = class_table(masks, found[1] if found else [], notes, progress)
    layout |= {"encoding": keys_of_card.pop("encoding")} if "encoding" in keys_of_card else {}
    data |= keys_of_card
    card = validate(Card, data | {"classes": rows}, f"the card drafted for {root}")

    head = ["Drafted by 'unitax data init'. Read it, and correct what it got wrong.", *(f"Assumed: {n}" for n in notes)]
    body = dump_yaml(data) + "classes:\n" + "".join(f"  - {inline_yaml(row)}\n" for row in rows)
    counts = ", ".join(f"{len(split_frames)} {split}" for split, split_frames in frames.items())
    named = f", named from {found[0]}" if found else ""
    summary = f"{counts} frames; {len(card.table)} classes as {layout.get('encoding', 'ids')}{named}."
    return Draft("".join(f"# {printable(line)}\n" for line in head) + body, summary, notes)


def _pair(data: dict[str, Any], root: Path, notes: list[str]) -> dict[str, list[Frame]]:
    """Each split's frames. Files without a partner are put under `skip`, where the user sees them."""
    probe = Dataset(validate(Card, data | {"classes": [{"id": 0, "name": "any"}]}, "--name"), root)
    listings = {split: probe.index(split) for split in probe.card.splits}
    unpaired = sorted({key for found in listings.values() for key in found.unpaired})
    paired = {frame.key for found in listings.values() for frame in found.frames}
    if unpaired and "skip" not in data and not paired.intersection(unpaired):
        data["skip"] = unpaired
        notes.append(f"{len(unpaired)} files without an image or a mask are to be skipped: {join_names(unpaired, 5)}.")
        return _pair(data, root, notes)
    raise_all([fault for found in listings.values() for fault in found.faults])
    notes += [notice for found in listings.values() for notice in found.notices]
    return {split: found.frames for split, found in listings.items() if found.frames}
