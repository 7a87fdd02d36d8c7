"""Drafting a card from a folder of images and masks."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import bundled
from unitax.core.names import fold, listing, printable
from unitax.core.progress import SILENT, Progress
from unitax.core.schema import validate
from unitax.core.yamlfile import dump_yaml, inline_yaml
from unitax.data.card import Card
from unitax.data.colors import Color, color_for
from unitax.data.dataset import Dataset, Frame
from unitax.data.images import is_grey, pack, read_mask, runs, unpack
from unitax.data.reader import as_rgb
from unitax.discovery.classlist import Listed, find_class_list, read_class_list
from unitax.discovery.layout import guess_layout, held_out
from unitax.discovery.words import is_background, is_void

_MOST_CLASSES = 2000
_MOST_STRAY = 0.1


@dataclass(frozen=True)
class Draft:
    text: str
    summary: str
    assumptions: list[str]


@dataclass
class _Values:
    """What masks hold. Colours are packed."""

    ids: Counter[int] = field(default_factory=Counter)  # pixels by grey value or palette index
    colors: Counter[int] = field(default_factory=Counter)
    solid: set[int] = field(default_factory=set)  # colours that fill an area somewhere, as smoothed edges never do
    palette: set[tuple[int, int]] = field(default_factory=set)  # (index, colour)
    colored: bool = False


def draft_card(
    folder: Path, name: str, out: Path, class_list: Path | None = None, progress: Progress = SILENT
) -> Draft:
    """The text of a card that is to be saved in the folder `out`."""
    if fold(name) in bundled("datasets"):
        raise UnitaxError(f"'{name}' is a bundled dataset, whose meanings would be applied. Choose another --name.")
    root = folder.expanduser().resolve()
    guess = guess_layout(root)
    notes = list(guess.assumptions)
    splits: dict[str, Any] = {split: {} if word == split else {"folder": word} for split, word in guess.folders.items()}
    if "train" not in splits and splits:
        raise UnitaxError(f"{root} has the splits {listing(splits)}, but none for training. Name one folder 'train'.")
    layout = {"images": guess.images, "masks": guess.masks}
    relative = os.path.relpath(root, out.resolve())
    data: dict[str, Any] = {"format": 1, "name": name, "homepage": "unknown", "licence": "unknown"}
    data |= {
        "root": relative if relative.count("..") <= 2 else str(root),
        "layouts": [layout],
        "splits": splits or {"train": {}},
    }

    frames = _pair(data, root, notes)
    if "val" not in frames:
        if len(frames["train"]) < 2:
            raise UnitaxError(f"{root} has only one frame, and a train and a val split need one each.")
        keys, how = held_out([frame.key for frame in frames["train"]])
        train = data["splits"]["train"]
        place = {"folder": train.get("folder", "train")} if splits else {}
        data["splits"] |= {"train": train | {"without": ["val"]}, "val": place | {"only": keys}}
        notes.append(f"there is no val split, so one is made of {how}.")
        frames = _pair(data, root, [])

    found = (class_list, read_class_list(class_list)) if class_list else find_class_list(root)
    if not found:
        notes.append(
            "there is no class list, so classes are named by their values. Rename them, or pass --classes FILE."
        )
    masks = [frame.mask for split in frames.values() for frame in split]
    per_mask = list(progress.map("Reading masks", _survey, masks))
    values = _merged(per_mask)
    listed = found[1] if found else []
    if _by_color(values, listed):
        layout["encoding"] = "colors"
        rows = _color_rows(values, listed, notes)
        known = {int(pack(np.array(row["color"]))) for row in rows}
        stray = max(sum(n for c, n in one.colors.items() if c not in known) / one.colors.total() for one in per_mask)
        if stray > _MOST_STRAY:
            raise UnitaxError(
                f"{stray:.0%} of a mask in {guess.masks} has colours of no class. Were they smoothed or compressed?"
            )
        if stray:
            data["stray"] = float(f"{1.2 * stray:.2g}")
            notes.append(
                f"colours that fill no area come from smoothed edges, and are ignored: up to {stray:.2%} of a mask."
            )
    else:
        rows = _id_rows(values, listed, notes)
    if len(rows) > _MOST_CLASSES:
        raise UnitaxError(f"{guess.masks} holds {len(rows):,} different values, too many for classes. Are these masks?")
    data["void"] = _settle_void(rows, notes)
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
    listings = {split: probe.listing(split) for split in probe.card.splits}
    unpaired = sorted({key for found in listings.values() for key in found.unpaired})
    paired = {frame.key for found in listings.values() for frame in found.frames}
    if unpaired and "skip" not in data and not paired.intersection(unpaired):
        data["skip"] = unpaired
        notes.append(f"{len(unpaired)} files without an image or a mask are to be skipped: {listing(unpaired, 5)}.")
        return _pair(data, root, notes)
    raise_all([fault for found in listings.values() for fault in found.faults])
    notes += [notice for found in listings.values() for notice in found.notices]
    return {split: found.frames for split, found in listings.items() if found.frames}


def _survey(path: str) -> _Values:
    stored, palette = read_mask(path)
    found = _Values(colored=stored.ndim == 3 and not is_grey(stored))
    if not found.colored:
        found.ids = _count(stored if stored.ndim == 2 else stored[..., 0])
    if stored.ndim == 2 and palette is None:
        found.colors = Counter(
            {value * 0x010101: pixels for value, pixels in found.ids.items() if value < 256}
        ) or Counter({0: 1})
        found.solid = set(found.colors)
        return found
    colors = pack(as_rgb(stored, palette))
    found.colors = _count(colors)
    corner = colors[:-1, :-1]
    found.solid = set(
        _count(
            np.append(
                corner[(corner == colors[1:, :-1]) & (corner == colors[:-1, 1:]) & (corner == colors[1:, 1:])], -1
            )
        )
    ) - {-1}
    if palette is not None:
        found.palette = {(index, int(pack(palette[index]))) for index in found.ids if index < len(palette)}
    return found


def _count(values: np.ndarray) -> Counter[int]:
    (stretches,), lengths = runs(values)
    distinct, inverse = np.unique(stretches, return_inverse=True)
    return Counter(dict(zip(distinct.tolist(), np.bincount(inverse, lengths).astype(int).tolist(), strict=True)))


def _merged(parts: list[_Values]) -> _Values:
    whole = _Values()
    for part in parts:
        whole.ids.update(part.ids)
        whole.colors.update(part.colors)
        whole.solid |= part.solid
        whole.palette |= part.palette
        whole.colored |= part.colored
    return whole


def _by_color(values: _Values, listed: list[Listed]) -> bool:
    """Palette indices are ids, unless files disagree on them or the list knows the classes by those colours alone."""
    if values.colored or len({index for index, _ in values.palette}) < len(values.palette):
        return True
    by_list = {int(pack(np.array(entry.color))) for entry in listed if entry.color and entry.id is None}
    shown = values.colors.keys()
    return len(shown & by_list) > max(1, len(shown) / 2) and bool(values.palette or shown <= by_list)


def _color_rows(values: _Values, listed: list[Listed], notes: list[str]) -> list[dict[str, Any]]:
    if listed and not all(entry.color for entry in listed):
        notes.append("the masks hold colours, and the class list does not give every class one. Name the rest here.")
    colored = [entry for entry in listed if entry.color]
    rows = [_row(place if e.id is None else e.id, e.name, e.color) for place, e in enumerate(listed) if e.color]
    unnamed = sorted({unpack(color) for color in values.solid} - {entry.color for entry in colored})
    if unnamed and colored:
        notes.append(f"colours that the list lacks are classes too: {listing(unnamed, 5)}.")
    first = max((row["id"] for row in rows), default=-1) + 1
    return rows + [_row(id, f"color_{bytes(color).hex()}", color) for id, color in enumerate(unnamed, first)]


def _id_rows(values: _Values, listed: list[Listed], notes: list[str]) -> list[dict[str, Any]]:
    used, first = set(values.ids), 0
    if listed and listed[0].id is None:
        starts_with_nothing = is_background(listed[0].name) or is_void(listed[0].name)
        first = int(len(listed) in used and not starts_with_nothing)
        notes.append(f"the list has no ids, so its first class, '{listed[0].name}', is {first}.")
    named = {place if entry.id is None else entry.id: entry for place, entry in enumerate(listed, first)}
    if len(named) == 2 and used == {0, 255} and 255 not in named and 1 in named:
        named[255] = named.pop(1)
        notes.append(f"the masks hold only 0 and 255, so 255 is '{named[255].name}'.")
    if named and (unnamed := used - named.keys() - {0, 255}):
        notes.append(f"ids that the list lacks are classes too: {listing(sorted(unnamed))}.")
    palette = {index: unpack(color) for index, color in values.palette}
    rows = []
    for id in sorted(used | named.keys()):
        entry = named.get(id, Listed(f"class_{id}"))
        row = _row(id, entry.name, entry.color or palette.get(id))
        if id not in named and ((id in (255, 65535) and len(used) > 2 and id - 1 not in used) or (id == 0 and named)):
            row |= {"name": "void", "color": [0, 0, 0], "scored": False}
            notes.append(f"{id} is void, as {'the list does not name it' if named else 'is usual'}.")
        rows.append(row)
    return rows


def _row(id: int, name: str, color: Color | None) -> dict[str, Any]:
    return {"id": id, "name": name, "color": [*(color or color_for(name))], "scored": not is_void(name)}


def _settle_void(rows: list[dict[str, Any]], notes: list[str]) -> int:
    """The id that stands for no class. Says what was assumed about the values that might mean that."""
    for row in rows:
        if is_background(row["name"]):
            notes.append(
                f"'{row['name']}' is a scored class that means 'rest'. If it is only unlabelled, set 'scored: false'."
            )
        elif not row["scored"] and row["name"] != "void":
            notes.append(f"'{row['name']}' is void, going by its name. If it is a class, set 'scored: true'.")
        elif row["name"] in ("class_0", "color_000000"):
            notes.append(f"{row['name']} is a class. If it is void, set 'scored: false'. A background means 'rest'.")
    ids = {row["id"] for row in rows}
    return next(
        (row["id"] for row in rows if not row["scored"]), next(id for id in (255, 254, 65535, 65534) if id not in ids)
    )
