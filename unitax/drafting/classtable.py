"""A card's class table, from the values in its masks and a list of names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.progress import SILENT, Progress
from unitax.core.words import bare, is_background, is_void
from unitax.data.colors import Color, color_for
from unitax.data.images import is_grey, pack, read_mask, run_lengths, unpack
from unitax.data.reader import as_rgb
from unitax.drafting.classlist import Listed

_MOST_CLASSES = 2000
_MOST_STRAY = 0.1


@dataclass
class _Values:
    """What masks hold. Colours are packed."""

    ids: Counter[int] = field(default_factory=Counter)  # pixels by grey value or palette index
    colors: Counter[int] = field(default_factory=Counter)
    solid: set[int] = field(default_factory=set)  # colours that fill an area somewhere, as smoothed edges never do
    palette: set[tuple[int, int]] = field(default_factory=set)  # (index, colour)
    colored: bool = False


def class_table(
    masks: list[str], listed: list[Listed], notes: list[str], progress: Progress = SILENT
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The rows, and the card's `void` and, where they apply, `encoding` and `stray`. Assumptions go to `notes`."""
    per_mask = list(progress.map("Reading masks", _survey, masks))
    values, these = _merged(per_mask), f"The masks, such as {masks[0]},"
    keys: dict[str, Any] = {}
    if len(values.colors) < 2 and len(values.ids) < 2:
        raise UnitaxError(f"{these} all hold one single value. Are they empty, or the wrong files?")
    if _by_color(values, listed):
        rows = _color_rows(values, listed, notes)
        known = {int(pack(np.array(row["color"]))) for row in rows}
        stray = max(sum(n for c, n in one.colors.items() if c not in known) / one.colors.total() for one in per_mask)
        if stray > _MOST_STRAY:
            raise UnitaxError(f"{these} have up to {stray:.0%} colours of no class. Were they smoothed or compressed?")
        keys = {"encoding": "colors", **({"stray": float(f"{1.2 * stray:.2g}")} if stray else {})}
        if stray:
            notes.append(f"colours that fill no area are smoothed edges, and are ignored: up to {stray:.2%} of a mask.")
    else:
        between = [id for id in values.ids if len(listed) < id < 255]
        edges = sum(values.ids[id] for id in between)
        if len(between) > 8 and max(between) > 200 and edges < min(values.ids[0], values.ids[255]):
            raise UnitaxError(f"{these} are black and white with grey edges. Were they smoothed? Threshold them first.")
        rows = _id_rows(values, listed, notes)
    if len(rows) > _MOST_CLASSES:
        raise UnitaxError(f"{these} hold {len(rows):,} different values, too many for classes. Are they masks?")
    return rows, keys | {"void": _settle_void(rows, notes)}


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
    (stretches,), lengths = run_lengths(values)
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
    present = {unpack(color) for color in values.solid}
    swapped = [replace(entry, color=entry.color and entry.color[::-1]) for entry in listed]
    if present <= {entry.color for entry in swapped} and not present <= {entry.color for entry in listed}:
        listed = swapped
        notes.append("the list's colours are in BGR order, as only then do they fit the masks.")
    colored = [entry for entry in listed if entry.color]
    rows = [_row(place if e.id is None else e.id, e.name, e.color) for place, e in enumerate(listed) if e.color]
    unnamed = sorted(present - {entry.color for entry in colored})
    if unnamed and colored:
        notes.append(f"colours that the list lacks are classes too: {join_names(unnamed, 5)}.")
    first = max((row["id"] for row in rows), default=-1) + 1
    void = {unpack(color) for index, color in values.palette if index == 255}  # as in VOC
    names = ["void" if color in void else f"color_{bytes(color).hex()}" for color in unnamed]
    return rows + [_row(id, *named) for id, named in enumerate(zip(names, unnamed, strict=True), first)]


def _id_rows(values: _Values, listed: list[Listed], notes: list[str]) -> list[dict[str, Any]]:
    used = set(values.ids)
    if listed and listed[0].id is None:
        named = _numbered(listed, used, notes)
    else:
        named = {entry.id or 0: entry for entry in listed}
    if named.keys() == {0, 1} and used == {0, 255}:
        named[255] = named.pop(1)
        notes.append(f"the masks hold only 0 and 255, so 255 is '{named[255].name}'.")
    if absent := [f"{id} ({named[id].name})" for id in sorted(named.keys() - used)]:
        notes.append(f"no mask has these listed ids, which is only right if they are rare: {join_names(absent, 6)}.")
    if named and (unnamed := used - named.keys() - {0, 255}):
        notes.append(f"ids that the list lacks are classes too: {join_names(sorted(unnamed))}.")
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


def _numbered(listed: list[Listed], used: set[int], notes: list[str]) -> dict[int, Listed]:
    """Ids for a list that has only an order."""

    def is_nothing(entry: Listed) -> bool:
        return is_background(entry.name) or is_void(entry.name)

    if (
        len(listed) > 2
        and bare(listed[1].name) == "background"
        and not is_nothing(listed[0])
        and len(listed) - 1 not in used
    ):
        notes.append(f"'{listed[0].name}' is the list's heading.")
        listed = listed[1:]
    if len(listed) == 1 and len(used) == 2 and 0 in used and not is_nothing(listed[0]):
        listed = [Listed("background"), *listed]
    ids: Sequence[int]
    if len(used) == len(listed) and (len(used) == 2 or any(len(listed) < id < 255 for id in used)):  # 0, 85, 170, 255
        ids = sorted(used)
    else:
        first = int(len(listed) in used and not is_nothing(listed[0]))
        ids = range(first, first + len(listed))
    pairs = dict(zip(ids, listed, strict=True))
    notes.append(f"the list has no ids, so {join_names((f'{e.name} is {id}' for id, e in pairs.items()), 4)}.")
    return pairs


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
