"""Runs side by side. Only scores that were made in the same way on the same files are ranked together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.names import percent
from unitax.core.progress import SILENT, Progress
from unitax.report.published import PUBLISHED
from unitax.report.results import Result, read_results, run_title, versions
from unitax.report.summary import TextTable, absent_text, progress_text
from unitax.runs.resampling import interval
from unitax.runs.scores import Score

_MARKS = {
    "*": "A score with * is on a dataset that the run was not trained on.",
    "!": "A score with ! is on frames that the run was trained on, and is not ranked.",
    "^": "A score with ^ is on labels that a model made, and is not ranked.",
    "?": "A score with ? has the frames and labels of the others, but no record of its images. 'evaluate' makes one.",
}


@dataclass
class Entry:
    """A run's scores under one set of options, at most one for each dataset."""

    results: list[Result]
    rank: int | None = None
    within_noise: bool = False  # of the entry above it

    @property
    def run(self) -> str:
        return run_title(self.results)

    @property
    def scores(self) -> dict[str, Score]:
        return {result.score.dataset: result.score for result in self.results}

    @property
    def ranked(self) -> bool:
        return all(result.ranked for result in self.results)

    @property
    def title(self) -> str:
        least = min(self.scores.values(), key=lambda score: score.done)
        return self.run if least.finished else f"{self.run} (unfinished: {progress_text(least)})"

    @property
    def place(self) -> str:
        return f"{'~' * self.within_noise}{self.rank or '-'}"

    def means(self, metric: str) -> tuple[float, float]:
        """The mean and the harmonic mean over the datasets."""
        values = np.array([result.score.figures[metric] for result in self.results])
        return float(values.mean()), float(len(values) / (1 / values).sum()) if values.all() else 0.0


Grid = list[list[Entry]]  # columns, each with the entries of one dataset alone


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    split: str
    groups: list[list[Entry]]  # each is ranked by itself
    grids: dict[str, Grid]  # by options, for runs that share only some of their datasets
    published: list[TextTable] = field(default_factory=list)

    def tables(self) -> list[TextTable]:
        """A table of one score is left out where a grid shows that score."""
        groups = [g for g in self.groups if len(g) * len(g[0].results) > 1 or g[0].results[0].options not in self.grids]
        return [*map(self._grid_table, self.grids.values()), *map(self._group_table, groups), *self.published]

    def notes(self) -> list[str]:
        entries = [entry for group in self._rankings for entry in group]
        marks = "".join(map(_marks, self._results))
        notes = {
            "In brackets: the 95% interval from resampling frames, in blocks where neighbours are alike.": True,
            "Ranks follow the mean.": not self.grids,
            "After #: the rank on that dataset. In the other tables, ranks follow the mean.": bool(self.grids),
            "A rank with ~ is within the noise of the one above it.": any(entry.within_noise for entry in entries),
            **{note: mark in marks for mark, note in _MARKS.items()},
            "An unfinished run is not ranked.": not all(result.score.finished for result in self._results),
            "The tables differ in datasets, files or options, so each is ranked by itself.": len(self.groups) > 1,
        }
        absent = {absent_text(self._name(result), result.score) for result in self._results if result.score.absent}
        return [
            *(note for note, applies in notes.items() if applies),
            *(f"{name} {mark} is {origin}." for (name, mark), origin in self._versions.items()),
            *sorted(absent),
        ]

    def records(self) -> list[dict[str, Any]]:
        """One plain record for each entry, with fractions."""
        places = {entry.results[0]: entry for grid in self.grids.values() for column in grid for entry in column}
        return [
            {
                "run": entry.run,
                "group": number,
                "rank": entry.rank,
                "within_noise": entry.within_noise,
                **dict(zip(("mean", "harmonic_mean"), entry.means(self.metric), strict=True)),
                "options": entry.results[0].score.options,
                "done": min(score.done for score in entry.scores.values()),
                "datasets": {r.score.dataset: self._record(r, places.get(r)) for r in entry.results},
            }
            for number, group in enumerate(self.groups, 1)
            for entry in group
        ]

    def _record(self, result: Result, in_grid: Entry | None) -> dict[str, Any]:
        score = result.score
        facts = ("trained_dataset", "trained_split", "labelled_by", "content", "root", "absent")
        return {
            self.metric: score.figures[self.metric],
            **dict(zip(("low", "high"), score.interval(self.metric), strict=True)),
            "images": score.figures["images"],
            **{fact: getattr(score, fact) for fact in facts},
            **({"rank": in_grid.rank, "within_noise": in_grid.within_noise} if in_grid else {}),
        }

    def _group_table(self, group: list[Entry]) -> TextTable:
        rows = [
            [entry.title, *map(self._cell, entry.results), *map(percent, entry.means(self.metric)), entry.place]
            for entry in group
        ]
        header = ["run", *map(self._name, group[0].results), "mean", "harmonic mean", "rank"]
        return TextTable(self._title(group[0].results), header, rows)

    def _grid_table(self, grid: Grid) -> TextTable:
        rows: dict[str, list[str]] = defaultdict(lambda: [""] * len(grid))
        for index, column in enumerate(grid):
            for entry in column:
                rows[entry.title][index] = self._cell(entry.results[0]) + (f" #{entry.place}" if entry.rank else "")
        fullest_first = sorted(rows, key=lambda run: rows[run].count(""))
        heads = [column[0].results[0] for column in grid]
        header = ["run", *map(self._name, heads)]
        return TextTable(self._title(heads, " by dataset"), header, [[run, *rows[run]] for run in fullest_first])

    def _title(self, heads: list[Result], how: str = "") -> str:
        sizes = ", ".join(f"{self._name(head)} ({head.score.figures['images']} images)" for head in heads)
        title = f"{'Open ' if self.metric == 'miou_open' else ''}mIoU on {self.split}{how}: {sizes}"
        return f"{title}; {heads[0].options}" if heads[0].options else title

    def _name(self, result: Result) -> str:
        return " ".join(result.data) if result.data in self._versions else result.score.dataset

    def _cell(self, result: Result) -> str:
        low, high = map(percent, result.score.interval(self.metric))
        return f"{percent(result.score.figures[self.metric])}{_marks(result)} ({low} to {high})"

    @property
    def _rankings(self) -> list[list[Entry]]:
        return [*self.groups, *(column for grid in self.grids.values() for column in grid)]

    @property
    def _results(self) -> list[Result]:
        return [result for group in self.groups for entry in group for result in entry.results]

    @cached_property
    def _versions(self) -> dict[tuple[str, str], str]:
        return versions(self._results)


