"""A run's scores as a table of text, for the terminal and for its report."""

from collections.abc import Mapping, Sequence
from typing import Any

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


def options_text(options: Mapping[str, Any]) -> str:
    words = {key: join_names(value) if isinstance(value, list) else value for key, value in options.items()}
    return "; ".join(key if value is True else f"{key} {value}" for key, value in words.items())


def title_of(score: Score) -> str:
    details = options_text(score.options | ({"meanings": score.meanings} if score.meanings else {}))
    return f"{score.dataset} {score.split}" + (f" ({details})" if details else "")


def score_table(scores: Sequence[Score]) -> tuple[list[str], list[list[str]]]:
    keys = [key for key in _COLUMNS if any(key in score.figures for score in scores)]
    rows = [
        [
            title_of(score),
            str(score.figures["images"]),
            percent(score.figures["miou"]),
            " to ".join(map(percent, score.interval())),
            *(percent(score.figures[key]) if key in score.figures else "" for key in keys),
        ]
        for score in scores
    ]
    return ["dataset", "images", "mIoU", "95% interval", *(_COLUMNS[key] for key in keys)], rows


def remarks(scores: Sequence[Score]) -> list[str]:
    found = []
    for score in scores:
        if score.trained_split:
            found.append(
                f"The model was trained on frames of {score.dataset} {score.split}, so that score is never ranked."
            )
        if score.step and not score.trained_dataset:
            found.append(f"The model was not trained on {score.dataset}.")
        if score.unreachable:
            names = join_names(score.unreachable, len(score.unreachable))
            found.append(f"No class of the model counts for these of {score.dataset}: {names}.")
    return list(dict.fromkeys(found))
