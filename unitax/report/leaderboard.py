"""Runs side by side. Only scores that were made in the same way on the same frames are ranked together."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import choose, percent, split_commas
from unitax.core.progress import SILENT, Progress
from unitax.report.summary import options_text
from unitax.runs.run import Run, is_run
from unitax.runs.scores import Score, latest_scores


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]


PUBLISHED = [
    TextTable(
        "Published: RVC 2020 mIoU on the test servers, not comparable with local scores",
        ["method", "ade20k", "cityscapes", "kitti", "vistas", "scannet", "viper", "wilddash"],
        [
            ["SN_RN152pyrx8_RVC", "31.1", "74.7", "63.9", "40.4", "54.6", "62.5", "45.4"],
            ["MSeg1080_RVC", "33.2", "80.7", "62.6", "34.2", "48.5", "40.7", "35.2"],
        ],
    ),
    TextTable(
        "Published: WildDash 2 on its test server, not comparable with local scores",
        ["method", "class mIoU", "IoU negative"],
        [
            ["SN_RN152pyrx8_RVC", "45.4", "32.5"],
            ["seamseg_rvcsubset", "37.9", "30.5"],
            ["seamseg_mvd_ss", "37.1", "26.6"],
            ["MSeg1080_RVC", "35.2", "24.7"],
            ["EffPS_b1bs4sem_RVC", "32.2", "20.4"],
        ],
    ),
]


@dataclass
class Entry:
    """A run's scores under one set of options, by dataset."""

    run: str
    scores: dict[str, Score]
    rank: int | None = None
    within_noise: bool = False  # of the entry above it


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    split: str
    groups: list[list[Entry]]  # each is ranked by itself
    published: list[TextTable] = field(default_factory=list)

    def means(self, entry: Entry) -> tuple[float, float]:
        """The mean and the harmonic mean over the entry's datasets."""
        values = np.array([score.figures[self.metric] for score in entry.scores.values()])
        return float(values.mean()), float(len(values) / (1 / values).sum()) if values.all() else 0.0

    def tables(self) -> list[TextTable]:
        tables, bases = [], defaultdict(set)
        for score in (score for group in self.groups for score in group[0].scores.values()):
            bases[score.dataset].add(score.basis)
        for group in self.groups:
            scores = group[0].scores
            marks = {name: f", labels {s.basis[:6]}" * (len(bases[name]) > 1) for name, s in scores.items()}
            sizes = ", ".join(f"{name} ({s.figures['images']} images{marks[name]})" for name, s in scores.items())
            options = options_text(next(iter(scores.values())).options)
            title = f"{'Open ' if self.metric == 'miou_open' else ''}mIoU on {self.split}: {sizes}"
            rows = [
                [
                    entry.run,
                    *map(self._cell, entry.scores.values()),
                    *map(percent, self.means(entry)),
                    f"{'~' * entry.within_noise}{entry.rank or '-'}",
                ]
                for entry in group
            ]
            header = ["run", *scores, "mean", "harmonic mean", "rank"]
            tables.append(TextTable(f"{title}; {options}" if options else title, header, rows))
        return tables + self.published

    def _cell(self, score: Score) -> str:
        mark = "!" if score.trained_split else "" if score.trained_dataset else "*"
        low, high = map(percent, score.interval(self.metric))
        return f"{percent(score.figures[self.metric])}{mark} ({low} to {high})"

    def notes(self) -> list[str]:
        entries = [entry for group in self.groups for entry in group]
        scores = [score for entry in entries for score in entry.scores.values()]
        notes = {
            "In brackets: the 95% interval from resampling images. Ranks follow the mean.": True,
            "A rank with ~ is within the noise of the one above it.": any(entry.within_noise for entry in entries),
            "A score with * is on a dataset that the run was not trained on.": not all(
                s.trained_dataset for s in scores
            ),
            "A score with ! is on a split that the run was trained on, and is not ranked.": any(
                s.trained_split for s in scores
            ),
            "The tables differ in datasets, frames, labels or options, so each is ranked by itself.": len(self.groups)
            > 1,
        }
        return [note for note, applies in notes.items() if applies]

    def records(self) -> list[dict[str, Any]]:
        """One plain record for each entry, with fractions."""
        return [
            {
                "run": entry.run,
                "group": number,
                "rank": entry.rank,
                "within_noise": entry.within_noise,
                **dict(zip(("mean", "harmonic_mean"), self.means(entry), strict=True)),
                "options": next(iter(entry.scores.values())).options,
                "datasets": {
                    name: {
                        self.metric: score.figures[self.metric],
                        **dict(zip(("low", "high"), score.interval(self.metric), strict=True)),
                        "images": score.figures["images"],
                        "trained_dataset": score.trained_dataset,
                        "trained_split": score.trained_split,
                    }
                    for name, score in entry.scores.items()
                },
            }
            for number, group in enumerate(self.groups, 1)
            for entry in group
        ]


