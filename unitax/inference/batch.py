"""Predicting many files into a folder."""

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json, write_file, write_json
from unitax.core.progress import SILENT, Progress
from unitax.data.images import encode
from unitax.data.patterns import images_below
from unitax.inference.prediction import Prediction
from unitax.inference.predictor import Predictor

_INDEX = "predictions.json"


def predict_files(
    predictor: Predictor, inputs: Sequence[Path], out: Path, pictures: bool = True, progress: Progress = SILENT
) -> tuple[int, list[str]]:
    """Write a mask, and with `pictures` an overlay and an OOD map, for each image in `inputs` or below them.

    Returns how many were written, and a message for each file that could not be read.
    """
    home = out.resolve()
    earlier = read_json(out / _INDEX) if (out / _INDEX).exists() else {"files": {}}
    if not isinstance(earlier, dict) or not isinstance(index := earlier.get("files"), dict):
        raise UnitaxError(f"{out / _INDEX} is another program's file. Choose another --out.")
    files: dict[Path, None] = {}
    for given in inputs:
        if not given.is_dir():
            files[Path(os.path.abspath(given))] = None
            continue
        found = [Path(os.path.abspath(path)) for path in images_below(given)]
        if home != given.resolve() and home.is_relative_to(given.resolve()):  # earlier results are no input
            found = [path for path in found if not path.resolve().is_relative_to(home)]
        if not found:
            raise UnitaxError(f"There are no images in {given}.")
        files |= dict.fromkeys(found)
    names = output_names(list(files))
    for path, name in names.items():
        if (out / f"{name}.png").exists() and index.get(name) != str(path):
            raise UnitaxError(f"{out / name}.png exists and is not a prediction for {path}. Choose another --out.")

    labels, options = predictor.labels, predictor.options.changes()
    about = {
        "format": 1,
        "labels": labels.name,
        "open": predictor.open,
        "options": options,
        "classes": labels.to_data(),
    }
    index |= {name: str(path) for path, name in names.items()}
    if len(index) > len(names) and any(earlier.get(key) != value for key, value in about.items()):
        raise UnitaxError(f"{out} holds other images' masks, made with other labels or options. Choose another --out.")
    write_json(out / _INDEX, about | {"files": index})

    def read(path: Path) -> np.ndarray | UnitaxError:
        try:
            return predictor.read(path)
        except UnitaxError as error:
            return error

    faults = []
    writing: Future[None] | None = None
    with ThreadPoolExecutor(1) as writer:
        for (path, name), image in zip(
            names.items(), progress.map("Predicting", read, [*names], threads=1), strict=True
        ):
            if isinstance(image, UnitaxError):
                faults.append(str(image))
                continue
            prediction = predictor.array(image, path)
            if writing:
                writing.result()
            writing = writer.submit(_write, prediction, out, name, pictures)
        if writing:
            writing.result()
    return len(names) - len(faults), faults


def output_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file's stem. Files that share one keep the folders in which they differ, and then their extension."""
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(path.stem.casefold(), []).append(path)
    clashing = [path for group in groups.values() if len(group) > 1 for path in group]
    common = Path(os.path.commonpath([path.parent for path in clashing])) if clashing else Path()
    # Once any stems clash, as in ScanNet's scenes, all files below the common folder keep theirs.
    names = {p: (p.relative_to(common) if clashing and p.is_relative_to(common) else Path(p.name)) for p in paths}
    plain = Counter(name.with_suffix("").as_posix().casefold() for name in names.values())
    taken, result = {*plain}, {}
    for path, name in names.items():
        chosen = name.with_suffix("").as_posix()
        if plain[chosen.casefold()] > 1:
            chosen = name.as_posix()
            while chosen.casefold() in taken:
                chosen += "_"
            taken.add(chosen.casefold())
        result[path] = chosen
    return result


def _write(prediction: Prediction, out: Path, name: str, pictures: bool) -> None:
    write_file(out / f"{name}.png", encode(prediction.mask), durable=False)
    if pictures:
        write_file(
            out / f"overlays/{name}.overlay.jpg", encode(np.asarray(prediction.overlay()), ".jpg"), durable=False
        )
        write_file(out / f"ood/{name}.ood.png", encode(prediction.ood.view(np.uint8) * np.uint8(255)), durable=False)
