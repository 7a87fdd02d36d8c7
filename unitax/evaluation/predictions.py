"""Scoring the masks that any tool has written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import read_json
from unitax.core.names import join_names, name_key
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.patterns import images_below
from unitax.evaluation.counting import ConfusionCounter, ImageCounts
from unitax.evaluation.metrics import Tally, score_of
from unitax.runs.scores import Score


def evaluate_predictions(folder: Path, dataset: Dataset, split: str = "val", progress: Progress = SILENT) -> Score:
    """Score a folder of masks in the dataset's official ids. Its images are not needed."""
    _refuse_other_labels(folder, dataset)
    frames = dataset.labelled_frames(split, progress, need_images=False)
    files = _pair(folder, frames, progress)
    counter = ConfusionCounter(dataset.card)

    def count(frame: Frame) -> tuple[ImageCounts, np.ndarray]:
        truth, predicted = counter.reader.labels(frame), counter.reader.mask(str(files[frame.key]))
        size, wanted = predicted.shape[::-1], truth.shape[::-1]
        if size not in (wanted, counter.rule.size):
            raise UnitaxError(
                f"{files[frame.key]} is {size[0]}x{size[1]}, but {frame.mask} is {wanted[0]}x{wanted[1]}. "
                "Predict at the size of the truth."
            )
        return counter.count(frame, truth, predicted)

    tally = Tally.of(counter, progress.map(f"Scoring {dataset.name}", count, frames))
    _refuse_mix_up(folder, counter, tally.confusion)
    return score_of(counter, tally, split)


def _refuse_other_labels(folder: Path, dataset: Dataset) -> None:
    """`predict` lists its ids beside the masks. Another dataset's are fine only where they mean the same."""
    index = folder / "predictions.json"
    try:
        about = read_json(index)
        labels, written = about["labels"], {entry["id"]: name_key(entry["name"]) for entry in about["classes"]}
    except (UnitaxError, LookupError, TypeError):  # there is none, or it is another program's
        return
    for entry in dataset.card.table:
        for id in entry.ids:
            if entry.scored and written.get(id, name_key(entry.name)) != name_key(entry.name):
                raise UnitaxError(
                    f"{index} says that these masks hold the labels '{labels}', in which {id} is '{written[id]}' and "
                    f"not '{entry.name}'. Predict again with --labels {dataset.name}."
                )


def _pair(folder: Path, frames: Sequence[Frame], progress: Progress) -> dict[str, Path]:
    """Each frame's file: named after its key, image or mask, perhaps with '_something' added, in any subfolder."""
    if not folder.is_dir():
        raise UnitaxError(f"{folder} is not a folder of predictions.")
    owners: dict[str, set[str]] = defaultdict(set)
    for frame in frames:
        paths = [Path(path).with_suffix("").parts[-3:] for path in (frame.image, frame.mask) if path]
        names = [name for parts in [frame.key.split("/"), *paths] for name in _tails(parts)]
        for name in (*names, frame.key.replace("/", "_")):
            owners[name].add(frame.key)
    claims: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    spare = []
    for path in images_below(folder):
        if path.name.endswith((".overlay.jpg", ".ood.png", ".confidence.png")):  # beside `predict`'s masks
            continue
        *parents, stem = path.absolute().with_suffix("").parts
        pieces = stem.split("_")
        for cut in range(len(pieces)):
            shorter = "_".join(pieces[: len(pieces) - cut])
            found = next((owners[name] for name in _tails([*parents, shorter]) if name in owners), ())
            if len(found) == 1:
                claims[next(iter(found))].append((cut > 0, path))
                break
        else:
            spare.append(path)
    faults, files = [], {}
    for frame in frames:
        best = [path for cut, path in claims[frame.key] if cut == min(claims[frame.key])[0]]
        spare += [path for _, path in claims[frame.key] if path not in best]
        if len(best) == 1:
            files[frame.key] = best[0]
        elif best:
            faults.append(f"{join_names(best)} all claim to be the prediction for {frame.key}. Keep one.")
        else:
            faults.append(f"{folder} has no prediction for {frame.key}. Expected {frame.key.replace('/', '_')}.png.")
    raise_all(faults)
    if spare:
        progress.notice(
            f"{len(spare)} files are no prediction for this split and are not scored: {join_names(spare, 3)}."
        )
    return files


def _tails(parts: Sequence[str]) -> Iterator[str]:
    """a/b/c, b/c, c."""
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _refuse_mix_up(folder: Path, counter: ConfusionCounter, confusion: np.ndarray) -> None:
    """Masks in another numbering may hold only valid ids. They are nearly all wrong, and right once renumbered."""
    table, ids = counter.card.table, counter.reader.rows["ids"]
    true = confusion[counter.scored]
    right = true[:, counter.scored].trace()
    readings = {
        "train ids": counter.reader.rows["train_ids"],
        "ids that are 1 too low": {id - 1: row for id, row in ids.items()},
        "ids that are 1 too high": {id + 1: row for id, row in ids.items()},
    }
    for name, rows in readings.items():
        meant = [rows.get(entry.ids[0], -1) for entry in table]
        hits = np.array([confusion[row, column] for column, row in enumerate(meant) if row >= 0 and table[row].scored])
        if np.count_nonzero(hits) > 1 and hits.sum() > 0.5 * true.sum() and right < 0.1 * true.sum():
            raise UnitaxError(
                f"The masks in {folder} seem to hold {name}: read that way {hits.sum() / true.sum():.0%} of the pixels "
                f"are right, and as they are {right / true.sum():.0%}. Write {counter.card.name}'s official ids."
            )
