"""From counts to the figures that a benchmark reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import digest
from unitax.data.scoring import mean
from unitax.evaluation.counting import ConfusionCounter, ImageCounts
from unitax.runs.resampling import block_length, resample
from unitax.runs.scores import Score


@dataclass
class Tally:
    """The counts of some images of one dataset."""

    images: list[ImageCounts]
    confusion: np.ndarray

    @classmethod
    def of(cls, counter: ConfusionCounter, counted: Iterable[tuple[ImageCounts, np.ndarray]]) -> "Tally":
        tally = cls([], np.zeros((counter.side, counter.side), np.int64))
        for counts, confusion in counted:
            tally.images.append(counts)
            tally.confusion += confusion
        return tally

    @classmethod
    def merged(cls, parts: Sequence["Tally"]) -> "Tally":
        """The same whichever way the images were shared out."""
        images = sorted((counts for part in parts for counts in part.images), key=lambda counts: counts.key)
        return cls(images, np.sum([part.confusion for part in parts], 0))

    def arrays(self) -> dict[str, np.ndarray]:
        """What is stored beside a score."""
        fields = ("key", "closed", "open", "pixels", "ood")
        return {name: np.array([getattr(i, name) for i in self.images]) for name in fields} | {
            "confusion": self.confusion
        }


def score_of(counter: ConfusionCounter, tally: Tally, split: str) -> Score:
    card, rule, arrays = counter.card, counter.rule, tally.arrays()
    names = [card.table[row].name for row in counter.scored]
    truth = tally.confusion[counter.scored].sum(1)
    if not truth.any():
        raise UnitaxError(f"The {split} split of {card.name} has no pixel of a scored class. Check the card's ids.")
    total = arrays["closed"].sum(0)
    figures: dict[str, Any] = {
        "miou": _number(mean(rule.ious(total))) or 0.0,
        "miou_open": _number(mean(rule.ious(arrays["open"].sum(0)))) or 0.0,
        "ood_share": float(arrays["ood"].sum() / arrays["pixels"].sum()),
        "images": len(tally.images),
        "pixel_accuracy": float(total[0].sum() / max(1, total[0].sum() + total[2].sum())),
        "iou": _by_name(names, rule.ious(total)),
    }
    if rule.with_accuracy:
        figures["final_score"] = (figures["miou"] + figures["pixel_accuracy"]) / 2
    if any(entry.category for entry in card.table):
        figures |= _category_figures(counter, tally, total)

    basis = digest([arrays["key"].tolist(), truth.tolist(), names, card.scoring])
    absent = [name for name, pixels in zip(names, truth, strict=True) if not pixels]
    block = block_length(arrays)
    resampled = resample(arrays, rule, block)
    return Score(card.name, split, figures, basis, resampled, absent=absent, block=block, mean_over=rule.mean_over)


def _category_figures(counter: ConfusionCounter, tally: Tally, total: np.ndarray) -> dict[str, Any]:
    """Category IoU and, where every image has an instance file, the instance-weighted iIoU."""
    table, rule, scored = counter.card.table, counter.rule, counter.scored
    names = list(dict.fromkeys(table[row].category for row in scored if table[row].category))
    every = np.array([[entry.category == name for entry in table] + [False] for name in names])  # [G, R + 1]
    members = every[:, scored]  # [G, K]
    true = tally.confusion[scored]
    hits = ((members @ true[:, scored]) * members).sum(1)
    false = ((~members @ true[:, scored]) * members).sum(1)
    ious = rule.ious(np.stack([hits, false, members @ true.sum(1) - hits]))
    figures = {"category_miou": _number(mean(ious)), "category_iou": _by_name(names, ious)}
    weighted = [counts.instances for counts in tally.images if counts.instances is not None]
    if len(weighted) < len(tally.images):
        return figures

    class_hits, category_hits, whole = np.sum(weighted, 0)
    things = np.array([table[row].instance_size is not None for row in scored])
    ious = rule.ious(np.stack([class_hits, total[1], whole - class_hits]))[things]
    figures |= {"miiou": _number(mean(ious)), "iiou": _by_name([table[row].name for row in scored[things]], ious)}
    # Here, and only here, predicting a category's unscored classes (caravan, trailer) is predicting the category.
    false = ((~members @ true) * every).sum(1)
    kept = ~(members & ~things).any(1)
    ious = rule.ious(np.stack([members @ category_hits, false, members @ (whole - category_hits)]))[kept]
    kept_names = [name for name, keep in zip(names, kept, strict=True) if keep]
    return figures | {"category_miiou": _number(mean(ious)), "category_iiou": _by_name(kept_names, ious)}


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _by_name(names: Sequence[Any], values: np.ndarray) -> dict[str, float | None]:
    return dict(zip(names, map(_number, values), strict=True))
