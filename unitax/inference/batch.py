"""Predicting many images and videos into a folder."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json
from unitax.core.outputs import Outputs, claim_file
from unitax.core.progress import SILENT, Progress
from unitax.data.writers.coco import CocoFile, coco_file
from unitax.inference.finding import inputs_in
from unitax.inference.predictor import FramePrediction, Predictor
from unitax.inference.results import AreaTable, Maps, OverlayVideo, Wanted, closed_rows, overlay_video, tabled
from unitax.inference.stream import Precision, Shot, consume, read_files, read_video
from unitax.inference.video import Video, is_video, require_video_extra

INDEX = "predictions.json"
COCO = "annotations.json"
_REMEDY = "Choose another --out, or pass --force."


def predict_files(
    predictor: Predictor,
    inputs: Sequence[str | Path],
    out: str | Path,
    wanted: Wanted | None = None,
    every: int = 1,
    precision: Precision = "auto",
    force: bool = False,
    progress: Progress = SILENT,
) -> tuple[int, list[str]]:
    """Write the results for the images and videos in `inputs`, and for the images below its folders.

    Returns how many images and frames were done, and a message for each file that could not be read to its end.
    """
    outputs, wanted = Outputs(Path(out), "predict", force), wanted or Wanted()
    names = output_names(_find(inputs, outputs.folder))
    if videos := list(filter(is_video, names)):
        require_video_extra(videos[0])
    job = _Job(predictor, outputs, wanted, names, precision)
    with ExitStack() as stack:
        job.begin(stack)
        if images := [path for path in names if not is_video(path)]:
            with progress.task("Predicting") as update:
                shots = read_files(predictor.reader, images, job.faults, predictor.segmenter.readers)
                job.run(shots, len(images), update)
        for path in videos:
            with progress.task(f"Predicting {path.name}") as update:
                job.run_video(path, every, update)
    return job.count, job.faults


class _Job:
    def __init__(
        self, predictor: Predictor, outputs: Outputs, wanted: Wanted, names: dict[Path, str], precision: Precision
    ) -> None:
        self.predictor, self.outputs, self.wanted, self.names = predictor, outputs, wanted, names
        self.precision, self.maps = precision, Maps(outputs, wanted)
        self.count = 0
        self.faults: list[str] = []
        self.areas: AreaTable | None = None
        self.coco: CocoFile | None = None
        self.home = Path(os.path.commonpath([path.parent for path in names]))  # of the file names in a COCO file

    def begin(self, stack: ExitStack) -> None:
        """Refuse whatever would lose something, and then open the files that all images share."""
        outputs, labels, areas = self.outputs, self.predictor.labels, self.wanted.areas
        targets = [outputs.folder / INDEX, *[outputs.folder / COCO] * (self.wanted.format == "coco")]
        for path, name in self.names.items():
            targets += self._earlier_of_video(name) if is_video(path) else self.maps.paths(name)
        there = {path.resolve() for path in (*targets, areas) if path and path.exists()}
        if own := [path for path in self.names if there and path.resolve() in there]:
            raise UnitaxError(f"{own[0]} exists as an input, and a result would replace it. Choose another --out.")
        outputs.claim(targets)
        try:
            table = claim_file(areas, "predict", outputs.force) if areas else None
        except UnitaxError as error:
            raise UnitaxError(str(error).replace("another --out", "another --areas")) from None
        outputs.write(outputs.folder / INDEX, json.dumps(self._index(), indent=1) + "\n")
        if areas and table:
            temporary = stack.enter_context(table.replacing(areas))
            file = stack.enter_context(temporary.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
            self.areas = AreaTable(file, labels, self.predictor.open)
        if self.wanted.format == "coco":
            run = self.predictor.segmenter.run
            path, maker = outputs.folder / COCO, run.name if run else "a model that was not saved"
            self.coco = stack.enter_context(coco_file(outputs, path, labels.names, labels.ids, maker))

    def run(
        self, shots: Iterable[Shot], total: int, update: Callable[[float, str], None], video: OverlayVideo | None = None
    ) -> None:
        before = self.count

        def write(prediction: Any) -> None:
            self._write(prediction)
            if video:
                video.add(prediction, prediction.seconds)
            self.count += 1
            done = self.count - before
            update(min(1, done / total) if total else 0, f"{done}/{total or '?'}")

        consume(write, self.predictor.stream(shots, self.wanted.confidence, self.precision))

    def run_video(self, path: Path, every: int, update: Callable[[float, str], None]) -> None:
        try:
            video = Video(path)
        except UnitaxError as error:
            self.faults.append(str(error))
            return
        name, shots = self.names[path], read_video(self.predictor.reader, video, every, self.faults)
        if (first := next(shots, None)) is None:
            return
        for earlier in filter(self.outputs.is_own, self._earlier_of_video(name)):  # they may be of other frames
            earlier.unlink()
        overlay = overlay_video(self.outputs, self.maps.video_path(name), self.predictor.labels, video.rate / every)
        with ExitStack() as stack:
            writer = stack.enter_context(overlay) if self.wanted.pictures else None
            self.run(chain([first], shots), -(-video.count // every), update, writer)

    def _write(self, prediction: Any) -> None:
        name, is_frame = self.names[prediction.path], isinstance(prediction, FramePrediction)
        name = f"{name}/{prediction.frame:06}" if is_frame else name
        self.maps.write(name, prediction, is_frame)
        if self.areas:
            self.areas.add(name, prediction)
        if self.coco:
            if is_frame:
                image = self.maps.frame_path(name).relative_to(self.outputs.folder)
            else:
                image = prediction.path.relative_to(self.home)
            self.coco.add(image.as_posix(), closed_rows(prediction, self.predictor.open))

    def _earlier_of_video(self, name: str) -> list[Path]:
        return [*self.maps.of_video(name), self.maps.video_path(name)]

    def _index(self) -> dict[str, Any]:
        """What the folder will hold. Earlier results of other images stay in it if they were made in the same way."""
        out, labels = self.outputs.folder, self.predictor.labels
        about = {
            "format": 1,
            "labels": labels.name,
            "open": self.predictor.open,
            "options": self.predictor.options.changes(),
            "classes": labels.to_data(),
        }
        files = {name: str(path) for path, name in self.names.items()}
        earlier: Any = read_json(out / INDEX) if self.outputs.is_own(out / INDEX) else about | {"files": {}}
        others = {name: path for name, path in earlier["files"].items() if name not in files}
        is_alike = all(earlier[key] == value for key, value in about.items())
        if not self.outputs.force:
            for name, path in files.items():
                if (was := earlier["files"].get(name, path)) != path:
                    raise UnitaxError(f"The result '{name}' exists in {out}, for {was} and not for {path}. {_REMEDY}")
            if others and not is_alike:
                raise UnitaxError(f"{out} holds other images' masks, made with other labels or options. {_REMEDY}")
            if others and self.wanted.format == "coco" and (out / COCO).exists():
                raise UnitaxError(f"{out / COCO} holds other images, such as '{next(iter(others))}'. {_REMEDY}")
            if (areas := self.wanted.areas) and others and areas.is_file() and (lost := tabled(areas, others)):
                raise UnitaxError(
                    f"{areas} holds other images, such as '{lost[0]}'. Choose another --areas, or pass --force."
                )
        return about | {"files": others | files if is_alike else files}


def _find(inputs: Sequence[str | Path], out: Path) -> list[Path]:
    """The files that are named, and those in folders."""
    files = []
    for given in (Path(os.path.abspath(path)) for path in inputs):
        files += inputs_in(given, out) if given.is_dir() else [given]
    if not files:
        raise UnitaxError("There is nothing to predict. Name an image, a video or a folder.")
    return list(dict.fromkeys(files))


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
