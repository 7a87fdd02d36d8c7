"""A score as it is stored: a JSON summary, and the counts behind it in an .npz file of the same name."""

from dataclasses import asdict, dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import require_format
from unitax.core.files import digest, read_json, write_file, write_json
from unitax.core.names import name_key

FORMAT = 1


@dataclass(frozen=True)
class Score:
    """One dataset's split, scored once."""

    dataset: str
    split: str
    figures: dict[str, Any]  # miou, miou_open, ood_share, images, iou and whatever else the benchmark reports
    basis: str  # a digest of the frames, their labels and the rule: scores compare only where it is equal
    resampled: dict[str, list[float]]  # miou and miou_open over draws of the images, the same draws for every run
    step: int = 0
    options: dict[str, Any] = field(default_factory=dict)  # those that differ from the defaults
    meanings: str = ""  # the taxonomy that was given in place of the run's, where that made a difference
    trained_dataset: bool = False
    trained_split: bool = False
    unreachable: list[str] = field(default_factory=list)  # scored classes that no class of the model counts for
    content: str = ""  # a digest of the bytes of the images and masks; empty where that is not known
    done: float = 1  # the share of its schedule that the run had reached
    labelled_by: str = ""  # the run that made the labels, where a model made them

    def interval(self, key: str = "miou") -> tuple[float, float]:
        """The 95% interval."""
        low, high = np.quantile(self.resampled[key], [0.025, 0.975])
        return float(low), float(high)

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        hidden = ("dataset", "figures", "resampled", "basis")
        details = {key: value for key, value in vars(self).items() if key not in hidden}
        return self.figures | {"miou_interval": self.interval()} | details

    def path(self, run: Path) -> Path:
        key = digest([self.options, self.basis, self.meanings])[:8]
        return run / "scores" / f"{name_key(self.dataset)}-{self.split.replace('/', '_')}-{self.step}-{key}.json"


def write_score(run: Path, score: Score, counts: dict[str, Any]) -> None:
    content = BytesIO()
    np.savez_compressed(content, **counts)
    write_file(score.path(run).with_suffix(".npz"), content.getvalue())
    write_json(score.path(run), {"format": FORMAT, **asdict(score)})


def read_counts(run: Path, score: Score) -> dict[str, np.ndarray]:
    with np.load(score.path(run).with_suffix(".npz")) as file:
        return dict(file)


def latest_scores(run: Path) -> list[Score]:
    """The run's scores at the last step that has any."""
    paths = sorted((run / "scores").glob("[!.]*-*-*.json"))
    steps = [path.stem.split("-")[-2] for path in paths]
    last = max(steps, key=lambda step: (step.isdigit(), len(step), step), default="")
    scores = []
    for path in (path for path, step in zip(paths, steps, strict=True) if step == last):
        data = read_json(path)
        require_format(data.pop("format", None), FORMAT, path)
        scores.append(Score(**data))
    return scores
