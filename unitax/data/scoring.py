"""How the benchmarks' scorers differ. All add up counts over the split, and drop pixels whose truth is not scored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

MeanOver = Literal["present", "true", "all"]  # the classes in truth or prediction; in the truth; all scored ones


@dataclass(frozen=True)
class Rule:
    void_is_miss: bool = True  # whether predicting an id that is not scored counts against the true class
    mean_over: MeanOver = "present"
    size: tuple[int, int] | None = None  # (width, height) to which truth and prediction are resized
    with_accuracy: bool = False  # whether the final score is the mean of mIoU and pixel accuracy

    def ious(self, counts: np.ndarray) -> np.ndarray:
        """[..., K] from true positives, false positives and false negatives [..., 3, K]. NaN stays out of the mean."""
        hits, false, missed = np.moveaxis(counts, -2, 0)
        union = hits + false + missed
        included = {"present": union > 0, "true": hits + missed > 0, "all": True}[self.mean_over]
        return np.where(included, hits / np.where(union > 0, union, 1), np.nan)


RULES = {
    "cityscapes": Rule(),
    "ade20k": Rule(mean_over="all", with_accuracy=True),
    "vistas": Rule(void_is_miss=False),
    "scannet": Rule(size=(640, 480)),
    "bdd100k": Rule(mean_over="true"),
}


def mean(ious: np.ndarray) -> np.ndarray:
    """Over the last axis, without NaNs; NaN where there is nothing else."""
    count = np.isfinite(ious).sum(-1)
    return np.nansum(ious, -1) / np.where(count > 0, count, np.nan)


def right_shares(outcomes: np.ndarray) -> np.ndarray:
    """[...] the share of the scored pixels that are right, from outcomes [..., 3, K]; NaN where there are none."""
    hits, _, missed = np.moveaxis(outcomes.sum(-1), -1, 0)
    return hits / np.where(hits + missed > 0, hits + missed, np.nan)
