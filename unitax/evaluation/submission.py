"""The zip that a benchmark's server expects."""

import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.names import join_names
from unitax.core.outputs import claim_file
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card
from unitax.data.dataset import Dataset, Frame
from unitax.data.images import encode
from unitax.data.reader import Reader
from unitax.inference.options import PLAIN, Options
from unitax.inference.predictor import Predictor
from unitax.inference.segmenter import Segmenter


def write_submission(
    segmenter: Segmenter,
    dataset: Dataset,
    out: Path,
    split: str = "benchmark",
    options: Options = PLAIN,
    open: bool = False,
    partial: bool = False,
    progress: Progress = SILENT,
    force: bool = False,
) -> int:
    """Predict a split into a zip, which is checked before it takes its name. Returns the number of masks."""
    card = dataset.card
    if card.submission is None:
        raise UnitaxError(f"{card.name} has no benchmark server: its card has no 'submission'. Use 'unitax predict'.")
    outputs = claim_file(out, "submission", force)
    frames = dataset.frames(split, progress)
    expected = card.submission.count
    if split == "benchmark" and expected not in (None, len(frames)) and not partial:
        raise UnitaxError(
            f"The server of {card.name} expects {expected} masks, but {dataset.root} has {len(frames)} test images. "
            "Complete the download, or pass --partial to pack these anyway."
        )
    predictor, sizes = Predictor(segmenter, dataset, options, open), {}
    names = entry_names(card, frames)
    images = progress.map(f"Predicting {card.name}", Reader(card).image, frames, threads=segmenter.readers)
    with outputs.replacing(out) as temporary:
        with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
            for image, name in zip(images, names, strict=True):
                archive.writestr(name, encode(predictor.array(image).mask))
                sizes[name] = image.shape[:2]
        raise_all(submission_faults(temporary, card, sizes))
    return len(frames)


def entry_names(card: Card, frames: Sequence[Frame]) -> list[str]:
    assert card.submission
    form = card.submission.name
    names = [form.replace("{stem}", Path(f.image).stem).replace("{key}", f.key.replace("/", "_")) for f in frames]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise UnitaxError(f"Several frames of {card.name} would be packed as {twice}. Is this the benchmark's split?")
    return names


def submission_faults(path: Path, card: Card, sizes: dict[str, tuple[int, int]]) -> list[str]:
    """What a server would refuse in a zip that should hold a mask of each (height, width) in `sizes`, by name."""
    known = {id for entry in card.table for id in entry.ids} | {card.void}
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        faults = [f"{name} is missing from the zip." for name in sizes.keys() - set(names)]
        for name in names:
            if name not in sizes:
                faults.append(f"{name} does not belong in the zip.")
                continue
            mask = Image.open(BytesIO(archive.read(name)))
            if mask.mode not in ("L", "I;16") or mask.size[::-1] != sizes[name]:
                faults.append(f"{name} is not one channel of its image's size.")
            elif unknown := set(np.flatnonzero(np.bincount(np.asarray(mask).ravel())).tolist()) - known:
                faults.append(f"{name} holds ids that {card.name} lacks: {join_names(sorted(unknown))}.")
    return faults
