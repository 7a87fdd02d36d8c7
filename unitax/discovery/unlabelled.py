"""A folder of images or a video as a dataset without labels, for `relabel --images`."""

from pathlib import Path
from typing import NamedTuple

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file
from unitax.core.outputs import Outputs
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card
from unitax.data.dataset import Dataset, Frame
from unitax.data.images import encode
from unitax.data.patterns import images_below
from unitax.data.pixels import Pixels
from unitax.discovery.targets import PLAIN_LAYOUT
from unitax.inference.finding import images_in
from unitax.inference.inputs import ImageReader
from unitax.inference.video import Video, is_video

_SPLIT = "train"


class Unlabelled(NamedTuple):
    dataset: Dataset
    frames: dict[str, list[Frame]]
    fault: str = ""  # why a video ended early


def unlabelled(
    images: Path, reader: ImageReader, outputs: Outputs, every: int = 1, progress: Progress = SILENT
) -> Unlabelled:
    """Each `every`-th frame. Those of a video are first written as files, so that the result can be trained on."""
    path = images.expanduser()
    if is_video(path) and not path.is_dir():
        folder = outputs.folder / "images" / _SPLIT
        keys, fault = _extract(Video(path), every, reader, outputs, folder, progress)
        dataset = _dataset(folder, reader, None)
        return Unlabelled(dataset, {_SPLIT: [frame for frame in dataset.frames(_SPLIT) if frame.key in keys]}, fault)
    if not path.is_dir():
        raise UnitaxError(f"{images} is neither a folder nor a video. Give --images one of those.")
    if outputs.folder.resolve().is_relative_to(path.resolve()):
        raise UnitaxError(
            f"{outputs.folder} lies in {images}, so masks would be taken for images. Choose another --out."
        )
    wanted, dataset = set(map(str, images_in(path.resolve()))), _dataset(path, reader, reader.pixels)
    frames = [frame for frame in dataset.frames(_SPLIT, progress) if frame.image in wanted]
    return Unlabelled(dataset, {_SPLIT: frames[::every]})


def _dataset(folder: Path, reader: ImageReader, pixels: Pixels | None) -> Dataset:
    """It takes the name of the dataset that it is like, by which the model knows the working size."""
    like = reader.dataset and reader.dataset.card
    data = PLAIN_LAYOUT | {"splits": {_SPLIT: {"images": "**/*"}}, "classes": [{"id": 0, "name": "unknown"}]}
    facts = {"name": like.name, "fixed_scale": like.fixed_scale} if like else {"name": "images"}
    return Dataset(Card.model_validate(data | facts | {"pixels": pixels}), folder.resolve())


def _extract(
    video: Video, every: int, reader: ImageReader, outputs: Outputs, folder: Path, progress: Progress
) -> tuple[set[str], str]:
    """The keys of the frames, and why they are not all."""
    keys: set[str] = set()
    prefix = f"{video.path.stem.lstrip('.')}_"
    for path in () if outputs.force else images_below(folder):
        number = path.stem.removeprefix(prefix)
        if not (path.stem.startswith(prefix) and number.isdecimal() and int(number) % every == 0):
            raise UnitaxError(
                f"{folder} holds other frames, such as {path.name}. Choose another --out, or pass --force."
            )
    frames = video.frames(every)
    with progress.task(f"Reading {video.path.name}") as update:
        while True:
            try:
                frame = next(frames)
            except StopIteration:
                return keys, ""
            except UnitaxError as error:
                if not keys:
                    raise
                return keys, str(error)
            path = folder / f"{prefix}{frame.number:06}.jpg"
            content = encode(reader.array(frame.pixels, video.path), ".jpg")
            if not path.is_file() or read_file(path) != content:  # an untouched file is not labelled again
                if path.exists() and not outputs.force:  # its mask may have been corrected since
                    raise UnitaxError(f"{path} is a frame of another video. Choose another --out, or pass --force.")
                outputs.write(path, content, durable=False)
            keys.add(path.stem)
            update(min(1, (frame.number + 1) / max(video.count, 1)), f"{len(keys)} frames")
