"""A run's scores as a table of text, for the terminal and for its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unitax.core.files import digest
from unitax.core.names import join_names, percent
from unitax.runs.scores import Score

_COLUMNS = {
    "miou_open": "open mIoU",
    "ood_share": "OOD %",
    "pixel_accuracy": "accuracy",
    "final_score": "final score",
    "category_miou": "category mIoU",
    "miiou": "iIoU",
    "category_miiou": "category iIoU",
}


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]


def options_text(options: Mapping[str, Any]) -> str:
    words = {key: join_names(value) if isinstance(value, list) else value for key, value in options.items()}
    return "; ".join(key if value is True else f"{key} {value}" for key, value in words.items())


def origin_of(score: Score) -> str:
    """Which files a score was made on, as far as it knows."""
    if not score.content:
        return f"{score.figures['images']} frames of which no record was kept"
    where, when = score.root and f" in {score.root}", score.stored_at and f", as of {score.stored_at[:19]} UTC"
    return f"{score.figures['images']} frames{where}{when}"


def progress_text(score: Score) -> str:
    return f"step {score.step}, " + (f"{int(100 * score.done)}%" if score.done >= 0.01 else "under 1%")


def absent_text(name: str, score: Score) -> str:
    effects = {"present": "count as 0 if predicted, else not at all", "true": "do not count", "all": "count as 0"}
    return f"No pixel of {name} has these classes, which {effects[score.mean_over]}: {join_names(score.absent, 20)}."


def version_of(basis: str, content: str) -> str:
    """A short mark of the frames, files and rule behind a score."""
    return digest([basis, content])[:6]


def title_of(score: Score, among: Sequence[Score]) -> str:
    details = options_text(score.options | ({"meanings": score.meanings} if score.meanings else {}))
    return _split_name(score, among) + (f" ({details})" if details else "")


def _split_name(score: Score, among: Sequence[Score]) -> str:
    """With a mark, if another score is on other files of the same split."""
    name = f"{score.dataset} {score.split}"
    return f"{name} {version_of(score.basis, score.content)}" if _has_rival(score, among) else name


def _has_rival(score: Score, among: Sequence[Score]) -> bool:
    return len({(s.basis, s.content) for s in among if (s.dataset, s.split) == (score.dataset, score.split)}) > 1


def score_table(scores: Sequence[Score]) -> tuple[list[str], list[list[str]]]:
    keys = [key for key in _COLUMNS if any(key in score.figures for score in scores)]
    rows = [
        [
            title_of(score, scores),
            str(score.figures["images"]),
            percent(score.figures["miou"]),
            " to ".join(map(percent, score.interval())),
            *(percent(score.figures[key]) if key in score.figures else "" for key in keys),
        ]
        for score in scores
    ]
    return ["dataset", "images", "mIoU", "95% interval", *(_COLUMNS[key] for key in keys)], rows


def cautions(score: Score) -> list[str]:
    """Why a score is not ranked."""
    split = f"{score.dataset} {score.split}"
    reasons = {
        f"The run is unfinished ({progress_text(score)}), so its scores are not ranked.": not score.finished,
        f"The model was trained on frames of {split}, so that score is never ranked.": score.trained_split,
        f"The labels of {split} are model-made ({score.labelled_by}), so that score is not ranked.": score.labelled_by,
    }
    return [reason for reason, applies in reasons.items() if applies]


def remarks(scores: Sequence[Score]) -> list[str]:
    found = []
    for score in scores:
        name = _split_name(score, scores)
        found += cautions(score)
        if _has_rival(score, scores):
            found.append(f"{name} is {origin_of(score)}.")
        if score.step and not score.trained_dataset:
            found.append(f"The model was not trained on {score.dataset}.")
        if score.unreachable:
            names = join_names(score.unreachable, len(score.unreachable))
            found.append(f"No class of the model counts for these of {score.dataset}: {names}.")
        if score.absent:
            found.append(absent_text(name, score))
        if score.block > 1:
            found.append(f"Neighbouring frames of {name} are alike, so its interval draws {score.block} at a time.")
    return list(dict.fromkeys(found))
