"""The images and videos below a folder that a model should see."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from unitax.core.errors import UnitaxError, UnitaxNotice
from unitax.core.names import join_names
from unitax.core.outputs import Outputs
from unitax.data.patterns import files_below, is_image
from unitax.inference.video import is_video

# What phones and cameras write, and no library of ours reads.
_UNREADABLE = {".heic", ".heif", ".hif", ".jxl", ".dng", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2"}


def inputs_in(folder: Path, out: Path | None = None) -> list[Path]:
    """The folder's images or, if it has none, its videos. Results of `predict`, and all in `out`, are no input."""
    files = _without_results(files_below(folder), folder, out)
    images, videos = list(filter(is_image, files)), list(filter(is_video, files))
    stems = {path.with_suffix("") for path in images}
    unreadable = [path for path in files if path.suffix.lower() in _UNREADABLE and path.with_suffix("") not in stems]
    advice = f"Convert these to JPEG or PNG, since unitax does not read their format: {join_names(unreadable, 3)}."
    if not images and not videos:
        raise UnitaxError(advice if unreadable else f"There are no images or videos in {folder}.")
    if unreadable:
        warnings.warn(f"Some photos are left out. {advice}", UnitaxNotice, stacklevel=1)
    if images and videos:
        text = f"Videos beside images are left out unless you name them: {join_names(videos, 3)}."
        warnings.warn(text, UnitaxNotice, stacklevel=1)
    return images or videos


def images_in(folder: Path) -> list[Path]:
    """For callers that take one video at a time."""
    found = inputs_in(folder)
    if is_video(found[0]):
        raise UnitaxError(f"There are only videos in {folder}. Name one at a time, such as {found[0]}.")
    return found


def _without_results(files: Sequence[Path], folder: Path, out: Path | None) -> list[Path]:
    places = {place for parent in {path.parent for path in files} for place in (parent, *parent.parents)}
    below = [place for place in places if place.is_relative_to(folder)]
    results = {path for place in below for path in Outputs(place, "predict").listed()}
    homes = [place for place in below if out and place != folder and place.resolve() == out.resolve()]
    return [path for path in files if path not in results and not any(map(path.is_relative_to, homes))]
