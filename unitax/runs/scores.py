"""A score as it is stored: a JSON summary, and the counts behind it in an .npz file of the same name."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from safetensors import SafetensorError, safe_open

from unitax.core.errors import UnitaxError, require_format
from unitax.core.files import digest, read_json, write_file, write_json
from unitax.core.names import name_key
from unitax.data.scoring import MeanOver
from unitax.runs.old_scores import upgraded
from unitax.runs.resampling import interval
from unitax.runs.run import Run

FORMAT = 2
_SAME_FIGURE = 5e-4  # scoring the same files on another machine moves the mIoU by less than this


@dataclass(frozen=True)
class Score:
    """One dataset's split, scored once."""

    dataset: str
    split: str
    figures: dict[str, Any]  # miou, miou_open, ood_share, images, iou and whatever else the benchmark reports
    basis: str  # a digest of the frames, their labels and the rule: scores compare only where it is equal
    resampled: dict[str, list[float]]  # miou and miou_open over draws of the images, in blocks of `block`
    step: int = 0
    options: dict[str, Any] = field(default_factory=dict)  # those that differ from the defaults
    meanings: str = ""  # the taxonomy that was given in place of the run's, where that made a difference
    trained_dataset: bool = False
    trained_split: bool = False
    unreachable: list[str] = field(default_factory=list)  # scored classes that no class of the model counts for
    content: str = ""  # a digest of the bytes of the images and masks; empty where that is not known
    done: float = 1  # the share of its schedule that the run had reached
    labelled_by: str = ""  # the run that made the labels, where a model made them
    root: str = ""  # the folder that was scored, which tells a reader one content from another
    absent: list[str] = field(default_factory=list)  # scored classes with no pixel in the split's labels
    block: int = 1  # how many neighbouring frames were drawn together
    mean_over: MeanOver = "present"
    stored_at: str = field(default="", compare=False)  # in UTC

    @property
    def finished(self) -> bool:
        return self.done >= 1

    @property
    def kind(self) -> tuple[str, str, str]:
        """What was scored and how, apart from the content of the files."""
        return name_key(self.dataset), self.split, digest([self.options, self.basis, self.meanings])

    def interval(self, key: str = "miou") -> tuple[float, float]:
        """The 95% interval."""
        return interval(self.resampled[key])

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        hidden = ("dataset", "figures", "resampled", "basis", "root", "mean_over", "stored_at")
        details = {key: value for key, value in vars(self).items() if key not in hidden}
        return self.figures | {"miou_interval": self.interval()} | details

    def path(self, run: Path) -> Path:
        content = [self.content] if self.content else []
        key = digest([self.options, self.basis, self.meanings, *content])[:8]
        return run / "scores" / f"{name_key(self.dataset)}-{self.split.replace('/', '_')}-{self.step}-{key}.json"


def write_score(run: Path, score: Score, counts: dict[str, Any]) -> None:
    content = BytesIO()
    np.savez_compressed(content, **counts)
    write_file(score.path(run).with_suffix(".npz"), content.getvalue())
    stamped = replace(score, stored_at=datetime.now(UTC).isoformat(sep=" ", timespec="milliseconds"))
    write_json(score.path(run), {"format": FORMAT, **asdict(stamped)})


def read_counts(run: Path, score: Score) -> dict[str, np.ndarray]:
    return _read_counts(score.path(run))


def latest_scores(run: Path) -> list[Score]:
    """The run's scores at the last step that has any. A split has one for each content that it was scored on."""
    paths = sorted((run / "scores").glob("[!.]*-*-*.json"))
    steps = [path.stem.split("-")[-2] for path in paths]
    last = max(steps, key=lambda step: (step.isdigit(), len(step), step), default="")
    scores = [_read_score(run, path) for path, step in zip(paths, steps, strict=True) if step == last]
    kept = [score for score in scores if not any(_repeats(other, score) for other in scores)]
    return sorted(kept, key=lambda score: (name_key(score.dataset), score.split, bool(score.options), score.stored_at))


def outdated(run: Run, scores: list[Score]) -> str:
    """A sentence if the run has trained on since these scores were made, else nothing."""
    with suppress(SafetensorError, OSError, KeyError), safe_open(run.weights, "numpy") as file:
        step = json.loads((file.metadata() or {})["unitax"])["step"]
        if scores and step != scores[0].step:
            return f"The scores of {run.name} are of step {scores[0].step}, and its weights of step {step}."
    return ""


def _repeats(new: Score, old: Score) -> bool:
    """Whether a score that does not know its content was made again, with the same result."""
    same = new.kind == old.kind and abs(new.figures["miou"] - old.figures["miou"]) < _SAME_FIGURE
    return same and bool(new.content) and not old.content


def _read_score(run: Path, path: Path) -> Score:
    data = read_json(path)
    version = data.pop("format", None) if isinstance(data, dict) else None
    require_format(version, FORMAT, path)
    try:
        if version == 1:
            counts = _read_counts(path) if path.with_suffix(".npz").exists() else None
            data = upgraded(data, counts, run)
        return Score(**data)
    except (TypeError, KeyError) as error:
        raise UnitaxError(f"{path} is damaged ({error}). Delete it, and run 'unitax evaluate {run}'.") from error


def _read_counts(summary: Path) -> dict[str, np.ndarray]:
    path = summary.with_suffix(".npz")
    try:
        with open(path, "rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise UnitaxError(
            f"Cannot read {path}, the counts behind a score: {error}. Copy the run whole, or delete {summary.name} "
            "and evaluate the run again."
        ) from error
