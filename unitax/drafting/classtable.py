"""A card's classes, and the keys that say how its masks are read, from a survey of the masks and a list of names."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names, name_key
from unitax.core.words import is_background, is_void
from unitax.data.colors import BLACK, Color, color_for, distinct_colors
from unitax.data.images import NOT_A_NUMBER, pack, unpack
from unitax.drafting.classlist import Listed
from unitax.drafting.numbering import ClassList, is_spread, number_classes
from unitax.drafting.survey import BRIGHT, Survey, Values

Row = dict[str, Any]
_MOST_CLASSES = 2000
_MOST_STRAY = 0.1
_NEAR = 3  # colours this close, in different files, are one colour that two programs rounded differently
_TAIL = 16  # greys this close to black or white are the tails of a blur, even where they are flat


def class_table(survey: Survey, names: ClassList, notes: list[str]) -> tuple[list[Row], dict[str, Any]]:
    """The rows, and keys of the card, with the layout's `encoding` among them. Assumptions go to `notes`."""
    values, masks = survey.pooled(), list(survey.masks.values())
    these = f"The masks, such as {next(iter(survey.masks))},"
    keys: dict[str, Any] = {}
    if max(len(values.colors), len(values.ids), len(values.greys)) < 2 and survey.alpha != "transparent":
        raise UnitaxError(f"{these} all hold one single value. Are they empty, or the wrong files?")
    grey = all(one.greys for one in masks)
    levels = _levels(values, len(names.classes)) if grey else None
    if values.lossy and (not grey or len(levels or ()) > 2):
        raise UnitaxError(f"{these} are partly JPEG, which only black and white masks survive. Export them as PNG.")
    if levels and len(levels) == 2:
        keys["threshold"] = (sum(levels) + 1) // (2 if levels[1] < 256 else 512)
        cause = "JPEG" if values.lossy else "smoothing"
        notes.append(f"the masks are black and white with grey edges from {cause}: 'threshold' makes them two classes.")
        rows = _id_rows({0, 255}, set(), names, notes)
    elif levels:
        keys["stray"] = _stray([one.greys for one in masks], set(levels), these, "greys", notes)
        rows = _id_rows(set(levels), set(), names, notes)
    elif grey and _white_in_several_ways(masks, len(names.classes)):
        keys["threshold"] = 128
        notes.append("the masks store white in different ways, and 'threshold' makes it 255 in all of them.")
        rows = _id_rows({0, 255}, set(), names, notes)
    elif grey and _palettes_differ(values, masks):
        rows = _id_rows(set(values.greys), set(), names, notes)
        rows = [row | {"color": [row["id"]] * 3} for row in rows if row["id"] < 256]
        keys["encoding"] = "colors"
    elif _by_color(values, names.classes):
        rows = _color_rows(values, masks, names.classes, notes)
        known = {int(pack(np.array(row["color"]))) for row in rows}
        keys["encoding"] = "colors"
        if stray := _stray([one.colors for one in masks], known, these, "colours", notes):
            keys["stray"] = stray
    else:
        if nodata := sorted(id for id in values.ids if not 0 <= id <= 65535 and id != NOT_A_NUMBER):
            keys["nodata"] = nodata
            notes.append(f"{join_names(nodata)} in the masks is void, as no class can have such an id.")
        rows = _id_rows({id for id in values.ids if 0 <= id <= 65535}, values.palette, names, notes)
        _doubt_instances(masks, names, notes)
    if len(rows) > _MOST_CLASSES or len(keys.get("nodata", ())) > 4:
        count = max(len(rows), len(values.ids))
        raise UnitaxError(f"{these} hold {count:,} different values, which cannot all be classes. Are they masks?")
    keys |= _alpha(survey, rows, notes)
    return rows, keys | {"void": settle_void(rows, notes)}


def _levels(values: Values, listed: int) -> list[int] | None:
    """The greys that were drawn, if the others are their smoothed or compressed edges."""
    greys, top = values.greys, max(values.greys)
    if top < BRIGHT or min(greys) < 0 or (listed >= len(greys) - 1 and not values.lossy):
        return None
    between = greys.keys() - {min(greys), top}
    edges = {grey for grey in between if values.sloped[grey] > greys[grey] / 2}
    areas = {grey for grey in between if values.flat[grey] > max(greys[grey] / 5, greys.total() / 10_000)}
    tail = _TAIL * (257 if top > 255 else 1)
    areas = {grey for grey in areas if min(greys) + tail < grey < top - tail}
    if values.lossy:
        return [0, *sorted(areas), 255]
    if len(edges) >= max(3, len(between) / 2) and len(areas) < len(edges):
        return [min(greys), *sorted(areas), top]
    # Smoothed, and then enlarged without smoothing: the edges are flat, but there are few of their pixels.
    in_between = sum(greys[grey] for grey in between)
    many = len(between) > 8 and top == 255 and max(between) > 200 and not is_spread(set(greys))
    return [0, 255] if many and in_between < min(greys[0], greys[255]) else None


