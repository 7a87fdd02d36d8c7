"""The rows of a card's class table: ids, names and colours."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from unitax.core.names import join_names, name_key
from unitax.core.words import is_background, is_void
from unitax.data.colors import BLACK, Color, color_for, distinct_colors
from unitax.data.images import pack, unpack
from unitax.drafting.classlist import Listed
from unitax.drafting.numbering import ClassList, is_spread, number_classes
from unitax.drafting.survey import BRIGHT, Values

Row = dict[str, Any]
MOST_CLASSES = 2000
NEAR = 3  # colours this close, in different files, are one colour that two programs rounded differently


def color_rows(values: Values, masks: list[Values], listed: list[Listed], notes: list[str]) -> list[Row]:
    present = {unpack(color) for color in _drawn_colors(values, masks)}
    if len(present) == 2 and BLACK in present and listed and not any(entry.color for entry in listed):
        things = [entry for entry in listed if not is_background(entry.name)]
        if len(things) == 1:
            listed = [Listed("background", None, BLACK), Listed(things[0].name, None, max(present))]
    if listed and not all(entry.color for entry in listed):
        notes.append("the masks hold colours, and the class list does not give every class one. Name the rest here.")
    swapped = [replace(entry, color=entry.color and entry.color[::-1]) for entry in listed]
    if present <= {entry.color for entry in swapped} | {BLACK} and not present <= {e.color for e in listed} | {BLACK}:
        listed = swapped
        notes.append("the list's colours are in BGR order, as only then do they fit the masks.")
    rows = [_row(place if e.id is None else e.id, e.name, e.color) for place, e in enumerate(listed) if e.color]
    unnamed = sorted(present - {entry.color for entry in listed})
    if len(unnamed) > MOST_CLASSES:
        return [_row(0, "", color) for color in unnamed]
    void = {unpack(color) for index, color in values.palette if index == 255}  # as in VOC
    added, had_names = [], bool(rows)
    for id, color in enumerate(unnamed, max((row["id"] for row in rows), default=-1) + 1):
        twin = next((row for row in rows if _are_twins(tuple(row["color"]), color, masks)), None)
        if twin:
            notes.append(f"the colour {color} is '{twin['name']}' too, which other masks store as {twin['color']}.")
        else:
            added.append(color)
        name = twin["name"] if twin else "void" if color in void else f"color_{bytes(color).hex()}"
        rows.append(_row(id, name, color))
    if added and had_names:
        notes.append(f"colours that the list lacks are classes too: {join_names(added, 5)}.")
    return rows


def _drawn_colors(values: Values, masks: list[Values]) -> set[int]:
    """Without the blends on smoothed edges. Those are many, so one or two colours that fill no area are thin lines."""
    thin = values.colors.keys() - values.solid.keys()
    if len(thin) > max(2, len(values.solid)):  # then a blend may fill a few pixels by chance
        return {color for color, inside in values.solid.items() if inside >= max(10, values.colors[color] / 20)}
    common = {color for color in thin if len(thin) < 3 and sum(color in one.colors for one in masks) > len(masks) / 2}
    return values.solid.keys() | common


def _are_twins(one: Color, other: Color, masks: list[Values]) -> bool:
    if max(abs(a - b) for a, b in zip(one, other, strict=True)) > NEAR or max(one) < BRIGHT:
        return False
    both = {int(pack(np.array(color))) for color in (one, other)}
    return not any(both <= mask.solid.keys() for mask in masks)


def id_rows(pixels: Counter[int], palette: set[tuple[int, int]], names: ClassList, notes: list[str]) -> list[Row]:
    used = set(pixels)
    named = number_classes(names, used, notes)
    of_a_model = names.path and names.path.suffix.lower() == ".json"
    if named and 0 in used - named.keys() and (len(named) == 1 or (pixels[0] > pixels.total() / 2 and not of_a_model)):
        named[0] = Listed("background")  # as void, the model would find the listed classes everywhere
    if absent := [f"{id} ({named[id].name})" for id in sorted(named.keys() - used)]:
        notes.append(f"no mask has these listed ids, which is only right if they are rare: {join_names(absent, 6)}.")
    if named and (unnamed := used - named.keys() - {0, 255, 65535}):
        notes.append(f"ids that the list lacks are classes too: {join_names(sorted(unnamed))}.")
    void = {0} if named else set()
    if len(named) > 1 or (len(used) > 2 and not is_spread(used)):
        void |= {id for id in (255, 65535) if id - 1 not in used}
    elif len(used) > 2 and 255 in used - named.keys():
        notes.append("255 is a class, as the greys are spread out. If it is void, set 'scored: false'.")
    shown = {index: unpack(color) for index, color in palette}
    rows = []
    for id in sorted(used | named.keys()):
        entry = named.get(id, Listed(f"class_{id}"))
        if id in void and id not in named:
            entry = Listed("void", id, BLACK)
            notes.append(f"{id} is void, as {'the list does not name it' if named else 'is usual'}.")
        rows.append(_row(id, entry.name, entry.color or shown.get(id)))
    return _with_colors(rows)


def _row(id: int, name: str, color: Color | None) -> Row:
    return {"id": id, "name": name, "color": color and [*color], "scored": not is_void(name)}


def listed_rows(listed: list[Listed]) -> list[Row]:
    return _with_colors([_row(place if e.id is None else e.id, e.name, e.color) for place, e in enumerate(listed)])


def _with_colors(rows: list[Row]) -> list[Row]:
    """Classes without a colour get ones that can be told apart. Black, which is not tinted, is for the background."""
    for row in rows:
        if not row["color"] and (name_key(row["name"]) == "background" or not row["scored"]):
            row["color"] = [*BLACK]
    lacking = [row for row in rows[:MOST_CLASSES] if not row["color"]]
    taken = [tuple(row["color"]) for row in rows[:MOST_CLASSES] if row["color"]]
    for row, color in zip(lacking, distinct_colors([[color_for(r["name"])] for r in lacking], taken), strict=True):
        row["color"] = [*color]
    return rows


def keep_names_apart(rows: list[Row], notes: list[str]) -> None:
    """Names are compared without case and separators, so `R` and `r` would become one class."""
    taken = {name_key(row["name"]) for row in rows}
    owners: dict[str, str] = {}
    renamed: dict[str, str] = {}
    for row in rows:
        name = row["name"]
        if owners.setdefault(name_key(name), name) != name and name not in renamed:
            options = (f"{name} {number}" for number in range(2, len(rows) + 3))
            renamed[name] = next(option for option in options if name_key(option) not in taken)
            taken.add(name_key(renamed[name]))
            notes.append(
                f"'{owners[name_key(name)]}' and '{name}' are two classes. Names must differ in more than letter case "
                f"and separators, so the second is called '{renamed[name]}'."
            )
        row["name"] = renamed.get(name, name)


def settle_void(rows: list[Row], notes: list[str]) -> int:
    """The id that stands for no class. Says what was assumed about the values that might mean that."""
    for name, scored in {row["name"]: row["scored"] for row in rows}.items():
        if is_background(name):
            notes.append(
                f"'{name}' is a scored class that means 'rest'. If it is only unlabelled, set 'scored: false'."
            )
        elif not scored and name != "void":
            notes.append(f"'{name}' is void, going by its name. If it is a class, set 'scored: true'.")
        elif name in ("class_0", "color_000000"):
            notes.append(f"{name} is a class. If it is void, set 'scored: false'. A background means 'rest'.")
    ids = {row["id"] for row in rows}
    free = next(id for id in (255, 254, *range(65535, 0, -1)) if id not in ids)
    return next((row["id"] for row in rows if not row["scored"]), free)
