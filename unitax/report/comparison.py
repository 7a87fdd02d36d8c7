"""What changed from one run to another: the mIoU, each class and single frames, on the data that they share."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import percent
from unitax.core.progress import SILENT, Progress
from unitax.data.scoring import Rule, right_shares
from unitax.report.results import Result, read_results, run_title, versions
from unitax.report.summary import TextTable, absent_text, cautions, origin_of
from unitax.runs.resampling import Bootstrap, interval

_FRAMES = 5  # named in each direction
_RARELY_MISSED = 0.975  # a class in fewer of the draws lies in too few frames for a 95% interval


@dataclass(frozen=True)
class Change:
    """An IoU in two runs. The difference is the second less the first, and has a paired 95% interval."""

    first: float | None
    second: float | None
    difference: float | None
    interval: tuple[float, float] | None
    clear: bool  # whether the interval leaves out 0

    @classmethod
    def of(cls, first: float | None, second: float | None, drawn: np.ndarray | None) -> "Change":
        if first is None or second is None:
            return cls(first, second, None, None, False)
        bounds = None if drawn is None else interval(drawn, -1)
        return cls(first, second, second - first, bounds, bounds is not None and (bounds[0] > 0 or bounds[1] < 0))

    @property
    def verdict(self) -> str:
        return ("better" if (self.difference or 0) > 0 else "worse") if self.clear else ""

    def cells(self) -> list[str]:
        bounds = " to ".join(map(_signed, self.interval)) if self.interval else "n/a"
        return [percent(self.first), percent(self.second), _signed(self.difference), bounds, self.verdict]


@dataclass(frozen=True)
class FrameChange:
    """The share of a frame's scored pixels that each run has right."""

    key: str
    first: float
    second: float
    difference: float
    mostly: str  # the true class whose pixels changed most in that direction


@dataclass(frozen=True)
class Comparison:
    """Two runs on one dataset."""

    first: Result
    second: Result
    title: str
    block: int
    miou: Change
    classes: dict[str, Change]
    frames: list[FrameChange]  # from the largest gain to the largest loss

    @property
    def names(self) -> list[str]:
        return [run_title([self.first]), run_title([self.second])]

    def ordered(self) -> list[tuple[str, Change]]:
        """The mIoU, and then the classes from the largest gain to the largest loss."""
        order = sorted(self.classes.items(), key=lambda item: (item[1].difference is None, -(item[1].difference or 0)))
        return [("mIoU", self.miou), *order]

    def reach(self) -> float:
        """A little more than the furthest that any difference or interval lies from 0."""
        ends = [end for _, change in self.ordered() for end in (change.difference or 0, *(change.interval or ()))]
        return 1.05 * max(map(abs, ends)) or 1

    def class_table(self) -> TextTable:
        rows = [[name, *change.cells()] for name, change in self.ordered()]
        return TextTable(self.title, ["class", *self.names, "difference", "95% interval", ""], rows)

    def frame_table(self) -> TextTable:
        rows = [[f.key, percent(f.first), percent(f.second), _signed(f.difference), f.mostly] for f in self.frames]
        header = ["frame", *self.names, "difference", "mostly in"]
        return TextTable("The frames that changed most, by their share of right pixels", header, rows)

    def notes(self) -> list[str]:
        found, score = [], self.first.score
        for result in (self.first, self.second):
            found += [f"{result.name}: {caution}" for caution in cautions(result.score)]
            if not result.score.trained_dataset:
                found.append(f"{result.name} was not trained on {score.dataset}.")
            if result.assumed:
                found.append(f"The score of {result.name} has no record of its images. 'evaluate' makes one.")
        return found + [absent_text(f"{score.dataset} {score.split}", score)] * bool(score.absent)

    def record(self) -> dict[str, Any]:
        """What `compare --json` prints, with fractions."""
        score = self.first.score
        return {
            "dataset": score.dataset,
            "split": score.split,
            "runs": self.names,
            "options": score.options,
            "content": self.first.content,
            "images": score.figures["images"],
            "block": self.block,
            "miou": asdict(self.miou),
            "iou": {name: asdict(change) for name, change in self.classes.items()},
            "frames": [asdict(frame) for frame in self.frames],
            "notes": self.notes(),
        }


