"""A card's classes, and the keys that say how its masks are read, from a survey of the masks and a list of names."""

from collections import Counter
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names, name_key
from unitax.data.images import NOT_A_NUMBER, pack, unpack
from unitax.drafting.classlist import Listed
from unitax.drafting.numbering import ClassList, is_spread
from unitax.drafting.rows import MOST_CLASSES, NEAR, Row, color_rows, id_rows, settle_void
from unitax.drafting.survey import BRIGHT, Survey, Values

_MOST_STRAY = 0.3  # with more edges than this, too little of a mask is left to trust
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
    if values.lossy and (not grey or len(levels or ()) != 2):
        raise UnitaxError(f"{these} are JPEG files, which only black and white masks survive. Export them as PNG.")
    if levels and len(levels) == 2:
        if sum(values.greys[level] for level in levels) < _MOST_STRAY * values.greys.total() and not values.lossy:
            raise UnitaxError(f"{these} shade from dark to bright, as depth or probability does. Are they labels?")
        keys["threshold"] = (sum(levels) + 1) // (2 if levels[1] < 256 else 512)
        cause = "JPEG" if values.lossy else "smoothing"
        notes.append(f"the masks are black and white with grey edges from {cause}: 'threshold' makes them two classes.")
        rows = id_rows(Counter([0, 255]), set(), names, notes)
    elif levels:
        keys["stray"] = _stray([one.greys for one in masks], set(levels), these, "greys", notes)
        rows = id_rows(Counter(levels), set(), names, notes)
    elif grey and _white_in_several_ways(masks, len(names.classes)):
        keys["threshold"] = 128
        notes.append("the masks store white in different ways, and 'threshold' makes it 255 in all of them.")
        rows = id_rows(Counter([0, 255]), set(), names, notes)
    elif grey and _palettes_differ(values, masks):
        rows = id_rows(values.greys, set(), names, notes)
        rows = [row | {"color": [row["id"]] * 3} for row in rows if row["id"] < 256]
        keys["encoding"] = "colors"
    elif grey and (greys := _ids_and_greys(masks)):
        notes.append(f"some masks hold ids from 0, and others the greys {join_names(greys)} for the same classes.")
        rows = id_rows(Counter(range(len(greys))), set(), names, notes)
        rows += [row | {"id": greys[row["id"]]} for row in rows if 0 < row["id"] < len(greys)]
    elif (channel := _id_channel(values, names.classes)) is not None:
        rows = id_rows(Counter({color >> 8 * channel: n for color, n in values.colors.items()}), set(), names, notes)
        rows = [row | {"color": [*unpack(row["id"] << 8 * channel)]} for row in rows if row["id"] < 256]
        keys["encoding"] = "colors"
    elif _by_color(values, names.classes):
        rows = color_rows(values, masks, names.classes, notes)
        known = {int(pack(np.array(row["color"]))) for row in rows}
        keys["encoding"] = "colors"
        if stray := _stray([one.colors for one in masks], known, these, "colours", notes):
            keys["stray"] = stray
    else:
        if nodata := sorted(id for id in values.ids if not 0 <= id <= 65535 and id != NOT_A_NUMBER):
            keys["nodata"] = nodata
            notes.append(f"{join_names(nodata)} in the masks is void, as no class can have such an id.")
        rows = id_rows(
            Counter({id: n for id, n in values.ids.items() if 0 <= id <= 65535}), values.palette, names, notes
        )
        _doubt_instances(masks, names, notes)
    if len(rows) > MOST_CLASSES or len(keys.get("nodata", ())) > 4:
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
    if any(len(white) > 1 for white in whites) or not all(g == 1 or g >= 255 - NEAR for w in whites for g in w):
        return False
    meanings = {(index, color > 0) for one in masks for index, color in one.palette}
    meanings |= {(id, id > 0) for one in masks if not one.palette for id in one.ids}
    return len(meanings) > 2 and listed <= 2 and max(map(max, filter(None, whites)), default=0) > 1


def _palettes_differ(values: Values, masks: list[Values]) -> bool:
    """Whether only the greys agree, as after a PNG optimiser has given some masks a palette."""
    shown = {color & 255 for index, color in values.palette if index != color & 255}
    plain = {id for one in masks if not one.palette for id in one.ids}
    return len(dict(values.palette)) < len(values.palette) or bool(shown & plain - {0})


def _ids_and_greys(masks: list[Values]) -> list[int]:
    """The greys of masks that were stretched to be seen, where the others hold as many ids from 0."""
    ids = {value for one in masks if max(one.greys) < BRIGHT for value in one.greys}
    greys = {value for one in masks if max(one.greys) >= BRIGHT for value in one.greys}
    fit = len(ids) > 2 and ids == set(range(len(greys))) and ids & greys == {0} and is_spread(greys)
    return sorted(greys) if fit else []


def _id_channel(values: Values, listed: list[Listed]) -> int | None:
    """The only channel that is not black, as in a simulator's masks, where the list has no colours to go by."""
    channels = [channel for channel in range(3) if any(unpack(color)[channel] for color in values.colors)]
    fits = values.colored and len(channels) == 1 and values.colors.keys() <= values.solid.keys()
    return channels[0] if fits and listed and not any(entry.color for entry in listed) else None


def _stray(masks: list[Counter[int]], known: set[int], these: str, what: str, notes: list[str]) -> float:
    most = max(sum(n for value, n in one.items() if value not in known) / max(1, one.total()) for one in masks)
    if most > _MOST_STRAY:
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