def _white_in_several_ways(masks: list[Values], listed: int) -> bool:
    """Whether each mask is black and white, and the masks store that differently."""
    whites = [one.greys.keys() - {0} for one in masks]
    if any(len(white) > 1 for white in whites) or not all(g == 1 or g >= 255 - _NEAR for w in whites for g in w):
        return False
    meanings = {(index, color > 0) for one in masks for index, color in one.palette}
    meanings |= {(id, id > 0) for one in masks if not one.palette for id in one.ids}
    return len(meanings) > 2 and listed <= 2 and max(map(max, filter(None, whites)), default=0) > 1


def _palettes_differ(values: Values, masks: list[Values]) -> bool:
    """Whether only the greys agree, as after a PNG optimiser has given some masks a palette."""
    shown = {color & 255 for index, color in values.palette if index != color & 255}
    plain = {id for one in masks if not one.palette for id in one.ids}
    return len(dict(values.palette)) < len(values.palette) or bool(shown & plain - {0})


def _stray(masks: list[Counter[int]], known: set[int], these: str, what: str, notes: list[str]) -> float:
    most = max(sum(n for value, n in one.items() if value not in known) / max(1, one.total()) for one in masks)
    if most > _MOST_STRAY * (3 if what == "greys" else 1):
        raise UnitaxError(f"{these} have up to {most:.0%} {what} of no class. Were they smoothed or compressed?")
    if most:
        notes.append(f"{what} that fill no area are smoothed edges, and are ignored: up to {most:.2%} of a mask.")
    return float(f"{1.2 * most:.2g}")


def _by_color(values: Values, listed: list[Listed]) -> bool:
    """Palette indices are ids, unless files disagree on them or the list knows the classes by those colours alone."""
    if values.colored or len(dict(values.palette)) < len(values.palette):
        return True
    by_list = {int(pack(np.array(entry.color))) for entry in listed if entry.color and entry.id is None}
    shown = values.colors.keys()
    return len(shown & by_list) > max(1, len(shown) / 2) and bool(values.palette or shown <= by_list)


def _color_rows(values: Values, masks: list[Values], listed: list[Listed], notes: list[str]) -> list[Row]:
    thin = values.colors.keys() - values.solid  # smoothing makes many such colours, so one or two are thin lines
    thin = {color for color in thin if len(thin) < 3 and sum(color in one.colors for one in masks) > len(masks) / 2}
    present = {unpack(color) for color in values.solid | thin}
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
    if len(unnamed) > _MOST_CLASSES:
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


def _are_twins(one: Color, other: Color, masks: list[Values]) -> bool:
    if max(abs(a - b) for a, b in zip(one, other, strict=True)) > _NEAR or max(one) < BRIGHT:
        return False
    both = {int(pack(np.array(color))) for color in (one, other)}
    return not any(both <= mask.solid for mask in masks)


def _id_rows(used: set[int], palette: set[tuple[int, int]], names: ClassList, notes: list[str]) -> list[Row]:
    named = number_classes(names, used, notes)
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


def _doubt_instances(masks: list[Values], names: ClassList, notes: list[str]) -> None:
    counts = {len(one.ids) for one in masks}
    count_up = all(one.ids.keys() == set(range(len(one.ids))) for one in masks)
    if count_up and len(counts) > 3 and max(counts) > len(names.classes) + 1:
        notes.append(
            "each value is a class, though every mask counts up from 1 as if it numbered objects. "
            "If it does, give those rows one name."
        )


def _alpha(survey: Survey, rows: list[Row], notes: list[str]) -> dict[str, Any]:
    if survey.alpha == "ids":
        notes.append("the masks lie in their alpha channel.")
        return {"alpha": "ids"}
    if survey.alpha != "transparent":
        return {}
    if not any(name_key(row["name"]) == "background" for row in rows):
        id = next(id for id in range(65536) if all(row["id"] != id for row in rows))
        color = next(c for c in ([0, 0, blue] for blue in range(256)) if all(row["color"] != c for row in rows))
        rows.insert(0, {"id": id, "name": "background", "color": color, "scored": True})
    notes.append("the masks' transparent pixels are background.")
    return {"transparent": next(row["id"] for row in rows if name_key(row["name"]) == "background")}


def _row(id: int, name: str, color: Color | None) -> Row:
    return {"id": id, "name": name, "color": color and [*color], "scored": not is_void(name)}


def listed_rows(listed: list[Listed]) -> list[Row]:
    return _with_colors([_row(place if e.id is None else e.id, e.name, e.color) for place, e in enumerate(listed)])


def _with_colors(rows: list[Row]) -> list[Row]:
    """Classes without a colour get ones that can be told apart. Black, which is not tinted, is for the background."""
    for row in rows:
        if not row["color"] and (name_key(row["name"]) == "background" or not row["scored"]):
            row["color"] = [*BLACK]
    lacking = [row for row in rows[:_MOST_CLASSES] if not row["color"]]
    taken = [tuple(row["color"]) for row in rows[:_MOST_CLASSES] if row["color"]]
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