NOTES = [
    "A difference is the second run less the first. Its 95% interval comes from the same draws of frames for both.",
    "'better' and 'worse' mark the intervals that leave out 0. One class in twenty gets a mark by chance alone.",
    "The intervals cover the choice of frames, not the luck of training: repeat a run with another seed to see that.",
]


def compare_runs(
    folders: Sequence[str | Path],
    split: str = "val",
    datasets: str | Iterable[str] | None = None,
    progress: Progress = SILENT,
) -> list[Comparison]:
    """Each run against each earlier one, on every dataset that both were scored on in the same way."""
    results = read_results(folders, split, datasets, progress)
    if len({result.name for result in results}) < 2:
        raise UnitaxError(f"'compare' needs two runs with scores on '{split}', and has only {results[0].name}.")
    pairs = [(a, b) for a, b in combinations(results, 2) if a.run is not b.run and a.score.dataset == b.score.dataset]
    alike = [(a, b) for a, b in pairs if (a.data, a.options) == (b.data, b.options)]
    compared = {(a.name, b.name, a.score.dataset) for a, b in alike}
    for a, b in pairs:
        if (a.name, b.name, a.score.dataset) not in compared:
            progress.notice(f"{a.score.dataset} is not compared: {_how_scored(a)}, and {_how_scored(b)}.")
    if not alike:
        raise UnitaxError(
            "No two of these runs were scored on the same files in the same way. Give each the same command: "
            f"unitax evaluate RUN --datasets NAME --split {split}"
        )
    marked = versions(result for pair in alike for result in pair)
    return [_compare(a, b, marked.get(a.data, "")) for a, b in alike]


def overview(comparisons: Sequence[Comparison]) -> TextTable:
    rows = []
    for comparison in comparisons:
        (first, second), (before, after, *change) = comparison.names, comparison.miou.cells()
        rows.append([comparison.title, f"{first} {before}", f"{second} {after}", *change])
    return TextTable("mIoU", ["dataset", "first", "second", "difference", "95% interval", ""], rows)


def _compare(first: Result, second: Result, origin: str) -> Comparison:
    before, after = first.counts(), second.counts()
    if first.run.pack:  # it has the frames' numbers, and not their names
        before["key"] = after["key"]
    block, rule = max(first.score.block, second.score.block), Rule(mean_over=first.score.mean_over)
    bootstrap, old, new = Bootstrap(before["key"], block), first.score.figures, second.score.figures
    drawn = bootstrap.means(after["closed"], rule) - bootstrap.means(before["closed"], rule)
    miou = Change.of(old["miou"], new["miou"], drawn)
    drawn = bootstrap.classes(after["closed"], rule) - bootstrap.classes(before["closed"], rule)
    hits, _, missed = np.moveaxis(before["closed"], 1, 0)
    enough = (bootstrap.times @ (hits + missed) > 0).mean(0) >= _RARELY_MISSED
    classes = {
        name: Change.of(old["iou"][name], new["iou"][name], drawn[:, row] if enough[row] else None)
        for row, name in enumerate(old["iou"])
    }
    details = "; ".join(filter(None, [first.options, origin]))
    title = f"{first.score.dataset} {first.score.split}" + (f" ({details})" if details else "")
    return Comparison(first, second, title, block, miou, classes, _changed_frames(before, after, list(classes)))


def _changed_frames(before: dict[str, np.ndarray], after: dict[str, np.ndarray], names: list[str]) -> list[FrameChange]:
    old, new = right_shares(before["closed"]), right_shares(after["closed"])
    order = np.argsort(old - new, kind="stable")
    gains, losses = order[(new > old)[order]], order[(new < old)[order]]
    frames = []
    for index in (*gains[:_FRAMES], *losses[-_FRAMES:]):
        difference = float(new[index] - old[index])
        mostly = names[np.argmax((after["closed"][index, 0] - before["closed"][index, 0]) * difference)]
        frames.append(FrameChange(str(before["key"][index]), float(old[index]), float(new[index]), difference, mostly))
    return frames


def _how_scored(result: Result) -> str:
    options = f" with {result.options}" if result.options else ""
    return f"{result.name} was scored{options} on {origin_of(result.score)} ({result.data[1]})"


def _signed(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{100 * fraction:+.1f}"