def build_leaderboard(
    folders: Sequence[str | Path],
    split: str = "val",
    metric: str = "miou",
    datasets: str | Iterable[str] | None = None,
    published: bool = False,
    progress: Progress = SILENT,
) -> Leaderboard:
    """The latest scores of runs, or of the runs in folders."""
    by_options = defaultdict(list)
    for result in read_results(folders, split, datasets, progress):
        by_options[result.options].append(result)
    groups, grids = [], {}
    for options, results in sorted(by_options.items()):
        ranked = _ranked_groups(_entries(results), metric)
        columns = _ranked_groups([Entry([result]) for result in results], metric)
        if len(columns) < sum(len(group[0].results) for group in ranked):  # some dataset is in several groups
            grids[options] = sorted(columns, key=lambda column: column[0].results[0].data)
        groups += ranked
    groups.sort(key=lambda group: (-len(group), -len(group[0].results)))
    return Leaderboard(metric, split, groups, grids, PUBLISHED * published)


def _entries(results: list[Result]) -> list[Entry]:
    """One for each run, and more where it has several scores on a dataset. The first has those on its own files."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    newest_first = sorted(results, key=lambda result: result.score.stored_at, reverse=True)
    for result in sorted(newest_first, key=lambda r: (r.score.dataset, r.score.meanings, r.on_copy)):
        own = entries[result.name]
        if all(result.score.dataset in entry.scores for entry in own):
            own.append(Entry([]))
        next(entry for entry in own if result.score.dataset not in entry.scores).results.append(result)
    return [entry for name in dict.fromkeys(result.name for result in results) for entry in entries[name]]


def _ranked_groups(entries: list[Entry], metric: str) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(result.data for result in entry.results)].append(entry)
    for group in groups.values():
        group.sort(key=lambda entry: (not entry.ranked, -entry.means(metric)[0], entry.run))
        above = None
        for place, entry in enumerate((entry for entry in group if entry.ranked), 1):
            entry.rank = above.rank if above and above.means(metric)[0] == entry.means(metric)[0] else place
            entry.within_noise = above is not None and _within_noise(above, entry, metric)
            above = entry
    return list(groups.values())


def _within_noise(above: Entry, below: Entry, metric: str) -> bool:
    """Both get the same draws, so it is their difference that is resampled."""
    leads = []
    for better, worse in zip(above.results, below.results, strict=True):
        block = max(better.score.block, worse.score.block)
        leads.append(better.draws(metric, block) - worse.draws(metric, block))
    return interval(np.mean(leads, 0), -1)[0] <= 0


def _marks(result: Result) -> str:
    score = result.score
    training = "!" if score.trained_split else "" if score.trained_dataset else "*"
    return training + "^" * bool(score.labelled_by) + "?" * result.assumed
