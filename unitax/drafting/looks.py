"""Telling a mask from a photograph by its pixels."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data.check import evenly
from unitax.data.dataset import Frame
from unitax.data.images import AlphaMatters, image_size, pack, read_image, read_mask
from unitax.data.patterns import without_extension
from unitax.data.plausibility import miniature

_MOST_SHADES = 64  # with more, a mask must show itself by its flat areas
_BUSY = 0.3  # a photograph changes from one pixel to the next more often than this
_RINGING = 40  # how far JPEG moves black and white beside an edge


@dataclass(frozen=True)
class Look:
    shades: float  # how many values it holds, and a half more if they are colours
    busy: float  # the share of pixels that differ from their neighbour
    lossy: bool
    regions: np.ndarray  # in miniature

    @property
    def drawn(self) -> bool:
        """Flat areas of a few values. A scan on a black ground is flat too, but has many."""
        return self.shades <= _MOST_SHADES and self.busy < _BUSY

    @property
    def may_be_mask(self) -> bool:
        return self.shades <= _MOST_SHADES or self.busy < 2 * _BUSY


_PHOTOGRAPH = Look(np.inf, 1, False, np.zeros(0))


def look_at(path: str) -> Look:
    try:
        values, _ = read_mask(path)
    except AlphaMatters:
        values, _ = read_mask(path, alpha="ids")
    except UnitaxError:
        grey = black_and_white_jpeg(path)
        return _PHOTOGRAPH if grey is None else Look(2, 0, True, miniature(grey) > 127)
    every = max(1, len(values) // 256)
    plane = pack(values[::every]) if values.ndim == 3 else values[::every]
    shades = len(np.unique(plane))
    busy = np.count_nonzero(plane[:, 1:] != plane[:, :-1]) / plane.size
    regions = miniature(plane) if shades <= _MOST_SHADES else miniature(plane) > plane.max() / 2
    return Look(shades + (values.ndim == 3) / 2, busy, False, regions)


def by_products(lonely: list[Frame], paired: list[Frame]) -> set[str]:
    """Of images without a mask, those such as a_color or a_overlay that lie among the masks, and are no frames.

    A frame with a second mask, such as a_mask_1, is among them too, since its first mask lacks some labels.
    """
    homes = {os.path.dirname(frame.mask) for frame in paired}
    beside = [frame for frame in lonely if os.path.dirname(frame.image) in homes]
    if not beside:
        return set()
    keys, masks = {frame.key for frame in paired}, {without_extension(frame.mask): frame.key for frame in paired}
    photos = not all(look_at(frame.image).drawn for frame in evenly(paired, 3))
    found = set()
    for frame in beside:
        if re.sub(r"([_\-. ]+[A-Za-z]{3,}){1,2}$", "", frame.key) in keys or (photos and look_at(frame.image).drawn):
            found.add(frame.key)
            first = re.sub(r"[_\- ]*\(?\d+\)?$", "", without_extension(frame.image))
            if first in masks and "mask" in os.path.basename(first).lower():
                found.add(masks[first])
    return found


def masks_follow_stored_pixels(frames: list[Frame]) -> bool:
    """Whether the photos that EXIF data turns on their side have masks that are not turned."""
    votes = []
    for frame in evenly(frames, 200):
        with suppress(UnitaxError):  # 'data check' names the file
            if (stored := image_size(frame.image)) != image_size(frame.image, as_viewed=True):
                height, width = image_size(frame.mask)
                votes.append((height < width) == (stored[0] < stored[1]))
    return sum(votes) > len(votes) / 2


def black_and_white_jpeg(path: str) -> np.ndarray | None:
    """The greys of a JPEG that is black and white but for its edges. Only such a mask survives that format."""
    if not path.lower().endswith((".jpg", ".jpeg", ".jfif")):
        return None
    try:
        image = read_image(path, as_viewed=False)
    except UnitaxError:
        return None
    sample = image[:: max(1, len(image) // 256)]
    between = (sample > _RINGING) & (sample < 255 - _RINGING)
    pure = (sample < 2) | (sample > 250)  # ids such as 3 and 7 would look black too
    is_grey = np.ptp(sample, axis=2).max() <= _RINGING
    return image.max(2) if is_grey and between.mean() < 0.05 and pure.mean() > 0.5 else None
