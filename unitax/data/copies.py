"""Finding the same picture twice, though it was saved again, resized, mirrored or turned."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

import cv2
import numpy as np

_SIDE = 32
# How far two thumbnails may differ: at any pixel, and on average as a share of their spread. The first pair is what
# saving again or resizing does, and keeps the neighbouring frames of a video apart. Turning also moves JPEG's blocks.
_SAVED_AGAIN, _TURNED = (4, 0.02), (16, 0.1)


@dataclass(frozen=True)
class Picture:
    path: str
    exact: bytes
    thumbnail: np.ndarray  # grey

    @staticmethod
    def of(path: str, image: np.ndarray) -> "Picture":
        thumbnail = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        return Picture(path, hashlib.sha256(np.ascontiguousarray(image).data).digest(), thumbnail)


def original(name: str) -> str:
    """The name that Roboflow's augmented copies of a frame share, `a_jpg` for `a_jpg.rf.3f2c`; else the name."""
    return re.sub(r"\.rf\.[0-9a-zA-Z]+[^/]*$", "", name)


def copies(ours: list[Picture], theirs: list[Picture]) -> Iterator[tuple[str, str, str]]:
    """For each of theirs that is also among ours: our path, their path, and words that can stand between them."""
    if not ours:
        return
    exact = {picture.exact: picture.path for picture in ours}
    named = {_export_name(picture.path): picture.path for picture in ours if original(picture.path) != picture.path}
    ours = sorted(ours, key=lambda picture: int(picture.thumbnail.sum()))
    thumbnails = np.stack([picture.thumbnail.ravel() for picture in ours]).astype(np.int16)
    means = thumbnails.mean(1)  # turning keeps the mean, so only a narrow range of ours needs comparing
    for other in theirs:
        first, last = np.searchsorted(means, other.thumbnail.mean() + np.array([-1, 1]))
        near, upright = thumbnails[first:last], other.thumbnail
        turns = [np.rot90(side, quarters) for side in (upright, upright.T) for quarters in range(4)][1:]
        # A picture that looks the same when turned would match its neighbours by the looser limits.
        turns = [turn for turn in turns if not _matches(upright.reshape(1, -1).astype(np.int16), turn, *_TURNED)]
        if other.exact in exact:
            yield exact[other.exact], other.path, "shows the same picture as"
        elif found := _matches(near, upright, *_SAVED_AGAIN):
            yield ours[first + found[0]].path, other.path, "shows the same picture as"
        elif found := [index for turn in turns for index in _matches(near, turn, *_TURNED)]:
            yield ours[first + found[0]].path, other.path, "is a mirrored or turned copy of"
        elif _export_name(other.path) in named:
            yield named[_export_name(other.path)], other.path, "going by its name is a copy of the same frame as"


def _export_name(path: str) -> tuple[PurePath, str]:
    """A frame's name within its export, whose folders are the splits. Other exports may use the name again."""
    folder = PurePath(path).parent
    export = (folder.parent if folder.name == "images" else folder).parent
    return export, original(PurePath(path).name)


def _matches(thumbnails: np.ndarray, thumbnail: np.ndarray, most: int, share: float) -> list[int]:
    wanted, probes = thumbnail.ravel(), slice(None, None, 3 * _SIDE + 11)
    near = np.flatnonzero(np.abs(thumbnails[:, probes] - wanted[probes]).max(1) <= most)
    gaps = np.abs(thumbnails[near] - wanted)
    return near[(gaps.max(1) <= most) & (gaps.mean(1) < share * wanted.std())].tolist()
