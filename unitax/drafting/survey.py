"""What each mask holds, so that masks can be compared with each other."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.progress import SILENT, Progress
from unitax.data.images import AlphaMatters, is_grey, is_transparent, pack, read_layers, read_mask, run_lengths
from unitax.data.plausibility import relief
from unitax.data.reader import as_rgb
from unitax.drafting.looks import black_and_white_jpeg

BRIGHT = 64  # from here on a grey was chosen to be seen; ids this high come with many lower ones
_RARE = 0.1  # so few colour pictures among masks of ids are strangers
Alpha = Literal["ids", "transparent"] | None  # the alpha channel is the mask, or transparent pixels are a class


@dataclass
class Values:
    """Pixel counts of one mask or of many. Colours are packed."""

    ids: Counter[int] = field(default_factory=Counter)  # by stored value or palette index
    greys: Counter[int] = field(default_factory=Counter)  # the same, but by a palette's greys; empty with colours
    flat: Counter[int] = field(default_factory=Counter)  # of the greys: inside an area
    sloped: Counter[int] = field(default_factory=Counter)  # of the greys: between a darker and a brighter pixel
    colors: Counter[int] = field(default_factory=Counter)
    solid: Counter[int] = field(default_factory=Counter)  # of the colours: inside an area, as edges seldom are
    palette: set[tuple[int, int]] = field(default_factory=set)  # (index, colour)
    colored: bool = False  # has three channels that differ
    lossy: bool = False


@dataclass
class Survey:
    masks: dict[str, Values]
    unusable: dict[str, str]  # why, by path
    alpha: Alpha

    def pooled(self) -> Values:
        whole = Values()
        for part in self.masks.values():
            for name in ("ids", "greys", "flat", "sloped", "colors", "solid", "palette"):
                getattr(whole, name).update(getattr(part, name))
            whole.colored |= part.colored
            whole.lossy |= part.lossy
        return whole


def survey_masks(paths: list[str], progress: Progress = SILENT) -> Survey:
    alpha: Alpha = None
    results = list(progress.map("Reading masks", partial(_try, None), paths))
    if layered := [path for path, found in zip(paths, results, strict=True) if isinstance(found, AlphaMatters)]:
        inks = {ink for path in layered for ink in _values(*read_mask(path, alpha="ignore"), None).colors}
        rest_blank = all(len(found.colors) < 2 for found in results if isinstance(found, Values))
        alpha = "ids" if len(inks) == 1 and rest_blank else "transparent"
        results = list(progress.map("Reading masks", partial(_try, alpha), paths))
    masks = {path: found for path, found in zip(paths, results, strict=True) if isinstance(found, Values)}
    unusable = {path: str(found) for path, found in zip(paths, results, strict=True) if path not in masks}
    colored = [path for path, found in masks.items() if found.colored]
    ids = {id for found in masks.values() if not found.palette for id in found.ids} - {0, 255}
    if ids and max(ids) < BRIGHT and len(colored) <= max(1, _RARE * len(masks)) < len(masks) / 2:
        unusable |= {path: f"{path} holds colours, and the other masks hold ids." for path in colored}
    if len(unusable) > len(paths) / 2:
        raise UnitaxError(next(iter(unusable.values())))
    return Survey({path: found for path, found in masks.items() if path not in unusable}, unusable, alpha)


def _try(alpha: Alpha, path: str) -> Values | UnitaxError:
    try:
        if (grey := black_and_white_jpeg(path)) is not None:
            return Values(greys=_count(grey), lossy=True)
        if alpha != "transparent":
            return _values(*read_mask(path, alpha), None)
        stored, palette, opacity = read_layers(path)
        return _values(stored, palette, None if opacity is None else ~is_transparent(opacity))
    except UnitaxError as error:
        return error.with_traceback(None)  # its frames would keep the pixels alive


def _values(stored: np.ndarray, palette: np.ndarray | None, opaque: np.ndarray | None) -> Values:
    def count(values: np.ndarray, where: np.ndarray | None = opaque) -> Counter[int]:
        return _count(values if where is None else values[where])

    found = Values(colored=stored.ndim == 3 and not is_grey(stored))
    plane = stored if stored.ndim == 2 else stored[..., 0]
    if not found.colored:
        found.ids = count(plane)
    if found.colored or palette is not None:
        colors = pack(as_rgb(stored, palette))
        corner = colors[:-1, :-1]
        filled = (corner == colors[1:, :-1]) & (corner == colors[:-1, 1:]) & (corner == colors[1:, 1:])
        found.colors = count(colors)
        found.solid = count(corner, filled) & found.colors
        if found.colored or palette is None:
            return found
        found.palette = {(index, int(pack(palette[index]))) for index in found.ids if index < len(palette)}
        if any(color % 0x010101 for color in found.colors):
            return found
        plane = (colors & 255).astype(np.uint8)
        found.greys = count(plane)
    else:
        found.greys = found.ids
        found.colors = Counter({grey * 0x010101: pixels for grey, pixels in found.ids.items() if 0 <= grey < 256})
        found.solid = found.colors
    if len(found.greys) > 2 and max(found.greys) >= BRIGHT:
        flat, sloped = relief(plane)
        found.flat, found.sloped = count(plane, flat), count(plane, sloped)
    else:
        found.flat = found.greys
    return found


def _count(values: np.ndarray) -> Counter[int]:
    if not values.size:
        return Counter()
    (stretches,), lengths = run_lengths(values)
    distinct, inverse = np.unique(stretches, return_inverse=True)
    return Counter(dict(zip(distinct.tolist(), np.bincount(inverse, lengths).astype(int).tolist(), strict=True)))
