"""The stored scores of several runs, and which of them may be compared."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import choose, name_key, split_commas
from unitax.core.progress import Progress
from unitax.data.scoring import Rule
from unitax.report.summary import options_text, origin_of, version_of
from unitax.runs.resampling import resample
from unitax.runs.run import Run, is_run, runs_in
from unitax.runs.scores import Score, latest_scores, outdated, read_counts
from unitax.runs.unpack import packs_in


@dataclass(frozen=True, eq=False)
class Result:
    """One score of one run."""

    name: str  # of the run
    run: Run
    score: Score
    content: str  # the score's or, where it has none, the one that it is taken to have

    @property
    def data(self) -> tuple[str, str]:
        """The dataset, and a short mark of the frames, files and rule that it was scored with."""
        return self.score.dataset, version_of(self.score.basis, self.content)

    @property
    def options(self) -> str:
        return options_text(self.score.options)

    @property
    def assumed(self) -> bool:
        return self.content != self.score.content

    @property
    def ranked(self) -> bool:
        return self.score.finished and not self.score.trained_split and not self.score.labelled_by

    @property
    def own_root(self) -> str:
        """Where the run found this dataset in training, if it was trained on it."""
        places = {name_key(name): place for name, place in self.run.manifest.get("datasets", {}).items()}
        return places.get(name_key(self.score.dataset), {}).get("root", "")

    @property
    def on_copy(self) -> bool:
        return bool(self.score.root and self.own_root) and self.score.root != self.own_root

    def counts(self) -> dict[str, np.ndarray]:
        return read_counts(self.run.folder, self.score)

    def draws(self, metric: str, block: int) -> np.ndarray:
        """A metric over the draws. Two results of the same data are paired if they are given the same block length."""
        if block == self.score.block:
            return np.array(self.score.resampled[metric])
        return np.array(resample(self.counts(), Rule(mean_over=self.score.mean_over), block)[metric])


def read_results(
    folders: Sequence[str | Path], split: str, datasets: str | Iterable[str] | None, progress: Progress
) -> list[Result]:
    """The latest scores of runs, or of the runs in folders, in the order given."""
    runs = _runs(folders, progress)
    results = [
        Result(name, run, score, score.content)
        for name, run in runs.items()
        for score in latest_scores(run.folder)
        if score.split == split
    ]
    if not results:
        raise UnitaxError(
            f"None of these runs has a score on '{split}'. Make some: unitax evaluate RUN --split {split}"
        )
    if datasets:
        known = {result.score.dataset: result.score.dataset for result in results}
        wanted = {choose(name, known, f"dataset with {split} scores") for name in split_commas(datasets)}
        results = [result for result in results if result.score.dataset in wanted]
    for name, run in runs.items():
        scores = [result.score for result in results if result.name == name]
        if not scores:
            progress.notice(f"{name} is left out: it has no such score. Make one with 'unitax evaluate'.")
        elif behind := outdated(run, scores):
            progress.notice(f"{behind} Score them with 'unitax evaluate'.")
    return [result if result.content else _with_likely_content(result, results) for result in results]


def run_title(results: Sequence[Result]) -> str:
    """The name of the results' run, with any taxonomy that they used in place of its own."""
    meanings = ", ".join(sorted({result.score.meanings for result in results} - {""}))
    return results[0].name + (f" ({meanings})" if meanings else "")


def versions(results: Iterable[Result]) -> dict[tuple[str, str], str]:
    """What tells each `Result.data` apart, for the datasets that were scored on more than one."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for result in sorted(results, key=lambda result: result.score.stored_at):
        dataset, mark = result.data
        found[dataset][mark] = origin_of(result.score)
    return {(name, mark): text for name, marks in found.items() if len(marks) > 1 for mark, text in marks.items()}


def _with_likely_content(old: Result, results: Sequence[Result]) -> Result:
    """A score of format 1 joins the others of its frames and labels, if only one content can be its own."""
    alike = [
        r for r in results if r.content and (r.score.dataset, r.score.basis) == (old.score.dataset, old.score.basis)
    ]
    possible = {r.content for r in alike if not r.on_copy or r.score.root == old.own_root}
    possible -= {r.content for r in alike if r.run is old.run and r.score.kind == old.score.kind}  # gave another figure
    return replace(old, content=possible.pop()) if len(possible) == 1 else old


def _runs(folders: Sequence[str | Path], progress: Progress) -> dict[str, Run]:
    """By the shortest names that tell them apart."""
    paths = []
    for folder in (Path(folder).expanduser() for folder in folders):
        inside = [] if is_run(folder) else [*runs_in(folder), *packs_in(folder, progress)]
        paths += [Path(os.path.abspath(path)) for path in sorted(inside) or [folder]]
    paths = list(dict.fromkeys(paths))
    depth = next(n for n in range(1, 1000) if len({path.parts[-n:] for path in paths}) == len(paths))
    return {Path(*path.parts[-depth:]).as_posix(): Run(path) for path in paths}
