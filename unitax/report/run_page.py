"""report.html: a run's scores, curves and pictures in one offline file.

What is slow to draw is kept in the run, so that a page is brought up to date by drawing only what is new.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from unitax import __version__
from unitax.core.errors import UnitaxError
from unitax.core.files import digest, read_json, write_file, write_json
from unitax.core.progress import SILENT, Progress
from unitax.data.colors import Color, highlight, marker_color
from unitax.data.dataset import Dataset
from unitax.data.scoring import right_shares
from unitax.models.names import needs_code
from unitax.report.curves import draw_curves
from unitax.report.frames import FrameView, ScoredFrames, scored_dataset
from unitax.report.pages import picture_uri, render
from unitax.report.summary import remarks, score_table, title_of
from unitax.runs.run import Run
from unitax.runs.scores import Score, latest_scores, outdated

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter

_KEPT = ".report"
_ERROR_COLOR: Color = (255, 40, 0)
_VISIBLE = 0.001  # a map that marks less of its frame looks empty, and is left out
_CONFUSIONS = 10


def write_report(segmenter: "Segmenter", datasets: Sequence[Dataset], progress: Progress = SILENT) -> None:
    """Bring the page up to date after `datasets` were scored. The scores stand even if it cannot be written."""
    assert segmenter.run
    if segmenter.run.pack:
        return
    try:
        rebuild_report(segmenter.run, lambda: segmenter, datasets, progress)
    except UnitaxError as error:
        progress.notice(f"{error} The report is not brought up to date.")


def rebuild_report(
    run: Run, load: Callable[[], "Segmenter"], datasets: Sequence[Dataset] = (), progress: Progress = SILENT
) -> None:
    """The page of the run's latest scores. `load` is called only if there are pictures to draw."""
    if run.pack:
        raise UnitaxError(f"{run.pack} is a pack, which has no report. See its scores with 'unitax leaderboard'.")
    scores, records, kept = latest_scores(run.folder), run.read_metrics(), _Kept(run)
    shown = [score for score in scores if not score.options or not _has_plain(score, scores)]
    each = 3 if len(shown) <= 4 else 2 if len(shown) <= 8 else 1  # which keeps the page to a few megabytes

    def draw(score: Score) -> dict[str, Any]:
        dataset = scored_dataset(run, score, datasets)
        return _details(ScoredFrames(load(), run, score, dataset), each)

    sections = []
    for score in shown:
        section = {"title": title_of(score, scores), "score": score, "details": None, "fault": ""}
        try:
            section["details"] = kept.get([score.path(run.folder).name, score.figures], partial(draw, score))
        except UnitaxError as error:
            section["fault"] = str(error)
            progress.notice(f"The report has no pictures of {section['title']}. {error}")
        sections.append(section)
    page = render(
        "report.html",
        title=run.name,
        about=_about(run, max([score.step for score in scores] + [record["step"] for record in records], default=0)),
        table=score_table(scores) if scores else None,
        remarks=[*filter(None, [outdated(run, scores)]), *remarks(scores)],
        curves=kept.get(records, partial(draw_curves, records)),
        sections=sections,
        seen=run.seen,
    )
    write_file(run.report, page)
    kept.drop_unused()


class _Kept:
    """Parts of the page, each in a file that is named after all that it depends on."""

    def __init__(self, run: Run) -> None:
        self.folder = run.folder / _KEPT
        self.used: set[str] = set()

    def get(self, inputs: object, make: Callable[[], Any]) -> Any:
        path = self.folder / f"{digest([__version__, inputs])}.json"
        self.used.add(path.name)
        with suppress(UnitaxError):
            return read_json(path)
        part = make()
        with suppress(UnitaxError):  # writing the page will name the cause
            write_json(path, part)
        return part

    def drop_unused(self) -> None:
        for path in self.folder.glob("*.json"):
            if path.name not in self.used:
                path.unlink(missing_ok=True)


def _has_plain(score: Score, scores: Sequence[Score]) -> bool:
    return any((s.dataset, s.split, s.options) == (score.dataset, score.split, {}) for s in scores)


def _about(run: Run, step: int) -> str:
    config, datasets = run.config, ", ".join(run.manifest["datasets"])
    has_backbone = not needs_code(config.model.name) and not config.model.name.startswith("hf:")
    model = f"{config.model.name} on {config.model.backbone}" if has_backbone else config.model.name
    about = f"{model}, with {len(run.taxonomy.classes)} classes ({config.label_space})"
    if not run.has_recipe:
        return f"{about} for {datasets}. It was imported or saved from Python, so the run has no training log."
    return f"{about}, trained for {step} steps on {datasets}."


def _details(frames: ScoredFrames, each: int) -> dict[str, Any]:
    """The colours, the main confusions, and the best and worst frames by their share of right pixels."""
    shares = right_shares(frames.counts["closed"])
    order = np.argsort(-shares, kind="stable")[: np.isfinite(shares).sum()]
    gap = frames.score.block // 4  # next neighbours in a video would show the same thing again
    worst = _apart(order[len(order) // 2 :][::-1], gap, each)
    best = _apart(order[: len(order) // 2], gap, each)
    ood_color, gallery = marker_color([*frames.colors, _ERROR_COLOR]), []
    for index in (*worst, *best):
        key = str(frames.counts["key"][index])
        pictures = _pictures(frames.view(key), ood_color)
        gallery.append({"best": index in best, "key": key, "share": shares[index], "pictures": pictures})
    return {
        "about": frames.dataset.card.title,
        "colors": dict(frames.legend),
        "confusions": _confusions(frames),
        "gallery": gallery,
    }


def _apart(indexes: np.ndarray, gap: int, count: int) -> list[int]:
    """The first few that lie more than `gap` from each other."""
    picked: list[int] = []
    for index in indexes.tolist():
        if len(picked) < count and all(abs(index - other) > gap for other in picked):
            picked.append(index)
    return picked


def _pictures(view: FrameView, ood_color: Color) -> dict[str, str]:
    pictures = {
        "image": picture_uri(view.image),
        "labels": view.tinted(view.truth),
        "prediction": view.tinted(view.predicted),
    }
    for name, where, color in (("errors", view.wrong, _ERROR_COLOR), ("out of distribution", view.ood, ood_color)):
        if where.mean() >= _VISIBLE:
            pictures[name] = picture_uri(highlight(view.image, where, color))
    return pictures


def _confusions(frames: ScoredFrames) -> list[tuple[str, str, float]]:
    """The true class, the predicted one and the share of the true class's pixels, largest first."""
    names, scored = [name for name, _ in frames.legend], frames.counter.scored
    confusion = frames.counts["confusion"][scored][:, scored]
    shares = confusion / np.maximum(1, confusion.sum(1, keepdims=True))
    np.fill_diagonal(shares, 0)
    worst = np.transpose(np.unravel_index(np.argsort(-shares, axis=None, kind="stable")[:_CONFUSIONS], shares.shape))
    return [(names[true], names[taken], shares[true, taken]) for true, taken in worst if shares[true, taken] >= 0.0005]
