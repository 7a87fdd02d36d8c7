"""The files of one picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from unitax.data.card import Encoding

Place = tuple[str, int, int]  # a file, an offset and a length


@dataclass(frozen=True, slots=True)
class Frame:
    """Files that it lacks are ''. A frame that shows nothing and has no mask is 'empty', with its image as `mask`."""

    key: str
    image: str
    mask: str = ""
    encoding: Encoding | Literal["empty"] = "ids"
    instances: str = ""
    segments: Mapping[int, int] | None = None  # panoptic segment id -> class id
    shapes_digest: str = ""  # where `mask` is not this frame's own file: a digest of its part of it
    names: tuple[str, ...] = ()  # of the mask's ids from 0, where each mask has a list of its own
    place: Place | None = None  # of its shapes in the index of a file that many frames share