def build_leaderboard(
    folders: Sequence[str | Path],
    split: str = "val",
    metric: str = "miou",
    datasets: str | Iterable[str] | None = None,
    published: bool = False,
    progress: Progress = SILENT,
) -> Leaderboard:
    """The latest scores of runs, or of the runs in folders."""
    scores = {name: [s for s in latest_scores(run.folder) if s.split == split] for name, run in _runs(folders).items()}
    if datasets:
        known = {score.dataset: score.dataset for found in scores.values() for score in found}
        wanted = {choose(name, known, f"dataset with {split} scores") for name in split_commas(datasets)}
        scores = {name: [score for score in found if score.dataset in wanted] for name, found in scores.items()}
    if not any(scores.values()):
        raise UnitaxError(
            f"None of these runs has a score on '{split}'. Make some: unitax evaluate RUN --split {split}"
        )
    groups = defaultdict(list)
    for name, found in scores.items():
        if not found:
            progress.notice(f"{name} is left out: it has no such score. Make one with 'unitax evaluate'.")
        for entry in _entries(name, found):
            groups[tuple((d, s.basis, options_text(s.options)) for d, s in entry.scores.items())].append(entry)
    board = Leaderboard(
        metric, split, sorted(groups.values(), key=lambda g: (-len(g), -len(g[0].scores))), PUBLISHED * published
    )
    for group in board.groups:
        _rank(board, group)
    return board


def _runs(folders: Sequence[str | Path]) -> dict[str, Run]:
    """By the shortest names that tell them apart."""
    paths = []
    for folder in map(Path, folders):
        inside = [] if is_run(folder) else sorted(path.parent for path in folder.glob("*/run.json"))
        paths += [Path(os.path.abspath(path)) for path in inside or [folder]]
    paths = list(dict.fromkeys(paths))
    depth = next(n for n in range(1, 1000) if len({path.parts[-n:] for path in paths}) == len(paths))
    return {Path(*path.parts[-depth:]).as_posix(): Run(path) for path in paths}


def _entries(run: str, scores: list[Score]) -> list[Entry]:
    """One entry per set of options; more where a dataset was scored on several sets of frames."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    for score in sorted(scores, key=lambda score: (score.dataset, score.meanings, -score.figures["images"])):
        same = entries[options_text(score.options)]
        if all(score.dataset in entry.scores for entry in same):
            same.append(Entry(run, {}))
        next(entry for entry in same if score.dataset not in entry.scores).scores[score.dataset] = score
    found = [entry for _, same in sorted(entries.items()) for entry in same]
    for entry in found:
        if meanings := sorted({score.meanings for score in entry.scores.values()} - {""}):
            entry.run += f" ({', '.join(meanings)})"
    return found


def _rank(board: Leaderboard, group: list[Entry]) -> None:
    def unranked(entry: Entry) -> bool:
        return any(score.trained_split for score in entry.scores.values())

    def draws(entry: Entry) -> np.ndarray:
        return np.mean([score.resampled[board.metric] for score in entry.scores.values()], 0)

    group.sort(key=lambda entry: (unranked(entry), -board.means(entry)[0], entry.run))
    above = None
    for place, entry in enumerate((entry for entry in group if not unranked(entry)), 1):
        entry.rank = above.rank if above and board.means(above)[0] == board.means(entry)[0] else place
        # Both were scored on the same draws, so it is their difference that is resampled.
        entry.within_noise = above is not None and bool(np.quantile(draws(above) - draws(entry), 0.025) <= 0)
        above = entry
