"""COCO's panoptic format: masks of segments, beside a JSON that gives each segment its class."""

from pathlib import Path

from unitax.core.files import read_file
from unitax.drafting.classlist import Listed, read_class_list
from unitax.drafting.layout import Guess


def find_segments(root: Path, guess: Guess) -> tuple[str, list[Listed]] | None:
    """The pattern of the JSON that is named as the masks' folder, and its categories."""
    pattern = guess.masks.rpartition("/")[0].removesuffix("/**") + ".json"
    path = root / pattern.replace("{split}", guess.folders.get("train", "train"))
    if path.is_file() and b'"segments_info"' in read_file(path):
        return pattern, read_class_list(path)
    return None
