"""A folder of images as a dataset without labels, for `relabel --images`."""

from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.outputs import Outputs
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card
from unitax.data.dataset import Dataset, Frame
from unitax.data.patterns import images_below
from unitax.discovery.targets import PLAIN_LAYOUT, Target

SPLIT = "train"


def unlabelled(
    images: Path, target: Target, outputs: Outputs, progress: Progress = SILENT
) -> tuple[Dataset, dict[str, list[Frame]]]:
    """The images are read and reduced as the target's own would be."""
    folder = images.expanduser().resolve()
    if outputs.folder.resolve().is_relative_to(folder):
        raise UnitaxError(
            f"{outputs.folder} lies in {images}, so its masks would be taken for images. Choose another --out."
        )
    if not images_below(folder):
        raise UnitaxError(f"There are no images in {images}.")
    data = target.card.model_dump(mode="json", include={"classes", "pixels", "fixed_scale"})
    data |= PLAIN_LAYOUT | {"name": target.labels.name, "splits": {SPLIT: {"images": "**/*"}}}
    dataset = Dataset(Card.model_validate(data), folder)
    return dataset, {SPLIT: dataset.frames(SPLIT, progress)}
