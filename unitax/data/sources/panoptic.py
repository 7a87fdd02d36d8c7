"""COCO's panoptic format: a mask's colours are segments, and a JSON file gives each segment's class."""

from collections.abc import Iterable
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json


def read_segments(paths: Iterable[Path]) -> dict[str, dict[int, int]]:
    """For each mask's stem, the class id of each segment."""
    segments = {}
    for path in paths:
        try:
            for entry in read_json(path)["annotations"]:
                ids = {int(part["id"]): int(part["category_id"]) for part in entry["segments_info"]}
                segments[Path(entry["file_name"]).stem] = ids
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise UnitaxError(f"{path} is not panoptic JSON with annotations and segments_info: {error!r}.") from error
    return segments
